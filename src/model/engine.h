/* An engine turns a block of rows into sums. It is given the block one column at a time. */
#ifndef VOLLEY_MODEL_ENGINE_H
#define VOLLEY_MODEL_ENGINE_H

#include "kernels/numbers.h"
#include "model/arena.h"
#include "model/spec.h"

enum {
    VOLLEY_READ_ROWS = 512, /* the most of one column that are read at once */
    VOLLEY_MAX_ENGINES = 2
};

typedef struct volley_engine volley_engine;

struct volley_engine {
    const char *name;
    /* A block of more than VOLLEY_READ_ROWS is begun and taken in parts of that many. Each has the
     * scratch memory that follows what the rows before it need. */
    int block_rows;
    double block_cost, row_cost; /* estimates, in processor cycles */

    /* Scratch memory is aligned to a cache line, and keeps nothing between blocks. */
    size_t (*scratch_size)(const volley_engine *engine, int n);
    void (*begin)(const volley_engine *engine, void *scratch, int n); /* may be NULL */
    void (*take)(const volley_engine *engine, void *scratch, int32_t column, volley_numbers values, int n);
    void (*finish)(const volley_engine *engine, void *scratch, int n, double *sums); /* row by row */
};

typedef struct {
    const volley_engine *items[VOLLEY_MAX_ENGINES];
    int count;
    bool *uses_column; /* `take` needs only these */
    int64_t n_leaves;
} volley_engines;

/* These add to `engines` those worth having. `spec` is checked, and outlives `arena`. */
volley_status volley_forest_engines(const volley_spec *spec, volley_arena *arena, volley_engines *engines,
                                    volley_error *err);
volley_status volley_linear_engines(const volley_spec *spec, volley_arena *arena, volley_engines *engines,
                                    volley_error *err);

static inline double volley_engine_cost(const volley_engine *engine, int64_t rows)
{
    int64_t blocks = (rows + engine->block_rows - 1) / engine->block_rows;
    return (double)blocks * engine->block_cost + (double)rows * engine->row_cost;
}

/* The engine for the first block of `rows` rows. */
const volley_engine *volley_cheapest_engine(const volley_engines *engines, int64_t rows);

/* What the trainer would see of `x`, before any one-hot encoding is applied. */
static inline double volley_as_feature(const volley_spec *spec, double x)
{
    double marker = spec->missing_marker;
    if (spec->float32_features) {
        x = (float)x;
        marker = (float)marker;
    }
    return spec->has_missing_marker && x == marker ? NAN : x;
}

/* One row's sums, before the first tree. */
static inline void volley_start_sums(const volley_spec *spec, double *sums)
{
    for (int64_t k = 0; k < spec->n_outputs; k++) {
        double base = spec->base ? spec->base[k] : 0;
        sums[k] = spec->float32_sums ? (float)base : base;
    }
}

#endif
