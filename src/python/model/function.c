/* A model, bound to its arguments and its result type, as a volley.function capsule. */
#include "python/model/model.h"

#include "arrow/array.h"
#include "model/results/function.h"

typedef struct {
    volley_function function; /* first, so that the capsule points to both */
    volley_model_function state;
    PyObject *model;
} bound_model;

static void free_bound_model(PyObject *capsule)
{
    bound_model *bound = PyCapsule_GetPointer(capsule, VOLLEY_FUNCTION_CAPSULE);
    volley_model_function_reset(&bound->state);
    Py_DECREF(bound->model);
    free(bound);
}

static int set_leaves(volley_model_function *function, PyObject *leaves)
{
    for (int64_t i = 0; i < function->n_leaves; i++) {
        volley_leaf *leaf = &function->leaves[i];
        PyObject *pair = PyList_GetItem(leaves, i), *labels;
        if (!pair || !PyArg_ParseTuple(pair, "iO", &leaf->place, &labels)) return -1;
        if (leaf->place < 0 || leaf->place >= function->width) {
            PyErr_Format(PyExc_IndexError, "a row has no score %d", leaf->place);
            return -1;
        }
        struct ArrowSchema schema = {0};
        if (labels != Py_None && volley_py_import_array(labels, &schema, &leaf->labels) < 0) return -1;
        volley_schema_reset(&schema);
    }
    return 0;
}

PyObject *volley_py_model_bind(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *owner, *columns, *type, *leaves;
    volley_model *model;
    volley_column_picks picks = {0};
    int nested, output, threads;
    if (!PyArg_ParseTuple(arguments, "OOO&piOOi", &owner, &columns, volley_py_to_picks, &picks, &nested,
                          &output, &type, &leaves, &threads) ||
        !volley_py_to_model(owner, (void *)&model))
        return NULL;
    picks.nested = nested;

    bound_model *bound = calloc(1, sizeof *bound);
    if (!bound) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(bound, VOLLEY_FUNCTION_CAPSULE, free_bound_model);
    if (!capsule) {
        free(bound);
        return NULL;
    }
    bound->function = (volley_function){volley_model_function_call, &bound->state};
    bound->model = Py_NewRef(owner);

    struct ArrowSchema schema = {0}, result = {0};
    if (volley_py_import_schema(columns, &schema) == 0 && volley_py_import_schema(type, &result) == 0) {
        volley_error err;
        volley_status status = volley_model_function_init(&bound->state, model, &schema, picks,
                                                          (volley_output)output, &result, &err);
        bound->state.threads = threads;
        if (status)
            volley_py_raise(status, &err);
        else
            set_leaves(&bound->state, leaves);
    }
    volley_schema_reset(&schema);
    volley_schema_reset(&result);
    if (PyErr_Occurred()) Py_CLEAR(capsule);
    return capsule;
}

PyObject *volley_py_model_call(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *capsule, *data;
    if (!PyArg_ParseTuple(arguments, "OO", &capsule, &data)) return NULL;
    const volley_function *function = PyCapsule_GetPointer(capsule, VOLLEY_FUNCTION_CAPSULE);
    struct ArrowSchema schema;
    struct ArrowArray batch, result;
    if (!function || volley_py_import_array(data, &schema, &batch) < 0) return NULL;

    volley_error err;
    PyThreadState *thread = PyEval_SaveThread();
    volley_status status = function->call(function->state, &schema, &batch, &result, &err);
    PyEval_RestoreThread(thread);
    volley_array_reset(&batch);
    volley_schema_reset(&schema);
    return status ? volley_py_raise(status, &err) : volley_py_array_capsule(&result);
}
