/* Lays out how the circuit turns each channel's values into vectors. */
#include <string.h>

#include "model/forest/circuit.h"

enum { MAX_PIVOTS = 95 };

/* Cycles for one vector, and for one row, measured with AVX2 on Zen 3. */
static const double member_cycles = 1.2, bin_cycles = 5;

/* Every `step`-th cut, then infinities. With several `runs`, they are cut into that many and interleaved. */
static const float *sample_cuts(const volley_channel *channel, uint32_t step, uint32_t count, uint32_t runs,
                                bool round_down, volley_arena *arena)
{
    float *sample;
    if (!VOLLEY_ALLOC(arena, sample, (size_t)runs * count)) return NULL;
    for (uint32_t run = 0, at = step - 1; run < runs; run++) {
        for (size_t i = 0; i < count; i++, at += step) {
            double cut = at < channel->n_cuts ? channel->cuts[at] : INFINITY;
            sample[i * runs + run] = round_down ? volley_float_below(cut) : (float)cut;
        }
    }
    return sample;
}

static bool lay_out_search(const volley_channel *channel, bool round_down, volley_arena *arena,
                           volley_search *search)
{
    uint32_t step = 1;
    for (; channel->n_cuts / step > MAX_PIVOTS; step *= VOLLEY_FAN) search->n_levels++;
    search->quarter_size = (int)(channel->n_cuts / step / 4) + 1;
    search->pivots = sample_cuts(channel, step, (uint32_t)search->quarter_size, 4, round_down, arena);
    if (!search->pivots) return false;
    for (int level = 0; level < search->n_levels; level++) {
        uint32_t n_nodes = channel->n_cuts / step + 1;
        step /= VOLLEY_FAN;
        search->levels[level] = sample_cuts(channel, step, n_nodes * VOLLEY_FAN, 1, round_down, arena);
        if (!search->levels[level]) return false;
    }
    return true;
}

static volley_status lay_out_thresholds(volley_circuit *c, const volley_channel *channel, volley_arena *arena,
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

void volley_encode_chunks(const volley_kernels *kernels, uint8_t *chunks, int n_chunks, size_t chunk_bytes)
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

static bool lay_out_set_chunks(const volley_circuit *c, volley_sets *sets, volley_arena *arena)
{
    size_t chunk = (size_t)c->kernels->chunk_size, group_size = (size_t)sets->n_chunks * chunk,
           n_groups = (sets->n_sets + 7) / 8;
    uint8_t *chunks = volley_arena_alloc(arena, n_groups, group_size);
    if (!chunks) return false;
    for (uint32_t s = 0; s < sets->n_sets; s++)
        for (uint32_t i = sets->starts[s]; i < sets->starts[s + 1]; i++)
            chunks[s / 8 * group_size + sets->bins[i]] |= 1U << s % 8;
    for (size_t g = 0; g < n_groups; g++)
        volley_encode_chunks(c->kernels, chunks + g * group_size, sets->n_chunks, chunk);
    sets->chunks = chunks;
    return true;
}

/* Gathers the sets channel by channel. */
static volley_status lay_out_sets(volley_circuit *c, const volley_forest_plan *plan, volley_arena *arena)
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

double volley_channels_cost(const volley_forest_plan *plan, const volley_kernels *kernels)
{
    double cycles = bin_cycles * 8 * kernels->vector_size * (double)plan->n_channels;
    int n_chunks;
    for (int64_t i = 0; i < plan->n_channels; i++)
        cycles += cost_of_sets(&plan->channels[i], kernels, &n_chunks);
    return cycles;
}

volley_status volley_lay_out_channels(volley_circuit *c, const volley_forest_plan *plan, volley_arena *arena)
{
    if (!VOLLEY_ALLOC(arena, c->thresholds, plan->n_channels) ||
        !VOLLEY_ALLOC(arena, c->sets, plan->n_channels))
        return VOLLEY_NO_MEMORY;
    volley_status status = VOLLEY_OK;
    for (int64_t i = 0; i < plan->n_channels && !status; i++)
        if (!plan->channels[i].has_sets)
            status = lay_out_thresholds(c, &plan->channels[i], arena, &c->thresholds[i]);
    if (!status) status = lay_out_sets(c, plan, arena);
    return !status && c->table_size + c->work_size > MAX_TABLE_SIZE ? VOLLEY_UNSUPPORTED : status;
}
