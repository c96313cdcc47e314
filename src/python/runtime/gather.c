#include "python/runtime/runtime.h"

#include "runtime/gather.h"

static PyObject *gather(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    volley_query *query;
    PyObject *input_object, *result = NULL;
    volley_columns keys = {0};
    long long run_bytes;
    struct ArrowArrayStream input, output;
    if (PyArg_ParseTuple(arguments, "O&OO&L", volley_py_to_query, &query, &input_object, volley_py_to_columns,
                         &keys, &run_bytes) &&
        volley_py_import_stream(input_object, &input) == 0) {
        volley_error err;
        volley_status status = volley_gather(query, &input, keys.at, keys.count, run_bytes, &output, &err);
        result = status ? volley_py_raise(status, &err) : volley_py_stream_capsule(&output);
    }
    free(keys.at);
    return result;
}

PyMethodDef volley_py_gather_methods[] = {{"gather", gather, METH_VARARGS, NULL}, {0}};
