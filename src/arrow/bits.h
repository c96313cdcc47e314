/* Runs of bits, numbered as Arrow numbers them. */
#ifndef VOLLEY_ARROW_BITS_H
#define VOLLEY_ARROW_BITS_H

#include <stdbool.h>
#include <stdint.h>

void volley_copy_bits(void *to, int64_t to_start, const void *from, int64_t from_start, int64_t length);
void volley_fill_bits(void *bits, int64_t start, int64_t length, bool value);
int64_t volley_count_bits(const void *bits, int64_t start, int64_t length);

#endif
