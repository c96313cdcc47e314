/* The circuit's layout. circuit_channels.c and circuit_trees.c make it, and circuit.c runs it. */
#ifndef VOLLEY_MODEL_FOREST_CIRCUIT_H
#define VOLLEY_MODEL_FOREST_CIRCUIT_H

#include "model/forest/plan.h"

enum { PLACE_SIZE = 8, MAX_TABLE_SIZE = 1 << 27 };

typedef struct {
    volley_engine engine;
    const volley_spec *spec;
    const volley_kernels *kernels;
    const volley_channel *channels;
    const int32_t *first_channel;
    volley_thresholds *thresholds; /* each channel uses its item in one of these two */
    volley_sets *sets;
    volley_condition *shared; /* those that paired trees read, which come first in the table */
    uint32_t n_shared;
    volley_circuit_tree *trees;
    size_t table_size, work_size; /* in bytes; scratch memory holds the table, the work, then the sums */
} volley_circuit;

static inline size_t sum_size(const volley_spec *spec)
{
    return spec->float32_sums ? sizeof(float) : sizeof(double);
}

static inline int bits_for(uint32_t count)
{
    return count > 1 ? 32 - __builtin_clz(count - 1) : 0;
}

static inline uint32_t place_of(const volley_circuit *c, size_t vector)
{
    return (uint32_t)(vector * (size_t)c->kernels->vector_size / PLACE_SIZE);
}

static inline uint32_t reserve_vectors(volley_circuit *c, size_t count)
{
    size_t start = c->table_size;
    c->table_size += count * (size_t)c->kernels->vector_size;
    return (uint32_t)(start / PLACE_SIZE);
}

static inline void need_work(volley_circuit *c, size_t vectors)
{
    size_t size = vectors * (size_t)c->kernels->vector_size;
    if (size > c->work_size) c->work_size = size;
}

/* Costs are in cycles for one block. */
double volley_channels_cost(const volley_forest_plan *plan, const volley_kernels *kernels);
double volley_trees_cost(const volley_forest_plan *plan, const volley_kernels *kernels, bool shared);

/* The steps of laying out a ranked plan, in order. */
volley_status volley_share_conditions(volley_circuit *c, volley_forest_plan *plan);
volley_status volley_lay_out_channels(volley_circuit *c, const volley_forest_plan *plan, volley_arena *arena);
volley_status volley_lay_out_trees(volley_circuit *c, volley_forest_plan *plan, volley_arena *arena);

void volley_encode_chunks(const volley_kernels *kernels, uint8_t *chunks, int n_chunks, size_t chunk_bytes);

#endif
