/* A forest with every library's rules settled, from which the fast engines are made. */
#ifndef VOLLEY_MODEL_FOREST_PLAN_H
#define VOLLEY_MODEL_FOREST_PLAN_H

#include "base/buffer.h"
#include "kernels/circuit.h"
#include "model/engine.h"

/* One way in which splits read a column. */
typedef struct {
    int32_t column;
    volley_cleaning cleaning;
    bool has_sets; /* rather than thresholds */
    volley_coding coding;
    uint32_t n_sets, n_members;
    bool sends_missing[2]; /* whether any threshold sends it left, and right */
    double *cuts;          /* once ranked: distinct and ascending, with infinity after them */
    uint32_t n_cuts;
} volley_channel;

typedef struct {
    double cut;      /* values up to it go left; NaN if none do */
    int32_t channel; /* -1 in a leaf */
    int32_t left;    /* within the tree; the right child is next to it. In a leaf, its node in the spec. */
    uint32_t test;   /* the set that goes right; or, once ranked, the least bin that does */
    bool missing_left;
    uint16_t shared; /* the circuit's number for this condition, from 1; 0 if it shares none */
} volley_plan_node;

typedef struct {
    int64_t first_node; /* nodes are in breadth-first order */
    int32_t n_nodes, depth;
    int32_t n_twigs;   /* splits between two leaves */
    bool is_oblivious; /* every split of a level is the same */
    double mean_depth; /* a guess at the splits that a row meets */
} volley_plan_tree;

typedef struct {
    int32_t channel;
    uint32_t number;      /* within the channel */
    uint32_t start, size; /* in `set_bins` */
} volley_plan_set;

typedef struct {
    const volley_spec *spec;
    volley_plan_tree *trees;
    volley_plan_node *nodes;
    volley_channel *channels; /* in the order of their columns */
    int32_t *first_channel;   /* of each column, and one more */
    int64_t n_nodes, n_channels, n_sets;
    volley_plan_set *sets;
    volley_buffer set_bins; /* of uint32_t */
    bool is_ranked;
    volley_arena arena;
} volley_forest_plan;

/* VOLLEY_UNSUPPORTED, here and below, means that the forest is too odd to be worth it. What engines keep,
 * which is the channels and their cuts, goes in `kept`. Reset the plan even after a failure. */
volley_status volley_forest_plan_init(volley_forest_plan *plan, const volley_spec *spec, volley_arena *kept);
volley_status volley_forest_plan_rank(volley_forest_plan *plan, volley_arena *kept);
void volley_forest_plan_reset(volley_forest_plan *plan);

/* How many outputs a tree adds to. */
static inline int64_t volley_leaf_width(const volley_spec *spec, int64_t tree)
{
    return spec->forest.trees[tree].output < 0 ? spec->n_outputs : 1;
}

/* What a leaf adds to output `first + k`, where `first` is its tree's output, or 0 for vector leaves. */
static inline double volley_leaf_value(const volley_spec *spec, int64_t tree, const volley_plan_node *leaf,
                                       int64_t k)
{
    const volley_node *node = &spec->forest.nodes[leaf->left];
    return spec->forest.trees[tree].output < 0 ? spec->forest.leaf_rows[node->left * spec->n_outputs + k]
                                               : node->value;
}

/* The largest float that is no more than `x`. */
static inline float volley_float_below(double x)
{
    float rounded = (float)x;
    return rounded > x ? nextafterf(rounded, -INFINITY) : rounded;
}

/* Costs are in cycles for a row of a large batch. */
double volley_walk_cost(const volley_forest_plan *plan);
double volley_circuit_cost(const volley_forest_plan *plan, const volley_kernels *kernels);

volley_status volley_walk_engine(volley_forest_plan *plan, volley_arena *arena, const volley_engine **out);
volley_status volley_circuit_engine(volley_forest_plan *plan, const volley_kernels *kernels,
                                    volley_arena *arena, const volley_engine **out);

#endif
