/* Makes one stream of the small batches that several threads pour in. They never wait for it: rows that the
 * reader has yet to take are kept as a spool keeps them. */
#ifndef VOLLEY_RUNTIME_FUNNEL_H
#define VOLLEY_RUNTIME_FUNNEL_H

#include "runtime/query.h"

typedef struct volley_funnel volley_funnel; /* begins with a volley_step */

/* The stream holds the funnel's one reference. Each of its batches but the last has `batch_rows` rows. */
volley_status volley_funnel_new(volley_query *query, const struct ArrowSchema *schema, int64_t batch_rows,
                                volley_funnel **funnel, struct ArrowArrayStream *out, volley_error *err);

/* Copies `batch`, whose type is `schema`. Fails once nobody reads. */
volley_status volley_funnel_pour(volley_funnel *funnel, const struct ArrowSchema *schema,
                                 const struct ArrowArray *batch, volley_error *err);

/* Ends the stream, once no thread pours. A `failure` fails the query instead, unless nobody reads any more.
 */
void volley_funnel_end(volley_funnel *funnel, const char *failure);

#endif
