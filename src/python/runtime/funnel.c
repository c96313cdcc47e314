#include "python/runtime/runtime.h"

#include "arrow/array.h"
#include "runtime/funnel.h"

static PyObject *new_funnel(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    volley_query *query;
    PyObject *schema_object;
    long long batch_rows;
    struct ArrowSchema schema;
    if (!PyArg_ParseTuple(arguments, "O&OL", volley_py_to_query, &query, &schema_object, &batch_rows) ||
        volley_py_import_schema(schema_object, &schema) < 0)
        return NULL;
    volley_funnel *funnel;
    struct ArrowArrayStream output;
    volley_error err;
    volley_status status = volley_funnel_new(query, &schema, batch_rows, &funnel, &output, &err);
    volley_schema_reset(&schema);
    if (status) return volley_py_raise(status, &err);
    volley_owner_keep((volley_owner *)funnel);
    return Py_BuildValue("NN", volley_py_owner_capsule((volley_owner *)funnel, VOLLEY_FUNNEL_CAPSULE),
                         volley_py_stream_capsule(&output));
}

static PyObject *end_funnel(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *capsule;
    const char *failure;
    if (!PyArg_ParseTuple(arguments, "Oy", &capsule, &failure)) return NULL;
    volley_funnel *funnel = PyCapsule_GetPointer(capsule, VOLLEY_FUNNEL_CAPSULE);
    if (!funnel) return NULL;
    volley_funnel_end(funnel, *failure ? failure : NULL);
    Py_RETURN_NONE;
}

PyMethodDef volley_py_funnel_methods[] = {
    {"new_funnel", new_funnel, METH_VARARGS, NULL}, {"end_funnel", end_funnel, METH_VARARGS, NULL}, {0}};
