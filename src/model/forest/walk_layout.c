/* Lays a plan out for the interleaved walk. */
#include "arrow/array.h"
#include "model/categories.h"
#include "model/forest/walk.h"

enum { MAX_SET_BITS = 1 << 29, RECENT_BITS = 10 };

typedef struct {
    volley_walk *walk;
    const volley_forest_plan *plan;
    uint32_t *first_bits; /* of each set */
    uint32_t n_values;
    uint32_t recent[1 << RECENT_BITS]; /* places of leaves' values, by their hash */
} layout;

static void number_keys(volley_walk *w, const volley_forest_plan *plan)
{
    w->n_keys = 1;
    for (int64_t c = 0; c < plan->n_channels; c++) {
        if (plan->channels[c].has_sets || plan->channels[c].sends_missing[0]) w->keys[c][0] = w->n_keys++;
        if (plan->channels[c].sends_missing[1]) w->keys[c][1] = w->n_keys++;
    }
}

/* Shares a node's upper half between the distance and the key. */
static volley_status choose_widths(volley_walk *w, const volley_forest_plan *plan)
{
    int32_t farthest = 0; /* right child */
    for (const volley_plan_tree *tree = plan->trees; tree < plan->trees + w->spec->forest.n_trees; tree++) {
        const volley_plan_node *nodes = plan->nodes + tree->first_node;
        for (int32_t i = 0; i < tree->n_nodes; i++) {
            int32_t distance = nodes[i].channel < 0 ? 0 : nodes[i].left + 1 - i;
            farthest = distance > farthest ? distance : farthest;
        }
    }
    w->is_narrow = !plan->n_sets && farthest <= UINT16_MAX && w->n_keys <= UINT16_MAX / VOLLEY_TILE_ROWS;
    w->key_shift = w->is_narrow ? VOLLEY_NARROW_KEY_SHIFT : 31 + __builtin_clz(w->n_keys);
    return farthest >> (w->key_shift - 32) ? VOLLEY_UNSUPPORTED : VOLLEY_OK;
}

static volley_status lay_out_sets(layout *l, volley_arena *arena)
{
    const volley_forest_plan *plan = l->plan;
    uint64_t n_bits = 1;
    for (int64_t s = 0; s < plan->n_sets; s++) {
        l->first_bits[s] = (uint32_t)n_bits;
        n_bits += (uint64_t)plan->channels[plan->sets[s].channel].coding.n_codes + VOLLEY_FIRST_CODE_BIN;
    }
    if (n_bits > MAX_SET_BITS) return VOLLEY_UNSUPPORTED;
    if (!VOLLEY_ALLOC(arena, l->walk->set_bits, n_bits / 8 + 1)) return VOLLEY_NO_MEMORY;
    const uint32_t *bins = (const uint32_t *)plan->set_bins.data;
    for (int64_t s = 0; s < plan->n_sets; s++)
        for (uint32_t i = 0; i < plan->sets[s].size; i++)
            volley_set_bit(l->walk->set_bits, l->first_bits[s] + bins[plan->sets[s].start + i], true);
    return VOLLEY_OK;
}

static volley_walk_node lay_out_split(const layout *l, const volley_plan_node *split, int32_t distance)
{
    const volley_channel *channel = &l->plan->channels[split->channel];
    uint64_t key = l->walk->keys[split->channel][!channel->has_sets && !split->missing_left];
    volley_walk_node node = key << l->walk->key_shift | (uint64_t)distance << 32;
    if (channel->has_sets) return node | VOLLEY_IS_SET | l->first_bits[split->test];
    uint32_t limit = !channel->cleaning.to_float32 ? split->test - 1
                     : isnan(split->cut)           ? 0
                                                   : volley_key_of_float((float)split->cut);
    return node | (uint32_t)~limit;
}

/* Leaves share their values where they can. A classifier's fully grown trees have only a few. */
static volley_walk_node lay_out_leaf(layout *l, int64_t t, const volley_plan_node *leaf)
{
    const volley_spec *spec = l->plan->spec;
    uint32_t width = (uint32_t)volley_leaf_width(spec, t), place = l->n_values;
    double *values = l->walk->values;
    for (uint32_t k = 0; k < width; k++) values[place + k] = volley_leaf_value(spec, t, leaf, k);

    const uint64_t multiplier = 0x9E3779B97F4A7C15;
    size_t size = width * sizeof *values;
    uint32_t *earlier =
        &l->recent[volley_digest(values + place, size, multiplier) * multiplier >> (64 - RECENT_BITS)];
    if (*earlier + width <= place && memcmp(values + *earlier, values + place, size) == 0) return *earlier;
    l->n_values += width;
    return *earlier = place;
}

static volley_status lay_out_trees(layout *l, volley_arena *arena)
{
    volley_walk *w = l->walk;
    const volley_forest_plan *plan = l->plan;
    const volley_spec *spec = plan->spec;
    int64_t n_values = 0;
    for (int64_t t = 0; t < spec->forest.n_trees; t++)
        n_values += (plan->trees[t].n_nodes / 2 + 1) * volley_leaf_width(spec, t);
    if (n_values > 4 * (plan->n_nodes + spec->forest.n_leaf_rows * spec->n_outputs) || n_values > UINT32_MAX)
        return VOLLEY_UNSUPPORTED;
    if (!VOLLEY_ALLOC(arena, w->nodes, plan->n_nodes + 1) ||
        !VOLLEY_ALLOC(arena, w->trees, spec->forest.n_trees) || !VOLLEY_ALLOC(arena, w->values, n_values))
        return VOLLEY_NO_MEMORY;
    double depth = 0;
    for (int64_t t = 0; t < spec->forest.n_trees; t++) {
        const volley_plan_node *nodes = plan->nodes + plan->trees[t].first_node;
        w->trees[t] = (volley_walk_tree){(uint32_t)plan->trees[t].first_node + 1, l->n_values};
        volley_walk_node *out = w->nodes + w->trees[t].root;
        for (int32_t i = 0; i < plan->trees[t].n_nodes; i++)
            out[i] = nodes[i].channel < 0 ? lay_out_leaf(l, t, &nodes[i])
                                          : lay_out_split(l, &nodes[i], nodes[i].left - i);
        depth += plan->trees[t].mean_depth / (double)spec->forest.n_trees;
    }
    w->first_steps = depth > 1 ? (int)lround(depth) : 1;
    return VOLLEY_OK;
}

volley_status volley_walk_lay_out(volley_walk *walk, volley_forest_plan *plan, volley_arena *arena)
{
    layout l = {.walk = walk, .plan = plan};
    if (!VOLLEY_ALLOC(arena, walk->keys, plan->n_channels) ||
        !VOLLEY_ALLOC(&plan->arena, l.first_bits, plan->n_sets))
        return VOLLEY_NO_MEMORY;
    walk->spec = plan->spec;
    walk->channels = plan->channels;
    walk->first_channel = plan->first_channel;
    number_keys(walk, plan);
    volley_status status = choose_widths(walk, plan);
    if (!status && !plan->spec->float32_features) status = volley_forest_plan_rank(plan, arena);
    if (!status) status = lay_out_sets(&l, arena);
    return status ? status : lay_out_trees(&l, arena);
}
