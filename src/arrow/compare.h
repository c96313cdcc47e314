/* Spark's order of values: nulls first; NaN last, and equal to itself; -0.0 equal to 0.0; strings by their
 * bytes; lists and structs item by item. */
#ifndef VOLLEY_ARROW_COMPARE_H
#define VOLLEY_ARROW_COMPARE_H

#include "arrow/layout.h"

/* Negative, zero or positive, as a[i] comes before, with or after b[j]. */
int volley_compare_rows(const volley_layout *layout, const struct ArrowArray *a, int64_t i,
                        const struct ArrowArray *b, int64_t j);

/* Sets changed[i] to 1 where array[start + i] differs from the row before it, for 0 < i < length. */
void volley_mark_changes(const volley_layout *layout, const struct ArrowArray *array, int64_t start,
                         int64_t length, uint8_t *changed);

#endif
