/* How a type lies in memory: all that copying, comparing or measuring an array needs to know. */
#ifndef VOLLEY_ARROW_LAYOUT_H
#define VOLLEY_ARROW_LAYOUT_H

#include "arrow/type.h"

typedef enum {
    VOLLEY_LAYOUT_NULL,       /* no buffers */
    VOLLEY_LAYOUT_BITS,       /* validity, bits */
    VOLLEY_LAYOUT_FIXED,      /* validity, values of `width` bytes */
    VOLLEY_LAYOUT_BYTES,      /* validity, offsets of `width` bytes, bytes */
    VOLLEY_LAYOUT_LIST,       /* validity, offsets of `width` bytes; one child. Maps too. */
    VOLLEY_LAYOUT_FIXED_LIST, /* validity; one child, with `width` items a row */
    VOLLEY_LAYOUT_STRUCT      /* validity; children */
} volley_layout_kind;

typedef struct volley_layout {
    volley_layout_kind kind;
    volley_type_kind type;
    int width, n_buffers;
    int64_t n_children;
    struct volley_layout *children;
} volley_layout;

/* Refuses dictionaries, and types that volley_type_of does not know. */
volley_status volley_layout_init(volley_layout *layout, const struct ArrowSchema *schema, volley_error *err);
void volley_layout_reset(volley_layout *layout);

/* Rows of a child array. They count from the child's own offset. */
typedef struct {
    int64_t start, length;
} volley_range;

/* The rows of each child, or the bytes of a string array, that lie under some rows of `array`. */
volley_range volley_range_under(const volley_layout *layout, const struct ArrowArray *array, int64_t start,
                                int64_t length);

/* The bytes that a copy of these rows would take. */
int64_t volley_array_bytes(const volley_layout *layout, const struct ArrowArray *array, int64_t start,
                           int64_t length);

#endif
