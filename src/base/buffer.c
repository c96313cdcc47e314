#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE_BUFFER = 8 << 20 };

/* Small pages take longer to fault in than to fill. The advice covers whole pages, since realloc can only
 * move a mapping that is all of a kind. */
static void prefer_huge_pages(uint8_t *data, size_t size)
{
    size_t before = (uintptr_t)data % (size_t)getpagesize();
    madvise(data - before, before + size, MADV_HUGEPAGE);
}

bool volley_buffer_reserve(volley_buffer *buffer, size_t more)
{
    if (buffer->data && more <= buffer->capacity - buffer->size) return true;
    if (more > SIZE_MAX / 2 - buffer->size) return false;
    size_t capacity = buffer->capacity ? 2 * buffer->capacity : 64;
    if (capacity < buffer->size + more) capacity = buffer->size + more;
    uint8_t *data = realloc(buffer->data, capacity);
    if (!data) return false;
    if (capacity >= LARGE_BUFFER) prefer_huge_pages(data, capacity);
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
