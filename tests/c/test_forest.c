/* Every engine, on every instruction set that runs here, against the plain walk. */
#include <float.h>
#include <math.h>

#include "check.h"
#include "kernels/circuit.h"
#include "model/arena.h"
#include "model/spec.h"

enum { N_COLUMNS = 6, N_CODES = 70, MAX_ROWS = 1100, N_SETS = 40, SET_WORDS = 10, N_LEAF_ROWS = 300 };

static volley_error err;
static uint64_t seed = 1;

static uint32_t below(uint32_t limit)
{
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(seed >> 33) % limit;
}

static double any_real(void)
{
    return ldexp((double)below(1 << 30) / 7 - 7e7, -20 - (int)below(8));
}

static double awkward_real(void)
{
    static const double values[] = {0,      -0.0,     1e-35F,    -1e-35F, 1e-36,    -1e-36,
                                    1e-50,  INFINITY, -INFINITY, FLT_MAX, -FLT_MAX, 1e300,
                                    -1e300, -0.5,     -1,        0.5,     2.5,      -999};
    return values[below(sizeof values / sizeof *values)];
}

typedef struct {
    int n_trees, most_leaves, most_depth; /* a negative depth makes the trees oblivious */
    int n_thresholds;
    bool categories;
} recipe;

typedef struct {
    recipe recipe;
    volley_spec spec;
    volley_node *nodes;
    double *thresholds;
    volley_arena arena;
} forest;

static volley_node random_split(const forest *f)
{
    volley_node split = {.value = f->thresholds[below((uint32_t)f->recipe.n_thresholds)],
                         .feature = (int32_t)below((uint32_t)f->spec.n_features),
                         .flags =
                             (below(2) ? VOLLEY_MISSING_LEFT : 0) | (below(8) ? 0 : VOLLEY_ZERO_IS_MISSING)};
    if (split.feature >= N_COLUMNS && below(4)) split.value = 0.5;
    if (f->recipe.categories && split.feature < 2 && below(3)) {
        split.value = below(N_SETS);
        split.flags |= VOLLEY_CATEGORY_SPLIT;
    }
    return split;
}

static volley_node random_leaf(void)
{
    return (volley_node){.value = any_real(), .feature = -1, .left = (int32_t)below(N_LEAF_ROWS)};
}

/* Returns the place of the subtree's root. */
static int32_t grow(const forest *f, volley_node *nodes, int32_t *count, uint32_t leaves, int depth_left)
{
    int32_t root = (*count)++;
    if (leaves == 1 || !depth_left) {
        nodes[root] = random_leaf();
        return root;
    }
    uint32_t on_left = below(2) ? leaves / 2 : 1 + below(leaves - 1);
    nodes[root] = random_split(f);
    nodes[root].left = grow(f, nodes, count, on_left, depth_left - 1);
    nodes[root].right = grow(f, nodes, count, leaves - on_left, depth_left - 1);
    return root;
}

static void make_trees(forest *f)
{
    volley_forest_spec *spec = &f->spec.forest;
    volley_tree *trees;
    CHECK(VOLLEY_ALLOC(&f->arena, trees, f->recipe.n_trees));
    CHECK(VOLLEY_ALLOC(&f->arena, f->nodes, (size_t)f->recipe.n_trees * 2 * (size_t)f->recipe.most_leaves));
    for (int t = 0; t < f->recipe.n_trees; t++) {
        volley_tree *tree = &trees[t];
        volley_node *nodes = f->nodes + spec->n_nodes;
        tree->first_node = (int32_t)spec->n_nodes;
        tree->output = (int32_t)below((uint32_t)f->spec.n_outputs + 1) - 1;
        if (f->recipe.most_depth < 0) {
            tree->oblivious_depth = 1 + (int32_t)below((uint32_t)-f->recipe.most_depth);
            tree->n_nodes = tree->oblivious_depth + (1 << tree->oblivious_depth);
            for (int i = 0; i < tree->n_nodes; i++)
                nodes[i] = i < tree->oblivious_depth ? random_split(f) : random_leaf();
        } else {
            uint32_t most = (uint32_t)f->recipe.most_leaves;
            grow(f, nodes, &tree->n_nodes, t ? 1 + below(most) : most, f->recipe.most_depth);
        }
        spec->n_nodes += tree->n_nodes;
    }
    spec->n_trees = f->recipe.n_trees;
    spec->trees = trees;
    spec->nodes = f->nodes;
}

static const double *random_reals(forest *f, int64_t count)
{
    double *reals;
    CHECK(VOLLEY_ALLOC(&f->arena, reals, count));
    for (int64_t i = 0; i < count; i++) reals[i] = any_real();
    return reals;
}

/* Columns 0 to 2 hold codes, and column 2 is also one-hot encoded. */
static void make_forest(forest *f, recipe recipe)
{
    *f = (forest){.recipe = recipe, .spec = {.n_inputs = N_COLUMNS, .n_outputs = 1 + below(3)}};
    volley_spec *spec = &f->spec;
    spec->float32_features = below(2);
    spec->float32_sums = below(2);
    spec->has_missing_marker = !below(3);
    spec->missing_marker = below(2) ? -999 : awkward_real();
    spec->forest.strictly_less = below(2);
    spec->forest.tiny_is_zero = below(2);
    spec->forest.codes_truncate = below(2);
    spec->base = random_reals(f, spec->n_outputs);
    spec->forest.n_leaf_rows = N_LEAF_ROWS;
    spec->forest.leaf_rows = random_reals(f, N_LEAF_ROWS * spec->n_outputs);

    volley_feature *features;
    int32_t *starts;
    uint32_t *words;
    spec->n_features = N_COLUMNS + (recipe.categories ? 3 : 0);
    CHECK(VOLLEY_ALLOC(&f->arena, features, spec->n_features) &&
          VOLLEY_ALLOC(&f->arena, starts, N_SETS + 1) &&
          VOLLEY_ALLOC(&f->arena, words, (size_t)N_SETS * SET_WORDS) &&
          VOLLEY_ALLOC(&f->arena, f->thresholds, recipe.n_thresholds));
    for (int32_t i = 0; i < spec->n_features; i++)
        features[i] = i < N_COLUMNS ? (volley_feature){.column = i, .code = -1}
                                    : (volley_feature){2, i - N_COLUMNS, 1, below(2) ? 0 : NAN};
    uint32_t most_words = below(3) ? 1 + below(3) : SET_WORDS; /* few are shuffled, and many are not */
    for (int s = 0; s < N_SETS; s++) starts[s + 1] = starts[s] + (int32_t)below(most_words + 1);
    for (int w = 0; w < N_SETS * SET_WORDS; w++) words[w] = below(1U << 16) << 16 | below(1U << 16);
    for (int i = 0; i < recipe.n_thresholds; i++) {
        double neighbour = i ? nextafter(f->thresholds[i - 1], 0) : 1;
        f->thresholds[i] = !below(12)  ? awkward_real()
                           : !below(8) ? neighbour
                           : below(2)  ? (float)any_real()
                                       : any_real();
    }
    spec->features = features;
    spec->forest.n_sets = N_SETS;
    spec->forest.set_starts = starts;
    spec->forest.set_words = words;
    make_trees(f);
}

static double random_value(const forest *f, int column)
{
    if (f->recipe.categories && column < 3 && below(3))
        return below(column == 2 ? 4 : below(4) ? N_CODES : 33 * SET_WORDS);
    double threshold = f->thresholds[below((uint32_t)f->recipe.n_thresholds)],
           toward = below(2) ? INFINITY : -INFINITY;
    switch (below(8)) {
    case 0: return NAN;
    case 1: return awkward_real();
    case 2: return nextafter(threshold, toward);
    case 3: return nextafterf((float)threshold, (float)toward);
    case 4: return any_real();
    default: return threshold;
    }
}

static volley_model *build_for(const volley_spec *spec, const char *kernel)
{
    volley_model *model = NULL;
    setenv("VOLLEY_FORCE_KERNEL", kernel, true);
    CHECK_OK(volley_model_build(spec, &model, &err));
    CHECK(strstr(volley_model_kernel(model, MAX_ROWS), strcmp(kernel, "walk") == 0 ? "interleaved" : kernel));
    return model;
}

static void expect_plain_scores(const forest *f, const char *kernel, const volley_matrix matrices[2],
                                double *const expected[2])
{
    static double scores[3 * MAX_ROWS];
    volley_model *model = build_for(&f->spec, kernel);
    for (int m = 0; m < 2; m++) {
        const int64_t counts[] = {MAX_ROWS, 1, 2 + below(300)};
        for (int c = 0; c < 3; c++) {
            volley_matrix some = matrices[m];
            some.rows = counts[c];
            CHECK_OK(volley_model_score_matrix(model, &some, VOLLEY_RAW, 1 + (int)below(2), scores, &err));
            check_at(memcmp(scores, expected[m], (size_t)(some.rows * f->spec.n_outputs) * sizeof(double)) ==
                         0,
                     __FILE__, __LINE__, "the same scores as the plain walk, from",
                     volley_model_kernel(model, some.rows));
        }
    }
    volley_model_free(model);
}

static void engines_agree(recipe recipe, int rounds)
{
    static double doubles[MAX_ROWS * N_COLUMNS], from_doubles[3 * MAX_ROWS], from_floats[3 * MAX_ROWS];
    static float floats[N_COLUMNS * MAX_ROWS];
    const volley_matrix matrices[] = {
        {doubles, "g", MAX_ROWS, N_COLUMNS, N_COLUMNS * sizeof(double), sizeof(double)},
        {floats, "f", MAX_ROWS, N_COLUMNS, sizeof(float), MAX_ROWS * sizeof(float)}};
    double *const expected[] = {from_doubles, from_floats};
    for (int round = 0; round < rounds; round++) {
        forest f;
        make_forest(&f, recipe);
        for (int i = 0; i < MAX_ROWS * N_COLUMNS; i++) {
            doubles[i] = random_value(&f, i % N_COLUMNS);
            floats[i] = (float)random_value(&f, i / MAX_ROWS);
        }
        volley_model *plain = build_for(&f.spec, "plain");
        for (int m = 0; m < 2; m++)
            CHECK_OK(volley_model_score_matrix(plain, &matrices[m], VOLLEY_RAW, 1, expected[m], &err));
        volley_model_free(plain);

        expect_plain_scores(&f, "", matrices, expected);
        expect_plain_scores(&f, "walk", matrices, expected);
        for (int i = 0; volley_usable_kernels(i); i++)
            expect_plain_scores(&f, volley_usable_kernels(i)->name, matrices, expected);
        volley_arena_reset(&f.arena);
    }
}

static void an_absent_kernel_is_refused(void)
{
    forest f;
    volley_model *model;
    make_forest(&f, (recipe){.n_trees = 1, .most_leaves = 2, .most_depth = 1, .n_thresholds = 1});
    setenv("VOLLEY_FORCE_KERNEL", "abacus", true);
    CHECK_FAILS(volley_model_build(&f.spec, &model, &err), VOLLEY_UNSUPPORTED, "abacus");
    volley_arena_reset(&f.arena);
}

int main(void)
{
#if defined(VOLLEY_EMULATE_AVX512)
    CHECK(strcmp(volley_usable_kernels(0)->name, "avx512") == 0);
#elif defined(__aarch64__)
    CHECK(strcmp(volley_usable_kernels(0)->name, "neon") == 0);
#endif
    for (int categories = 0; categories < 2; categories++) {
        engines_agree((recipe){3, 4, 2, 2, categories}, 12);
        engines_agree((recipe){12, 64, 6, 30, categories}, 8);
        engines_agree((recipe){12, 140, 40, 400, categories}, 8);
        engines_agree((recipe){12, 900, 40, 12, categories}, 6); /* shared conditions */
        engines_agree((recipe){6, 1500, 60, 30000, categories}, 4);
        engines_agree((recipe){12, 1024, -9, 100, categories}, 6);
    }
    engines_agree((recipe){64, 8000, 100, 400000, false}, 1); /* three levels of search */
    engines_agree((recipe){1, 7000, 100, 3000, true}, 2);     /* a block that is read in parts */
    engines_agree((recipe){40, 250, 40, 400, false}, 12);     /* trees that are added together */
    engines_agree((recipe){600, 3, 2, 20, true}, 2);          /* more trees than walkers */
    an_absent_kernel_is_refused();
}
