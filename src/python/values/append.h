/* Adds valid rows to a builder, one value at a time. */
#ifndef VOLLEY_PYTHON_VALUES_APPEND_H
#define VOLLEY_PYTHON_VALUES_APPEND_H

#include "python/values/values.h"

#include "arrow/bits.h"

static inline int volley_out_of_memory(void)
{
    PyErr_NoMemory();
    return -1;
}

/* Lends `size` bytes past the end of `buffer`, without counting them. */
static inline void *volley_room(volley_buffer *buffer, size_t size)
{
    if (size >= buffer->capacity - buffer->size && !volley_buffer_reserve(buffer, size))
        return PyErr_NoMemory();
    return buffer->data + buffer->size;
}

static inline int volley_append_bytes(volley_buffer *out, const char *bytes, size_t size)
{
    void *room = volley_room(out, size);
    if (!room) return -1;
    memcpy(room, bytes, size);
    out->size += size;
    return 0;
}

static inline int volley_append_bits(volley_buffer *bits, int64_t start, int64_t count, bool value)
{
    size_t more = (size_t)(start + count + 7) / 8 - bits->size;
    void *added = volley_room(bits, more);
    if (!added) return -1;
    if (more) memset(added, 0, more);
    bits->size += more;
    if (count == 1)
        volley_set_bit(bits->data, start, value);
    else
        volley_fill_bits(bits->data, start, count, value);
    return 0;
}

/* Counts rows whose contents are in place. */
static inline int volley_count_rows(volley_builder *out, int64_t count)
{
    if (out->null_count && volley_append_bits(&out->validity, out->length, count, true) < 0) return -1;
    out->length += count;
    return 0;
}

/* Counts values that were written to the room past `out->values`. */
static inline int volley_count_values(volley_builder *out, int width, int64_t count)
{
    out->values.size += (size_t)(width * count);
    return volley_count_rows(out, count);
}

static inline int volley_append_int64(volley_builder *out, int64_t value)
{
    int64_t *slot = volley_room(&out->values, sizeof value);
    if (!slot) return -1;
    *slot = value;
    return volley_count_values(out, sizeof value, 1);
}

/* Counts a string, list or map, whose bytes or items now run to `end`. */
static inline int volley_append_offset(volley_builder *out, int width, int64_t end)
{
    uint8_t *slot = volley_room(&out->values, 2 * (size_t)width);
    if (!slot) return -1;
    if (out->values.size == 0) {
        volley_store_integer(0, width, slot);
        slot += out->values.size = (size_t)width;
    }
    if (volley_store_integer(end, width, slot)) return volley_count_values(out, width, 1);
    PyErr_SetString(PyExc_OverflowError, "one batch of results has too many items for 32-bit offsets");
    return -1;
}

#endif
