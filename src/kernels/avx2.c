#include <immintrin.h>

#define VECTOR_SIZE 32
#include "kernels/vectors.h"

#define KERNELS volley_avx2_kernels
#define NAME "avx2"
#define CHUNK_SIZE 16
#define CHUNKS_ARE_DIFFERENCES true
#define FLOAT_CHUNKS 8
#define DOUBLE_CHUNKS 2
#define SET_CHUNKS 8
#define IN_ORDER(vector) __asm__("" : "+x"(vector))

INLINE int count_below(const float *node, float x)
{
    const floats *cuts = (const floats *)node;
    __m256i below = _mm256_packs_epi32((__m256i)(cuts[0] < x), (__m256i)(cuts[1] < x));
    return __builtin_popcount((unsigned)_mm256_movemask_epi8(below)) / 2;
}

INLINE floats pick_floats(const float *four, integers places)
{
    return (floats)_mm256_permutevar_ps(_mm256_broadcast_ps((const __m128 *)four), (__m256i)places);
}

INLINE bits pick_bytes(const uint8_t *chunk, bits places)
{
    return (bits)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(*(const __m128i *)chunk), (__m256i)places);
}

INLINE bits interleave(bits first, bits second, int size, bool upper)
{
    __m256i a = (__m256i)first, b = (__m256i)second;
    if (size == 1) return (bits)(upper ? _mm256_unpackhi_epi8(a, b) : _mm256_unpacklo_epi8(a, b));
    if (size == 2) return (bits)(upper ? _mm256_unpackhi_epi16(a, b) : _mm256_unpacklo_epi16(a, b));
    return (bits)(upper ? _mm256_unpackhi_epi32(a, b) : _mm256_unpacklo_epi32(a, b));
}

INLINE bits spread(bits rows, int size)
{
    if (size == sizeof(float))
        return (bits)_mm256_permutevar8x32_epi32((__m256i)rows, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
    __m256i even_pairs_first =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
    return (bits)_mm256_permute4x64_epi64(_mm256_shuffle_epi8((__m256i)rows, even_pairs_first), 0xD8);
}

#include "kernels/kernels.inc"
