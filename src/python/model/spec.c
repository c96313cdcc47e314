/* Fills a volley_spec from Python, and shows one to it. Arrays travel as bytes. */
#include "python/model/model.h"

#include "model/spec.h"

typedef enum { BOOLEAN, ENUM, COUNT, NUMBER, TEXT, ARRAY } field_kind;

typedef struct {
    const char *name;
    field_kind kind;
    size_t offset;
    size_t count_offset, item_size; /* of an array that the spec keeps a count for */
} field;

#define FIELD(name, kind) {#name, kind, offsetof(volley_spec, name), 0, 0}
#define COUNTED(name, count, type)                                                                           \
    {#name, ARRAY, offsetof(volley_spec, name), offsetof(volley_spec, count), sizeof(type)}

static const field fields[] = {
    FIELD(kind, TEXT),
    FIELD(underscored_names, BOOLEAN),
    COUNTED(transform, transform_size, char),
    COUNTED(features, n_features, volley_feature),
    FIELD(float32_features, BOOLEAN),
    FIELD(n_outputs, COUNT),
    FIELD(base, ARRAY),
    COUNTED(forest.trees, forest.n_trees, volley_tree),
    COUNTED(forest.nodes, forest.n_nodes, volley_node),
    FIELD(forest.leaf_rows, ARRAY),
    FIELD(forest.n_leaf_rows, COUNT),
    FIELD(forest.set_starts, ARRAY),
    FIELD(forest.set_words, ARRAY),
    FIELD(forest.n_sets, COUNT),
    FIELD(weights, ARRAY),
    FIELD(divisor, NUMBER),
    FIELD(scale, NUMBER),
    FIELD(bias, ARRAY),
    FIELD(link_scale, NUMBER),
    FIELD(link, ENUM),
    FIELD(predict, ENUM),
    FIELD(cut, NUMBER),
    FIELD(proba, ENUM),
};

static int set_field(volley_spec *spec, const field *field, PyObject *value)
{
    void *place = (char *)spec + field->offset;
    switch (field->kind) {
    case BOOLEAN: *(bool *)place = value == Py_True; break;
    case ENUM: *(unsigned *)place = (unsigned)PyLong_AsLong(value); break;
    case COUNT: *(int64_t *)place = PyLong_AsLongLong(value); break;
    case NUMBER: *(double *)place = PyFloat_AsDouble(value); break;
    case TEXT: *(const char **)place = PyUnicode_AsUTF8(value); break;
    case ARRAY: {
        const char *bytes = PyBytes_AsString(value);
        memcpy(place, (const void *)&bytes, sizeof bytes);
        if (bytes && field->item_size)
            *(int64_t *)((char *)spec + field->count_offset) =
                PyBytes_GET_SIZE(value) / (int64_t)field->item_size;
    }
    }
    return PyErr_Occurred() ? -1 : 0;
}

static int set_fields(volley_spec *spec, PyObject *values)
{
    Py_ssize_t used = 0;
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        PyObject *value = PyDict_GetItemString(values, fields[i].name);
        if (value && set_field(spec, &fields[i], value) < 0) return -1;
        used += value != NULL;
    }
    if (used == PyDict_GET_SIZE(values)) return 0;
    PyErr_SetString(PyExc_KeyError, "not every key is a field of a model's spec");
    return -1;
}

static int set_column(volley_column *column, PyObject *tuple)
{
    const char *numbers;
    Py_ssize_t numbers_size, text_size;
    int kind;
    if (!PyArg_ParseTuple(tuple, "iIdd(iiy#y#)", &column->input, &column->flags, &column->unknown_code,
                          &column->missing_code, &kind, &column->categories.count, &numbers, &numbers_size,
                          &column->categories.text, &text_size))
        return -1;
    column->categories.kind = (volley_values_kind)kind;
    if (kind == VOLLEY_REALS)
        column->categories.reals = (const double *)numbers;
    else
        column->categories.integers = (const int64_t *)numbers;
    return 0;
}

PyObject *volley_py_model_build(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *values, *names, *columns, *result = NULL;
    volley_model *base = NULL, *model = NULL;
    if (!PyArg_ParseTuple(arguments, "O!O!O!|O&", &PyDict_Type, &values, &PyTuple_Type, &names, &PyTuple_Type,
                          &columns, volley_py_to_model, &base))
        return NULL;

    volley_spec spec = base ? *volley_model_peek_spec(base) : (volley_spec){0};
    spec.n_inputs = PyTuple_GET_SIZE(names);
    spec.n_columns = PyTuple_GET_SIZE(columns);
    const char **input_names = (const char **)calloc((size_t)spec.n_inputs + 1, sizeof *input_names);
    volley_column *own_columns = calloc((size_t)spec.n_columns + 1, sizeof *own_columns);
    if (!input_names || !own_columns) {
        PyErr_NoMemory();
        goto done;
    }
    bool is_named = spec.n_inputs && PyTuple_GET_ITEM(names, 0) != Py_None;
    for (int64_t i = 0; is_named && i < spec.n_inputs; i++) {
        input_names[i] = PyUnicode_AsUTF8(PyTuple_GET_ITEM(names, i));
        if (!input_names[i]) goto done;
    }
    for (int64_t i = 0; i < spec.n_columns; i++)
        if (set_column(&own_columns[i], PyTuple_GET_ITEM(columns, i)) < 0) goto done;
    spec.input_names = is_named ? input_names : NULL;
    spec.columns = own_columns;
    if (set_fields(&spec, values) < 0) goto done;

    volley_error err;
    PyThreadState *thread = PyEval_SaveThread();
    volley_status status = volley_model_build(&spec, &model, &err);
    PyEval_RestoreThread(thread);
    result = volley_py_model_new(status, model, &err);
done:
    free((void *)input_names);
    free(own_columns);
    return result;
}

static PyObject *bytes_of(const void *items, int64_t count, size_t item_size)
{
    return PyBytes_FromStringAndSize(count ? items : "", (Py_ssize_t)((size_t)count * item_size));
}

static PyObject *show_column(const volley_column *column)
{
    const volley_values *values = &column->categories;
    bool is_text = values->count && values->kind == VOLLEY_TEXTS;
    const void *numbers = values->kind == VOLLEY_REALS ? (const void *)values->reals : values->integers;
    return Py_BuildValue("iIdd(iiNN)", column->input, column->flags, column->unknown_code,
                         column->missing_code, (int)values->kind, values->count,
                         bytes_of(numbers, values->count + is_text, 8),
                         bytes_of(values->text, is_text ? values->integers[values->count] : 0, 1));
}

PyObject *volley_py_model_columns(PyObject *Py_UNUSED(module), PyObject *object)
{
    volley_model *model;
    if (!volley_py_to_model(object, (void *)&model)) return NULL;
    const volley_spec *spec = volley_model_peek_spec(model);
    PyObject *columns = PyList_New(spec->n_columns);
    for (int64_t i = 0; columns && i < spec->n_columns; i++) {
        PyObject *column = show_column(&spec->columns[i]);
        if (column)
            PyList_SET_ITEM(columns, i, column);
        else
            Py_CLEAR(columns);
    }
    return columns;
}

PyObject *volley_py_model_nodes(PyObject *Py_UNUSED(module), PyObject *object)
{
    volley_model *model;
    if (!volley_py_to_model(object, (void *)&model)) return NULL;
    const volley_forest_spec *forest = &volley_model_peek_spec(model)->forest;
    return bytes_of(forest->nodes, forest->n_nodes, sizeof(volley_node));
}
