/* The circuit engine: lays a plan out for the kernels, and runs them. */
#include <string.h>

#include "model/forest/plan.h"

enum {
    PLACE_SIZE = 8,
    MAX_PIVOTS = 24,
    CACHED_MARKS = 1024, /* that fit the first-level cache */
    MAX_TABLE_SIZE = 1 << 27,
    CACHE_LINE = 64,
};

/* Cycles for one vector, measured with AVX2 on Zen 3. */
static const double gate_cycles = 5.5, uncached_gate_cycles = 12, full_node_cycles = 2, tree_cycles = 40,
                    member_cycles = 1.2;
/* Cycles for one row. */
static const double bin_cycles = 5, load_cycles = 0.8;

typedef struct {
    volley_engine engine;
    const volley_spec *spec;
    const volley_kernels *kernels;
    const volley_channel *channels;
    const int32_t *first_channel;
    volley_thresholds *thresholds; /* each channel uses its item in one of these two */
    volley_sets *sets;
    volley_circuit_tree *trees;
    size_t table_size, work_size; /* in bytes; scratch memory holds the table, the work, then the sums */
} circuit;

static size_t sum_size(const volley_spec *spec)
{
    return spec->float32_sums ? sizeof(float) : sizeof(double);
}

static size_t scratch_size(const volley_engine *engine, int n)
{
    (void)n;
    const circuit *c = (const circuit *)engine;
    return c->table_size + c->work_size +
           (size_t)(c->spec->n_outputs * engine->block_rows) * sum_size(c->spec);
}

static void take(const volley_engine *engine, void *scratch, int32_t column, volley_numbers values, int n)
{
    const circuit *c = (const circuit *)engine;
    for (int32_t i = c->first_channel[column]; i < c->first_channel[column + 1]; i++) {
        if (c->channels[i].has_sets)
            c->kernels->make_sets(&c->sets[i], values, n, scratch, (char *)scratch + c->table_size);
        else
            c->kernels->make_thresholds(&c->thresholds[i], values, n, scratch);
    }
}

static void finish(const volley_engine *engine, void *scratch, int n, double *sums)
{
    const circuit *c = (const circuit *)engine;
    const volley_spec *spec = c->spec;
    char *marks = (char *)scratch + c->table_size;
    void *by_output = marks + c->work_size;
    float *floats = by_output;
    double *doubles = by_output;
    int64_t rows = engine->block_rows, n_outputs = spec->n_outputs;
    bool float32 = spec->float32_sums;
    memset(scratch, 0, (size_t)c->kernels->vector_size);
    for (int64_t k = 0; k < n_outputs; k++) {
        double base = spec->base ? spec->base[k] : 0;
        for (int i = 0; float32 && i < rows; i++) floats[k * rows + i] = (float)base;
        for (int i = 0; !float32 && i < rows; i++) doubles[k * rows + i] = base;
    }
    c->kernels->add_trees(c->trees, spec->forest.n_trees, float32, scratch, marks, by_output);
    for (int64_t k = 0; k < n_outputs; k++)
        for (int i = 0; i < n; i++)
            sums[i * n_outputs + k] = float32 ? floats[k * rows + i] : doubles[k * rows + i];
}

/* ---- Channels ---- */

static int bits_for(uint32_t count)
{
    return count > 1 ? 32 - __builtin_clz(count - 1) : 0;
}

static uint32_t place_of(const circuit *c, size_t vector)
{
    return (uint32_t)(vector * (size_t)c->kernels->vector_size / PLACE_SIZE);
}

static uint32_t reserve_vectors(circuit *c, size_t count)
{
    size_t start = c->table_size;
    c->table_size += count * (size_t)c->kernels->vector_size;
    return (uint32_t)(start / PLACE_SIZE);
}

static void need_work(circuit *c, size_t vectors)
{
    size_t size = vectors * (size_t)c->kernels->vector_size;
    if (size > c->work_size) c->work_size = size;
}

/* Every `step`-th cut, then infinities. */
static const float *sample_cuts(const volley_channel *channel, uint32_t step, uint32_t count, bool round_down,
                                volley_arena *arena)
{
    float *sample;
    if (!VOLLEY_ALLOC(arena, sample, count)) return NULL;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t at = (i + 1) * step - 1;
        double cut = at < channel->n_cuts ? channel->cuts[at] : INFINITY;
        sample[i] = round_down ? volley_float_below(cut) : (float)cut;
    }
    return sample;
}

static bool lay_out_search(const volley_channel *channel, bool round_down, volley_arena *arena,
                           volley_search *search)
{
    uint32_t step = 1;
    for (; channel->n_cuts / step > MAX_PIVOTS; step *= VOLLEY_FAN) search->n_levels++;
    search->n_pivots = (int)(channel->n_cuts / step);
    search->pivots = sample_cuts(channel, step, (uint32_t)search->n_pivots, round_down, arena);
    if (!search->pivots) return false;
    for (int level = 0; level < search->n_levels; level++) {
        uint32_t n_nodes = channel->n_cuts / step + 1;
        step /= VOLLEY_FAN;
        search->levels[level] = sample_cuts(channel, step, n_nodes * VOLLEY_FAN, round_down, arena);
        if (!search->levels[level]) return false;
    }
    return true;
}

static volley_status lay_out_thresholds(circuit *c, const volley_channel *channel, volley_arena *arena,
                                        volley_thresholds *out)
{
    uint32_t last_bin = channel->n_cuts + 1;
    int n_bits = bits_for(last_bin + 1), low_bits = n_bits > 1 ? n_bits / 2 : 1;
    if (n_bits > VOLLEY_MAX_BIN_BITS) return VOLLEY_UNSUPPORTED;
    *out = (volley_thresholds){.cleaning = channel->cleaning,
                               .cuts = channel->cuts,
                               .n_cuts = channel->n_cuts,
                               .low_bits = low_bits,
                               .high_bits = n_bits - low_bits,
                               .n_high = (last_bin >> low_bits) + 2};
    out->low = reserve_vectors(c, (size_t)1 << low_bits);
    out->high = reserve_vectors(c, out->n_high);
    if (channel->sends_missing[1]) out->high_or_missing = reserve_vectors(c, out->n_high);
    bool made = lay_out_search(channel, true, arena, &out->for_floats) &&
                (channel->cleaning.to_float32 || lay_out_search(channel, false, arena, &out->for_doubles));
    return made ? VOLLEY_OK : VOLLEY_NO_MEMORY;
}

static void encode_chunks(const volley_kernels *kernels, uint8_t *chunks, int n_chunks, size_t chunk_bytes)
{
    for (size_t c = (size_t)n_chunks; kernels->chunks_are_differences && c > 1; c--)
        for (size_t i = 0; i < chunk_bytes; i++)
            chunks[(c - 1) * chunk_bytes + i] ^= chunks[(c - 2) * chunk_bytes + i];
}

/* Sets `n_chunks` to 0 if the channel's sets are best made from their members. */
static double cost_of_sets(const volley_channel *channel, const volley_kernels *kernels, int *n_chunks)
{
    int n_bins = channel->coding.n_codes + VOLLEY_FIRST_CODE_BIN;
    *n_chunks = (n_bins + kernels->chunk_size - 1) / kernels->chunk_size;
    double by_shuffles = (4.0 + *n_chunks) * channel->n_sets,
           by_members = n_bins + member_cycles * (channel->n_members + 4.0 * channel->n_sets);
    if (*n_chunks > kernels->max_set_chunks || by_members < by_shuffles) *n_chunks = 0;
    return *n_chunks ? by_shuffles : by_members;
}

static bool lay_out_set_chunks(const circuit *c, volley_sets *sets, volley_arena *arena)
{
    size_t chunk = (size_t)c->kernels->chunk_size, group_size = (size_t)sets->n_chunks * chunk,
           n_groups = (sets->n_sets + 7) / 8;
    uint8_t *chunks = volley_arena_alloc(arena, n_groups, group_size);
    if (!chunks) return false;
    for (uint32_t s = 0; s < sets->n_sets; s++)
        for (uint32_t i = sets->starts[s]; i < sets->starts[s + 1]; i++)
            chunks[s / 8 * group_size + sets->bins[i]] |= 1U << s % 8;
    for (size_t g = 0; g < n_groups; g++)
        encode_chunks(c->kernels, chunks + g * group_size, sets->n_chunks, chunk);
    sets->chunks = chunks;
    return true;
}

/* Gathers the sets channel by channel. */
static volley_status lay_out_sets(circuit *c, const volley_forest_plan *plan, volley_arena *arena)
{
    uint32_t *starts, *bins, *first_set;
    if (!VOLLEY_ALLOC(arena, starts, plan->n_sets + 1) ||
        !VOLLEY_ALLOC(arena, first_set, plan->n_channels + 1) ||
        !VOLLEY_ALLOC(arena, bins, plan->set_bins.size / sizeof *bins))
        return VOLLEY_NO_MEMORY;
    for (int64_t i = 0; i < plan->n_channels; i++) {
        const volley_channel *channel = &plan->channels[i];
        first_set[i + 1] = first_set[i] + channel->n_sets;
        c->sets[i] = (volley_sets){.cleaning = channel->cleaning,
                                   .coding = channel->coding,
                                   .n_sets = channel->n_sets,
                                   .place = reserve_vectors(c, channel->n_sets + -channel->n_sets % 8),
                                   .starts = starts + first_set[i],
                                   .bins = bins};
        need_work(c, (size_t)channel->coding.n_codes + VOLLEY_FIRST_CODE_BIN);
    }
    const volley_plan_set *end = plan->sets + plan->n_sets;
    for (const volley_plan_set *set = plan->sets; set < end; set++)
        starts[first_set[set->channel] + set->number + 1] = set->size;
    for (int64_t s = 0; s < plan->n_sets; s++) starts[s + 1] += starts[s];
    for (const volley_plan_set *set = plan->sets; set < end; set++)
        memcpy(bins + starts[first_set[set->channel] + set->number],
               (const uint32_t *)plan->set_bins.data + set->start, set->size * sizeof *bins);
    for (int64_t i = 0; i < plan->n_channels; i++) {
        if (plan->channels[i].has_sets) cost_of_sets(&plan->channels[i], c->kernels, &c->sets[i].n_chunks);
        if (c->sets[i].n_chunks && !lay_out_set_chunks(c, &c->sets[i], arena)) return VOLLEY_NO_MEMORY;
    }
    return VOLLEY_OK;
}

/* ---- Trees ---- */

static volley_condition condition_of(const circuit *c, const volley_forest_plan *plan,
                                     const volley_plan_node *split)
{
    /* A set stands as `high[1]`, with the zero vector as `low`. */
    if (c->channels[split->channel].has_sets)
        return volley_condition_at(
            c->sets[split->channel].place + place_of(c, plan->sets[split->test].number) - place_of(c, 1), 0);
    const volley_thresholds *tables = &c->thresholds[split->channel];
    return volley_condition_at((split->missing_left ? tables->high : tables->high_or_missing) +
                                   place_of(c, split->test >> tables->low_bits),
                               tables->low + place_of(c, split->test & ((1U << tables->low_bits) - 1)));
}

/* Everything about a tree that can be known before it is laid out, and what it costs. */
static double choose_shape(const volley_forest_plan *plan, int64_t t, const volley_kernels *kernels,
                           volley_circuit_tree *out)
{
    const volley_spec *spec = plan->spec;
    const volley_plan_tree *tree = &plan->trees[t];
    int32_t output = spec->forest.trees[t].output;
    uint32_t n_leaves = (uint32_t)tree->n_nodes / 2 + 1;
    double cycles = (n_leaves > CACHED_MARKS ? uncached_gate_cycles : gate_cycles) * n_leaves;
    *out = (volley_circuit_tree){.first_output = output < 0 ? 0 : output,
                                 .n_outputs = output < 0 ? (int32_t)spec->n_outputs : 1};
    if (tree->is_oblivious || !tree->depth) {
        out->shape = VOLLEY_OBLIVIOUS;
        cycles = gate_cycles * tree->depth;
    } else if (tree->depth <= VOLLEY_MAX_FULL_DEPTH && 3 * n_leaves > 1U << tree->depth) {
        out->shape = VOLLEY_FULL;
        n_leaves = 1U << tree->depth;
        cycles = full_node_cycles * n_leaves;
    }
    out->n_leaves = n_leaves;
    out->leaf_bits = bits_for(n_leaves);

    uint32_t chunk = (uint32_t)kernels->chunk_size;
    size_t size = sum_size(spec);
    if (n_leaves <= chunk * (uint32_t)kernels->max_chunks[!spec->float32_sums])
        out->n_chunks = (int)((n_leaves + chunk - 1) / chunk);
    out->leaves_size = (out->n_chunks ? (uint32_t)out->n_chunks * chunk : n_leaves) * size;
    out->leaves_size += -out->leaves_size % CACHE_LINE;
    double lookup =
        out->n_chunks ? 5.0 * (double)size * (out->n_chunks + 2) : load_cycles * 8 * kernels->vector_size;
    return tree_cycles + cycles + lookup * out->n_outputs;
}

double volley_circuit_cost(const volley_forest_plan *plan, const volley_kernels *kernels)
{
    double cycles = 0;
    int n_chunks;
    for (int64_t i = 0; i < plan->n_channels; i++)
        cycles += cost_of_sets(&plan->channels[i], kernels, &n_chunks);
    volley_circuit_tree shape;
    for (int64_t t = 0; t < plan->spec->forest.n_trees; t++) cycles += choose_shape(plan, t, kernels, &shape);
    return cycles / (8 * kernels->vector_size) + bin_cycles * (double)plan->n_channels;
}

static void store_leaf(const circuit *c, const volley_circuit_tree *tree, uint8_t *leaves, size_t number,
                       double value)
{
    float narrow = (float)value;
    const uint8_t *bytes = c->spec->float32_sums ? (const uint8_t *)&narrow : (const uint8_t *)&value;
    size_t size = sum_size(c->spec), chunk = (size_t)c->kernels->chunk_size;
    if (!tree->n_chunks) {
        memcpy(leaves + number * size, bytes, size);
        return;
    }
    size_t within = number & (chunk - 1);
    for (size_t p = 0; p < size; p++) leaves[(number - within) * size + p * chunk + within] = bytes[p];
}

/* The leaves that lie under a node, and where a full tree keeps its condition. */
typedef struct {
    uint32_t first, count, preorder;
} span;

static void lay_out_splits(const circuit *c, const volley_forest_plan *plan, const volley_plan_tree *from,
                           span *spans, const volley_circuit_tree *tree, void *splits)
{
    const volley_plan_node *nodes = plan->nodes + from->first_node;
    volley_gate *gates = splits;
    volley_condition *conditions = splits;
    for (int32_t i = from->n_nodes - 1; i >= 0; i--)
        spans[i].count =
            nodes[i].channel < 0 ? 1 : spans[nodes[i].left].count + spans[nodes[i].left + 1].count;
    spans[0] = (span){0, tree->n_leaves, 0};
    for (int32_t i = 0; i < from->n_nodes; i++) {
        if (nodes[i].channel < 0) continue;
        span whole = spans[i], *left = &spans[nodes[i].left];
        uint32_t on_left = tree->shape == VOLLEY_ANY_SHAPE ? left->count : whole.count / 2,
                 middle = whole.first + on_left;
        left[0] = (span){whole.first, on_left, whole.preorder + 1};
        left[1] = (span){middle, whole.count - on_left, whole.preorder + on_left};
        volley_condition right = condition_of(c, plan, &nodes[i]);
        if (tree->shape == VOLLEY_ANY_SHAPE)
            *gates++ =
                (volley_gate){right, place_of(c, whole.first) | place_of(c, whole.first + whole.count) << 16 |
                                         (uint64_t)place_of(c, middle) << 32};
        else
            conditions[tree->shape == VOLLEY_FULL ? whole.preorder : (uint32_t)bits_for(on_left)] = right;
    }
}

static void lay_out_leaves(const circuit *c, const volley_forest_plan *plan, int64_t t, const span *spans,
                           uint8_t *leaves)
{
    const volley_circuit_tree *tree = &c->trees[t];
    const volley_plan_node *nodes = plan->nodes + plan->trees[t].first_node;
    size_t chunk_bytes = (size_t)c->kernels->chunk_size * sum_size(c->spec);
    for (int32_t k = 0; k < tree->n_outputs; k++, leaves += tree->leaves_size) {
        /* Where a full tree is padded its conditions mean nothing, so the leaf fills its whole span. */
        for (int32_t i = 0; i < plan->trees[t].n_nodes; i++)
            for (uint32_t n = 0; nodes[i].channel < 0 && n < spans[i].count; n++)
                store_leaf(c, tree, leaves, spans[i].first + n, volley_leaf_value(c->spec, t, &nodes[i], k));
        encode_chunks(c->kernels, leaves, tree->n_chunks, chunk_bytes);
    }
}

static size_t splits_size(const volley_circuit_tree *tree)
{
    if (tree->shape == VOLLEY_OBLIVIOUS) return (size_t)tree->leaf_bits * sizeof(volley_condition);
    return (tree->n_leaves - 1) *
           (tree->shape == VOLLEY_FULL ? sizeof(volley_condition) : sizeof(volley_gate));
}

static volley_status lay_out_trees(circuit *c, volley_forest_plan *plan, volley_arena *arena)
{
    int64_t n_trees = c->spec->forest.n_trees;
    size_t all_splits = 0, all_leaves = 0, most_leaves = 1;
    for (int64_t t = 0; t < n_trees; t++) {
        volley_circuit_tree *tree = &c->trees[t];
        choose_shape(plan, t, c->kernels, tree);
        if (tree->leaf_bits > VOLLEY_MAX_LEAF_BITS) return VOLLEY_UNSUPPORTED;
        if (tree->shape == VOLLEY_ANY_SHAPE && place_of(c, tree->n_leaves) > UINT16_MAX)
            return VOLLEY_UNSUPPORTED;
        if (tree->shape == VOLLEY_ANY_SHAPE) need_work(c, tree->n_leaves + VOLLEY_SPARE_MARKS);
        all_splits += splits_size(tree);
        all_leaves += tree->leaves_size * (size_t)tree->n_outputs;
        if (tree->n_leaves > most_leaves) most_leaves = tree->n_leaves;
    }
    if (all_leaves > (size_t)8 * MAX_TABLE_SIZE) return VOLLEY_UNSUPPORTED;
    uint8_t *splits, *leaves;
    span *spans;
    if (!VOLLEY_ALLOC(arena, splits, all_splits) || !VOLLEY_ALLOC(arena, leaves, all_leaves) ||
        !VOLLEY_ALLOC(&plan->arena, spans, 2 * most_leaves))
        return VOLLEY_NO_MEMORY;
    for (int64_t t = 0; t < n_trees; t++) {
        volley_circuit_tree *tree = &c->trees[t];
        lay_out_splits(c, plan, &plan->trees[t], spans, tree, splits);
        lay_out_leaves(c, plan, t, spans, leaves);
        tree->splits = splits;
        tree->leaves = leaves;
        splits += splits_size(tree);
        leaves += tree->leaves_size * (size_t)tree->n_outputs;
    }
    return VOLLEY_OK;
}

volley_status volley_circuit_engine(volley_forest_plan *plan, const volley_kernels *kernels,
                                    volley_arena *arena, const volley_engine **out)
{
    circuit *c;
    if (!VOLLEY_ALLOC(arena, c, 1) || !VOLLEY_ALLOC(arena, c->thresholds, plan->n_channels) ||
        !VOLLEY_ALLOC(arena, c->sets, plan->n_channels) ||
        !VOLLEY_ALLOC(arena, c->trees, plan->spec->forest.n_trees))
        return VOLLEY_NO_MEMORY;
    c->spec = plan->spec;
    c->kernels = kernels;
    c->channels = plan->channels;
    c->first_channel = plan->first_channel;
    reserve_vectors(c, 1);

    volley_status status = volley_forest_plan_rank(plan, arena);
    for (int64_t i = 0; i < plan->n_channels && !status; i++)
        if (!plan->channels[i].has_sets)
            status = lay_out_thresholds(c, &plan->channels[i], arena, &c->thresholds[i]);
    if (!status) status = lay_out_sets(c, plan, arena);
    if (!status && c->table_size + c->work_size > MAX_TABLE_SIZE) status = VOLLEY_UNSUPPORTED;
    if (!status) status = lay_out_trees(c, plan, arena);
    if (status) return status;

    int rows = 8 * kernels->vector_size;
    c->engine = (volley_engine){.name = kernels->engine_name,
                                .block_rows = rows,
                                .block_cost = volley_circuit_cost(plan, kernels) * rows,
                                .scratch_size = scratch_size,
                                .take = take,
                                .finish = finish};
    *out = &c->engine;
    return VOLLEY_OK;
}
