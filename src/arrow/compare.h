/* Spark's order of values: nulls first; NaN last, and equal to itself; -0.0 equal to 0.0; strings by their
 * bytes; lists and structs item by item. */
#ifndef VOLLEY_ARROW_COMPARE_H
#define VOLLEY_ARROW_COMPARE_H

#include "arrow/layout.h"

/* Negative, zero or positive, as a[i] comes before, with or after b[j]. */
int volley_compare_rows(const volley_layout *layout, const struct ArrowArray *a, int64_t i,
                        const struct ArrowArray *b, int64_t j);

#endif
