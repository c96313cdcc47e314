/* volley._native.functions: the kernels of src/functions, over Arrow arrays. */
#include "python/module.h"

#include "functions/kernel.h"

static PyObject *run(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    PyObject *columns, *result_type, *pair = NULL;
    int trying;
    if (!PyArg_ParseTuple(arguments, "sO!Op", &name, &PyList_Type, &columns, &result_type, &trying))
        return NULL;

    int count = (int)PyList_GET_SIZE(columns);
    struct ArrowSchema *schemas = calloc((size_t)count + 1, sizeof *schemas), result = {0};
    struct ArrowArray *arrays = calloc((size_t)count + 1, sizeof *arrays), out = {0};
    if (!schemas || !arrays) {
        PyErr_NoMemory();
        count = 0;
        goto done;
    }
    if (volley_py_import_schema(result_type, &result) < 0) goto done;
    for (int i = 0; i < count; i++)
        if (volley_py_import_array(PyList_GET_ITEM(columns, i), &schemas[i], &arrays[i]) < 0) goto done;

    /* DuckDB passes 2,048 rows at a time, which take less time than winning the GIL back would. */
    volley_error err;
    volley_status status = volley_kernel_run(name, schemas, arrays, count, &result, trying, &out, &err);
    if (status)
        volley_py_raise(status, &err);
    else
        pair = Py_BuildValue("NN", volley_py_schema_capsule(&result), volley_py_array_capsule(&out));
done:
    for (int i = 0; i < count; i++) {
        volley_schema_reset(&schemas[i]);
        volley_array_reset(&arrays[i]);
    }
    volley_schema_reset(&result);
    free(schemas);
    free(arrays);
    return pair;
}

int volley_py_add_functions(PyObject *module)
{
    static PyMethodDef methods[] = {{"run", run, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, methods);
}
