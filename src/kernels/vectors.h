/* The vector types of one instruction set, whose file defines VECTOR_SIZE and then this vocabulary:
 *
 *   int count_below(const float *node, float x)    how many of VOLLEY_FAN cuts are less than x
 *   floats pick_floats(const float *four, integers i)
 *                                                  item i of four, which are aligned
 *   bits pick_bytes(const uint8_t *chunk, bits i)  byte i of a chunk of CHUNK_SIZE; 0 if i is negative
 *   bits interleave(bits a, bits b, int size, bool upper)
 *                                                  items of `size` bytes, from one half of each 16 bytes
 *   bits spread(bits bytes, int size)              the order in which bytes, once interleaved into numbers
 *                                                  of `size` bytes, end up as they first were */
#ifndef VOLLEY_KERNELS_VECTORS_H
#define VOLLEY_KERNELS_VECTORS_H

#include <string.h>

#include "kernels/circuit.h"

#define VECTOR_OF(type) type __attribute__((vector_size(VECTOR_SIZE), may_alias))
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

typedef VECTOR_OF(uint64_t) bits;
typedef VECTOR_OF(uint8_t) bytes;
typedef VECTOR_OF(int32_t) integers;
typedef VECTOR_OF(float) floats;
typedef VECTOR_OF(double) doubles;

enum { BLOCK = 8 * VECTOR_SIZE };

INLINE bits *vector_at(const void *table, size_t place)
{
    return (bits *)((uint64_t *)table + place);
}

INLINE void swap_bits(bits *a, bits *b, int shift, uint64_t mask)
{
    bits difference = (*a >> shift ^ *b) & mask;
    *b ^= difference;
    *a ^= difference << shift;
}

/* Turns a byte for each row into eight planes of bits, or back. In a plane, row r is bit r / VECTOR_SIZE of
 * byte r % VECTOR_SIZE. */
INLINE void transpose(bits vectors[8])
{
    bits v[8];
    UNROLL for (int i = 0; i < 8; i++) v[i] = vectors[i];
    UNROLL for (int i = 0; i < 4; i++) swap_bits(&v[i], &v[i + 4], 4, 0x0F0F0F0F0F0F0F0F);
    UNROLL for (int i = 0; i < 4; i++) swap_bits(&v[i + (i & 2)], &v[i + (i & 2) + 2], 2, 0x3333333333333333);
    UNROLL for (int i = 0; i < 8; i += 2) swap_bits(&v[i], &v[i + 1], 1, 0x5555555555555555);
    UNROLL for (int i = 0; i < 8; i++) vectors[i] = v[i];
}

#endif
