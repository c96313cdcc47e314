/* Turns scores into an Arrow column of the type that was asked for. */
#ifndef VOLLEY_MODEL_RESULTS_COLUMN_H
#define VOLLEY_MODEL_RESULTS_COLUMN_H

#include "arrow/layout.h"

/* Where the values of one leaf of the result come from. */
typedef struct {
    int32_t place;            /* among a row's scores; the items of a list take them all */
    struct ArrowArray labels; /* unless released, scores are places among these, which have the leaf's type */
} volley_leaf;

/* `layout` is a leaf, a list of leaves, or a struct of them; `leaves` has one entry for each. `scores` has
 * `width` values for each row. A score that its type cannot hold is an error that names it. */
volley_status volley_result_column(const volley_layout *layout, const volley_leaf *leaves,
                                   const double *scores, int64_t rows, int32_t width, struct ArrowArray *out,
                                   volley_error *err);

#endif
