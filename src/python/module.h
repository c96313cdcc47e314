/* What the parts of the extension share. Include this first. */
#ifndef VOLLEY_PYTHON_MODULE_H
#define VOLLEY_PYTHON_MODULE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "volley.h"

/* Each fills one submodule of volley._native, and returns -1 with an exception set on failure. */
int volley_py_add_model(PyObject *module);
int volley_py_add_runtime(PyObject *module);
int volley_py_add_values(PyObject *module);
int volley_py_add_files(PyObject *module);
int volley_py_add_functions(PyObject *module);

/* A new reference to the class of volley.errors that stands for `status`. */
PyObject *volley_py_error_class(volley_status status);

/* Raises that class. Returns NULL. */
PyObject *volley_py_raise(volley_status status, const volley_error *err);

/* Move the Arrow struct out of an object that has the matching __arrow_c_*__ method. They return -1 with an
 * exception set on failure. */
int volley_py_import_schema(PyObject *object, struct ArrowSchema *schema);
int volley_py_import_array(PyObject *object, struct ArrowSchema *schema, struct ArrowArray *array);
int volley_py_import_stream(PyObject *object, struct ArrowArrayStream *stream);

/* Move the struct into a capsule of Arrow's PyCapsule interface. They consume it even on failure. */
PyObject *volley_py_schema_capsule(struct ArrowSchema *schema);
PyObject *volley_py_array_capsule(struct ArrowArray *array);
PyObject *volley_py_stream_capsule(struct ArrowArrayStream *stream);

/* A capsule of this name points to a volley_function, and keeps its state alive. */
#define VOLLEY_FUNCTION_CAPSULE "volley.function"

#endif
