/* The kernels of one instruction set. Its file also defines KERNELS, NAME, and the most chunks worth
 * shuffling: FLOAT_CHUNKS, DOUBLE_CHUNKS and SET_CHUNKS. */
#include "kernels/conditions.inc"
#include "kernels/trees.inc"

const volley_kernels KERNELS = {
    .name = NAME,
    .engine_name = "circuit (" NAME ")",
    .vector_size = VECTOR_SIZE,
    .chunk_size = CHUNK_SIZE,
    .max_chunks = {FLOAT_CHUNKS, DOUBLE_CHUNKS},
    .max_set_chunks = SET_CHUNKS,
    .chunks_are_differences = CHUNKS_ARE_DIFFERENCES,
    .make_thresholds = make_thresholds,
    .make_sets = make_sets,
    .make_conditions = make_conditions,
    .add_trees = add_trees,
};
