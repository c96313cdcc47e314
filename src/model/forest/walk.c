/* The interleaved walk, for deep trees and small batches. Many pairs of a row and a tree go down at once,
 * with no branch on the data, and those that reach a leaf drop out every few steps. */
#include "model/forest/walk.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 32")

enum {
    WALKERS = VOLLEY_READ_ROWS,
    TILE = VOLLEY_TILE_ROWS,
    TILED_ROWS = 32, /* from which a tree at a time is quicker than many */
    STEPS = 2,       /* between two looks at who is done; 3 was a tenth slower for small batches on Zen 3 */
    ABREAST = 8,     /* walkers whose steps are written side by side */
    LINE_ITEMS = 8,  /* nodes or values in a cache line */
    NODES_FOR_A_ROW = 10, /* of a tree; 20 was a quarter slower on Zen 3, and 5 no quicker */
    MAX_BLOCK_KEYS = 1 << 20,
};

/* Cycles, measured on Zen 3. */
static const double narrow_step_cycles = 3, step_cycles = 7.5, tree_cycles = 8, key_cycles = 2,
                    rank_cycles = 25;

/* ---- Keys, which are what scratch memory holds ---- */

static uint32_t row_start(const volley_walk *w, uint32_t row)
{
    return row / TILE * TILE * w->n_keys + row % TILE;
}

static int whole_tiles(int rows)
{
    return (rows + TILE - 1) / TILE * TILE;
}

static size_t scratch_size(const volley_engine *engine, int n)
{
    return (size_t)whole_tiles(n) * ((const volley_walk *)engine)->n_keys * sizeof(uint32_t);
}

static void find_keys(const volley_channel *channel, volley_numbers values, int n, uint32_t *restrict keys)
{
    volley_cleaning rules = channel->cleaning;
    if (rules.to_float32 && !channel->has_sets) {
        float x[VOLLEY_READ_ROWS];
        volley_clean_floats(rules, values, n, x);
        for (int i = 0; i < n; i++) keys[i] = isnan(x[i]) ? 0 : volley_key_of_float(x[i]);
        return;
    }
    for (int i = 0; i < n; i++) {
        double x = volley_clean(rules, volley_number_at(values, i));
        keys[i] = channel->has_sets ? volley_code_bin_of(channel->coding, x)
                                    : volley_bin_of(channel->cuts, channel->n_cuts, x);
    }
}

static void store_keys(const volley_walk *w, uint32_t *restrict keys, uint32_t number, const uint32_t *found,
                       int n, uint32_t missing)
{
    keys += (size_t)number * TILE;
    for (int first = 0; first < n; first += TILE, found += TILE, keys += (size_t)w->n_keys * TILE)
        for (int i = 0; i < TILE; i++) keys[i] = found[i] ? found[i] : missing;
}

static void begin(const volley_engine *engine, void *scratch, int n)
{
    static const uint32_t zeroes[VOLLEY_READ_ROWS];
    store_keys((const volley_walk *)engine, scratch, 0, zeroes, n, 0);
}

static void take(const volley_engine *engine, void *scratch, int32_t column, volley_numbers values, int n)
{
    const volley_walk *w = (const volley_walk *)engine;
    uint32_t found[VOLLEY_READ_ROWS + TILE];
    memset(found + n, 0, TILE * sizeof *found);
    for (int32_t c = w->first_channel[column]; c < w->first_channel[column + 1]; c++) {
        find_keys(&w->channels[c], values, n, found);
        if (w->keys[c][0]) store_keys(w, scratch, w->keys[c][0], found, n, 0);
        if (w->keys[c][1]) store_keys(w, scratch, w->keys[c][1], found, n, UINT32_MAX);
    }
}

/* ---- Walking ---- */

/* Walker i is row i % n of the n that are under way. The last one idles at node 0, to fill up a group. */
typedef struct {
    bool in_tiles;
    size_t nodes[WALKERS + 1];
    const uint32_t *keys[WALKERS + 1];
    uint16_t active[WALKERS + ABREAST];
    bool goes_on[WALKERS + ABREAST]; /* for each of the active */
} walkers;

INLINE size_t step(const volley_walk *w, size_t at, const uint32_t *keys, bool narrow)
{
    volley_walk_node node = w->nodes[at];
    if (narrow) return at + (uint16_t)((node + keys[node >> 48]) >> 32);
    uint64_t key = keys[((node & ~VOLLEY_IS_SET) >> w->key_shift) * TILE], is_set = -(node >> 63);
    uint32_t bit = (uint32_t)((node + key) & is_set);
    uint64_t distance = ((node + (key & ~is_set)) & (((uint64_t)1 << w->key_shift) - 1)) >> 32;
    return at + distance + (w->set_bits[bit / 8] >> bit % 8 & 1);
}

INLINE bool is_split(const volley_walk *w, size_t at)
{
    return w->nodes[at] >> 32;
}

/* The first steps of `n` rows down one tree, a tile at a time. A large forest does not stay in cache from one
 * block to the next, so each tile meanwhile fetches its share of the next tree. */
INLINE void start_tiles(const volley_walk *w, int64_t t, int first_row, int n, walkers *all, bool narrow)
{
    volley_walk_tree next = w->trees[(t + 1) % w->spec->forest.n_trees];
    size_t fetched = (size_t)(first_row / TILE) * (size_t)(w->first_steps - 1) * LINE_ITEMS;
    const volley_walk_node *next_nodes = w->nodes + next.root + 2 * fetched;
    const double *next_values = w->values + next.first_value + fetched;
    for (int first = 0; first < n; first += TILE) {
        const uint32_t *keys = all->keys[first];
        size_t at[TILE];
        UNROLL for (int i = 0; i < TILE; i++) at[i] = step(w, w->trees[t].root, keys + i, narrow);
        for (int s = 1; s < w->first_steps; s++) {
            __builtin_prefetch(next_nodes, 0, 2);
            __builtin_prefetch(next_nodes + LINE_ITEMS, 0, 2);
            __builtin_prefetch(next_values, 0, 2);
            next_nodes += (ptrdiff_t)2 * LINE_ITEMS;
            next_values += LINE_ITEMS;
            UNROLL for (int i = 0; i < TILE; i++) at[i] = step(w, at[i], keys + i, narrow);
        }
        UNROLL for (int i = 0; i < TILE; i++) all->nodes[first + i] = at[i];
        UNROLL for (int i = 0; i < TILE; i++) all->goes_on[first + i] = is_split(w, at[i]);
    }
}

INLINE void take_steps(const volley_walk *w, walkers *all, int count, bool narrow)
{
    for (int u = 0; u < ABREAST; u++) all->active[count + u] = WALKERS;
    for (int first = 0; first < count; first += ABREAST) {
        const uint16_t *group = all->active + first;
        size_t at[ABREAST];
        UNROLL for (int u = 0; u < ABREAST; u++) at[u] = all->nodes[group[u]];
        UNROLL for (int s = 0; s < STEPS * ABREAST; s++) at[s % ABREAST] =
            step(w, at[s % ABREAST], all->keys[group[s % ABREAST]], narrow);
        UNROLL for (int u = 0; u < ABREAST; u++) all->nodes[group[u]] = at[u];
        UNROLL for (int u = 0; u < ABREAST; u++) all->goes_on[first + u] = is_split(w, at[u]);
    }
}

/* A pass of its own: a store whose address waits for a walk would hold up later loads. */
static int drop_finished(walkers *all, int count)
{
    size_t left = 0;
#pragma GCC unroll 8
    for (int i = 0; i < count; i++) {
        all->active[left] = all->active[i];
        left += all->goes_on[i];
    }
    return (int)left;
}

/* Takes `n` rows down the trees from `first` to before `end`. */
INLINE void walk_down(const volley_walk *engine, int64_t first, int64_t end, int first_row, int n,
                      walkers *all, bool narrow)
{
    const volley_walk copy = *engine, *w = &copy; /* which no store can be thought to change */
    int count = (int)(end - first) * n;
    for (int i = 0; i < count; i++) all->active[i] = (uint16_t)i;
    if (all->in_tiles) {
        start_tiles(w, first, first_row, n, all, narrow);
    } else {
        for (int64_t t = first; t < end; t++)
            for (int i = 0; i < n; i++) all->nodes[(t - first) * n + i] = w->trees[t].root;
        for (int s = 0; s < w->first_steps; s += STEPS) take_steps(w, all, count, narrow);
    }
    while ((count = drop_finished(all, count))) take_steps(w, all, count, narrow);
}

INLINE void add_values(const volley_walk *w, const size_t *leaves, int n, int64_t width, bool float32,
                       double *restrict sums)
{
    int64_t n_outputs = w->spec->n_outputs;
    for (int i = 0; i < n; i++, sums += n_outputs) {
        const double *values = w->values + w->nodes[leaves[i]];
        for (int64_t k = 0; k < width; k++)
            sums[k] = float32 ? (float)sums[k] + (float)values[k] : sums[k] + values[k];
    }
}

static void add_leaves(const volley_walk *w, int64_t t, const size_t *leaves, int n, double *sums)
{
    int64_t width = volley_leaf_width(w->spec, t);
    bool float32 = w->spec->float32_sums;
    if (w->spec->forest.trees[t].output > 0) sums += w->spec->forest.trees[t].output;
    if (width == 1)
        add_values(w, leaves, n, 1, float32, sums);
    else if (width == 2)
        add_values(w, leaves, n, 2, float32, sums);
    else
        add_values(w, leaves, n, width, float32, sums);
}

static void find_rows(const volley_walk *w, const uint32_t *keys, int first_row, int n, int64_t n_trees,
                      walkers *all)
{
    for (int64_t t = 0; t < n_trees; t++)
        for (int i = 0; i < n; i++) all->keys[t * n + i] = keys + row_start(w, (uint32_t)(first_row + i));
}

static void finish(const volley_engine *engine, void *scratch, int n, double *sums)
{
    const volley_walk *w = (const volley_walk *)engine;
    const volley_spec *spec = w->spec;
    walkers all;
    all.in_tiles = n >= TILED_ROWS;
    all.keys[WALKERS] = scratch;
    all.nodes[WALKERS] = 0;
    int64_t n_trees = spec->forest.n_trees, at_once = all.in_tiles ? 1 : WALKERS / n;
    for (int i = 0; i < n; i++) volley_start_sums(spec, sums + i * spec->n_outputs);
    for (int64_t first = 0; first < n_trees; first += at_once) {
        int64_t end = first + at_once < n_trees ? first + at_once : n_trees;
        for (int row = 0; row < n; row += WALKERS) {
            int count = n - row < WALKERS ? n - row : WALKERS;
            if (!first || n > WALKERS) find_rows(w, scratch, row, count, end - first, &all);
            if (w->is_narrow)
                walk_down(w, first, end, row, count, &all, true);
            else
                walk_down(w, first, end, row, count, &all, false);
            for (int64_t t = first; t < end; t++)
                add_leaves(w, t, all.nodes + (t - first) * count, count, sums + row * spec->n_outputs);
        }
    }
}

/* Enough rows to make fetching a whole tree worth while, if their keys and sums have room. */
static int choose_block_rows(const volley_walk *w, const volley_forest_plan *plan)
{
    int64_t n_trees = w->spec->forest.n_trees,
            wanted = n_trees ? plan->n_nodes / n_trees / NODES_FOR_A_ROW : 0;
    int64_t room = MAX_BLOCK_KEYS / (w->n_keys + 2 * w->spec->n_outputs) + 1;
    wanted = wanted > WALKERS ? wanted - wanted % WALKERS : WALKERS;
    return whole_tiles((int)(wanted < room ? wanted : room));
}

double volley_walk_cost(const volley_forest_plan *plan)
{
    double cycles = (plan->spec->float32_features ? key_cycles : rank_cycles) * (double)plan->n_channels;
    for (int64_t t = 0; t < plan->spec->forest.n_trees; t++)
        cycles += tree_cycles + (double)volley_leaf_width(plan->spec, t) +
                  (plan->n_sets ? step_cycles : narrow_step_cycles) * plan->trees[t].mean_depth;
    return cycles;
}

volley_status volley_walk_engine(volley_forest_plan *plan, volley_arena *arena, const volley_engine **out)
{
    volley_walk *w;
    if (!VOLLEY_ALLOC(arena, w, 1)) return VOLLEY_NO_MEMORY;
    volley_status status = volley_walk_lay_out(w, plan, arena);
    if (status) return status;
    w->engine = (volley_engine){.name = "interleaved walk",
                                .block_rows = choose_block_rows(w, plan),
                                .row_cost = volley_walk_cost(plan),
                                .scratch_size = scratch_size,
                                .begin = begin,
                                .take = take,
                                .finish = finish};
    *out = &w->engine;
    return VOLLEY_OK;
}
