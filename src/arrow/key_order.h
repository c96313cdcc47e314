/* A stable sort for rows that share few keys: each row is hashed to its group, and only the groups are
 * compared. */
#ifndef VOLLEY_ARROW_KEY_ORDER_H
#define VOLLEY_ARROW_KEY_ORDER_H

#include "arrow/layout.h"

/* Some columns of a struct type, none of them a list or a struct. */
typedef struct {
    const volley_layout *layout;
    const int64_t *columns;
    int64_t count;
} volley_keys;

/* volley_compare_rows over the keys of two struct arrays that have no offset. */
int volley_compare_keys(const volley_keys *keys, const struct ArrowArray *a, int64_t i,
                        const struct ArrowArray *b, int64_t j);

/* Fills `order` with the row numbers of `table`, which has no offset and under 2^31 rows. */
volley_status volley_order_by_keys(const volley_keys *keys, const struct ArrowArray *table, int64_t *order,
                                   volley_error *err);

#endif
