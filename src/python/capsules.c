/* Arrow's PyCapsule interface, in both directions. */
#include "python/module.h"

#include "arrow/array.h"

#define DEFINE_CAPSULE(kind, Struct, name)                                                                   \
    static void free_##kind(PyObject *capsule)                                                               \
    {                                                                                                        \
        struct Struct *held = PyCapsule_GetPointer(capsule, name);                                           \
        volley_##kind##_reset(held);                                                                         \
        free(held);                                                                                          \
    }                                                                                                        \
                                                                                                             \
    PyObject *volley_py_##kind##_capsule(struct Struct *source)                                              \
    {                                                                                                        \
        struct Struct *held = malloc(sizeof *held);                                                          \
        PyObject *capsule = held ? PyCapsule_New(held, name, free_##kind) : PyErr_NoMemory();                \
        if (held && capsule) {                                                                               \
            *held = *source;                                                                                 \
            source->release = NULL;                                                                          \
            return capsule;                                                                                  \
        }                                                                                                    \
        volley_##kind##_reset(source);                                                                       \
        free(held);                                                                                          \
        return NULL;                                                                                         \
    }                                                                                                        \
                                                                                                             \
    static int take_##kind(PyObject *capsule, struct Struct *out)                                            \
    {                                                                                                        \
        struct Struct *held = capsule ? PyCapsule_GetPointer(capsule, name) : NULL;                          \
        if (!held) return -1;                                                                                \
        if (!held->release) {                                                                                \
            PyErr_SetString(PyExc_ValueError, "this " name " was already consumed");                         \
            return -1;                                                                                       \
        }                                                                                                    \
        *out = *held;                                                                                        \
        held->release = NULL;                                                                                \
        return 0;                                                                                            \
    }

DEFINE_CAPSULE(schema, ArrowSchema, "arrow_schema")
DEFINE_CAPSULE(array, ArrowArray, "arrow_array")
DEFINE_CAPSULE(stream, ArrowArrayStream, "arrow_array_stream")

int volley_py_import_schema(PyObject *object, struct ArrowSchema *schema)
{
    PyObject *capsule = PyObject_CallMethod(object, "__arrow_c_schema__", NULL);
    int result = take_schema(capsule, schema);
    Py_XDECREF(capsule);
    return result;
}

int volley_py_import_array(PyObject *object, struct ArrowSchema *schema, struct ArrowArray *array)
{
    PyObject *pair = PyObject_CallMethod(object, "__arrow_c_array__", NULL);
    int result = pair ? take_schema(PyTuple_GetItem(pair, 0), schema) : -1;
    if (result == 0) {
        result = take_array(PyTuple_GetItem(pair, 1), array);
        if (result < 0) volley_schema_reset(schema);
    }
    Py_XDECREF(pair);
    return result;
}

int volley_py_import_stream(PyObject *object, struct ArrowArrayStream *stream)
{
    PyObject *capsule = PyObject_CallMethod(object, "__arrow_c_stream__", NULL);
    int result = take_stream(capsule, stream);
    Py_XDECREF(capsule);
    return result;
}
