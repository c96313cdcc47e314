/* volley._native.functions: gives a DuckDB database the kernels of src/functions. */
#include "python/functions/duckdb/host.h"
#include "python/runtime/runtime.h"

#define HOST_CAPSULE "volley.host"

static void free_host(PyObject *capsule)
{
    volley_host *host = PyCapsule_GetPointer(capsule, HOST_CAPSULE);
    PyThreadState *thread = PyEval_SaveThread();
    volley_host_free(host);
    PyEval_RestoreThread(thread);
}

static PyObject *open_host(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *duckdb_path, *extension_path;
    PyObject *load;
    if (!PyArg_ParseTuple(arguments, "yyO", &duckdb_path, &extension_path, &load)) return NULL;
    volley_host *host = volley_host_new(duckdb_path, extension_path, load);
    PyObject *capsule = host ? PyCapsule_New(host, HOST_CAPSULE, free_host) : NULL;
    if (host && !capsule) volley_host_free(host);
    return capsule;
}

static PyObject *add(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *capsule, *result_type, *helper;
    const char *name, *kernel_name;
    int trying;
    if (!PyArg_ParseTuple(arguments, "OssOpO", &capsule, &name, &kernel_name, &result_type, &trying, &helper))
        return NULL;
    volley_host *host = PyCapsule_GetPointer(capsule, HOST_CAPSULE);
    struct ArrowSchema schema = {0};
    if (!host || volley_py_import_schema(result_type, &schema) < 0) return NULL;
    volley_type result = volley_type_of(&schema);
    volley_schema_reset(&schema);

    if (helper == Py_None) helper = NULL;
    const volley_kernel *kernel =
        helper ? volley_kernel_find_in(volley_py_text_kernels, kernel_name) : volley_kernel_find(kernel_name);
    if (!kernel && !helper) kernel = volley_kernel_find_in(volley_py_regex_kernels, kernel_name);
    if (!kernel || !volley_host_add(host, name, kernel, result, trying, helper))
        return PyErr_Format(PyExc_ValueError, "cannot give DuckDB the kernel %s", kernel_name);
    Py_RETURN_NONE;
}

static PyObject *add_pouring(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *capsule;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "Os", &capsule, &name)) return NULL;
    volley_host *host = PyCapsule_GetPointer(capsule, HOST_CAPSULE);
    if (host && volley_host_add_pouring(host, name)) Py_RETURN_NONE;
    return PyErr_Format(PyExc_ValueError, "cannot give DuckDB the function %s", name);
}

static PyObject *bind_to(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    volley_query *query = NULL;
    PyObject *capsule = Py_None;
    if (!PyArg_ParseTuple(arguments, "|O&O", volley_py_to_query, &query, &capsule)) return NULL;
    volley_funnel *funnel = capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, VOLLEY_FUNNEL_CAPSULE);
    if (PyErr_Occurred()) return NULL;
    volley_host_bind_to(query, funnel);
    Py_RETURN_NONE;
}

int volley_py_add_functions(PyObject *module)
{
    static PyMethodDef methods[] = {{"open_host", open_host, METH_VARARGS, NULL},
                                    {"add", add, METH_VARARGS, NULL},
                                    {"add_pouring", add_pouring, METH_VARARGS, NULL},
                                    {"bind_to", bind_to, METH_VARARGS, NULL},
                                    {0}};
    return PyModule_AddFunctions(module, methods);
}
