/* Reading Arrow arrays, and making ones that own their buffers. */
#ifndef VOLLEY_ARROW_ARRAY_H
#define VOLLEY_ARROW_ARRAY_H

#include <stdbool.h>

#include "volley.h"

static inline bool volley_bit(const void *bits, int64_t i)
{
    return ((const uint8_t *)bits)[i >> 3] >> (i & 7) & 1;
}

static inline void volley_set_bit(void *bits, int64_t i, bool value)
{
    uint8_t *byte = (uint8_t *)bits + (i >> 3);
    *byte = (uint8_t)((*byte & ~(1U << (i & 7))) | (unsigned)value << (i & 7));
}

/* `row` counts from the array's offset, here and below. The null type has no buffers at all. */
static inline bool volley_is_valid(const struct ArrowArray *array, int64_t row)
{
    if (array->n_buffers == 0) return false;
    return !array->null_count || !array->buffers[0] || volley_bit(array->buffers[0], array->offset + row);
}

/* Where a string, list or map starts, given the bytes in one of its offsets. */
static inline int64_t volley_offset_at(const struct ArrowArray *array, int width, int64_t row)
{
    const void *offsets = array->buffers[1];
    row += array->offset;
    return width == 8 ? ((const int64_t *)offsets)[row] : ((const int32_t *)offsets)[row];
}

/* Makes `array` with null buffers (three at most) and zeroed children. Releasing it releases the children
 * that were filled in, and passes each buffer to free(). */
volley_status volley_array_init(struct ArrowArray *array, int64_t length, int n_buffers, int64_t n_children,
                                volley_error *err);

/* These do nothing to a struct that is zeroed, moved or already released. */
static inline void volley_array_reset(struct ArrowArray *array)
{
    if (array->release) array->release(array);
}

static inline void volley_schema_reset(struct ArrowSchema *schema)
{
    if (schema->release) schema->release(schema);
}

static inline void volley_stream_reset(struct ArrowArrayStream *stream)
{
    if (stream->release) stream->release(stream);
}

static inline struct ArrowArray volley_array_move(struct ArrowArray *source)
{
    struct ArrowArray moved = *source;
    source->release = NULL;
    return moved;
}

#endif
