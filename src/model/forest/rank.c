/* Sorting each channel's cuts, so that a threshold becomes a bin. */
#include <stdlib.h>
#include <string.h>

#include "model/forest/plan.h"

enum { DIGIT_BITS = 12, DIGIT_VALUES = 1 << DIGIT_BITS };

typedef struct {
    uint64_t key;
    volley_plan_node *node;
} entry;

/* Unsigned order of the keys is the order of the numbers. */
static uint64_t key_of(double cut)
{
    uint64_t bits;
    memcpy(&bits, &cut, sizeof bits);
    return bits >> 63 ? -bits : bits | (uint64_t)1 << 63;
}

/* A radix sort, as qsort would take most of a model's loading time. Returns the array that is sorted. */
static entry *sort(entry *entries, entry *spare, size_t count)
{
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++) varying |= entries[i].key ^ entries[0].key;
    for (int shift = varying ? __builtin_ctzll(varying) : 64; shift < 64; shift += DIGIT_BITS) {
        uint32_t starts[DIGIT_VALUES] = {0};
        for (size_t i = 0; i < count; i++) starts[(entries[i].key >> shift) % DIGIT_VALUES]++;
        for (uint32_t value = 0, start = 0; value < DIGIT_VALUES; value++) {
            uint32_t size = starts[value];
            starts[value] = start;
            start += size;
        }
        for (size_t i = 0; i < count; i++)
            spare[starts[(entries[i].key >> shift) % DIGIT_VALUES]++] = entries[i];
        entry *sorted = spare;
        spare = entries;
        entries = sorted;
    }
    return entries;
}

static bool number_cuts(volley_forest_plan *plan, const entry *sorted, size_t count, volley_arena *kept)
{
    uint64_t *last_key; /* no number has the key 0 */
    if (!VOLLEY_ALLOC(&plan->arena, last_key, plan->n_channels)) return false;
    size_t n_cuts = 0;
    for (size_t i = 0; i < count; i++) {
        volley_plan_node *node = sorted[i].node;
        bool is_new = sorted[i].key != last_key[node->channel];
        last_key[node->channel] = sorted[i].key;
        n_cuts += is_new;
        node->test = (plan->channels[node->channel].n_cuts += is_new) + 1;
    }
    double *room;
    if (!VOLLEY_ALLOC(kept, room, n_cuts + (size_t)plan->n_channels)) return false;
    for (volley_channel *channel = plan->channels; channel < plan->channels + plan->n_channels; channel++) {
        channel->cuts = room;
        room += channel->n_cuts;
        *room++ = INFINITY;
    }
    for (size_t i = 0; i < count; i++) {
        const volley_plan_node *node = sorted[i].node;
        plan->channels[node->channel].cuts[node->test - 2] = node->cut;
    }
    return true;
}

volley_status volley_forest_plan_rank(volley_forest_plan *plan, volley_arena *kept)
{
    if (plan->is_ranked) return VOLLEY_OK;
    size_t most = (size_t)plan->n_nodes / 2 + 1, count = 0;
    entry *entries = malloc(2 * most * sizeof *entries);
    if (!entries) return VOLLEY_NO_MEMORY;
    for (volley_plan_node *node = plan->nodes; node < plan->nodes + plan->n_nodes; node++) {
        if (node->channel < 0 || plan->channels[node->channel].has_sets) continue;
        if (isnan(node->cut))
            node->test = 1;
        else
            entries[count++] = (entry){key_of(node->cut), node};
    }
    plan->is_ranked = number_cuts(plan, sort(entries, entries + most, count), count, kept);
    free(entries);
    return plan->is_ranked ? VOLLEY_OK : VOLLEY_NO_MEMORY;
}
