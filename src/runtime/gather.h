/* Brings the rows of each group together, for inputs that fit in memory. */
#ifndef VOLLEY_RUNTIME_GATHER_H
#define VOLLEY_RUNTIME_GATHER_H

#include "runtime/query.h"

/* Reads `input` until it ends or passes `most_bytes`. If it ended, `out` has its rows in a stable sort by the
 * columns `keys`, none of which is nested. If not, `out` has them as they came, for a sort that can spill.
 * Consumes `input` even on failure. */
volley_status volley_gather(volley_query *query, struct ArrowArrayStream *input, const int64_t *keys,
                            int64_t n_keys, int64_t most_bytes, struct ArrowArrayStream *out, bool *sorted,
                            volley_error *err);

#endif
