/* Picks, nests and relabels the columns of a stream, with no copy. */
#ifndef VOLLEY_RUNTIME_SELECT_H
#define VOLLEY_RUNTIME_SELECT_H

#include "runtime/query.h"

enum { VOLLEY_PICK_STRUCT = -1 };

/* `picks` has an entry for each field of `schema`: a column of the input, or VOLLEY_PICK_STRUCT followed by
 * the entries for that field's own fields. Types must pass volley_format_matches at every depth, except that
 * anything can become the null type. Consumes `input` even on failure. */
volley_status volley_select(volley_query *query, struct ArrowArrayStream *input, const int64_t *picks,
                            int64_t n_picks, const struct ArrowSchema *schema, struct ArrowArrayStream *out,
                            volley_error *err);

#endif
