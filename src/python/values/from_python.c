/* One Python object into a column of its declared type. */
#include "python/values/append.h"

int volley_misfit(PyObject *value)
{
    if (PyErr_Occurred() &&
        (PyErr_ExceptionMatches(PyExc_MemoryError) || !PyErr_ExceptionMatches(PyExc_Exception)))
        return -1;
    PyErr_Clear();
    PyObject *misfit = PyObject_CallOneArg(volley_misfit_class, value);
    if (misfit) PyErr_SetObject(volley_misfit_class, misfit);
    Py_XDECREF(misfit);
    return -1;
}

int volley_misfit_taking(PyObject *value)
{
    if (value) volley_misfit(value);
    Py_XDECREF(value);
    return -1;
}

int volley_write_null(const volley_field *field, volley_builder *out)
{
    if (!field->nullable) return volley_misfit(Py_None);
    return volley_builder_append_nulls(out, 1, NULL) ? volley_out_of_memory() : 0;
}

/* Consumes `value`, which may be NULL. */
static int write_taking(const volley_field *field, volley_builder *out, PyObject *value)
{
    int result = value ? volley_write_value(field, out, value) : -1;
    Py_XDECREF(value);
    return result;
}

static bool is_iterable(PyObject *value)
{
    return Py_TYPE(value)->tp_iter || PySequence_Check(value);
}

int volley_write_items(const volley_field *field, volley_builder *out, PyObject *iterable)
{
    if (PyArray_CheckExact(iterable) && PyArray_NDIM((PyArrayObject *)iterable) == 1)
        return volley_write_numpy(field, out, (PyArrayObject *)iterable);
    /* Subclasses know best: a masked array lists its gaps as None. */
    PyObject *items = PyArray_Check(iterable) && !PyArray_CheckExact(iterable)
                          ? PyObject_CallMethod(iterable, "tolist", NULL)
                          : Py_NewRef(iterable);
    if (items) Py_SETREF(items, PySequence_Fast(items, "expected a sequence of results"));
    int result = items ? 0 : -1;
    for (Py_ssize_t i = 0; result == 0 && i < PySequence_Fast_GET_SIZE(items); i++)
        result = write_taking(field, out, Py_NewRef(PySequence_Fast_GET_ITEM(items, i)));
    Py_XDECREF(items);
    return result;
}

static bool is_text(PyObject *value)
{
    return PyUnicode_Check(value) || PyBytes_Check(value) || PyByteArray_Check(value);
}

static int write_list(const volley_field *field, volley_builder *out, PyObject *value)
{
    if (is_text(value) || PyDict_Check(value) || !is_iterable(value)) return volley_misfit(value);
    if (volley_write_items(field->children, out->children, value) < 0) return -1;
    return volley_append_offset(out, field->type.width, out->children->length);
}

/* A mapping, or the list of pairs that pyarrow makes of one. Each pair is a struct. */
static int write_map(const volley_field *field, volley_builder *out, PyObject *value)
{
    bool listed = PyList_Check(value) || PyArray_Check(value);
    PyObject *pairs = listed ? Py_NewRef(value) : PyMapping_Items(value);
    if (!pairs) return volley_misfit(value);
    int result = write_list(field, out, pairs);
    Py_DECREF(pairs);
    return result;
}

static int write_by_position(const volley_field *field, volley_builder *out, PyObject *value)
{
    if (PySequence_Size(value) != field->n_children) return volley_misfit(value);
    for (Py_ssize_t i = 0; i < field->n_children; i++) {
        /* A Row's own __getitem__ is Python, and slow. */
        PyObject *item =
            PyTuple_Check(value) ? Py_XNewRef(PyTuple_GetItem(value, i)) : PySequence_GetItem(value, i);
        if (write_taking(&field->children[i], &out->children[i], item) < 0) return -1;
    }
    return volley_count_rows(out, 1);
}

/* As in Spark, a name that the dict lacks is null. */
static int write_by_name(const volley_field *field, volley_builder *out, PyObject *dict)
{
    for (Py_ssize_t i = 0; i < field->n_children; i++) {
        PyObject *item = PyDict_GetItemWithError(dict, PyList_GET_ITEM(field->names, i));
        if (!item && PyErr_Occurred()) return -1;
        if (write_taking(&field->children[i], &out->children[i], Py_NewRef(item ? item : Py_None)) < 0)
            return -1;
    }
    return volley_count_rows(out, 1);
}

static int write_attributes(const volley_field *field, volley_builder *out, PyObject *value)
{
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0; dict && i < field->n_children; i++) {
        PyObject *name = PyList_GET_ITEM(field->names, i), *item = PyObject_GetAttr(value, name);
        if (!item && PyErr_ExceptionMatches(PyExc_AttributeError))
            PyErr_Clear();
        else if (!item || PyDict_SetItem(dict, name, item) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(item);
    }
    if (!dict) return -1;
    int result = PyDict_GET_SIZE(dict) ? write_by_name(field, out, dict) : volley_misfit(value);
    Py_DECREF(dict);
    return result;
}

static int write_struct(const volley_field *field, volley_builder *out, PyObject *value)
{
    if (PyTuple_Check(value) || PyList_Check(value) || PyArray_Check(value))
        return write_by_position(field, out, value);
    if (PyDict_Check(value)) return write_by_name(field, out, value);
    if (is_text(value) || !PyMapping_Check(value)) {
        bool plain = is_text(value) || PyLong_Check(value);
        return plain ? volley_misfit(value) : write_attributes(field, out, value);
    }
    /* Such as a pandas Series, whose attribute `name` is not its item "name". */
    PyObject *dict = PyObject_CallOneArg((PyObject *)&PyDict_Type, value);
    int result = dict && PyDict_GET_SIZE(dict) ? write_by_name(field, out, dict) : volley_misfit(value);
    Py_XDECREF(dict);
    return result;
}

static int write_numpy_scalar(const volley_field *field, volley_builder *out, PyObject *value)
{
    PyObject *array = PyArray_FromAny(value, NULL, 0, 0, 0, NULL);
    int result = array ? volley_write_numpy(field, out, (PyArrayObject *)array) : -1;
    Py_XDECREF(array);
    return result;
}

/* These go by name, since a row function may use pandas or pyarrow when nothing else has imported them. */
static bool is_missing(PyObject *value)
{
    const char *name = Py_TYPE(value)->tp_name;
    return strcmp(name, "NaTType") == 0 || strcmp(name, "NAType") == 0 || strcmp(name, "MaskedConstant") == 0;
}

static bool is_arrow_scalar(PyObject *value)
{
    const char *name = Py_TYPE(value)->tp_name;
    return strncmp(name, "pyarrow.", strlen("pyarrow.")) == 0 && strstr(name, "Scalar");
}

int volley_write_value(const volley_field *field, volley_builder *out, PyObject *value)
{
    if (value == Py_None) return volley_write_null(field, out);
    if (PyBool_Check(value)) return volley_write_bool(field, out, value == Py_True);
    if (!PyLong_Check(value) && !PyUnicode_Check(value)) {
        if (PyFloat_Check(value)) return volley_write_real(field, out, PyFloat_AS_DOUBLE(value));
        if (is_missing(value)) return volley_write_null(field, out);
        if (PyArray_CheckScalar(value) && !PyArray_IsScalar(value, Void) && !PyBytes_Check(value))
            return write_numpy_scalar(field, out, value);
        if (is_arrow_scalar(value))
            return write_taking(field, out, PyObject_CallMethod(value, "as_py", NULL));
    }
    switch (field->type.kind) {
    case VOLLEY_TYPE_NULL: return volley_misfit(value);
    case VOLLEY_TYPE_STRING:
    case VOLLEY_TYPE_BINARY: return volley_write_bytes(field, out, value);
    case VOLLEY_TYPE_LIST: return write_list(field, out, value);
    case VOLLEY_TYPE_MAP: return write_map(field, out, value);
    case VOLLEY_TYPE_STRUCT: return write_struct(field, out, value);
    default: return (volley_holds_times(field) ? volley_write_time : volley_write_number)(field, out, value);
    }
}
