/* Any processor: the compiler's generic vectors, and no shuffles. */
#define VECTOR_SIZE 16
#include "kernels/vectors.h"

#define KERNELS volley_portable_kernels
#define NAME "portable"
#define CHUNK_SIZE 1
#define CHUNKS_ARE_DIFFERENCES false
#define FLOAT_CHUNKS 0
#define DOUBLE_CHUNKS 0
#define SET_CHUNKS 0
#define IN_ORDER(vector) (void)0

INLINE int count_below(const float *node, float x)
{
    const floats *cuts = (const floats *)node;
    integers counts = (cuts[0] < x) + (cuts[1] < x) + (cuts[2] < x) + (cuts[3] < x);
    return -(counts[0] + counts[1] + counts[2] + counts[3]);
}

INLINE floats pick_floats(const float *four, integers places)
{
    return (floats){four[places[0]], four[places[1]], four[places[2]], four[places[3]]};
}

#include "kernels/kernels.inc"
