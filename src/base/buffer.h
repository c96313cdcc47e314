/* A growable run of bytes. All zeroes means empty. */
#ifndef VOLLEY_BASE_BUFFER_H
#define VOLLEY_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t *data; /* from malloc */
    size_t size, capacity;
} volley_buffer;

/* Makes room for `more` bytes past `size`. These return false or NULL when memory runs out. */
bool volley_buffer_reserve(volley_buffer *buffer, size_t more);
bool volley_buffer_append(volley_buffer *buffer, const void *bytes, size_t size);

/* Adds `size` bytes of no set value, and lends them until the buffer next grows. */
void *volley_buffer_extend(volley_buffer *buffer, size_t size);

void volley_buffer_reset(volley_buffer *buffer);

#endif
