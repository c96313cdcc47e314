/* A database that runs kernels as scalar functions, on its own threads. */
#ifndef VOLLEY_PYTHON_FUNCTIONS_DUCKDB_HOST_H
#define VOLLEY_PYTHON_FUNCTIONS_DUCKDB_HOST_H

#include "python/functions/borrowed.h"
#include "runtime/funnel.h"

typedef struct volley_host volley_host;

/* Calls `load`, which makes a database load the extension. One call at a time. NULL sets an exception. */
volley_host *volley_host_new(const char *duckdb_path, const char *extension_path, PyObject *load);

/* Lets go of the database. A query that still runs fails at its next kernel. Call it without the GIL. */
void volley_host_free(volley_host *host);

/* `helper` must outlive the database. It is NULL unless the kernel is one of borrowed.h. */
bool volley_host_add(volley_host *host, const char *name, const volley_kernel *kernel, volley_type result,
                     bool trying, PyObject *helper);

/* Adds a function that pours its arguments into a funnel, on whichever thread has them, and gives true. */
bool volley_host_add_pouring(volley_host *host, const char *name);

/* The kernels of what DuckDB plans on this thread from now on will stop when `query` does, and its pouring
 * will go to `funnel`. Pass NULL before letting go of either. */
void volley_host_bind_to(volley_query *query, volley_funnel *funnel);

#endif
