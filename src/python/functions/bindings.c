/* volley._native.functions: the kernels of src/functions, over Arrow arrays. */
#include "python/module.h"

#include "python/functions/borrowed.h"

static PyObject *run(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    PyObject *columns, *result_type, *helper, *pair = NULL;
    int trying;
    if (!PyArg_ParseTuple(arguments, "sO!OpO", &name, &PyList_Type, &columns, &result_type, &trying, &helper))
        return NULL;

    int count = (int)PyList_GET_SIZE(columns);
    const volley_kernel *kernel = volley_kernel_find(name);
    if (!kernel) kernel = volley_kernel_find_in(volley_py_text_kernels, name);
    if (!kernel) kernel = volley_kernel_find_in(volley_py_regex_kernels, name);
    if (!kernel || !count)
        return PyErr_Format(PyExc_ValueError, "no kernel %s takes %d arguments", name, count);

    volley_py_context context = {.helper = helper};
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
    volley_kernel_job job = {kernel, schemas, arrays, count, &result, trying, &context};
    volley_status status = volley_kernel_run(&job, &out, &err);
    Py_XDECREF(context.kept);
    if (status && !PyErr_Occurred()) volley_py_raise(status, &err);
    if (!status) pair = Py_BuildValue("NN", volley_py_schema_capsule(&result), volley_py_array_capsule(&out));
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
