/* The interleaved walk, for deep trees and small batches. Many pairs of a row and a tree go down at once,
 * with no branch on the data, and those that reach a leaf drop out every few steps. */
#include <string.h>

#include "arrow/array.h"
#include "model/forest/plan.h"

enum {
    WALKERS = VOLLEY_MAX_BLOCK_ROWS,
    STEPS = 3,         /* between two looks at who is done */
    ABREAST = 8,       /* walkers whose steps are written side by side; 8 beat 4 by 15% on Zen 3 */
    SIDE_BY_SIDE = 64, /* walkers in the first steps; 32 and 512 were 7% slower on Zen 3 */
    MAX_BLOCK_KEYS = 1 << 20,
    MAX_SET_BITS = 1 << 29,
};

#define IS_SET 0x80000000U

/* Cycles, measured on Zen 3. */
static const double step_cycles = 4.5, set_step_cycles = 7.5, tree_cycles = 8, key_cycles = 3,
                    rank_cycles = 25;

/* Each row has unsigned keys, in the order of the values. Key 0 is always zero. A walker moves on by the
 * node's distance, and by one more if its key is above the limit. A leaf has no distance and reads key 0. */
typedef struct {
    uint32_t limit; /* or the first bit of a set; or in a leaf, the place of its values */
    uint32_t word;  /* from the top: IS_SET, the distance, the key's number */
} walk_node;

typedef struct {
    volley_engine engine;
    const volley_spec *spec;
    const volley_channel *channels;
    const int32_t *first_channel;
    uint32_t (*keys)[2]; /* of each channel: with missing values lowest, and highest; 0 if not needed */
    uint32_t n_keys;
    int key_bits;
    int first_steps; /* that most rows take */
    walk_node *nodes;
    uint32_t *roots;
    double *leaves;
    uint8_t *set_bits; /* NULL if there are no sets */
} walk;

/* Never 0 or all ones, for a number. */
static uint32_t key_of_float(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits >> 31 ? -bits : bits | 1U << 31;
}

/* Scratch memory holds the keys, row by row. */
static size_t scratch_size(const volley_engine *engine, int n)
{
    return (size_t)n * ((const walk *)engine)->n_keys * sizeof(uint32_t);
}

static void find_keys(const volley_channel *channel, volley_numbers values, int n, uint32_t *restrict keys)
{
    volley_cleaning rules = channel->cleaning;
    for (int i = 0; i < n; i++) {
        double x = volley_clean(rules, volley_number_at(values, i));
        if (channel->has_sets)
            keys[i] = volley_code_bin_of(channel->coding, x);
        else if (rules.to_float32)
            keys[i] = isnan(x) ? 0 : key_of_float((float)x);
        else
            keys[i] = volley_bin_of(channel->cuts, channel->n_cuts, x);
    }
}

static void take(const volley_engine *engine, void *scratch, int32_t column, volley_numbers values, int n)
{
    const walk *w = (const walk *)engine;
    uint32_t found[VOLLEY_MAX_BLOCK_ROWS], *keys = scratch;
    size_t stride = w->n_keys;
    for (int32_t c = w->first_channel[column]; c < w->first_channel[column + 1]; c++) {
        uint32_t lowest = w->keys[c][0], highest = w->keys[c][1];
        find_keys(&w->channels[c], values, n, found);
        for (int i = 0; lowest && i < n; i++) keys[(size_t)i * stride + lowest] = found[i];
        for (int i = 0; highest && i < n; i++)
            keys[(size_t)i * stride + highest] = found[i] ? found[i] : UINT32_MAX;
    }
}

typedef struct {
    uint32_t node;
    uint32_t keys; /* where its row's keys start */
} walker;

static inline __attribute__((always_inline)) uint32_t step(const walk *w, uint32_t at, const uint32_t *keys,
                                                           bool has_sets)
{
    uint32_t limit = w->nodes[at].limit, word = w->nodes[at].word,
             key = keys[word & ((1U << w->key_bits) - 1)];
    if (!has_sets) return at + (word >> w->key_bits) + (key > limit);
    uint32_t is_set = -(word >> 31), bit = (limit + key) & is_set;
    return at + ((word & ~IS_SET) >> w->key_bits) +
           ((w->set_bits[bit / 8] >> bit % 8 & 1) | ((key > limit) & ~is_set));
}

/* `walkers` has room for one more, which idles at the leaf that is node 0. */
static inline __attribute__((always_inline)) void walk_down(const walk *engine, const uint32_t *keys,
                                                            walker *walkers, int count, bool has_sets)
{
    const walk w = *engine;
    uint16_t active[WALKERS + ABREAST];
    /* The first steps need no bookkeeping. With one step for each walker in turn, many loads overlap. */
    for (walker *first = walkers, *end; first < walkers + count; first = end) {
        end = walkers + count - first > SIDE_BY_SIDE ? first + SIDE_BY_SIDE : walkers + count;
        for (int s = 0; s < w.first_steps; s++) {
#pragma GCC unroll 4
            for (walker *it = first; it < end; it++) it->node = step(&w, it->node, keys + it->keys, has_sets);
        }
    }
    walkers[WALKERS] = (walker){0};
    int all = count;
    count = 0;
    for (int i = 0; i < all; i++) {
        active[count] = (uint16_t)i;
        count += w.nodes[walkers[i].node].word != 0;
    }
    while (count) {
        for (int u = 0; u < ABREAST; u++) active[count + u] = WALKERS;
        /* Survivors are gathered afterwards: a store whose address waits for a walk holds up later loads. */
        uint64_t going[WALKERS / 64] = {0};
        for (int i = 0; i < count; i += ABREAST) {
            uint32_t at[ABREAST];
            const uint32_t *row[ABREAST];
#pragma GCC unroll 8
            for (int u = 0; u < ABREAST; u++) {
                at[u] = walkers[active[i + u]].node;
                row[u] = keys + walkers[active[i + u]].keys;
            }
#pragma GCC unroll 32
            for (int s = 0; s < STEPS * ABREAST; s++)
                at[s % ABREAST] = step(&w, at[s % ABREAST], row[s % ABREAST], has_sets);
            uint64_t unfinished = 0;
#pragma GCC unroll 8
            for (int u = 0; u < ABREAST; u++) {
                walkers[active[i + u]].node = at[u];
                unfinished |= (uint64_t)(w.nodes[at[u]].word != 0) << u;
            }
            going[(unsigned)i / 64] |= unfinished << (unsigned)i % 64;
        }
        count = 0;
        for (int g = 0; g < WALKERS / 64; g++)
            for (uint64_t left = going[g]; left; left &= left - 1)
                active[count++] = active[64 * g + __builtin_ctzll(left)];
    }
}

static void add_leaves(const walk *w, int32_t output, const walker *walkers, int n, double *restrict sums)
{
    int64_t n_outputs = w->spec->n_outputs, width = output < 0 ? n_outputs : 1;
    bool float32 = w->spec->float32_sums;
    if (output > 0) sums += output;
    for (int64_t k = 0; k < width; k++) {
        for (int i = 0; i < n; i++) {
            double *sum = &sums[i * n_outputs + k], value = w->leaves[w->nodes[walkers[i].node].limit + k];
            *sum = float32 ? (float)*sum + (float)value : *sum + value;
        }
    }
}

static void finish(const volley_engine *engine, void *scratch, int n, double *sums)
{
    const walk *w = (const walk *)engine;
    const volley_spec *spec = w->spec;
    uint32_t *keys = scratch;
    for (int i = 0; i < n; i++) {
        keys[(size_t)i * w->n_keys] = 0;
        volley_start_sums(spec, sums + i * spec->n_outputs);
    }
    walker walkers[WALKERS + 1];
    for (int64_t first = 0, at_once = WALKERS / n; first < spec->forest.n_trees; first += at_once) {
        int64_t end = first + at_once < spec->forest.n_trees ? first + at_once : spec->forest.n_trees;
        int count = 0;
        for (int64_t t = first; t < end; t++)
            for (int i = 0; i < n; i++) walkers[count++] = (walker){w->roots[t], (uint32_t)i * w->n_keys};
        if (w->set_bits)
            walk_down(w, keys, walkers, count, true);
        else
            walk_down(w, keys, walkers, count, false);
        for (int64_t t = first; t < end; t++)
            add_leaves(w, spec->forest.trees[t].output, walkers + (t - first) * n, n, sums);
    }
}

/* ---- Laying out ---- */

static int64_t leaf_width(const volley_spec *spec, int64_t t)
{
    return spec->forest.trees[t].output < 0 ? spec->n_outputs : 1;
}

double volley_walk_cost(const volley_forest_plan *plan)
{
    double cycles = (plan->spec->float32_features ? key_cycles : rank_cycles) * (double)plan->n_channels;
    for (int64_t t = 0; t < plan->spec->forest.n_trees; t++)
        cycles += tree_cycles + (double)leaf_width(plan->spec, t) +
                  (plan->n_sets ? set_step_cycles : step_cycles) * plan->trees[t].mean_depth;
    return cycles;
}

/* Bit 0 stays clear, for thresholds to read. */
static volley_status lay_out_sets(walk *w, volley_forest_plan *plan, volley_arena *arena,
                                  uint32_t *first_bits)
{
    uint64_t n_bits = 1;
    for (int64_t s = 0; s < plan->n_sets; s++) {
        first_bits[s] = (uint32_t)n_bits;
        n_bits += (uint64_t)plan->channels[plan->sets[s].channel].coding.n_codes + VOLLEY_FIRST_CODE_BIN;
    }
    if (n_bits > MAX_SET_BITS) return VOLLEY_UNSUPPORTED;
    if (!VOLLEY_ALLOC(arena, w->set_bits, n_bits / 8 + 1)) return VOLLEY_NO_MEMORY;
    const uint32_t *bins = (const uint32_t *)plan->set_bins.data;
    for (int64_t s = 0; s < plan->n_sets; s++)
        for (uint32_t i = 0; i < plan->sets[s].size; i++)
            volley_set_bit(w->set_bits, first_bits[s] + bins[plan->sets[s].start + i], true);
    return VOLLEY_OK;
}

static walk_node lay_out_split(const walk *w, const volley_plan_node *split, uint32_t distance,
                               const uint32_t *first_bits)
{
    const volley_channel *channel = &w->channels[split->channel];
    uint32_t word =
        distance << w->key_bits | w->keys[split->channel][!channel->has_sets && !split->missing_left];
    if (channel->has_sets) return (walk_node){first_bits[split->test], word | IS_SET};
    if (!channel->cleaning.to_float32) return (walk_node){split->test - 1, word};
    return (walk_node){isnan(split->cut) ? 0 : key_of_float((float)split->cut), word};
}

static volley_status lay_out_trees(walk *w, const volley_forest_plan *plan, volley_arena *arena,
                                   const uint32_t *first_bits)
{
    const volley_spec *spec = plan->spec;
    int64_t n_values = 0;
    for (int64_t t = 0; t < spec->forest.n_trees; t++)
        n_values += (plan->trees[t].n_nodes / 2 + 1) * leaf_width(spec, t);
    if (n_values > 4 * (plan->n_nodes + spec->forest.n_leaf_rows * spec->n_outputs) || n_values > UINT32_MAX)
        return VOLLEY_UNSUPPORTED;
    if (!VOLLEY_ALLOC(arena, w->nodes, plan->n_nodes + 1) ||
        !VOLLEY_ALLOC(arena, w->roots, spec->forest.n_trees) || !VOLLEY_ALLOC(arena, w->leaves, n_values))
        return VOLLEY_NO_MEMORY;
    uint32_t value = 0;
    for (int64_t t = 0; t < spec->forest.n_trees; t++) {
        const volley_plan_node *nodes = plan->nodes + plan->trees[t].first_node;
        w->roots[t] = (uint32_t)plan->trees[t].first_node + 1;
        walk_node *out = w->nodes + w->roots[t];
        for (int32_t i = 0; i < plan->trees[t].n_nodes; i++) {
            if (nodes[i].channel < 0) {
                out[i].limit = value;
                for (int64_t k = 0; k < leaf_width(spec, t); k++)
                    w->leaves[value++] = volley_leaf_value(spec, t, &nodes[i], k);
                continue;
            }
            uint32_t distance = (uint32_t)(nodes[i].left - i);
            if (distance >= IS_SET >> w->key_bits) return VOLLEY_UNSUPPORTED;
            out[i] = lay_out_split(w, &nodes[i], distance, first_bits);
        }
    }
    return VOLLEY_OK;
}

volley_status volley_walk_engine(volley_forest_plan *plan, volley_arena *arena, const volley_engine **out)
{
    walk *w;
    uint32_t *first_bits;
    if (!VOLLEY_ALLOC(arena, w, 1) || !VOLLEY_ALLOC(arena, w->keys, plan->n_channels) ||
        !VOLLEY_ALLOC(&plan->arena, first_bits, plan->n_sets))
        return VOLLEY_NO_MEMORY;
    w->spec = plan->spec;
    w->channels = plan->channels;
    w->first_channel = plan->first_channel;
    w->n_keys = 1;
    for (int64_t c = 0; c < plan->n_channels; c++) {
        if (plan->channels[c].has_sets || plan->channels[c].sends_missing[0]) w->keys[c][0] = w->n_keys++;
        if (plan->channels[c].sends_missing[1]) w->keys[c][1] = w->n_keys++;
    }
    w->key_bits = 32 - __builtin_clz(w->n_keys);
    double depth = 0;
    for (int64_t t = 0; t < plan->spec->forest.n_trees; t++)
        depth += plan->trees[t].mean_depth / (double)plan->spec->forest.n_trees;
    w->first_steps = (int)depth;

    volley_status status = plan->spec->float32_features ? VOLLEY_OK : volley_forest_plan_rank(plan, arena);
    if (!status && plan->n_sets) status = lay_out_sets(w, plan, arena, first_bits);
    if (!status) status = lay_out_trees(w, plan, arena, first_bits);
    if (status) return status;
    uint32_t rows = MAX_BLOCK_KEYS / w->n_keys + 1;
    w->engine = (volley_engine){.name = "interleaved walk",
                                .block_rows = rows < WALKERS ? (int)rows : WALKERS,
                                .row_cost = volley_walk_cost(plan),
                                .scratch_size = scratch_size,
                                .take = take,
                                .finish = finish};
    *out = &w->engine;
    return VOLLEY_OK;
}
