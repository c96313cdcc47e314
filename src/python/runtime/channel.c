/* A channel is where Python takes tasks and gives results: in a worker, the line to the driver; with no
 * workers, a lane of the step itself. One thread at a time may use it. */
#include "python/runtime/runtime.h"

#include "arrow/array.h"
#include "arrow/flat.h"
#include "arrow/schema.h"
#include "base/error.h"
#include "udf/client.h"

#define CHANNEL_CAPSULE "volley.channel"

typedef struct {
    volley_lane *lane; /* or NULL in a worker */
    volley_client client;
    volley_row_type inputs[2], results;
} channel;

static void forget_types(channel *self)
{
    volley_row_type_reset(&self->inputs[0]);
    volley_row_type_reset(&self->inputs[1]);
    volley_row_type_reset(&self->results);
}

static void free_channel(PyObject *capsule)
{
    channel *self = PyCapsule_GetPointer(capsule, CHANNEL_CAPSULE);
    volley_client_reset(&self->client);
    forget_types(self);
    free(self);
}

static PyObject *new_channel(volley_lane *lane, int socket)
{
    channel *self = calloc(1, sizeof *self);
    if (!self) return PyErr_NoMemory();
    self->lane = lane;
    volley_link_init(&self->client.link, socket);
    PyObject *capsule = PyCapsule_New(self, CHANNEL_CAPSULE, free_channel);
    if (!capsule) free(self);
    return capsule;
}

static int to_channel(PyObject *capsule, void *out)
{
    return (*(channel **)out = PyCapsule_GetPointer(capsule, CHANNEL_CAPSULE)) != NULL;
}

/* None, or the exception for `status`. */
static PyObject *outcome(const channel *self, volley_status status, const volley_error *err)
{
    if (!status) Py_RETURN_NONE;
    bool stopped = self->lane ? volley_lane_step(self->lane)->stopped : self->client.stopped;
    return stopped ? PyErr_Format(volley_py_stopped, "%s", err->message) : volley_py_raise(status, err);
}

static PyObject *open_channel(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int socket;
    return PyArg_ParseTuple(arguments, "i", &socket) ? new_channel(NULL, socket) : NULL;
}

static PyObject *await_job(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    channel *self;
    if (!to_channel(capsule, &self)) return NULL;
    volley_error err;
    PyThreadState *thread = PyEval_SaveThread();
    volley_status status = volley_client_await_job(&self->client, &err);
    PyEval_RestoreThread(thread);
    const volley_message *job = &self->client.message;
    if (status || job->kind != VOLLEY_MESSAGE_JOB) return outcome(self, status, &err);
    return PyBytes_FromStringAndSize((const char *)job->payload, (Py_ssize_t)job->size);
}

static PyObject *refuse_job(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    channel *self;
    volley_error err;
    return to_channel(capsule, &self) ? outcome(self, volley_client_refuse(&self->client, &err), &err) : NULL;
}

static bool import_type(PyObject *schema, volley_row_type *type)
{
    if (volley_py_import_schema(schema, &type->schema) < 0) return false;
    volley_error err;
    volley_status status = volley_layout_init(&type->layout, &type->schema, &err);
    return !status || volley_py_raise(status, &err);
}

static PyObject *accept_job(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    channel *self;
    PyObject *results, *inputs[2] = {0};
    if (!PyArg_ParseTuple(arguments, "O&OO|O", to_channel, &self, &results, &inputs[0], &inputs[1]))
        return NULL;
    forget_types(self);
    if (!import_type(results, &self->results) || !import_type(inputs[0], &self->inputs[0]) ||
        (inputs[1] && !import_type(inputs[1], &self->inputs[1])))
        return NULL;
    if (self->lane) Py_RETURN_NONE;
    volley_error err;
    PyThreadState *thread = PyEval_SaveThread();
    volley_status status = volley_client_accept(&self->client, &err);
    PyEval_RestoreThread(thread);
    return outcome(self, status, &err);
}

/* A function may change what it is given, and a lane's rows belong to others too. */
static volley_status take_copy(const channel *self, volley_task *task, volley_error *err)
{
    volley_status status = volley_lane_take(self->lane, task, err);
    for (int i = 0; !status && i < 2 && task->batches[i].release; i++) {
        struct ArrowArray shared = volley_array_move(&task->batches[i]);
        status = volley_flat_copy(&self->inputs[i].layout, &shared, &task->batches[i], err);
        volley_array_reset(&shared);
    }
    return status;
}

static PyObject *export_task(const channel *self, volley_task *task)
{
    Py_ssize_t count = task->batches[1].release ? 2 : 1;
    PyObject *sides = PyTuple_New(count);
    for (Py_ssize_t i = 0; sides && i < count; i++) {
        PyObject *side =
            Py_BuildValue("Ny#", volley_py_array_pair(&self->inputs[i].schema, &task->batches[i]),
                          task->starts[i].data, (Py_ssize_t)task->starts[i].size);
        if (side)
            PyTuple_SET_ITEM(sides, i, side);
        else
            Py_CLEAR(sides);
    }
    return Py_BuildValue("NiO", sides, task->partition, task->ends_call ? Py_True : Py_False);
}

static PyObject *take_task(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    channel *self;
    if (!to_channel(capsule, &self)) return NULL;
    volley_task task;
    volley_error err;
    PyThreadState *thread = PyEval_SaveThread();
    volley_status status =
        self->lane ? take_copy(self, &task, &err) : volley_client_take(&self->client, &task, &err);
    PyEval_RestoreThread(thread);
    PyObject *result =
        status || !task.batches[0].release ? outcome(self, status, &err) : export_task(self, &task);
    volley_task_reset(&task);
    return result;
}

/* Results are copied before this returns, since a function may write over a buffer that it has yielded. */
static volley_status give(channel *self, const struct ArrowSchema *schema, const struct ArrowArray *results,
                          volley_error *err)
{
    if (!volley_schema_matches(schema, &self->results.schema))
        return volley_fail(err, VOLLEY_FUNCTION_FAILED, "the results do not have their declared Arrow types");
    if (!self->lane) return volley_client_give(&self->client, &self->results.layout, results, err);
    struct ArrowArray copy;
    volley_status status = volley_flat_copy(&self->results.layout, results, &copy, err);
    return status ? status : volley_lane_give(self->lane, &copy, err);
}

static PyObject *give_results(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    channel *self;
    PyObject *batch;
    struct ArrowSchema schema;
    struct ArrowArray results;
    if (!PyArg_ParseTuple(arguments, "O&O", to_channel, &self, &batch) ||
        volley_py_import_array(batch, &schema, &results) < 0)
        return NULL;
    volley_error err;
    PyThreadState *thread = PyEval_SaveThread();
    volley_status status = give(self, &schema, &results, &err);
    PyEval_RestoreThread(thread);
    volley_array_reset(&results);
    volley_schema_reset(&schema);
    return outcome(self, status, &err);
}

static PyObject *finish_job(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    channel *self;
    volley_costs costs;
    long long peak_bytes, reread_bytes;
    if (!PyArg_ParseTuple(arguments, "O&dddLL", to_channel, &self, &costs.setup_seconds,
                          &costs.function_seconds, &costs.conversion_seconds, &peak_bytes, &reread_bytes))
        return NULL;
    costs.peak_bytes = peak_bytes;
    costs.reread_bytes = reread_bytes;
    volley_error err;
    volley_status status = VOLLEY_OK;
    PyThreadState *thread = PyEval_SaveThread();
    if (self->lane)
        volley_lane_add_costs(self->lane, &costs);
    else
        status = volley_client_finish(&self->client, &costs, &err);
    PyEval_RestoreThread(thread);
    return outcome(self, status, &err);
}

static PyObject *fail_job(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    channel *self;
    const char *text;
    if (!PyArg_ParseTuple(arguments, "O&y", to_channel, &self, &text)) return NULL;
    volley_error err;
    return outcome(self, volley_client_fail(&self->client, text, &err), &err);
}

typedef struct {
    PyObject *serve;
    PyThreadState *thread;
} python_server;

/* An exception stays set, for run_here to raise. */
static volley_status serve_in_python(void *state, volley_lane *lane, volley_error *err)
{
    python_server *server = state;
    PyEval_RestoreThread(server->thread);
    PyObject *result = PyObject_CallFunction(server->serve, "N", new_channel(lane, -1));
    bool served = result != NULL;
    Py_XDECREF(result);
    server->thread = PyEval_SaveThread();
    return served ? VOLLEY_OK : volley_fail(err, VOLLEY_CANCELLED, "the query was interrupted");
}

static PyObject *run_here(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    volley_pump *pump;
    python_server server;
    if (!PyArg_ParseTuple(arguments, "O&O", volley_py_to_step, &pump, &server.serve)) return NULL;
    server.thread = PyEval_SaveThread();
    volley_pump_run_here(pump, (volley_callee){.serve = serve_in_python, .state = &server});
    PyEval_RestoreThread(server.thread);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

PyMethodDef volley_py_channel_methods[] = {
    {"open_channel", open_channel, METH_VARARGS, NULL},
    {"await_job", await_job, METH_O, NULL},
    {"refuse_job", refuse_job, METH_O, NULL},
    {"accept_job", accept_job, METH_VARARGS, NULL},
    {"take_task", take_task, METH_O, NULL},
    {"give_results", give_results, METH_VARARGS, NULL},
    {"finish_job", finish_job, METH_VARARGS, NULL},
    {"fail_job", fail_job, METH_VARARGS, NULL},
    {"run_here", run_here, METH_VARARGS, NULL},
    {0},
};
