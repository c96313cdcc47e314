#include "arrow/bits.h"

#include <string.h>

#include "arrow/array.h"

void volley_copy_bits(void *to, int64_t to_start, const void *from, int64_t from_start, int64_t length)
{
    int64_t i = 0;
    for (; i < length && (to_start + i) % 8; i++)
        volley_set_bit(to, to_start + i, volley_bit(from, from_start + i));

    int64_t whole = (length - i) / 8;
    if (whole) {
        uint8_t *out = (uint8_t *)to + (to_start + i) / 8;
        const uint8_t *in = (const uint8_t *)from + (from_start + i) / 8;
        int shift = (int)((from_start + i) % 8);
        if (shift)
            for (int64_t b = 0; b < whole; b++) out[b] = (uint8_t)(in[b] >> shift | in[b + 1] << (8 - shift));
        else
            memcpy(out, in, (size_t)whole);
    }
    for (i += 8 * whole; i < length; i++) volley_set_bit(to, to_start + i, volley_bit(from, from_start + i));
}

void volley_fill_bits(void *bits, int64_t start, int64_t length, bool value)
{
    int64_t end = start + length;
    for (; start < end && start % 8; start++) volley_set_bit(bits, start, value);
    int64_t whole = (end - start) / 8;
    if (whole) memset((uint8_t *)bits + start / 8, value ? 0xff : 0, (size_t)whole);
    for (start += 8 * whole; start < end; start++) volley_set_bit(bits, start, value);
}

int64_t volley_count_bits(const void *bits, int64_t start, int64_t length)
{
    int64_t count = 0, end = start + length;
    for (; start < end && start % 8; start++) count += volley_bit(bits, start);
    for (uint64_t word; end - start >= 64; start += 64) {
        memcpy(&word, (const uint8_t *)bits + start / 8, sizeof word);
        count += __builtin_popcountll(word);
    }
    for (; start < end; start++) count += volley_bit(bits, start);
    return count;
}
