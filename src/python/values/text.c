/* Python objects into a string or binary column. */
#include "python/values/append.h"

#include "functions/shortest.h"

static int add_word(volley_buffer *out, const char *word)
{
    return volley_append_bytes(out, word, strlen(word));
}

static int add_string(volley_buffer *out, PyObject *text)
{
    if (PyUnicode_IS_COMPACT_ASCII(text))
        return volley_append_bytes(out, PyUnicode_DATA(text), (size_t)PyUnicode_GET_LENGTH(text));
    Py_ssize_t size;
    const char *bytes = PyUnicode_AsUTF8AndSize(text, &size);
    return bytes ? volley_append_bytes(out, bytes, (size_t)size) : -1;
}

/* Consumes `text`, which may be NULL. */
static int add_taking(volley_buffer *out, PyObject *text)
{
    int result = text ? add_string(out, text) : -1;
    Py_XDECREF(text);
    return result;
}

static int add_java_double(volley_buffer *out, double value)
{
    char text[VOLLEY_NUMBER_ROOM];
    return volley_append_bytes(out, text, (size_t)(volley_print_real(text, value, false) - text));
}

static int add_java_text(volley_buffer *out, PyObject *value);

static int add_java_entry(volley_buffer *out, PyObject *pair)
{
    if (add_java_text(out, PyTuple_GET_ITEM(pair, 0)) < 0 || add_word(out, "=") < 0) return -1;
    return add_java_text(out, PyTuple_GET_ITEM(pair, 1));
}

static int add_java_collection(volley_buffer *out, PyObject *value)
{
    bool map = PyDict_Check(value);
    if (Py_EnterRecursiveCall(" while writing a result as a string")) return -1;
    PyObject *items = map ? PyDict_Items(value) : PySequence_List(value);
    int result = items ? add_word(out, map ? "{" : "[") : -1;
    for (Py_ssize_t i = 0; result == 0 && i < PyList_GET_SIZE(items); i++) {
        if (i) result = add_word(out, ", ");
        if (result == 0) result = (map ? add_java_entry : add_java_text)(out, PyList_GET_ITEM(items, i));
    }
    Py_XDECREF(items);
    Py_LeaveRecursiveCall();
    return result < 0 ? -1 : add_word(out, map ? "}" : "]");
}

/* Without useArrow, Spark unpickles the result in the JVM and calls toString. */
static int add_java_text(volley_buffer *out, PyObject *value)
{
    if (value == Py_None) return add_word(out, "null");
    if (PyBool_Check(value)) return add_word(out, value == Py_True ? "true" : "false");
    if (PyFloat_Check(value)) return add_java_double(out, PyFloat_AS_DOUBLE(value));
    if (PyList_Check(value) || PyTuple_Check(value) || PyDict_Check(value))
        return add_java_collection(out, value);
    return add_taking(out, PyObject_Str(value));
}

static bool is_bytes(PyObject *value)
{
    return PyBytes_Check(value) || PyByteArray_Check(value) || PyMemoryView_Check(value);
}

static int add_binary(volley_buffer *out, PyObject *value)
{
    Py_buffer view;
    if (!is_bytes(value) || PyObject_GetBuffer(value, &view, PyBUF_SIMPLE) < 0) return -1;
    int result = volley_append_bytes(out, view.buf, (size_t)view.len);
    PyBuffer_Release(&view);
    return result;
}

static int add_text(const volley_dialect *dialect, volley_buffer *out, PyObject *value)
{
    if (is_bytes(value) && dialect->style != VOLLEY_STYLE_ARROW_ROWS)
        return add_taking(out, PyUnicode_FromEncodedObject(value, "utf-8", "strict"));
    if (dialect->style == VOLLEY_STYLE_PICKLED_ROWS || PyBool_Check(value)) return add_java_text(out, value);
    /* Only a row function may return just anything for a string. */
    bool prints = volley_is_for_rows(dialect) || PyLong_Check(value) || PyFloat_Check(value) ||
                  PyObject_TypeCheck(value, (PyTypeObject *)dialect->decimal) || volley_is_time(value);
    return prints ? add_taking(out, PyObject_Str(value)) : -1;
}

int volley_write_bytes(const volley_field *field, volley_builder *out, PyObject *value)
{
    int result = PyUnicode_Check(value)                   ? add_string(&out->bytes, value)
                 : field->type.kind == VOLLEY_TYPE_STRING ? add_text(field->dialect, &out->bytes, value)
                                                          : add_binary(&out->bytes, value);
    if (result < 0) return volley_misfit(value);
    return volley_append_offset(out, field->type.width, (int64_t)out->bytes.size);
}
