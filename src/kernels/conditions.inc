/* From a block of values to the bit vectors that splits read. */

typedef union {
    float items[BLOCK];
    floats vectors[BLOCK * sizeof(float) / VECTOR_SIZE];
} float_block;

typedef union {
    uint32_t items[BLOCK];
    integers vectors[BLOCK * sizeof(float) / VECTOR_SIZE];
} bin_block;

/* Counts the cuts below each value. Passes over the whole block keep the rows independent. */
static void search(const volley_search *tree, const float_block *x, int n, bin_block *restrict below)
{
    enum { AT_ONCE = 4 };
    int size = tree->quarter_size;
    const float *last = tree->pivots + (ptrdiff_t)4 * (size - 1);
    for (int v = 0; v < (int)(sizeof x->vectors / VECTOR_SIZE); v += AT_ONCE) {
        const floats *values = x->vectors + v;
        integers quarters[AT_ONCE], counts[AT_ONCE];
        UNROLL for (int u = 0; u < AT_ONCE; u++)
        {
            quarters[u] = -(values[u] > last[0]) - (values[u] > last[1]) - (values[u] > last[2]);
            counts[u] = quarters[u] * size;
        }
        for (const float *four = tree->pivots; four < last; four += 4) {
            UNROLL for (int u = 0; u < AT_ONCE; u++) counts[u] -= values[u] > pick_floats(four, quarters[u]);
        }
        UNROLL for (int u = 0; u < AT_ONCE; u++) below->vectors[v + u] = counts[u];
    }
    for (int level = 0; level < tree->n_levels; level++) {
        const float *nodes = tree->levels[level];
        for (int i = 0; i < n; i += 4) {
            UNROLL for (int u = i; u < i + 4; u++)
            {
                uint32_t first = below->items[u] * VOLLEY_FAN;
                below->items[u] = first + (uint32_t)count_below(nodes + first, x->items[u]);
            }
        }
    }
}

static void find_bins(const volley_thresholds *thresholds, volley_numbers values, int n,
                      bin_block *restrict bins)
{
    volley_cleaning rules = thresholds->cleaning;
    float_block x;
    memset(x.items + n, 0, (size_t)(BLOCK - n) * sizeof(float));
    if (values.floats || rules.to_float32) {
        volley_clean_floats(rules, values, n, x.items);
        search(&thresholds->for_floats, &x, n, bins);
    } else {
        double exact[BLOCK];
        rules.to_float32 = false;
        for (int i = 0; i < n; i++) x.items[i] = (float)(exact[i] = volley_clean(rules, values.doubles[i]));
        search(&thresholds->for_doubles, &x, n, bins);
        const double *cuts = thresholds->cuts;
        _Pragma("GCC unroll 4") for (int i = 0; i < n;
                                     i++) if (__builtin_expect(cuts[bins->items[i]] < exact[i],
                                                               false)) /* they round to the same float */
            bins->items[i] = volley_bin_of(cuts, thresholds->n_cuts, exact[i]) - 1;
    }
    for (int i = 0; i < BLOCK; i++) bins->items[i] += x.items[i] == x.items[i];
}

INLINE void narrow_bins(const bin_block *restrict bins, int shift, bits digits[restrict 8])
{
    for (int i = 0; i < BLOCK; i++) ((uint8_t *)digits)[i] = (uint8_t)(bins->items[i] >> shift);
}

/* Sets `table[t]`, for t below `count`, to the rows whose number in `planes` is at least t. */
static void fill_at_least(const bits *planes, int n_planes, uint32_t count, bits *restrict table)
{
    table[0] = ~(bits){0};
    uint32_t size = 1;
    for (int b = 0; b < n_planes; b++, size *= 2) {
        bits plane = planes[b];
        for (uint32_t t = 0; t < size && size + t < count; t++) table[size + t] = table[t] & plane;
        for (uint32_t t = 0; t < size; t++) table[t] |= plane;
    }
    for (; size < count; size++) table[size] = (bits){0};
}

static void make_thresholds(const volley_thresholds *thresholds, volley_numbers values, int n, void *table)
{
    bin_block bins;
    bits planes[VOLLEY_MAX_BIN_BITS];
    int low_bits = thresholds->low_bits, n_bits = low_bits + thresholds->high_bits;
    find_bins(thresholds, values, n, &bins);
    for (int b = 0; b < n_bits; b += 8) {
        narrow_bins(&bins, b, planes + b);
        transpose(planes + b);
    }

    bits *high = vector_at(table, thresholds->high), *low = vector_at(table, thresholds->low);
    fill_at_least(planes, low_bits, 1U << low_bits, low);
    fill_at_least(planes + low_bits, thresholds->high_bits, thresholds->n_high, high);
    if (!thresholds->high_or_missing) return;
    bits missing = ~(high[1] | low[1]), *with_missing = vector_at(table, thresholds->high_or_missing);
    for (uint32_t t = 0; t < thresholds->n_high; t++) with_missing[t] = high[t] | missing;
}

#if SET_CHUNKS
static void make_sets_by_shuffles(const volley_sets *sets, const bin_block *bins, bits *out)
{
    bits digits[8];
    narrow_bins(bins, 0, digits);
    const uint8_t *chunk = sets->chunks;
    for (uint32_t s = 0; s < sets->n_sets; s += 8) {
        bits members[8] = {0};
        bytes first = {0};
        for (int c = 0; c < sets->n_chunks; c++, chunk += CHUNK_SIZE, first += CHUNK_SIZE) {
            UNROLL for (int j = 0; j < 8; j++) members[j] ^=
                pick_bytes(chunk, (bits)((bytes)digits[j] - first));
        }
        transpose(members);
        UNROLL for (int j = 0; j < 8; j++) out[s + j] = members[j];
    }
}
#endif

static void make_sets_by_members(const volley_sets *sets, const bin_block *bins, bits *rows_of_bin, bits *out)
{
    memset(rows_of_bin, 0, ((size_t)sets->coding.n_codes + VOLLEY_FIRST_CODE_BIN) * VECTOR_SIZE);
    for (unsigned i = 0; i < BLOCK; i++)
        ((uint8_t *)&rows_of_bin[bins->items[i]])[i % VECTOR_SIZE] |= 1U << i / VECTOR_SIZE;
    const uint32_t *starts = sets->starts, *members = sets->bins;
    for (uint32_t s = 0; s < sets->n_sets; s++) {
        bits rows = {0};
        for (uint32_t i = starts[s]; i < starts[s + 1]; i++) rows |= rows_of_bin[members[i]];
        out[s] = rows;
    }
}

static void make_sets(const volley_sets *sets, volley_numbers values, int n, void *table, void *work)
{
    double widened[BLOCK];
    for (int i = 0; values.floats && i < n; i++) widened[i] = values.floats[i];
    const double *x = values.floats ? widened : values.doubles;
    volley_cleaning rules = sets->cleaning;
    volley_coding coding = sets->coding;
    bin_block bins;
    for (int i = 0; i < n; i++) bins.items[i] = volley_code_bin_of(coding, volley_clean(rules, x[i]));
    memset(bins.items + n, 0, (size_t)(BLOCK - n) * sizeof *bins.items);
    if (!sets->n_chunks) make_sets_by_members(sets, &bins, work, vector_at(table, sets->place));
#if SET_CHUNKS
    if (sets->n_chunks) make_sets_by_shuffles(sets, &bins, vector_at(table, sets->place));
#endif
}
