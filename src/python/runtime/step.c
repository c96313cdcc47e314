/* UDF steps. */
#include "python/runtime/runtime.h"

#include "arrow/array.h"
#include "runtime/workers.h"
#include "udf/native.h"
#include "udf/remote.h"

static bool parse_input(PyObject *fields, volley_input *input)
{
    PyObject *stream;
    return PyArg_ParseTuple(fields, "OO&O&", &stream, volley_py_to_columns, &input->keys,
                            volley_py_to_columns, &input->arguments) &&
           volley_py_import_stream(stream, &input->stream) == 0;
}

/* Reads a volley.runtime.plans.Plan into a zeroed `plan`, which the caller resets. */
static bool parse_plan(PyObject *fields, volley_plan *plan)
{
    const char *name;
    int shape, eager, by_row;
    long long fewest_rows, most_rows, batch_bytes, group_bytes;
    PyObject *inputs, *results, *schema;
    if (!PyArg_ParseTuple(fields, "siO!OOO&O&(LLLL)ipp", &name, &shape, &PyTuple_Type, &inputs, &results,
                          &schema, volley_py_to_columns, &plan->carried, volley_py_to_columns, &plan->outputs,
                          &fewest_rows, &most_rows, &batch_bytes, &group_bytes, &plan->lanes, &eager,
                          &by_row))
        return false;
    plan->shape = (volley_shape)shape;
    plan->eager = eager;
    plan->by_row = by_row;
    plan->fewest_rows = fewest_rows;
    plan->most_rows = most_rows;
    plan->batch_bytes = batch_bytes;
    plan->group_bytes = group_bytes;
    plan->name = strdup(name);
    if (!plan->name) return PyErr_NoMemory();
    for (int i = 0; i < volley_input_count(plan); i++) {
        PyObject *input = PyTuple_GetItem(inputs, i);
        if (!input || !parse_input(input, &plan->inputs[i])) return false;
    }
    if (volley_py_import_schema(results, &plan->result_type.schema) < 0 ||
        volley_py_import_schema(schema, &plan->output_type.schema) < 0)
        return false;
    volley_error err;
    volley_status status = volley_plan_prepare(plan, &err);
    return !status || volley_py_raise(status, &err);
}

static bool parse_call(PyObject *fields, volley_scalar_call *call)
{
    PyObject *capsule;
    long long when;
    if (!fields || !PyArg_ParseTuple(fields, "OO&L", &capsule, volley_py_to_columns, &call->arguments, &when))
        return false;
    const volley_function *function = PyCapsule_GetPointer(capsule, VOLLEY_FUNCTION_CAPSULE);
    if (function) call->function = *function;
    call->when = when;
    return function != NULL;
}

static bool parse_scalar_callee(PyObject *list, const volley_plan *plan, volley_callee *callee)
{
    int64_t count = plan->result_type.schema.n_children;
    volley_scalar_call *calls = calloc((size_t)count + 1, sizeof *calls);
    if (!calls) return PyErr_NoMemory();
    bool parsed = true;
    for (int64_t i = 0; parsed && i < count; i++) parsed = parse_call(PyList_GetItem(list, i), &calls[i]);
    volley_error err;
    volley_status status = parsed ? volley_scalar_callee(plan, calls, callee, &err) : VOLLEY_OK;
    for (int64_t i = 0; i < count; i++) free(calls[i].arguments.at);
    free(calls);
    return status ? volley_py_raise(status, &err) != NULL : parsed;
}

static bool parse_remote_callee(PyObject *fields, volley_callee *callee)
{
    PyObject *capsule;
    const char *job;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(fields, "Oy#", &capsule, &job, &size)) return false;
    volley_workers *workers = PyCapsule_GetPointer(capsule, VOLLEY_WORKERS_CAPSULE);
    if (!workers) return false;
    volley_error err;
    volley_status status = volley_remote_callee(workers, job, (size_t)size, callee, &err);
    return !status || volley_py_raise(status, &err);
}

static bool parse_callee(PyObject *object, const volley_plan *plan, volley_callee *callee)
{
    *callee = volley_identity_callee();
    if (object == Py_None) return true;
    return PyList_Check(object) ? parse_scalar_callee(object, plan, callee)
                                : parse_remote_callee(object, callee);
}

static PyObject *new_step(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    volley_query *query;
    PyObject *plan_object, *callee_object;
    volley_plan plan = {0};
    volley_callee callee;
    if (!PyArg_ParseTuple(arguments, "O&OO", volley_py_to_query, &query, &plan_object, &callee_object) ||
        !parse_plan(plan_object, &plan) || !parse_callee(callee_object, &plan, &callee)) {
        volley_plan_reset(&plan);
        return NULL;
    }
    volley_pump *pump;
    struct ArrowArrayStream stream;
    volley_error err;
    volley_status status = volley_pump_new(query, &plan, callee, &pump, &stream, &err);
    if (status) return volley_py_raise(status, &err);
    volley_owner_keep(volley_pump_owner(pump));
    return Py_BuildValue("NN", volley_py_owner_capsule(volley_pump_owner(pump), VOLLEY_STEP_CAPSULE),
                         volley_py_stream_capsule(&stream));
}

static PyObject *next_batch(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    volley_pump *pump;
    PyObject *capsule;
    if (!PyArg_ParseTuple(arguments, "O&O", volley_py_to_step, &pump, &capsule)) return NULL;
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    if (!stream) return NULL;
    struct ArrowArray batch = {0};
    int code = 0;
    for (bool ready = false; !ready;) {
        if (PyErr_CheckSignals() < 0) return NULL;
        PyThreadState *thread = PyEval_SaveThread();
        ready = volley_pump_wait(pump, VOLLEY_POLL_SECONDS);
        if (ready) code = stream->get_next(stream, &batch);
        PyEval_RestoreThread(thread);
    }
    if (code) return PyErr_Format(volley_py_stopped, "%s", stream->get_last_error(stream));
    if (!batch.release) Py_RETURN_NONE;
    return volley_py_array_pair(&volley_pump_plan(pump)->output_type.schema, &batch);
}

static PyObject *step_profile(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    volley_pump *pump;
    if (!volley_py_to_step(capsule, &pump)) return NULL;
    volley_profile counts;
    volley_error err;
    volley_status status = volley_pump_profile(pump, &counts, &err);
    if (status) return volley_py_raise(status, &err);
    volley_group_sizes *groups = &counts.groups;
    const volley_costs *costs = &counts.costs;
    PyObject *key =
        groups->largest_key.release
            ? volley_py_array_pair(&volley_pump_plan(pump)->inputs[0].key_type.schema, &groups->largest_key)
            : Py_NewRef(Py_None);
    return Py_BuildValue("{sLsLsLsLsdsdsdsLsLsLsLsLsO}N", "rows_in", (long long)counts.rows_in, "rows_out",
                         (long long)counts.rows_out, "batches", (long long)counts.batches, "lanes",
                         (long long)counts.lanes, "setup_seconds", costs->setup_seconds, "function_seconds",
                         costs->function_seconds, "conversion_seconds", costs->conversion_seconds,
                         "peak_bytes", (long long)costs->peak_bytes + counts.peak_queued_bytes,
                         "reread_bytes", (long long)costs->reread_bytes, "groups", (long long)groups->count,
                         "largest_group_rows", (long long)groups->largest_rows, "largest_group_bytes",
                         (long long)groups->largest_bytes, "largest_group_refused",
                         groups->largest_refused ? Py_True : Py_False, key);
}

PyMethodDef volley_py_step_methods[] = {
    {"new_step", new_step, METH_VARARGS, NULL},
    {"next_batch", next_batch, METH_VARARGS, NULL},
    {"step_profile", step_profile, METH_O, NULL},
    {0},
};
