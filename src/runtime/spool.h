/* A spool lets a stream be read many times. Whichever reader is ahead fills it. */
#ifndef VOLLEY_RUNTIME_SPOOL_H
#define VOLLEY_RUNTIME_SPOOL_H

#include "runtime/query.h"

typedef struct volley_spool volley_spool;

/* Consumes `input` even on failure. A spool that has reached its end outlives the query. */
volley_status volley_spool_new(volley_query *query, struct ArrowArrayStream *input, volley_spool **out,
                               volley_error *err);

/* A stream from the first row. */
volley_status volley_spool_read(volley_spool *spool, struct ArrowArrayStream *out, volley_error *err);

/* Its readers go on, and from now on each batch is dropped once all of them have passed it. */
void volley_spool_free(volley_spool *spool);

#endif
