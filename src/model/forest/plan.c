#include "model/forest/plan.h"

#include <string.h>

#include "model/categories.h"
#include "model/forest/plain.h"

typedef enum {
    THRESHOLDS,
    THRESHOLDS_WITHOUT_ZERO,
    SETS,
    SETS_WITHOUT_ZERO,
    INDICATORS,
    N_KINDS
} channel_kind;

/* Splits may share a set, so without a limit a small file could ask for any amount of work. */
enum { MAX_SET_WORK = 1 << 26 };

typedef struct {
    volley_forest_plan *plan;
    int32_t *channel_of; /* by column and kind */
    int32_t *set_slots;  /* a hash table of sets, each plus one */
    uint64_t last_slot;
    int64_t set_work;
} planner;

static channel_kind kind_of(const volley_spec *spec, const volley_node *split)
{
    if (spec->features[split->feature].code >= 0) return INDICATORS;
    if (split->flags & VOLLEY_CATEGORY_SPLIT)
        return split->flags & VOLLEY_ZERO_IS_MISSING ? SETS_WITHOUT_ZERO : SETS;
    return split->flags & VOLLEY_ZERO_IS_MISSING ? THRESHOLDS_WITHOUT_ZERO : THRESHOLDS;
}

static int32_t *channel_slot(const planner *p, const volley_node *split)
{
    const volley_spec *spec = p->plan->spec;
    return &p->channel_of[spec->features[split->feature].column * N_KINDS + (int)kind_of(spec, split)];
}

static volley_channel describe_channel(const volley_spec *spec, int32_t column, channel_kind kind)
{
    volley_channel channel = {.column = column,
                              .cleaning = {.to_float32 = spec->float32_features, .marker = NAN, .tiny = -1},
                              .has_sets = kind >= SETS,
                              .coding = {.n_codes = 1, .whole_only = kind == INDICATORS}};
    if (kind == INDICATORS) return channel;
    if (spec->has_missing_marker)
        channel.cleaning.marker = spec->float32_features ? (float)spec->missing_marker : spec->missing_marker;
    if (spec->forest.tiny_is_zero) channel.cleaning.tiny = VOLLEY_TINY;
    if (kind == THRESHOLDS_WITHOUT_ZERO || kind == SETS_WITHOUT_ZERO) {
        channel.cleaning.tiny = fmaxf(channel.cleaning.tiny, 0);
        channel.cleaning.tiny_becomes = NAN;
    }
    if (spec->forest.codes_truncate) channel.coding.least = nextafter(-1, 0);
    return channel;
}

/* Nodes that no root reaches are not checked, and may hold anything. */
static volley_status find_channels(planner *p, volley_arena *kept)
{
    volley_forest_plan *plan = p->plan;
    const volley_spec *spec = plan->spec;
    if (!VOLLEY_ALLOC(&plan->arena, p->channel_of, spec->n_columns * N_KINDS)) return VOLLEY_NO_MEMORY;
    int64_t n_set_splits = 0;
    for (const volley_node *node = spec->forest.nodes; node < spec->forest.nodes + spec->forest.n_nodes;
         node++) {
        if (node->feature < 0 || node->feature >= spec->n_features) continue;
        plan->n_channels += !*channel_slot(p, node);
        *channel_slot(p, node) = 1;
        n_set_splits += kind_of(spec, node) >= SETS;
    }
    /* An oblivious tree repeats its splits, but those find their sets already there. */
    p->last_slot = UINT64_MAX >> __builtin_clzll(2 * (uint64_t)n_set_splits + 1);
    if (!VOLLEY_ALLOC(kept, plan->channels, plan->n_channels) ||
        !VOLLEY_ALLOC(kept, plan->first_channel, spec->n_columns + 1) ||
        !VOLLEY_ALLOC(&plan->arena, plan->sets, n_set_splits) ||
        !VOLLEY_ALLOC(&plan->arena, p->set_slots, p->last_slot + 1))
        return VOLLEY_NO_MEMORY;
    int32_t count = 0;
    for (int32_t c = 0; c < spec->n_columns; c++) {
        for (int kind = 0; kind < N_KINDS; kind++) {
            int32_t *slot = &p->channel_of[c * N_KINDS + kind];
            if (*slot) plan->channels[ *slot = count++] = describe_channel(spec, c, (channel_kind)kind);
        }
        plan->first_channel[c + 1] = count;
    }
    return VOLLEY_OK;
}

static bool add_bin(planner *p, uint32_t bin)
{
    p->set_work++;
    return volley_buffer_append(&p->plan->set_bins, &bin, sizeof bin);
}

/* Makes a set of the bins added since `start`, unless the channel has the same one. */
static uint32_t intern_set(planner *p, int32_t channel, size_t start)
{
    volley_forest_plan *plan = p->plan;
    size_t size = plan->set_bins.size - start;
    const uint8_t *bins = plan->set_bins.data + start;
    uint64_t multiplier = volley_hash_multiplier();
    uint64_t at = (volley_digest(bins, size, multiplier) + (uint64_t)channel * multiplier) * multiplier >> 32;
    for (; p->set_slots[at &= p->last_slot]; at++) {
        const volley_plan_set *set = &plan->sets[p->set_slots[at] - 1];
        if (set->channel != channel || set->size * sizeof(uint32_t) != size ||
            memcmp(plan->set_bins.data + set->start * sizeof(uint32_t), bins, size) != 0)
            continue;
        plan->set_bins.size = start;
        return (uint32_t)p->set_slots[at] - 1;
    }
    volley_channel *owner = &plan->channels[channel];
    int32_t n_codes = size ? (int32_t)((const uint32_t *)(bins + size))[-1] - VOLLEY_FIRST_CODE_BIN + 1 : 0;
    if (n_codes > owner->coding.n_codes) owner->coding.n_codes = n_codes;
    owner->n_members += (uint32_t)(size / sizeof(uint32_t));
    plan->sets[plan->n_sets] = (volley_plan_set){
        channel, owner->n_sets++, (uint32_t)(start / sizeof(uint32_t)), (uint32_t)(size / sizeof(uint32_t))};
    p->set_slots[at] = (int32_t)++plan->n_sets;
    return (uint32_t)plan->n_sets - 1;
}

static bool add_members(planner *p, const volley_node *split)
{
    const volley_forest_spec *forest = &p->plan->spec->forest;
    const int32_t *starts = forest->set_starts + (int32_t)split->value;
    p->set_work += starts[1] - starts[0];
    if (split->flags & VOLLEY_MISSING_LEFT && !add_bin(p, VOLLEY_MISSING_BIN)) return false;
    for (int32_t w = 0; w < starts[1] - starts[0]; w++)
        for (uint32_t word = forest->set_words[starts[0] + w]; word; word &= word - 1)
            if (!add_bin(p, (uint32_t)(VOLLEY_FIRST_CODE_BIN + 32 * w + __builtin_ctz(word)))) return false;
    return true;
}

static double cut_of(const volley_spec *spec, double threshold)
{
    bool strict = spec->forest.strictly_less;
    if (strict && threshold == -INFINITY) return NAN;
    if (!spec->float32_features) return (strict ? nextafter(threshold, -INFINITY) : threshold) + 0.0;
    float below = volley_float_below(threshold);
    return (strict && below == threshold ? nextafterf(below, -INFINITY) : below) + 0.0;
}

/* Sets `swapped` if the plan's right is the spec's left. */
static volley_status plan_split(planner *p, const volley_node *split, volley_plan_node *out, bool *swapped)
{
    const volley_spec *spec = p->plan->spec;
    const volley_feature *feature = &spec->features[split->feature];
    out->channel = *channel_slot(p, split);
    volley_channel *channel = &p->plan->channels[out->channel];
    if (!channel->has_sets) {
        out->cut = cut_of(spec, split->value);
        out->missing_left = split->flags & VOLLEY_MISSING_LEFT;
        channel->sends_missing[!out->missing_left] = true;
        *swapped = false;
        return VOLLEY_OK;
    }
    size_t start = p->plan->set_bins.size;
    if (feature->code < 0) {
        *swapped = true;
        if (!add_members(p, split)) return VOLLEY_NO_MEMORY;
    } else {
        /* If both of an indicator's values go one way, its set is empty. */
        *swapped = !volley_goes_left(spec, split, feature->off);
        if (volley_goes_left(spec, split, feature->on) == *swapped &&
            !add_bin(p, VOLLEY_FIRST_CODE_BIN + (uint32_t)feature->code))
            return VOLLEY_NO_MEMORY;
    }
    out->test = intern_set(p, out->channel, start);
    return p->set_work > MAX_SET_WORK ? VOLLEY_UNSUPPORTED : VOLLEY_OK;
}

/* An oblivious tree is read as a full one, in which the children of node i are 2i + 1 and 2i + 2. */
static int32_t spec_node(const volley_tree *tree, int32_t id, int32_t depth)
{
    int32_t full_depth = tree->oblivious_depth;
    if (full_depth <= 0) return tree->first_node + id;
    return tree->first_node +
           (depth < full_depth ? full_depth - 1 - depth : full_depth + id - ((1 << full_depth) - 1));
}

/* Until a node's turn comes, its `left` holds its id in the spec's tree. */
static volley_status plan_tree(planner *p, const volley_tree *tree, volley_plan_tree *out)
{
    volley_forest_plan *plan = p->plan;
    volley_plan_node *nodes = plan->nodes + plan->n_nodes;
    *out =
        (volley_plan_tree){.first_node = plan->n_nodes, .n_nodes = 1, .is_oblivious = tree->oblivious_depth};
    double depths = 0, share = 1, even_depth = 0;
    for (int32_t i = 0, level_end = 1; i < out->n_nodes; i++) {
        if (i == level_end) {
            level_end = out->n_nodes;
            out->depth++;
            share /= 2;
        }
        int32_t id = nodes[i].left, place = spec_node(tree, id, out->depth);
        const volley_node *node = &plan->spec->forest.nodes[place];
        if (node->feature < 0) {
            nodes[i] = (volley_plan_node){.channel = -1, .left = place};
            depths += out->depth;
            even_depth += share * out->depth;
            continue;
        }
        bool swapped;
        volley_status status = plan_split(p, node, &nodes[i], &swapped);
        if (status) return status;
        nodes[i].left = out->n_nodes;
        nodes[out->n_nodes + swapped].left = tree->oblivious_depth ? 2 * id + 1 : node->left;
        nodes[out->n_nodes + !swapped].left = tree->oblivious_depth ? 2 * id + 2 : node->right;
        out->n_nodes += 2;
    }
    /* Siblings follow the root two by two. */
    for (int32_t i = 1; i < out->n_nodes; i += 2)
        out->n_twigs += nodes[i].channel < 0 && nodes[i + 1].channel < 0;
    /* Between rows that favour no side and rows that favour no leaf, nearer the latter. */
    out->mean_depth = 0.25 * even_depth + 0.75 * depths / (0.5 * (out->n_nodes + 1));
    plan->n_nodes += out->n_nodes;
    return VOLLEY_OK;
}

volley_status volley_forest_plan_init(volley_forest_plan *plan, const volley_spec *spec, volley_arena *kept)
{
    *plan = (volley_forest_plan){.spec = spec};
    planner p = {.plan = plan};
    int64_t most_nodes = 0;
    for (const volley_tree *tree = spec->forest.trees; tree < spec->forest.trees + spec->forest.n_trees;
         tree++)
        most_nodes += tree->oblivious_depth ? (int64_t)2 << tree->oblivious_depth : tree->n_nodes;
    if (!VOLLEY_ALLOC(&plan->arena, plan->trees, spec->forest.n_trees) ||
        !VOLLEY_ALLOC(&plan->arena, plan->nodes, most_nodes) ||
        !volley_buffer_reserve(&plan->set_bins, sizeof(uint32_t)))
        return VOLLEY_NO_MEMORY;
    volley_status status = find_channels(&p, kept);
    for (int64_t t = 0; t < spec->forest.n_trees && !status; t++)
        status = plan_tree(&p, &spec->forest.trees[t], &plan->trees[t]);
    return status;
}

void volley_forest_plan_reset(volley_forest_plan *plan)
{
    volley_buffer_reset(&plan->set_bins);
    volley_arena_reset(&plan->arena);
}
