/* Builder: gathers a function's results into an Arrow array of the declared type. */
#include "python/values/values.h"

static int init_builder(volley_py_builder *builder, PyObject *declared, PyObject *dialect)
{
    struct ArrowSchema schema;
    builder->declared = Py_NewRef(declared);
    if (volley_py_import_schema(declared, &schema) < 0) return -1;
    int result = volley_field_init(&builder->field, &schema, (volley_dialect *)Py_NewRef(dialect));
    if (result == 0) {
        volley_error err;
        volley_status status = volley_layout_init(&builder->layout, &schema, &err);
        if (!status) status = volley_builder_init(&builder->rows, &builder->layout, &err);
        if (status && !volley_py_raise(status, &err)) result = -1;
    }
    volley_schema_reset(&schema);
    return result;
}

static PyObject *new_builder(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"declared", "dialect", NULL};
    PyObject *declared, *dialect;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "OO!", names, &declared, &volley_dialect_type,
                                     &dialect))
        return NULL;
    PyObject *self = type->tp_alloc(type, 0);
    if (self && init_builder((volley_py_builder *)self, declared, dialect) < 0) Py_CLEAR(self);
    return self;
}

static void free_builder(PyObject *self)
{
    volley_py_builder *builder = (volley_py_builder *)self;
    volley_builder_reset(&builder->rows);
    volley_layout_reset(&builder->layout);
    Py_XDECREF(builder->field.dialect);
    volley_field_reset(&builder->field);
    Py_XDECREF(builder->declared);
    Py_TYPE(self)->tp_free(self);
}

static Py_ssize_t get_length(PyObject *self)
{
    return ((volley_py_builder *)self)->rows.length;
}

static PyObject *extend(PyObject *self, PyObject *values)
{
    volley_py_builder *builder = (volley_py_builder *)self;
    return volley_write_items(&builder->field, &builder->rows, values) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *export_array(PyObject *self, PyObject *Py_UNUSED(arguments), PyObject *Py_UNUSED(keywords))
{
    volley_py_builder *builder = (volley_py_builder *)self;
    struct ArrowArray array;
    volley_error err;
    volley_status status = volley_builder_finish(&builder->rows, &array, &err);
    if (status) return volley_py_raise(status, &err);
    PyObject *rows = volley_py_array_capsule(&array);
    PyObject *schema = rows ? PyObject_CallMethod(builder->declared, "__arrow_c_schema__", NULL) : NULL;
    PyObject *pair = schema ? PyTuple_Pack(2, schema, rows) : NULL;
    Py_XDECREF(schema);
    Py_XDECREF(rows);
    return pair;
}

static PyMethodDef methods[] = {
    {"extend", extend, METH_O, NULL},
    {"__arrow_c_array__", (PyCFunction)(void (*)(void))export_array, METH_VARARGS | METH_KEYWORDS, NULL},
    {0},
};

static PySequenceMethods as_sequence = {.sq_length = get_length};

PyTypeObject volley_builder_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "volley._native.values.Builder",
    .tp_basicsize = sizeof(volley_py_builder),
    .tp_new = new_builder,
    .tp_dealloc = free_builder,
    .tp_methods = methods,
    .tp_as_sequence = &as_sequence,
};
