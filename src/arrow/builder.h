/* Builds an array of any type out of rows of others of that type. */
#ifndef VOLLEY_ARROW_BUILDER_H
#define VOLLEY_ARROW_BUILDER_H

#include "arrow/layout.h"
#include "base/buffer.h"

/* All zeroes means empty. After a failure it can only be reset. */
typedef struct volley_builder {
    const volley_layout *layout; /* borrowed */
    int64_t length, null_count;
    volley_buffer validity; /* empty until the first null */
    volley_buffer values;   /* or offsets */
    volley_buffer bytes;
    struct volley_builder *children; /* then an empty one */
} volley_builder;

volley_status volley_builder_init(volley_builder *builder, const volley_layout *layout, volley_error *err);
void volley_builder_reset(volley_builder *builder);

/* Makes room for the values and offsets of `count` more rows, so that they are not moved as they grow. */
volley_status volley_builder_reserve(volley_builder *builder, int64_t count, volley_error *err);

volley_status volley_builder_append_range(volley_builder *builder, const struct ArrowArray *source,
                                          int64_t start, int64_t length, volley_error *err);

/* Appends source[rows[i]] for each i, and a null where rows[i] is negative. */
volley_status volley_builder_append_rows(volley_builder *builder, const struct ArrowArray *source,
                                         const int64_t *rows, int64_t count, volley_error *err);

volley_status volley_builder_append_nulls(volley_builder *builder, int64_t count, volley_error *err);

/* Moves what was appended into `out`, and leaves the builder ready for more. */
volley_status volley_builder_finish(volley_builder *builder, struct ArrowArray *out, volley_error *err);

/* A new array of the given rows of `source`, as volley_builder_append_rows picks them. */
volley_status volley_array_take(const volley_layout *layout, const struct ArrowArray *source,
                                const int64_t *rows, int64_t count, struct ArrowArray *out,
                                volley_error *err);

#endif
