/* The machine, the pool of workers, and C functions by address. */
#include "python/runtime/runtime.h"

#include <signal.h>
#include <sys/prctl.h>

#include "arrow/array.h"
#include "arrow/schema.h"
#include "runtime/machine.h"
#include "runtime/workers.h"
#include "udf/native.h"

PyObject *volley_py_stopped;

static void drop_owner(PyObject *capsule)
{
    volley_owner_drop(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

PyObject *volley_py_owner_capsule(volley_owner *owner, const char *name)
{
    PyObject *capsule = owner ? PyCapsule_New(owner, name, drop_owner) : PyErr_NoMemory();
    if (!capsule) volley_owner_drop(owner);
    return capsule;
}

int volley_py_to_query(PyObject *capsule, void *query)
{
    return (*(volley_query **)query = PyCapsule_GetPointer(capsule, VOLLEY_QUERY_CAPSULE)) != NULL;
}

int volley_py_to_step(PyObject *capsule, void *pump)
{
    return (*(volley_pump **)pump = PyCapsule_GetPointer(capsule, VOLLEY_STEP_CAPSULE)) != NULL;
}

int volley_py_to_columns(PyObject *sequence, void *columns)
{
    volley_columns *out = columns;
    PyObject *items = PySequence_Tuple(sequence);
    if (!items) return 0;
    if (volley_columns_init(out, PyTuple_GET_SIZE(items), NULL)) PyErr_NoMemory();
    for (int64_t i = 0; i < out->count && !PyErr_Occurred(); i++)
        out->at[i] = PyLong_AsLongLong(PyTuple_GET_ITEM(items, i));
    Py_DECREF(items);
    return !PyErr_Occurred();
}

PyObject *volley_py_array_pair(const struct ArrowSchema *schema, struct ArrowArray *array)
{
    volley_error err;
    struct ArrowSchema copy;
    volley_status status = volley_schema_copy(schema, NULL, &copy, &err);
    if (!status) return Py_BuildValue("NN", volley_py_schema_capsule(&copy), volley_py_array_capsule(array));
    volley_array_reset(array);
    return volley_py_raise(status, &err);
}

static PyObject *usable_cores(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments))
{
    return PyLong_FromLong(volley_usable_cores());
}

static PyObject *usable_memory(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments))
{
    return PyLong_FromLongLong(volley_usable_memory());
}

static PyObject *new_workers(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int server, limit;
    if (!PyArg_ParseTuple(arguments, "ii", &server, &limit)) return NULL;
    return volley_py_owner_capsule((volley_owner *)volley_workers_new(server, limit), VOLLEY_WORKERS_CAPSULE);
}

static PyObject *close_workers(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    volley_workers *workers = PyCapsule_GetPointer(capsule, VOLLEY_WORKERS_CAPSULE);
    if (!workers) return NULL;
    volley_workers_close(workers);
    Py_RETURN_NONE;
}

static PyObject *become_worker(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments))
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL)) return PyErr_SetFromErrno(PyExc_OSError);
    volley_py_keep_heap();
    Py_RETURN_NONE;
}

static PyObject *report_death(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int socket, code;
    if (!PyArg_ParseTuple(arguments, "ii", &socket, &code)) return NULL;
    volley_link link;
    volley_error err;
    volley_link_init(&link, socket);
    volley_status status = volley_link_send(&link, VOLLEY_MESSAGE_DIED, code, &err);
    return status ? volley_py_raise(status, &err) : Py_NewRef(Py_None);
}

static void free_function(PyObject *capsule)
{
    free(PyCapsule_GetPointer(capsule, VOLLEY_FUNCTION_CAPSULE));
}

static PyObject *function_at(PyObject *Py_UNUSED(module), PyObject *address)
{
    void *code = PyLong_AsVoidPtr(address);
    if (PyErr_Occurred()) return NULL;
    volley_function *function = malloc(sizeof *function);
    if (!function) return PyErr_NoMemory();
    *function = (volley_function){.call = (volley_function_call *)code};
    PyObject *capsule = PyCapsule_New(function, VOLLEY_FUNCTION_CAPSULE, free_function);
    if (!capsule) free(function);
    return capsule;
}

static PyObject *call_function(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *name;
    PyObject *capsule, *batch_object, *type_object, *pair = NULL;
    if (!PyArg_ParseTuple(arguments, "sOOO", &name, &capsule, &batch_object, &type_object)) return NULL;
    const volley_function *function = PyCapsule_GetPointer(capsule, VOLLEY_FUNCTION_CAPSULE);
    struct ArrowSchema schema = {0}, type = {0};
    struct ArrowArray batch = {0}, result;
    volley_layout layout = {0};
    if (function && volley_py_import_array(batch_object, &schema, &batch) == 0 &&
        volley_py_import_schema(type_object, &type) == 0) {
        volley_error err;
        PyThreadState *thread = PyEval_SaveThread();
        volley_status status = volley_layout_init(&layout, &type, &err);
        if (!status)
            status =
                volley_call_checked(name, *function, &schema, &batch, &layout, batch.length, &result, &err);
        PyEval_RestoreThread(thread);
        pair = status ? volley_py_raise(status, &err) : volley_py_array_pair(&type, &result);
    }
    volley_layout_reset(&layout);
    volley_array_reset(&batch);
    volley_schema_reset(&schema);
    volley_schema_reset(&type);
    return pair;
}

static PyMethodDef methods[] = {
    {"usable_cores", usable_cores, METH_NOARGS, NULL},
    {"usable_memory", usable_memory, METH_NOARGS, NULL},
    {"new_workers", new_workers, METH_VARARGS, NULL},
    {"close_workers", close_workers, METH_O, NULL},
    {"become_worker", become_worker, METH_NOARGS, NULL},
    {"report_death", report_death, METH_VARARGS, NULL},
    {"function_at", function_at, METH_O, NULL},
    {"call_function", call_function, METH_VARARGS, NULL},
    {0},
};

int volley_py_add_runtime(PyObject *module)
{
    volley_py_stopped = PyErr_NewException("volley._native.runtime.Stopped", PyExc_BaseException, NULL);
    bool failed = PyModule_AddObjectRef(module, "Stopped", volley_py_stopped) < 0 ||
                  PyModule_AddFunctions(module, volley_py_query_methods) < 0 ||
                  PyModule_AddFunctions(module, volley_py_step_methods) < 0 ||
                  PyModule_AddFunctions(module, volley_py_funnel_methods) < 0 ||
                  PyModule_AddFunctions(module, volley_py_gather_methods) < 0 ||
                  PyModule_AddFunctions(module, volley_py_channel_methods) < 0;
    return failed ? -1 : PyModule_AddFunctions(module, methods);
}
