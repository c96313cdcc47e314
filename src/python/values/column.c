/* Column: an Arrow array, as one family of function sees it. */
#include "python/values/values.h"

static PyObject *new_column(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"array", "dialect", NULL};
    PyObject *source, *dialect;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "OO!", names, &source, &volley_dialect_type,
                                     &dialect))
        return NULL;
    volley_py_column *column = (volley_py_column *)type->tp_alloc(type, 0);
    struct ArrowSchema schema = {0};
    if (column && (volley_py_import_array(source, &schema, &column->array) < 0 ||
                   volley_field_init(&column->field, &schema, (volley_dialect *)Py_NewRef(dialect)) < 0))
        Py_CLEAR(column);
    volley_schema_reset(&schema);
    return (PyObject *)column;
}

static void free_column(PyObject *self)
{
    volley_py_column *column = (volley_py_column *)self;
    Py_XDECREF(column->field.dialect);
    volley_field_reset(&column->field);
    volley_array_reset(&column->array);
    Py_TYPE(self)->tp_free(self);
}

static bool has_rows(const volley_py_column *column, Py_ssize_t start, Py_ssize_t count)
{
    if (start >= 0 && count >= 0 && start <= column->array.length - count) return true;
    PyErr_Format(PyExc_IndexError, "the column does not have %zd rows from row %zd", count, start);
    return false;
}

static PyObject *get_item(PyObject *self, Py_ssize_t row)
{
    volley_py_column *column = (volley_py_column *)self;
    return has_rows(column, row, 1) ? volley_read_value(&column->field, &column->array, row) : NULL;
}

static PyObject *get_dtype(PyObject *self, PyObject *arguments)
{
    volley_py_column *column = (volley_py_column *)self;
    Py_ssize_t start, count;
    if (!PyArg_ParseTuple(arguments, "nn", &start, &count) || !has_rows(column, start, count)) return NULL;
    return (PyObject *)volley_numpy_type(&column->field, &column->array, start, count);
}

static PyObject *fill(PyObject *self, PyObject *arguments)
{
    volley_py_column *column = (volley_py_column *)self;
    PyArrayObject *out;
    Py_ssize_t start;
    if (!PyArg_ParseTuple(arguments, "O!n", &PyArray_Type, &out, &start) ||
        !has_rows(column, start, PyArray_SIZE(out)))
        return NULL;
    PyArray_Descr *type = volley_numpy_type(&column->field, &column->array, start, PyArray_SIZE(out));
    if (!type) return NULL;
    bool suits = PyArray_ISCARRAY(out) && PyArray_EquivTypes(type, PyArray_DESCR(out));
    Py_DECREF(type);
    if (!suits) return PyErr_Format(PyExc_TypeError, "expected a contiguous array of the rows' own dtype");
    return volley_fill_numpy(&column->field, &column->array, start, out) < 0 ? NULL : Py_NewRef(out);
}

static PyObject *append_to(PyObject *self, PyObject *list)
{
    volley_py_column *column = (volley_py_column *)self;
    /* The new objects hold no garbage, and the collector would search them again and again. */
    int was_collecting = PyGC_Disable(), result = 0;
    for (int64_t row = 0; result == 0 && row < column->array.length; row++) {
        PyObject *value = volley_read_value(&column->field, &column->array, row);
        result = value ? PyList_Append(list, value) : -1;
        Py_XDECREF(value);
    }
    if (was_collecting) PyGC_Enable();
    return result < 0 ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef methods[] = {
    {"append_to", append_to, METH_O, NULL},
    {"dtype", get_dtype, METH_VARARGS, NULL},
    {"fill", fill, METH_VARARGS, NULL},
    {0},
};

static PySequenceMethods as_sequence = {.sq_item = get_item};

PyTypeObject volley_column_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "volley._native.values.Column",
    .tp_basicsize = sizeof(volley_py_column),
    .tp_new = new_column,
    .tp_dealloc = free_column,
    .tp_methods = methods,
    .tp_as_sequence = &as_sequence,
};
