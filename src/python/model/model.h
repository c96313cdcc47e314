/* What the parts of volley._native.model share. Its stub, model.pyi, documents each function. */
#ifndef VOLLEY_PYTHON_MODEL_MODEL_H
#define VOLLEY_PYTHON_MODEL_MODEL_H

#include "python/module.h"

/* A Python object that owns `model`. It consumes the model even on failure, and raises unless `status` is OK.
 */
PyObject *volley_py_model_new(volley_status status, volley_model *model, const volley_error *err);

/* A converter for "O&". The model lives as long as the object. */
int volley_py_to_model(PyObject *object, void *model);

PyObject *volley_py_model_build(PyObject *module, PyObject *arguments);
PyObject *volley_py_model_columns(PyObject *module, PyObject *object);
PyObject *volley_py_model_nodes(PyObject *module, PyObject *object);

PyObject *volley_py_score_matrix(PyObject *module, PyObject *arguments);
PyObject *volley_py_score_columns(PyObject *module, PyObject *arguments);
PyObject *volley_py_score_batch(PyObject *module, PyObject *arguments);

PyObject *volley_py_encode_strings(PyObject *module, PyObject *objects);

PyObject *volley_py_model_bind(PyObject *module, PyObject *arguments);
PyObject *volley_py_model_call(PyObject *module, PyObject *arguments);

/* A converter for "O&", from a bytes object of int32 column numbers to a volley_column_picks that borrows it.
 */
int volley_py_to_picks(PyObject *object, void *picks);

#endif
