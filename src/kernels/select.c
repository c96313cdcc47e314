#include "kernels/circuit.h"

extern const volley_kernels volley_avx512_kernels, volley_avx2_kernels, volley_neon_kernels,
    volley_portable_kernels;

const volley_kernels *volley_usable_kernels(int i)
{
    const volley_kernels *usable[3];
    int count = 0;
#if defined(VOLLEY_X86_KERNELS)
    /* The compiler's check also asks whether the operating system saves the wide registers. */
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#ifdef VOLLEY_EMULATE_AVX512
    bool avx512 = true;
#else
    bool avx512 = avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi");
#endif
    if (avx512) usable[count++] = &volley_avx512_kernels;
    if (avx2) usable[count++] = &volley_avx2_kernels;
#elif defined(VOLLEY_NEON_KERNELS)
    usable[count++] = &volley_neon_kernels;
#endif
    usable[count++] = &volley_portable_kernels;
    return i < count ? usable[i] : NULL;
}
