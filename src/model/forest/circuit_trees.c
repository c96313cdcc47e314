/* Chooses a shape for each tree of a circuit, and lays out its splits and leaves. */
#include <string.h>

#include "model/forest/circuit.h"

enum {
    CACHED_MARKS = 1024, /* that fit the first-level cache */
    CACHE_LINE = 64,
    PAIRED_LEAVES = 65, /* a smaller tree's leaves are best kept few, for shuffles */
    SHARED_USES = 3,    /* of a condition, on average, from which sharing pays */
};

/* Cycles for one vector, measured with AVX2 on Zen 3. */
static const double gate_cycles = 5.5, short_gate_cycles = 3.5, uncached_gate_cycles = 12,
                    full_node_cycles = 2, tree_cycles = 40;
/* Cycles for one row. */
static const double load_cycles = 0.8;

static volley_condition condition_of(const volley_circuit *c, const volley_forest_plan *plan,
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

static bool can_be_paired(const volley_plan_tree *tree)
{
    return !tree->is_oblivious && tree->n_nodes / 2 + 1 >= PAIRED_LEAVES;
}

/* Numbers the conditions of the trees that can be paired, unless there are more than `most`. */
static volley_status number_conditions(volley_forest_plan *plan, uint32_t most, uint32_t *count)
{
    size_t *first; /* of each channel in `numbers`, where the sets come first */
    uint16_t *numbers;
    if (!VOLLEY_ALLOC(&plan->arena, first, plan->n_channels + 1)) return VOLLEY_NO_MEMORY;
    first[0] = (size_t)plan->n_sets;
    for (int64_t i = 0; i < plan->n_channels; i++)
        first[i + 1] = first[i] + 2 * ((size_t)plan->channels[i].n_cuts + 2);
    if (!VOLLEY_ALLOC(&plan->arena, numbers, first[plan->n_channels])) return VOLLEY_NO_MEMORY;
    for (const volley_plan_tree *tree = plan->trees; tree < plan->trees + plan->spec->forest.n_trees;
         tree++) {
        volley_plan_node *nodes = plan->nodes + tree->first_node;
        for (volley_plan_node *node = nodes; can_be_paired(tree) && node < nodes + tree->n_nodes; node++) {
            if (node->channel < 0) continue;
            uint16_t *number =
                plan->channels[node->channel].has_sets
                    ? &numbers[node->test]
                    : &numbers[first[node->channel] + 2 * (size_t)node->test + node->missing_left];
            if (!*number && *count == most) return VOLLEY_UNSUPPORTED;
            if (!*number) *number = (uint16_t)++*count;
            node->shared = *number;
        }
    }
    return VOLLEY_OK;
}

volley_status volley_share_conditions(volley_circuit *c, volley_forest_plan *plan)
{
    int64_t n_splits = 0;
    for (int64_t t = 0; t < c->spec->forest.n_trees; t++)
        if (can_be_paired(&plan->trees[t])) n_splits += plan->trees[t].n_nodes / 2;
    if (!n_splits) return VOLLEY_OK;
    uint32_t most = UINT16_MAX / place_of(c, 1), count = 0;
    if (most > n_splits / SHARED_USES) most = (uint32_t)(n_splits / SHARED_USES);
    volley_status status = number_conditions(plan, most, &count);
    if (!status) reserve_vectors(c, c->n_shared = count);
    return status == VOLLEY_UNSUPPORTED ? VOLLEY_OK : status;
}

/* Everything about a tree that can be known before it is laid out, and what it costs. */
static double choose_shape(const volley_forest_plan *plan, int64_t t, const volley_kernels *kernels,
                           bool shared, volley_circuit_tree *out)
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
    } else if (shared && can_be_paired(tree)) {
        out->shape = VOLLEY_PAIRED;
        if (n_leaves <= CACHED_MARKS) cycles = short_gate_cycles * n_leaves;
        n_leaves = 2 * (n_leaves - (uint32_t)tree->n_twigs);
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

double volley_trees_cost(const volley_forest_plan *plan, const volley_kernels *kernels, bool shared)
{
    double cycles = 0;
    volley_circuit_tree shape;
    for (int64_t t = 0; t < plan->spec->forest.n_trees; t++)
        cycles += choose_shape(plan, t, kernels, shared, &shape);
    return cycles;
}

static void store_leaf(const volley_circuit *c, const volley_circuit_tree *tree, uint8_t *leaves,
                       size_t number, double value)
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

static bool is_twig(const volley_plan_node *nodes, int32_t split)
{
    return nodes[nodes[split].left].channel < 0 && nodes[nodes[split].left + 1].channel < 0;
}

static bool has_marks(const volley_circuit_tree *tree)
{
    return tree->shape == VOLLEY_ANY_SHAPE || tree->shape == VOLLEY_PAIRED;
}

static void find_spans(const volley_plan_node *nodes, int32_t n_nodes, const volley_circuit_tree *tree,
                       span *spans)
{
    bool paired = tree->shape == VOLLEY_PAIRED;
    for (int32_t i = n_nodes - 1; i >= 0; i--)
        spans[i].count = nodes[i].channel < 0 || (paired && is_twig(nodes, i))
                             ? 1U + paired
                             : spans[nodes[i].left].count + spans[nodes[i].left + 1].count;
    spans[0] = (span){0, tree->n_leaves, 0};
    for (int32_t i = 0; i < n_nodes; i++) {
        if (nodes[i].channel < 0) continue;
        span whole = spans[i], *left = &spans[nodes[i].left];
        uint32_t on_left = has_marks(tree) && whole.count > 2 ? left->count : whole.count / 2;
        left[0] = (span){whole.first, on_left, whole.preorder + 1};
        left[1] = (span){whole.first + on_left, whole.count - on_left, whole.preorder + on_left};
    }
}

static void lay_out_splits(const volley_circuit *c, const volley_forest_plan *plan, int64_t t,
                           const span *spans, void *splits)
{
    const volley_plan_node *nodes = plan->nodes + plan->trees[t].first_node;
    volley_shape shape = c->trees[t].shape;
    volley_gate *gates = splits;
    volley_condition *conditions = splits;
    for (int32_t i = 0; i < plan->trees[t].n_nodes; i++) {
        if (nodes[i].channel < 0) continue;
        span whole = spans[i];
        volley_condition right = condition_of(c, plan, &nodes[i]);
        if (shape == VOLLEY_ANY_SHAPE)
            *gates++ =
                (volley_gate){right, place_of(c, whole.first) | place_of(c, whole.first + whole.count) << 16 |
                                         (uint64_t)place_of(c, spans[nodes[i].left + 1].first) << 32};
        else
            conditions[shape == VOLLEY_FULL ? whole.preorder : (uint32_t)bits_for(whole.count / 2)] = right;
    }
}

/* A lone leaf's pair keeps place 0, which is the zero vector. */
static void lay_out_pairs(volley_circuit *c, const volley_forest_plan *plan, int64_t t, const span *spans,
                          volley_short_gate *gates)
{
    const volley_plan_node *nodes = plan->nodes + plan->trees[t].first_node;
    uint16_t *pairs = (uint16_t *)(gates + c->trees[t].n_leaves / 2 - 1);
    for (int32_t i = 0; i < plan->trees[t].n_nodes; i++) {
        if (nodes[i].channel < 0) continue;
        c->shared[nodes[i].shared - 1] = condition_of(c, plan, &nodes[i]);
        uint32_t right = place_of(c, nodes[i].shared), first = spans[i].first / 2,
                 end = first + spans[i].count / 2, middle = spans[nodes[i].left + 1].first / 2;
        if (end == first + 1)
            pairs[first] = (uint16_t)right;
        else
            *gates++ = (volley_short_gate){right | place_of(c, first) << 16,
                                           place_of(c, end) | place_of(c, middle) << 16};
    }
}

static void lay_out_leaves(const volley_circuit *c, const volley_forest_plan *plan, int64_t t,
                           const span *spans, uint8_t *leaves)
{
    const volley_circuit_tree *tree = &c->trees[t];
    const volley_plan_node *nodes = plan->nodes + plan->trees[t].first_node;
    size_t chunk_bytes = (size_t)c->kernels->chunk_size * sum_size(c->spec);
    for (int32_t k = 0; k < tree->n_outputs; k++, leaves += tree->leaves_size) {
        /* Where a full tree is padded its conditions mean nothing, so the leaf fills its whole span. */
        for (int32_t i = 0; i < plan->trees[t].n_nodes; i++)
            for (uint32_t n = 0; nodes[i].channel < 0 && n < spans[i].count; n++)
                store_leaf(c, tree, leaves, spans[i].first + n, volley_leaf_value(c->spec, t, &nodes[i], k));
        volley_encode_chunks(c->kernels, leaves, tree->n_chunks, chunk_bytes);
    }
}

static size_t splits_size(const volley_circuit_tree *tree)
{
    size_t n_pairs = tree->n_leaves / 2;
    if (tree->shape == VOLLEY_PAIRED)
        return (n_pairs - 1) * sizeof(volley_short_gate) + (n_pairs + -n_pairs % 8) * sizeof(uint16_t);
    if (tree->shape == VOLLEY_OBLIVIOUS) return (size_t)tree->leaf_bits * sizeof(volley_condition);
    return (tree->n_leaves - 1) *
           (tree->shape == VOLLEY_FULL ? sizeof(volley_condition) : sizeof(volley_gate));
}

volley_status volley_lay_out_trees(volley_circuit *c, volley_forest_plan *plan, volley_arena *arena)
{
    int64_t n_trees = c->spec->forest.n_trees;
    if (!VOLLEY_ALLOC(arena, c->trees, n_trees) || !VOLLEY_ALLOC(arena, c->shared, c->n_shared))
        return VOLLEY_NO_MEMORY;
    size_t all_splits = 0, all_leaves = 0, most_leaves = 1;
    for (int64_t t = 0; t < n_trees; t++) {
        volley_circuit_tree *tree = &c->trees[t];
        choose_shape(plan, t, c->kernels, c->n_shared, tree);
        if (tree->leaf_bits > VOLLEY_MAX_LEAF_BITS) return VOLLEY_UNSUPPORTED;
        if (has_marks(tree)) {
            uint32_t n_marks = tree->n_leaves >> (tree->shape == VOLLEY_PAIRED);
            if (place_of(c, n_marks) > UINT16_MAX) return VOLLEY_UNSUPPORTED;
            need_work(c, n_marks + VOLLEY_SPARE_MARKS);
        }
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
        find_spans(plan->nodes + plan->trees[t].first_node, plan->trees[t].n_nodes, tree, spans);
        if (tree->shape == VOLLEY_PAIRED)
            lay_out_pairs(c, plan, t, spans, (volley_short_gate *)splits);
        else
            lay_out_splits(c, plan, t, spans, splits);
        lay_out_leaves(c, plan, t, spans, leaves);
        tree->splits = splits;
        tree->leaves = leaves;
        splits += splits_size(tree);
        leaves += tree->leaves_size * (size_t)tree->n_outputs;
    }
    return VOLLEY_OK;
}
