/* One Arrow value as a Python object. */
#include "python/values/values.h"

/* A word at a time; the last one overlaps. */
static bool is_ascii(const char *bytes, Py_ssize_t size)
{
    uint64_t seen = 0, word;
    if (size < 8) {
        for (Py_ssize_t i = 0; i < size; i++) seen |= (unsigned char)bytes[i];
    } else {
        memcpy(&seen, bytes + size - 8, 8);
        for (Py_ssize_t i = 0; i < size - 8; i += 8, seen |= word) memcpy(&word, bytes + i, 8);
    }
    return !(seen & 0x8080808080808080U);
}

static inline PyObject *read_string(const char *bytes, Py_ssize_t size, bool is_known_ascii)
{
    /* Spark too lets malformed text through, with replacement characters. */
    if (size < 2 || !(is_known_ascii || is_ascii(bytes, size)))
        return PyUnicode_DecodeUTF8(bytes, size, "replace");
    PyObject *text = PyUnicode_New(size, 127);
    if (text) memcpy(PyUnicode_1BYTE_DATA(text), bytes, (size_t)size);
    return text;
}

int volley_read_strings(const volley_field *field, const struct ArrowArray *array, int64_t start,
                        int64_t count, PyObject **out)
{
    int width = field->type.width;
    const char *bytes = array->buffers[2] ? array->buffers[2] : "";
    int64_t from = volley_offset_at(array, width, start);
    bool all_ascii = is_ascii(bytes + from, volley_offset_at(array, width, start + count) - from);
    for (int64_t i = 0, to; i < count; i++, from = to) {
        to = volley_offset_at(array, width, start + i + 1);
        PyObject *value = read_string(bytes + from, to - from, all_ascii);
        if (!value) return -1;
        Py_XSETREF(out[i], value);
    }
    return 0;
}

static PyObject *read_decimal(const volley_field *field, const void *value)
{
    char digits[VOLLEY_DECIMAL_TEXT_SIZE];
    volley_decimal_to_text(value, field->type.scale, digits);
    PyObject *text = PyUnicode_FromString(digits);
    PyObject *decimal = text ? PyObject_CallOneArg(field->dialect->decimal, text) : NULL;
    Py_XDECREF(text);
    return decimal;
}

static PyObject *read_list(const volley_field *item, const struct ArrowArray *items, int64_t start,
                           int64_t count)
{
    PyObject *list = PyList_New(count);
    for (int64_t i = 0; list && i < count; i++) {
        PyObject *value = volley_read_value(item, items, start + i);
        if (value)
            PyList_SET_ITEM(list, i, value);
        else
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *read_ndarray(const volley_field *item, const struct ArrowArray *items, int64_t start,
                              int64_t count)
{
    bool timestamps =
        item->type.kind == VOLLEY_TYPE_TIMESTAMP || item->type.kind == VOLLEY_TYPE_TIMESTAMP_NTZ;
    PyArray_Descr *type =
        timestamps ? PyArray_DescrFromType(NPY_OBJECT) : volley_numpy_type(item, items, start, count);
    npy_intp length = count;
    PyObject *array = type ? PyArray_Empty(1, &length, type, false) : NULL;
    if (array && volley_fill_numpy(item, items, start, (PyArrayObject *)array) < 0) Py_CLEAR(array);
    return array;
}

static PyObject *read_child(const volley_field *field, const struct ArrowArray *array, Py_ssize_t child,
                            int64_t row)
{
    return volley_read_value(&field->children[child], array->children[child], array->offset + row);
}

/* Consumes `key` and `value`, which may be NULL, and on failure the dict too. */
static PyObject *with_item(PyObject *dict, PyObject *key, PyObject *value)
{
    if (!key || !value || PyDict_SetItem(dict, key, value) < 0) Py_CLEAR(dict);
    Py_XDECREF(key);
    Py_XDECREF(value);
    return dict;
}

static PyObject *read_map(const volley_field *entry, const struct ArrowArray *entries, int64_t start,
                          int64_t count)
{
    PyObject *dict = PyDict_New();
    for (int64_t i = start; dict && i < start + count; i++) {
        PyObject *key = read_child(entry, entries, 0, i);
        dict = with_item(dict, key, key ? read_child(entry, entries, 1, i) : NULL);
    }
    return dict;
}

static PyObject *read_dict(const volley_field *field, const struct ArrowArray *array, int64_t row)
{
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0; dict && i < field->n_children; i++)
        dict = with_item(dict, Py_NewRef(PyList_GET_ITEM(field->names, i)), read_child(field, array, i, row));
    return dict;
}

/* A pyspark Row is a tuple that keeps its names in __fields__. Its own constructor is Python, and slow. */
static PyObject *read_row(const volley_field *field, const struct ArrowArray *array, int64_t row)
{
    static PyObject *fields_name;
    if (!fields_name) fields_name = PyUnicode_InternFromString("__fields__");
    if (!fields_name) return NULL;
    PyObject *values = PyTuple_New(field->n_children);
    for (Py_ssize_t i = 0; values && i < field->n_children; i++) {
        PyObject *value = read_child(field, array, i, row);
        if (value)
            PyTuple_SET_ITEM(values, i, value);
        else
            Py_CLEAR(values);
    }
    PyObject *arguments = values ? PyTuple_Pack(1, values) : NULL;
    PyObject *result =
        arguments ? PyTuple_Type.tp_new((PyTypeObject *)field->dialect->row, arguments, NULL) : NULL;
    if (result && PyObject_GenericSetAttr(result, fields_name, field->names) < 0) Py_CLEAR(result);
    Py_XDECREF(arguments);
    Py_XDECREF(values);
    return result;
}

static PyObject *read_run(const volley_field *field, const struct ArrowArray *array, int64_t row)
{
    int64_t start = volley_offset_at(array, field->type.width, row);
    int64_t count = volley_offset_at(array, field->type.width, row + 1) - start;
    if (field->type.kind == VOLLEY_TYPE_MAP)
        return read_map(field->children, array->children[0], start, count);
    if (field->type.kind == VOLLEY_TYPE_LIST)
        return (field->dialect->style == VOLLEY_STYLE_PANDAS ? read_ndarray : read_list)(
            field->children, array->children[0], start, count);

    const char *bytes = count ? (const char *)array->buffers[2] + start : "";
    if (field->type.kind == VOLLEY_TYPE_STRING) return read_string(bytes, count, false);
    return field->dialect->bytearrays ? PyByteArray_FromStringAndSize(bytes, count)
                                      : PyBytes_FromStringAndSize(bytes, count);
}

PyObject *volley_read_value(const volley_field *field, const struct ArrowArray *array, int64_t row)
{
    if (!volley_is_valid(array, row)) Py_RETURN_NONE;
    int width = field->type.width;
    int64_t at = array->offset + row;
    switch (field->type.kind) {
    case VOLLEY_TYPE_INT: return PyLong_FromLongLong(volley_load_integer(array->buffers[1], width, at));
    case VOLLEY_TYPE_FLOAT: return PyFloat_FromDouble(volley_load_real(array->buffers[1], width, at));
    case VOLLEY_TYPE_BOOL: return PyBool_FromLong(volley_bit(array->buffers[1], at));
    case VOLLEY_TYPE_DECIMAL: return read_decimal(field, (const char *)array->buffers[1] + at * width);
    case VOLLEY_TYPE_DATE:
    case VOLLEY_TYPE_TIMESTAMP:
    case VOLLEY_TYPE_TIMESTAMP_NTZ:
    case VOLLEY_TYPE_DURATION:
        return volley_read_time(field, volley_load_integer(array->buffers[1], width, at));
    case VOLLEY_TYPE_STRUCT:
        return (field->dialect->row == Py_None ? read_dict : read_row)(field, array, row);
    default: return read_run(field, array, row);
    }
}
