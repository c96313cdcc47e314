/* An array as one run of bytes, for shared memory and temporary files. Only this build reads it back.
 * Every size is a multiple of 64, so aligned bytes give aligned buffers. */
#ifndef VOLLEY_ARROW_FLAT_H
#define VOLLEY_ARROW_FLAT_H

#include "arrow/layout.h"
#include "arrow/share.h"

static inline size_t volley_flat_padded(size_t size)
{
    return (size + 63) & ~(size_t)63;
}

size_t volley_flat_size(const volley_layout *layout, const struct ArrowArray *array);

/* Fills volley_flat_size bytes at `out`. */
void volley_flat_write(const volley_layout *layout, const struct ArrowArray *array, uint8_t *out);

/* Makes `out` a view of the array at `*cursor`, in memory that `owner` keeps, and moves the cursor past it.
 */
volley_status volley_flat_view(volley_owner *owner, const uint8_t **cursor, struct ArrowArray *out,
                               volley_error *err);

/* A copy that shares nothing with `array`. */
volley_status volley_flat_copy(const volley_layout *layout, const struct ArrowArray *array,
                               struct ArrowArray *out, volley_error *err);

#endif
