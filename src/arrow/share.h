/* Arrow arrays that share their buffers, by counting references. Any thread may release one. */
#ifndef VOLLEY_ARROW_SHARE_H
#define VOLLEY_ARROW_SHARE_H

#include <stdatomic.h>

#include "volley.h"

/* Whatever keeps some buffers alive. Embed it as the first member. */
typedef struct volley_owner {
    _Atomic int64_t references;
    void (*free)(struct volley_owner *);
} volley_owner;

static inline void volley_owner_keep(volley_owner *owner)
{
    if (owner) owner->references++;
}

static inline void volley_owner_drop(volley_owner *owner)
{
    if (owner && --owner->references == 0) owner->free(owner);
}

/* As volley_array_init, but the buffers belong to `owner` (NULL if there are none), which the array keeps. */
volley_status volley_view_init(struct ArrowArray *view, volley_owner *owner, int64_t length,
                               int64_t n_buffers, int64_t n_children, volley_error *err);

/* Turns `array` into a view, unless it is one. The caller must own it, and pointers to its children go stale.
 * From then on its descendants can be sliced too, by several threads at once. */
volley_status volley_array_share(struct ArrowArray *array, volley_error *err);

/* Shares `source`, and makes `out` a view of some of its rows. The two may be released in either order. */
volley_status volley_array_slice(struct ArrowArray *source, int64_t start, int64_t length,
                                 struct ArrowArray *out, volley_error *err);

/* Likewise for one column of a struct array, over the rows that the struct shows. */
volley_status volley_array_column(struct ArrowArray *batch, int64_t column, struct ArrowArray *out,
                                  volley_error *err);

/* Likewise for several columns, as a new struct array. */
volley_status volley_array_pick(struct ArrowArray *batch, const int64_t *columns, int64_t count,
                                struct ArrowArray *out, volley_error *err);

/* Bytes on the heap, aligned to 64, with one reference. NULL when memory runs out. */
typedef struct {
    volley_owner owner;
    uint8_t *bytes;
    size_t size;
} volley_block;

volley_block *volley_block_new(size_t size);

#endif
