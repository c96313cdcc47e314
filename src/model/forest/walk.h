/* The interleaved walk's layout, which walk_layout.c makes and walk.c runs. */
#ifndef VOLLEY_MODEL_FOREST_WALK_H
#define VOLLEY_MODEL_FOREST_WALK_H

#include <string.h>

#include "model/forest/plan.h"

/* Each row has unsigned keys, in the order of its values; key 0 is always zero. They are kept in tiles of
 * rows, key by key.
 *
 * From the bottom, a node holds 32 bits of test, the distance to its left child, its key's number, and
 * VOLLEY_IS_SET. The test of a threshold is the complement of its limit, so that adding a key above the limit
 * carries into the distance. That of a set is its first bit. A leaf has only the place of its values. */
typedef uint64_t volley_walk_node;

#define VOLLEY_IS_SET ((uint64_t)1 << 63)

enum {
    VOLLEY_TILE_ROWS = 16,
    /* In a narrow layout there are no sets, a node's third 16 bits are its distance, and its last 16 are
     * where its key is in a tile. */
    VOLLEY_NARROW_KEY_SHIFT = 52
};

typedef struct {
    uint32_t root, first_value;
} volley_walk_tree;

typedef struct {
    volley_engine engine;
    const volley_spec *spec;
    const volley_channel *channels;
    const int32_t *first_channel;
    uint32_t (*keys)[2]; /* of each channel: with missing values lowest, and highest; 0 if not needed */
    uint32_t n_keys;
    bool is_narrow;
    int key_shift;
    int first_steps;         /* that most rows take */
    volley_walk_node *nodes; /* the first is a leaf of no tree */
    volley_walk_tree *trees;
    double *values;
    uint8_t *set_bits; /* the first is clear */
} volley_walk;

/* Never 0 or all ones, for a number. */
static inline uint32_t volley_key_of_float(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits >> 31 ? -bits : bits | 1U << 31;
}

/* Fills in all but `engine`. */
volley_status volley_walk_lay_out(volley_walk *walk, volley_forest_plan *plan, volley_arena *arena);

#endif
