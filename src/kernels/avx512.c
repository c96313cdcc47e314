/* AVX-512 with VBMI. The compiler turns the circuits' bitwise code into ternary logic. */
#ifdef VOLLEY_EMULATE_AVX512
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#define IN_ORDER(vector) (void)0
#else
#include <immintrin.h>
#define IN_ORDER(vector) __asm__("" : "+v"(vector))
#endif

#define VECTOR_SIZE 64
#include "kernels/vectors.h"

#define KERNELS volley_avx512_kernels
#define NAME "avx512"
#define CHUNK_SIZE 64
#define CHUNKS_ARE_DIFFERENCES true
#define FLOAT_CHUNKS 2
#define DOUBLE_CHUNKS 2
#define SET_CHUNKS 2

INLINE int count_below(const float *node, float x)
{
    return __builtin_popcount(_mm512_cmp_ps_mask(_mm512_load_ps(node), _mm512_set1_ps(x), _CMP_LT_OQ));
}

INLINE floats pick_floats(const float *four, integers places)
{
    return (floats)_mm512_permutexvar_ps((__m512i)places, _mm512_broadcast_f32x4(_mm_load_ps(four)));
}

INLINE bits pick_bytes(const uint8_t *chunk, bits places)
{
    return (bits)_mm512_maskz_permutexvar_epi8(~_mm512_movepi8_mask((__m512i)places), (__m512i)places,
                                               _mm512_load_si512(chunk));
}

INLINE bits interleave(bits first, bits second, int size, bool upper)
{
    __m512i a = (__m512i)first, b = (__m512i)second;
    if (size == 1) return (bits)(upper ? _mm512_unpackhi_epi8(a, b) : _mm512_unpacklo_epi8(a, b));
    if (size == 2) return (bits)(upper ? _mm512_unpackhi_epi16(a, b) : _mm512_unpacklo_epi16(a, b));
    return (bits)(upper ? _mm512_unpackhi_epi32(a, b) : _mm512_unpacklo_epi32(a, b));
}

#define FOUR(at) at, (at) + 1, (at) + 2, (at) + 3
#define FOR_FLOATS(lane) FOUR(lane), FOUR((lane) + 16), FOUR((lane) + 32), FOUR((lane) + 48)
#define TWO_PAIRS(at) at, (at) + 1, (at) + 8, (at) + 9
#define FOR_DOUBLES(lane)                                                                                    \
    TWO_PAIRS(lane), TWO_PAIRS((lane) + 16), TWO_PAIRS((lane) + 32), TWO_PAIRS((lane) + 48)

INLINE bits spread(bits rows, int size)
{
    const bytes for_floats = {FOR_FLOATS(0), FOR_FLOATS(4), FOR_FLOATS(8), FOR_FLOATS(12)};
    const bytes for_doubles = {FOR_DOUBLES(0), FOR_DOUBLES(2), FOR_DOUBLES(4), FOR_DOUBLES(6)};
    return (bits)_mm512_permutexvar_epi8((__m512i)(size == sizeof(float) ? for_floats : for_doubles),
                                         (__m512i)rows);
}

#include "kernels/kernels.inc"
