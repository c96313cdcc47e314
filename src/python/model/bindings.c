/* volley._native.model: owning a model, reading one, and describing it. */
#include "python/model/model.h"

#include "model/draft.h"

static const char capsule_name[] = "volley.model";

static void free_model(PyObject *capsule)
{
    volley_model_free(PyCapsule_GetPointer(capsule, capsule_name));
}

PyObject *volley_py_model_new(volley_status status, volley_model *model, const volley_error *err)
{
    PyObject *capsule =
        status ? volley_py_raise(status, err) : PyCapsule_New(model, capsule_name, free_model);
    if (!capsule) volley_model_free(model);
    return capsule;
}

int volley_py_to_model(PyObject *object, void *model)
{
    return (*(volley_model **)model = PyCapsule_GetPointer(object, capsule_name)) != NULL;
}

static PyObject *from_bytes(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "y#", &bytes, &size)) return NULL;

    volley_model *model = NULL;
    volley_error err;
    PyThreadState *thread = PyEval_SaveThread();
    volley_status status = volley_model_from_bytes(bytes, (size_t)size, &model, &err);
    PyEval_RestoreThread(thread);
    return volley_py_model_new(status, model, &err);
}

static PyObject *to_bytes(PyObject *Py_UNUSED(module), PyObject *object)
{
    volley_model *model;
    if (!volley_py_to_model(object, (void *)&model)) return NULL;
    size_t size;
    const void *bytes = volley_model_peek_bytes(model, &size);
    return PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
}

static PyObject *read_with(volley_file_reader *read_draft, PyObject *arguments)
{
    const char *bytes;
    Py_ssize_t size;
    int role;
    double missing = NAN;
    if (!PyArg_ParseTuple(arguments, "y#i|d", &bytes, &size, &role, &missing)) return NULL;

    volley_draft draft = {0};
    volley_model *model = NULL;
    volley_error err;
    PyThreadState *thread = PyEval_SaveThread();
    volley_status status = read_draft(bytes, (size_t)size, (volley_role)role, &draft, &err);
    if (!isnan(missing)) {
        draft.spec.has_missing_marker = true;
        draft.spec.missing_marker = missing;
    }
    if (!status) status = volley_model_build(&draft.spec, &model, &err);
    volley_draft_reset(&draft);
    PyEval_RestoreThread(thread);
    return volley_py_model_new(status, model, &err);
}

static PyObject *read_xgboost(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    return read_with(volley_read_xgboost, arguments);
}

static PyObject *read_lightgbm(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    return read_with(volley_read_lightgbm, arguments);
}

static PyObject *list_inputs(const volley_model *model)
{
    int32_t count = volley_model_feature_count(model);
    PyObject *inputs = PyList_New(count);
    for (int32_t i = 0; inputs && i < count; i++) {
        PyObject *input = Py_BuildValue("zN", volley_model_feature_name(model, i),
                                        PyBool_FromLong(volley_model_categories(model, i) != NULL));
        if (input)
            PyList_SET_ITEM(inputs, i, input);
        else
            Py_CLEAR(inputs);
    }
    return inputs;
}

static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *object)
{
    volley_model *model;
    if (!volley_py_to_model(object, (void *)&model)) return NULL;
    const volley_values *labels = volley_model_labels(model);
    size_t size;
    volley_model_peek_bytes(model, &size);
    return Py_BuildValue(
        "{ss sN s(iii) si sL sL sn ss}", "kind", volley_model_kind(model), "inputs", list_inputs(model),
        "widths", volley_model_width(model, VOLLEY_PREDICT), volley_model_width(model, VOLLEY_PROBA),
        volley_model_width(model, VOLLEY_RAW), "classes", labels ? labels->count : 0, "trees",
        (long long)volley_model_tree_count(model), "leaves", (long long)volley_model_leaf_count(model),
        "size", (Py_ssize_t)size, "kernel", volley_model_kernel(model, INT32_MAX));
}

static PyObject *has_category_splits(PyObject *Py_UNUSED(module), PyObject *object)
{
    volley_model *model;
    if (!volley_py_to_model(object, (void *)&model)) return NULL;
    return PyBool_FromLong(volley_model_peek_spec(model)->forest.n_sets > 0);
}

static PyMethodDef functions[] = {
    {"from_bytes", from_bytes, METH_VARARGS, NULL},
    {"to_bytes", to_bytes, METH_O, NULL},
    {"read_xgboost", read_xgboost, METH_VARARGS, NULL},
    {"read_lightgbm", read_lightgbm, METH_VARARGS, NULL},
    {"describe", describe, METH_O, NULL},
    {"has_category_splits", has_category_splits, METH_O, NULL},
    {"build", volley_py_model_build, METH_VARARGS, NULL},
    {"columns", volley_py_model_columns, METH_O, NULL},
    {"nodes", volley_py_model_nodes, METH_O, NULL},
    {"score_matrix", volley_py_score_matrix, METH_VARARGS, NULL},
    {"score_columns", volley_py_score_columns, METH_VARARGS, NULL},
    {"score_batch", volley_py_score_batch, METH_VARARGS, NULL},
    {"encode_strings", volley_py_encode_strings, METH_O, NULL},
    {"bind", volley_py_model_bind, METH_VARARGS, NULL},
    {"call", volley_py_model_call, METH_VARARGS, NULL},
    {0},
};

int volley_py_add_model(PyObject *module)
{
    return PyModule_AddFunctions(module, functions);
}
