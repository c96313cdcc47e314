/* What the runtime's bindings share. Its C objects reach Python as named capsules, and volley.runtime gives
 * them their classes. */
#ifndef VOLLEY_PYTHON_RUNTIME_H
#define VOLLEY_PYTHON_RUNTIME_H

#include "python/module.h"

#include "udf/pump.h"

#define VOLLEY_FUNNEL_CAPSULE "volley.funnel"
#define VOLLEY_QUERY_CAPSULE "volley.query"
#define VOLLEY_STEP_CAPSULE "volley.step"
#define VOLLEY_WORKERS_CAPSULE "volley.workers"

extern PyMethodDef volley_py_query_methods[], volley_py_step_methods[], volley_py_channel_methods[];
extern PyMethodDef volley_py_gather_methods[], volley_py_funnel_methods[];

/* Ends a function whose results are no longer wanted. It is no Exception, so that users' code lets it pass.
 */
extern PyObject *volley_py_stopped;

/* Takes a reference to `owner`, even on failure. NULL stands for memory that ran out. */
PyObject *volley_py_owner_capsule(volley_owner *owner, const char *name);

/* Converters for PyArg_ParseTuple's "O&". The last one fills a zeroed volley_columns, for the caller to free.
 */
int volley_py_to_query(PyObject *capsule, void *query);
int volley_py_to_step(PyObject *capsule, void *pump);
int volley_py_to_columns(PyObject *sequence, void *columns);

/* For a worker: keeps some freed memory for the next batch. */
void volley_py_keep_heap(void);

/* The pair of capsules that __arrow_c_array__ returns. Consumes `array`, even on failure. */
PyObject *volley_py_array_pair(const struct ArrowSchema *schema, struct ArrowArray *array);

#endif
