/* From conditions to leaves, and from leaves to sums. */

INLINE bits goes_right(const void *table, volley_condition condition)
{
    const bits *high = vector_at(table, (uint32_t)condition);
    return high[1] | (high[0] & *vector_at(table, condition >> 32));
}

static void make_conditions(const volley_condition *conditions, uint32_t n, void *table)
{
    _Pragma("GCC unroll 4") for (uint32_t i = 0; i < n; i++)((bits *)table)[i + 1] =
        goes_right(table, conditions[i]);
}

INLINE void start_marks(bits *marks, uint32_t count)
{
    marks[0] = ~(bits){0};
    UNROLL for (uint32_t i = 0; i < VOLLEY_SPARE_MARKS - 1; i++) marks[count + i] = (bits){0};
}

/* Bit b of a number flips at each mark that is a multiple of 2^b. If the marks are those of pairs, this
 * returns the rows that go right within theirs. */
INLINE bits read_marks(const bits *marks, uint32_t count, int n_bits, bits *planes, const uint16_t *pairs,
                       const void *table)
{
    bits odd = {0}, twos = {0}, fours = {0}, eights = {0}, right = {0};
    for (const bits *m = marks; m < marks + count; m += 8) {
        odd ^= m[1] ^ m[3] ^ m[5] ^ m[7];
        twos ^= m[2] ^ m[6];
        fours ^= m[4];
        eights ^= m[8];
        if (!pairs) continue;
        UNROLL for (int i = 0; i < 8; i++) right |=
            (m[i] ^ m[i + 1]) & *vector_at(table, pairs[m - marks + i]);
    }
    planes[3] = eights;
    planes[2] = fours ^= eights;
    planes[1] = twos ^= fours;
    planes[0] = odd ^ twos;
    for (int b = 4; b < n_bits; b++) {
        bits plane = {0};
        for (uint32_t i = 1U << b; i < count; i += 1U << b) plane ^= marks[i];
        planes[b] = plane;
    }
    return right;
}

INLINE void run_gates(const volley_circuit_tree *tree, const void *table, bits *marks, bits *planes)
{
    uint32_t n_leaves = tree->n_leaves;
    const volley_gate *gates = tree->splits;
    start_marks(marks, n_leaves);
    _Pragma("GCC unroll 2") for (const volley_gate *gate = gates; gate < gates + n_leaves - 1; gate++)
    {
        uint64_t places = gate->marks;
        bits first = *vector_at(marks, (uint16_t)places), end = *vector_at(marks, (uint32_t)places >> 16);
        *vector_at(marks, places >> 32) = end | (first & goes_right(table, gate->right));
    }
    read_marks(marks, n_leaves, tree->leaf_bits, planes, NULL, NULL);
}

INLINE void run_paired(const volley_circuit_tree *tree, const void *table, bits *marks, bits *planes)
{
    uint32_t n_pairs = tree->n_leaves / 2;
    const volley_short_gate *gate = tree->splits, *last = gate + n_pairs - 1;
    start_marks(marks, n_pairs);
    _Pragma("GCC unroll 4") for (; gate < last; gate++)
    {
        uint32_t low = gate->right_and_first, high = gate->end_and_made;
        bits first = *vector_at(marks, low >> 16), end = *vector_at(marks, (uint16_t)high);
        *vector_at(marks, high >> 16) = end | (first & *vector_at(table, (uint16_t)low));
    }
    planes[0] = read_marks(marks, n_pairs, tree->leaf_bits - 1, planes + 1, (const uint16_t *)last, table);
}

/* A full tree needs no marks: each level divides its rows in registers. */
#define DEFINE_LEVEL(name, below, depth)                                                                     \
    INLINE void name(const volley_condition *at, const void *table, bits rows, bits *planes)                 \
    {                                                                                                        \
        bits right = rows & goes_right(table, *at);                                                          \
        planes[(depth) - 1] |= right;                                                                        \
        IN_ORDER(planes[(depth) - 1]);                                                                       \
        below(at + 1, table, rows ^ right, planes);                                                          \
        below(at + (1 << ((depth) - 1)), table, right, planes);                                              \
    }
#define NO_LEVEL(...)
DEFINE_LEVEL(run_full_1, NO_LEVEL, 1)
DEFINE_LEVEL(run_full_2, run_full_1, 2)
DEFINE_LEVEL(run_full_3, run_full_2, 3)
DEFINE_LEVEL(run_full_4, run_full_3, 4)
DEFINE_LEVEL(run_full_5, run_full_4, 5)
DEFINE_LEVEL(run_full_6, run_full_5, 6)

INLINE void run_full(const volley_circuit_tree *tree, const void *table, bits planes[8])
{
    bits all = ~(bits){0}, found[VOLLEY_MAX_FULL_DEPTH] = {0};
    switch (tree->leaf_bits) {
    case 1: run_full_1(tree->splits, table, all, found); break;
    case 2: run_full_2(tree->splits, table, all, found); break;
    case 3: run_full_3(tree->splits, table, all, found); break;
    case 4: run_full_4(tree->splits, table, all, found); break;
    case 5: run_full_5(tree->splits, table, all, found); break;
    default: run_full_6(tree->splits, table, all, found); break;
    }
    UNROLL for (int b = 0; b < VOLLEY_MAX_FULL_DEPTH; b++) planes[b] = found[b];
}

/* Gives the low byte of each row's leaf number in `out[0..7]`, and if need be the high byte after it. */
INLINE void find_leaves(const volley_circuit_tree *tree, const void *table, bits *marks,
                        bits out[VOLLEY_MAX_LEAF_BITS])
{
    UNROLL for (int b = 0; b < 8; b++) out[b] = (bits){0};
    if (tree->leaf_bits > 8) {
        UNROLL for (int b = 8; b < VOLLEY_MAX_LEAF_BITS; b++) out[b] = (bits){0};
    }
    if (tree->shape == VOLLEY_ANY_SHAPE)
        run_gates(tree, table, marks, out);
    else if (tree->shape == VOLLEY_PAIRED)
        run_paired(tree, table, marks, out);
    else if (tree->shape == VOLLEY_FULL)
        run_full(tree, table, out);
    else
        for (int b = 0; b < tree->leaf_bits; b++)
            out[b] = goes_right(table, ((const volley_condition *)tree->splits)[b]);
    transpose(out);
    if (tree->leaf_bits > 8) transpose(out + 8);
}

INLINE void add_vector(bits *sum, bits values, int size)
{
    *sum = size == sizeof(float) ? (bits)((floats)*sum + (floats)values)
                                 : (bits)((doubles)*sum + (doubles)values);
}

#if FLOAT_CHUNKS
/* Looks up each byte of the leaves' values by shuffles, then weaves the bytes into numbers of `size`. */
INLINE void add_shuffled(const uint8_t *chunks, int n_chunks, const bits *leaves, int size, bits *sums)
{
    for (int j = 0; j < 8; j++, sums += size) {
        __asm__(""
                : "+r"(chunks)); /* or the compiler copies the chunks to the stack, for lack of registers */
        bits leaf = spread(leaves[j], size), parts[8], woven[8];
        UNROLL for (int p = 0; p < size; p++) parts[p] = pick_bytes(chunks + (ptrdiff_t)p * CHUNK_SIZE, leaf);
        UNROLL for (int c = 1; c < n_chunks; c++)
        {
            leaf = (bits)((bytes)leaf - CHUNK_SIZE);
            UNROLL for (int p = 0; p < size; p++) parts[p] ^=
                pick_bytes(chunks + (ptrdiff_t)(c * size + p) * CHUNK_SIZE, leaf);
        }
        UNROLL for (int width = 1; width < size; width *= 2)
        {
            UNROLL for (int p = 0; p < size; p++)
            {
                int group = p - p % (2 * width), source = group + p % (2 * width) / 2;
                woven[p] = interleave(parts[source], parts[source + width], width, p % 2);
            }
            UNROLL for (int p = 0; p < size; p++) parts[p] = woven[p];
        }
        UNROLL for (int p = 0; p < size; p++) add_vector(&sums[p], parts[p], size);
    }
}

INLINE void add_chunks(const uint8_t *chunks, int n_chunks, const bits *leaves, int size, bits *sums)
{
    switch (n_chunks) {
    case 1: add_shuffled(chunks, 1, leaves, size, sums); break;
    case 2: add_shuffled(chunks, 2, leaves, size, sums); break;
    case 3: add_shuffled(chunks, 3, leaves, size, sums); break;
    case 4: add_shuffled(chunks, 4, leaves, size, sums); break;
    default: add_shuffled(chunks, n_chunks, leaves, size, sums); break;
    }
}
#endif

typedef float four_floats __attribute__((vector_size(16), may_alias));
typedef double two_doubles __attribute__((vector_size(16), may_alias));

/* Loads each row's value by itself. */
INLINE void add_loaded(const uint8_t *values, const bits *leaves, bool two_bytes, int size, void *sums)
{
    const uint8_t *digits = (const uint8_t *)leaves;
    uint16_t numbers[BLOCK];
    for (int i = 0; two_bytes && i < BLOCK; i++) numbers[i] = (uint16_t)(digits[i] | digits[BLOCK + i] << 8);
#define LEAF(type, i) ((const type *)values)[two_bytes ? numbers[i] : digits[i]]
    if (size == sizeof(float)) {
        _Pragma("GCC unroll 4") for (int i = 0; i < BLOCK; i += 4)((four_floats *)sums)[i / 4] +=
            (four_floats){LEAF(float, i), LEAF(float, i + 1), LEAF(float, i + 2), LEAF(float, i + 3)};
    } else {
        _Pragma("GCC unroll 8") for (int i = 0; i < BLOCK; i += 2)((two_doubles *)sums)[i / 2] +=
            (two_doubles){LEAF(double, i), LEAF(double, i + 1)};
    }
#undef LEAF
}

/* Kept apart, as the compiler would otherwise start on each of these before it knows which is wanted. */
static __attribute__((noinline)) void add_loaded_leaves(const uint8_t *values, const bits *leaves,
                                                        bool two_bytes, int size, void *sums)
{
    if (size == sizeof(float))
        two_bytes ? add_loaded(values, leaves, true, sizeof(float), sums)
                  : add_loaded(values, leaves, false, sizeof(float), sums);
    else
        two_bytes ? add_loaded(values, leaves, true, sizeof(double), sums)
                  : add_loaded(values, leaves, false, sizeof(double), sums);
}

/* Trees that load one double for each row go several at a time, so that the sums are fetched once for all. */
enum { TOGETHER = 6 }; /* on Zen 3, 4 was 5% slower and 8 no quicker */

static bool go_together(const volley_circuit_tree *first)
{
    bool alike = true;
    for (const volley_circuit_tree *tree = first; tree < first + TOGETHER; tree++)
        alike &= !tree->n_chunks && tree->leaf_bits <= 8 && tree->n_outputs == 1 &&
                 tree->first_output == first->first_output;
    return alike;
}

static __attribute__((noinline)) void add_together(const volley_circuit_tree *trees,
                                                   bits leaves[TOGETHER][VOLLEY_MAX_LEAF_BITS], void *sums)
{
    const uint8_t *digits = (const uint8_t *)leaves;
    const double *values[TOGETHER];
    UNROLL for (int t = 0; t < TOGETHER; t++) values[t] = (const double *)trees[t].leaves;
    for (two_doubles *sum = sums; sum < (two_doubles *)sums + BLOCK / 2; sum += 2, digits += 4) {
        two_doubles first = sum[0], second = sum[1];
        UNROLL for (int t = 0; t < TOGETHER; t++)
        {
            uint32_t four; /* in one load, as loads are what this runs out of */
            memcpy(&four, digits + t * sizeof *leaves, sizeof four);
            first += (two_doubles){values[t][(uint8_t)four], values[t][(uint8_t)(four >> 8)]};
            second += (two_doubles){values[t][(uint8_t)(four >> 16)], values[t][four >> 24]};
        }
        sum[0] = first;
        sum[1] = second;
    }
}

static void add_trees(const volley_circuit_tree *trees, int64_t n_trees, bool float32, const void *table,
                      void *marks, void *sums)
{
    int size = float32 ? sizeof(float) : sizeof(double);
    bits found[TOGETHER][VOLLEY_MAX_LEAF_BITS];
    int waiting = 0;
    for (const volley_circuit_tree *tree = trees; tree < trees + n_trees; tree++) {
        bits *leaves = found[waiting];
        find_leaves(tree, table, marks, leaves);
        if (waiting ||
            (!float32 && !tree->n_chunks && trees + n_trees - tree >= TOGETHER && go_together(tree))) {
            waiting = (waiting + 1) % TOGETHER;
            if (!waiting)
                add_together(tree + 1 - TOGETHER, found,
                             (double *)sums + (ptrdiff_t)tree->first_output * BLOCK);
            continue;
        }
        for (int32_t k = 0; k < tree->n_outputs; k++) {
            const uint8_t *values = tree->leaves + (size_t)k * tree->leaves_size;
            bits *sum = (bits *)sums + (ptrdiff_t)(tree->first_output + k) * 8 * size;
            if (!tree->n_chunks) add_loaded_leaves(values, leaves, tree->leaf_bits > 8, size, sum);
#if FLOAT_CHUNKS
            if (tree->n_chunks && float32) add_chunks(values, tree->n_chunks, leaves, sizeof(float), sum);
            if (tree->n_chunks && !float32) add_chunks(values, tree->n_chunks, leaves, sizeof(double), sum);
#endif
        }
    }
}
