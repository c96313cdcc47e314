#include "python/functions/borrowed.h"

static PyObject *call_helper(volley_call *call)
{
    PyObject *arguments = PyTuple_New(call->n_args);
    for (int i = 0; arguments && i < call->n_args; i++) {
        PyObject *argument = volley_py_arg(call, i);
        if (argument)
            PyTuple_SET_ITEM(arguments, i, argument);
        else
            Py_CLEAR(arguments);
    }
    PyObject *result = arguments ? PyObject_CallObject(call->context, arguments) : NULL;
    Py_XDECREF(arguments);
    return result;
}

static volley_status fail_on_coding(volley_call *call)
{
    if (!PyErr_ExceptionMatches(PyExc_UnicodeError)) return VOLLEY_FUNCTION_FAILED;
    PyErr_Clear();
    volley_text charset = volley_arg_text(call, call->n_args - 1);
    return volley_fail(call->err, VOLLEY_BAD_DATA,
                       "[MALFORMED_CHARACTER_CODING] A value is not valid as %.*s.",
                       volley_shown_size(charset), charset.data);
}

/* The helper is a builtin that gives str, bytes or int. */
static volley_status apply(volley_call *call)
{
    PyObject *result = call_helper(call);
    if (!result) return fail_on_coding(call);
    if (PyUnicode_Check(result)) return volley_py_put_taking(call, result);
    if (PyBytes_Check(result))
        volley_put(call, PyBytes_AS_STRING(result), PyBytes_GET_SIZE(result));
    else
        volley_give_int(call, PyLong_AsLongLong(result));
    Py_DECREF(result);
    return PyErr_Occurred() ? VOLLEY_FUNCTION_FAILED : VOLLEY_OK;
}

/* The helper is a constructor of hashlib. */
static volley_status digest(volley_call *call)
{
    PyObject *state = call_helper(call);
    volley_status status =
        volley_py_put_taking(call, state ? PyObject_CallMethod(state, "hexdigest", NULL) : NULL);
    Py_XDECREF(state);
    return status;
}

/* Applies the helper to each piece of the text between spaces. */
static volley_status apply_to_words(volley_call *call)
{
    volley_text text = volley_arg_text(call, 0);
    for (const char *start = text.data, *end = start + text.size;;) {
        const char *space = memchr(start, ' ', (size_t)(end - start));
        PyObject *word = PyUnicode_FromStringAndSize(start, (space ? space : end) - start);
        volley_status status =
            volley_py_put_taking(call, word ? PyObject_CallOneArg(call->context, word) : NULL);
        Py_XDECREF(word);
        if (status || !space) return status;
        volley_put_byte(call, ' ');
        start = space + 1;
    }
}

const volley_kernel volley_py_text_kernels[] = {
    {"apply", apply, false}, {"digest", digest, false}, {"apply_to_words", apply_to_words, false}, {0}};
