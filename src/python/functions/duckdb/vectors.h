/* Between DuckDB's vectors and the Arrow arrays of a kernel. */
#ifndef VOLLEY_PYTHON_FUNCTIONS_DUCKDB_VECTORS_H
#define VOLLEY_PYTHON_FUNCTIONS_DUCKDB_VECTORS_H

#include "arrow/type.h"

/* The type of DuckDB for a kernel's result, or its ANY for an unknown one. The caller destroys it. */
void *volley_duckdb_type(volley_type type);

/* The columns of a chunk as a struct array, which may borrow from it. The caller resets both outputs, even on
 * failure. */
volley_status volley_duckdb_read(void *arrow_options, void *chunk, struct ArrowSchema *schema,
                                 struct ArrowArray *array, volley_error *err);

/* Copies a kernel's result into a vector. */
volley_status volley_duckdb_write(volley_type type, const struct ArrowArray *array, void *vector,
                                  volley_error *err);

#endif
