#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>

bool volley_buffer_reserve(volley_buffer *buffer, size_t more)
{
    if (buffer->data && more <= buffer->capacity - buffer->size) return true;
    if (more > SIZE_MAX / 2 - buffer->size) return false;
    size_t capacity = buffer->capacity ? 2 * buffer->capacity : 64;
    if (capacity < buffer->size + more) capacity = buffer->size + more;
    uint8_t *data = realloc(buffer->data, capacity);
    if (!data) return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void *volley_buffer_extend(volley_buffer *buffer, size_t size)
{
    if (!volley_buffer_reserve(buffer, size)) return NULL;
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

bool volley_buffer_append(volley_buffer *buffer, const void *bytes, size_t size)
{
    void *end = volley_buffer_extend(buffer, size);
    if (end && size) memcpy(end, bytes, size);
    return end != NULL;
}

void volley_buffer_reset(volley_buffer *buffer)
{
    free(buffer->data);
    *buffer = (volley_buffer){0};
}
