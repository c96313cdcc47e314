/* Queries, and the steps that run no function. */
#include "python/runtime/runtime.h"

#include "arrow/array.h"
#include "arrow/stream.h"
#include "runtime/select.h"
#include "runtime/spool.h"
#include "runtime/workers.h"

#define BUDGET_CAPSULE "volley.budget"
#define SPOOL_CAPSULE "volley.spool"

static PyObject *new_budget(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    long long limit;
    const char *folder;
    if (!PyArg_ParseTuple(arguments, "Ly", &limit, &folder)) return NULL;
    return volley_py_owner_capsule((volley_owner *)volley_budget_new(limit, folder), BUDGET_CAPSULE);
}

static PyObject *new_query(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    volley_budget *budget = PyCapsule_GetPointer(capsule, BUDGET_CAPSULE);
    return budget ? volley_py_owner_capsule((volley_owner *)volley_query_new(budget), VOLLEY_QUERY_CAPSULE)
                  : NULL;
}

static PyObject *abort_query(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    volley_query *query;
    const char *reason;
    if (!PyArg_ParseTuple(arguments, "O&s", volley_py_to_query, &query, &reason)) return NULL;
    volley_query_fail(query, VOLLEY_CANCELLED, reason);
    Py_RETURN_NONE;
}

static PyObject *stop_query(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    volley_query *query;
    if (!volley_py_to_query(capsule, &query)) return NULL;
    volley_query_stop(query);
    Py_RETURN_NONE;
}

static PyObject *close_query(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    volley_query *query;
    if (!volley_py_to_query(capsule, &query)) return NULL;
    for (bool closed = false; !closed;) {
        PyThreadState *thread = PyEval_SaveThread();
        closed = volley_query_wait(query, VOLLEY_POLL_SECONDS);
        if (closed) volley_query_close(query);
        PyEval_RestoreThread(thread);
        if (!closed && PyErr_CheckSignals() < 0) return NULL;
    }
    Py_RETURN_NONE;
}

static PyObject *query_failure(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    volley_query *query;
    if (!volley_py_to_query(capsule, &query)) return NULL;
    if (!query->status) Py_RETURN_NONE;
    const char *message = query->message ? query->message : "out of memory";
    return Py_BuildValue("NNO", volley_py_error_class(query->status),
                         PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace"),
                         query->input_failed ? Py_True : Py_False);
}

static PyObject *stream_schema(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    if (!stream) return NULL;
    struct ArrowSchema schema;
    volley_error err;
    volley_status status = volley_stream_schema(stream, &schema, &err);
    return status ? volley_py_raise(status, &err) : volley_py_schema_capsule(&schema);
}

static PyObject *select_columns(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    volley_query *query;
    PyObject *input_object, *schema_object, *result = NULL;
    volley_columns picks = {0};
    struct ArrowSchema schema = {0};
    struct ArrowArrayStream input, output;
    if (PyArg_ParseTuple(arguments, "O&OO&O", volley_py_to_query, &query, &input_object, volley_py_to_columns,
                         &picks, &schema_object) &&
        volley_py_import_schema(schema_object, &schema) == 0 &&
        volley_py_import_stream(input_object, &input) == 0) {
        volley_error err;
        volley_status status = volley_select(query, &input, picks.at, picks.count, &schema, &output, &err);
        result = status ? volley_py_raise(status, &err) : volley_py_stream_capsule(&output);
    }
    volley_schema_reset(&schema);
    free(picks.at);
    return result;
}

static void free_spool(PyObject *capsule)
{
    volley_spool_free(PyCapsule_GetPointer(capsule, SPOOL_CAPSULE));
}

static PyObject *new_spool(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    volley_query *query;
    PyObject *input_object;
    struct ArrowArrayStream input;
    if (!PyArg_ParseTuple(arguments, "O&O", volley_py_to_query, &query, &input_object) ||
        volley_py_import_stream(input_object, &input) < 0)
        return NULL;
    volley_spool *spool;
    volley_error err;
    volley_status status = volley_spool_new(query, &input, &spool, &err);
    if (status) return volley_py_raise(status, &err);
    PyObject *capsule = PyCapsule_New(spool, SPOOL_CAPSULE, free_spool);
    if (!capsule) volley_spool_free(spool);
    return capsule;
}

static PyObject *read_spool(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    volley_spool *spool = PyCapsule_GetPointer(capsule, SPOOL_CAPSULE);
    if (!spool) return NULL;
    struct ArrowArrayStream reader;
    volley_error err;
    volley_status status = volley_spool_read(spool, &reader, &err);
    return status ? volley_py_raise(status, &err) : volley_py_stream_capsule(&reader);
}

PyMethodDef volley_py_query_methods[] = {
    {"new_budget", new_budget, METH_VARARGS, NULL},
    {"new_query", new_query, METH_O, NULL},
    {"abort_query", abort_query, METH_VARARGS, NULL},
    {"stop_query", stop_query, METH_O, NULL},
    {"close_query", close_query, METH_O, NULL},
    {"query_failure", query_failure, METH_O, NULL},
    {"stream_schema", stream_schema, METH_O, NULL},
    {"select", select_columns, METH_VARARGS, NULL},
    {"new_spool", new_spool, METH_VARARGS, NULL},
    {"read_spool", read_spool, METH_O, NULL},
    {0},
};
