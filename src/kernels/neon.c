#include <arm_neon.h>

#define VECTOR_SIZE 16
#include "kernels/vectors.h"

#define KERNELS volley_neon_kernels
#define NAME "neon"
#define CHUNK_SIZE 32
#define CHUNKS_ARE_DIFFERENCES false /* its shuffle gives 0 past the chunk too */
#define FLOAT_CHUNKS 2
#define DOUBLE_CHUNKS 1
#define SET_CHUNKS 8
#define IN_ORDER(vector) __asm__("" : "+w"(vector))

INLINE int count_below(const float *node, float x)
{
    const floats *cuts = (const floats *)node;
    return -vaddvq_s32((int32x4_t)((cuts[0] < x) + (cuts[1] < x) + (cuts[2] < x) + (cuts[3] < x)));
}

INLINE floats pick_floats(const float *four, integers places)
{
    return (floats)vqtbl1q_u8((uint8x16_t)vld1q_f32(four), (uint8x16_t)(places * 0x04040404 + 0x03020100));
}

INLINE bits pick_bytes(const uint8_t *chunk, bits places)
{
    return (bits)vqtbl2q_u8(vld1q_u8_x2(chunk), (uint8x16_t)places);
}

#define ZIP(suffix, type)                                                                                    \
    (upper ? (bits)vzip2q_##suffix((type)a, (type)b) : (bits)vzip1q_##suffix((type)a, (type)b))

INLINE bits interleave(bits a, bits b, int size, bool upper)
{
    if (size == 1) return ZIP(u8, uint8x16_t);
    if (size == 2) return ZIP(u16, uint16x8_t);
    return ZIP(u32, uint32x4_t);
}

INLINE bits spread(bits rows, int size)
{
    (void)size;
    return rows;
}

#include "kernels/kernels.inc"
