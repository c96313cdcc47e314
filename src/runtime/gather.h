/* Brings the rows of each group together. */
#ifndef VOLLEY_RUNTIME_GATHER_H
#define VOLLEY_RUNTIME_GATHER_H

#include "runtime/query.h"

/* A stable sort of `input` by the columns `keys`, none of which is nested. Rows are sorted `run_bytes` at a
 * time; if there are more, the sorted runs wait in a temporary file and are merged. Consumes `input` even on
 * failure. */
volley_status volley_gather(volley_query *query, struct ArrowArrayStream *input, const int64_t *keys,
                            int64_t n_keys, int64_t run_bytes, struct ArrowArrayStream *out,
                            volley_error *err);

#endif
