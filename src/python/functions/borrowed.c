#include "python/functions/borrowed.h"

static void take_exception(volley_error *err)
{
    PyObject *class, *exception, *traceback;
    PyErr_Fetch(&class, &exception, &traceback);
    PyErr_NormalizeException(&class, &exception, &traceback);
    PyObject *text = PyObject_Str(exception);
    const char *message = text ? PyUnicode_AsUTF8(text) : NULL;
    if (!message || !*message) message = ((PyTypeObject *)class)->tp_name;
    volley_error_set(err, "%.*s", volley_shown_size((volley_text){message, (int64_t)strlen(message)}),
                     message);
    PyErr_Clear();
    Py_XDECREF(text);
    Py_XDECREF(class);
    Py_XDECREF(exception);
    Py_XDECREF(traceback);
}

volley_status volley_py_kernel_run(const volley_kernel_job *job, const struct ArrowSchema *schema,
                                   const struct ArrowArray *arguments, struct ArrowArray *out,
                                   volley_error *err)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    volley_status status = volley_kernel_run(job, schema, arguments, out, err);
    if (PyErr_Occurred()) take_exception(err);
    PyGILState_Release(gil);
    return status;
}

PyObject *volley_py_arg(const volley_call *call, int index)
{
    volley_text text = volley_arg_text(call, index);
    bool binary = call->args[index].type.kind == VOLLEY_TYPE_BINARY;
    return (binary ? PyBytes_FromStringAndSize : PyUnicode_FromStringAndSize)(text.data, text.size);
}

volley_status volley_py_put_taking(volley_call *call, PyObject *text)
{
    Py_ssize_t size = 0;
    const char *bytes = text ? PyUnicode_AsUTF8AndSize(text, &size) : NULL;
    if (bytes) volley_put(call, bytes, size);
    Py_XDECREF(text);
    return bytes ? VOLLEY_OK : VOLLEY_FUNCTION_FAILED;
}
