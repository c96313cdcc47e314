/* How one family of function sees values, and a type as seen that way. */
#include "python/values/values.h"

/* The zone cannot fail, so callers look for an exception once they have used it. */
static int32_t ask_offset(void *function, int64_t second)
{
    PyObject *offset = PyErr_Occurred() ? NULL : PyObject_CallFunction(function, "L", (long long)second);
    long seconds = offset ? PyLong_AsLong(offset) : 0;
    Py_XDECREF(offset);
    return (int32_t)seconds;
}

static PyObject *new_dialect(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"style", "offset_at", "row", "timestamp", "timedelta", "bytearrays", NULL};
    int style, bytearrays = false;
    PyObject *offset_at = Py_None, *row = Py_None, *timestamp = Py_None, *timedelta = Py_None;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "i|OOOOp", names, &style, &offset_at, &row,
                                     &timestamp, &timedelta, &bytearrays))
        return NULL;
    if (row != Py_None && !(PyType_Check(row) && PyType_IsSubtype((PyTypeObject *)row, &PyTuple_Type)))
        return PyErr_Format(PyExc_TypeError, "rows must be a kind of tuple, not %R", row);
    if (volley_import_numpy() < 0 || volley_import_datetime() < 0) return NULL;

    volley_dialect *dialect = (volley_dialect *)type->tp_alloc(type, 0);
    if (!dialect) return NULL;
    dialect->style = (volley_style)style;
    dialect->bytearrays = bytearrays;
    dialect->row = Py_NewRef(row);
    dialect->timestamp = Py_NewRef(timestamp);
    dialect->timedelta = Py_NewRef(timedelta);
    if (offset_at != Py_None) {
        dialect->zone.offset_at = ask_offset;
        dialect->zone.state = Py_NewRef(offset_at);
    }
    PyObject *decimal = PyImport_ImportModule("decimal");
    dialect->decimal = decimal ? PyObject_GetAttrString(decimal, "Decimal") : NULL;
    Py_XDECREF(decimal);
    if (!dialect->decimal) Py_CLEAR(dialect);
    return (PyObject *)dialect;
}

static void free_dialect(PyObject *self)
{
    volley_dialect *dialect = (volley_dialect *)self;
    Py_XDECREF(dialect->decimal);
    Py_XDECREF(dialect->row);
    Py_XDECREF(dialect->timestamp);
    Py_XDECREF(dialect->timedelta);
    Py_XDECREF(dialect->zone.state);
    Py_TYPE(self)->tp_free(self);
}

PyTypeObject volley_dialect_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "volley._native.values.Dialect",
    .tp_basicsize = sizeof(volley_dialect),
    .tp_new = new_dialect,
    .tp_dealloc = free_dialect,
};

static bool is_spark_type(volley_type type)
{
    return type.kind != VOLLEY_TYPE_UNKNOWN && type.kind != VOLLEY_TYPE_UINT &&
           type.kind != VOLLEY_TYPE_FIXED_LIST && !(type.kind == VOLLEY_TYPE_FLOAT && type.width == 2);
}

/* After a failure the field still needs resetting. */
int volley_field_init(volley_field *field, const struct ArrowSchema *schema, volley_dialect *dialect)
{
    *field =
        (volley_field){volley_type_of(schema), schema->flags & ARROW_FLAG_NULLABLE, dialect, NULL, 0, NULL};
    if (schema->dictionary || !is_spark_type(field->type)) {
        PyErr_Format(PyExc_TypeError, "the Arrow format '%s' is not that of a Spark type", schema->format);
        return -1;
    }
    field->names = PyList_New(schema->n_children);
    field->children = PyMem_Calloc((size_t)schema->n_children, sizeof *field);
    if (!field->names || !field->children) {
        PyErr_NoMemory();
        return -1;
    }
    field->n_children = schema->n_children;
    for (Py_ssize_t i = 0; i < field->n_children; i++) {
        const struct ArrowSchema *child = schema->children[i];
        PyObject *name = PyUnicode_InternFromString(child->name ? child->name : "");
        if (!name) return -1;
        PyList_SET_ITEM(field->names, i, name);
        if (volley_field_init(&field->children[i], child, dialect) < 0) return -1;
    }
    return 0;
}

void volley_field_reset(volley_field *field)
{
    for (Py_ssize_t i = 0; i < field->n_children; i++) volley_field_reset(&field->children[i]);
    PyMem_Free(field->children);
    Py_XDECREF(field->names);
    *field = (volley_field){0};
}
