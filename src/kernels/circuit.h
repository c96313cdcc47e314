/* Trees as circuits over bit vectors, in which each row is one bit. docs/kernels.md explains the method.
 *
 * A block has one row for each bit of a vector. Its conditions live in a table of vectors, whose first
 * is all zeroes. Places in that table, and in a tree's marks, are in units of 8 bytes. */
#ifndef VOLLEY_KERNELS_CIRCUIT_H
#define VOLLEY_KERNELS_CIRCUIT_H

#include <stddef.h>

#include "kernels/numbers.h"

enum {
    VOLLEY_FAN = 16, /* cuts in a node of a search tree */
    VOLLEY_MAX_SEARCH_LEVELS = 3,
    VOLLEY_MAX_BIN_BITS = 16,
    VOLLEY_MAX_LEAF_BITS = 16,
    VOLLEY_SPARE_MARKS = 9 /* beyond one for each leaf */
};

/* Sorted cuts as a search tree: a value is compared with the last pivots of three quarters, then with the
 * others of its own quarter, then with one node of each level. */
typedef struct {
    int quarter_size, n_levels;
    const float *pivots; /* the first of each quarter, then the second of each, and so on */
    const float *levels[VOLLEY_MAX_SEARCH_LEVELS];
} volley_search;

/* Makes the tables from which `bin >= 2^low_bits * h + l` is `high[h + 1] | (high[h] & low[l])`. */
typedef struct {
    volley_cleaning cleaning;
    const double *cuts; /* with infinity after them */
    uint32_t n_cuts;
    volley_search for_floats;  /* the cuts rounded down, which is exact for floats */
    volley_search for_doubles; /* rounded to nearest, which can only fall short */
    int low_bits, high_bits;
    uint32_t n_high;
    uint32_t low, high, high_or_missing; /* places; 0 for a table that no gate reads */
} volley_thresholds;

/* Makes one vector for each set of categories. */
typedef struct {
    volley_cleaning cleaning;
    volley_coding coding;
    uint32_t n_sets, place;
    const uint32_t *starts, *bins; /* a set's bins lie between two of `starts` */
    /* If `n_chunks` is not 0, sets are made eight at a time instead, from a byte for each bin that has a
     * bit for each set. Their vectors are then padded to a multiple of eight. */
    const uint8_t *chunks;
    int n_chunks;
} volley_sets;

/* The rows that go right at a split: the places of `high[h]` and `low[l]`. Places share words, here and in a
 * gate, because loads are what a circuit runs out of. */
typedef uint64_t volley_condition;

static inline volley_condition volley_condition_at(uint32_t high, uint32_t low)
{
    return high | (uint64_t)low << 32;
}

/* Leaves are numbered from left to right, and mark i holds the rows whose leaf is i or later. A split whose
 * leaves run from `first` to before `end` makes the mark of the first leaf on its right. */
typedef struct {
    volley_condition right;
    uint64_t marks; /* from the bottom: 16 bits for `first`, 16 for `end`, and 32 for the one made */
} volley_gate;

/* Where large trees ask the same conditions many times, each is worked out once for the block, and a gate
 * needs only its place. The marks of such a tree number pairs of leaves: the two under one split, or a lone
 * leaf twice. */
typedef struct {
    uint32_t right_and_first, end_and_made; /* 16 bits for each, from the bottom */
} volley_short_gate;

typedef enum {
    VOLLEY_ANY_SHAPE, /* gates, parents first */
    VOLLEY_PAIRED,    /* short gates; then for each pair, padded to eights, the 16-bit place of a condition */
    VOLLEY_FULL,      /* conditions, in preorder */
    VOLLEY_OBLIVIOUS  /* a condition for each bit of the leaf's number, lowest first */
} volley_shape;

enum { VOLLEY_MAX_FULL_DEPTH = 6 };

typedef struct {
    volley_shape shape;
    int leaf_bits;
    uint32_t n_leaves;
    const void *splits;
    int32_t first_output, n_outputs;
    /* For each output, floats or doubles. If `n_chunks` is not 0 they are cut into planes of bytes, for
     * shuffles: chunk by chunk, and within a chunk plane by plane. */
    const uint8_t *leaves;
    size_t leaves_size;
    int n_chunks;
} volley_circuit_tree;

/* Costs are in cycles for one block. */
typedef struct {
    const char *name, *engine_name;
    int vector_size;

    int chunk_size;    /* leaves that one byte shuffle chooses among */
    int max_chunks[2]; /* up to which shuffles beat loads, for floats and for doubles */
    int max_set_chunks;
    bool chunks_are_differences; /* each is XORed with the one before */

    /* `work` has room for a vector for each bin, and `marks` for each leaf and the spare ones. `sums` has a
     * block of floats or doubles for each output. */
    void (*make_thresholds)(const volley_thresholds *thresholds, volley_numbers values, int n, void *table);
    void (*make_sets)(const volley_sets *sets, volley_numbers values, int n, void *table, void *work);
    void (*make_conditions)(const volley_condition *conditions, uint32_t n, void *table); /* from vector 1 */
    void (*add_trees)(const volley_circuit_tree *trees, int64_t n_trees, bool float32, const void *table,
                      void *marks, void *sums);
} volley_kernels;

/* The i-th best that this processor runs; NULL past the last. */
const volley_kernels *volley_usable_kernels(int i);

#endif
