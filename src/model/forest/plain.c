#include "model/forest/plain.h"

#include <math.h>

enum { BLOCK_ROWS = 16 };

typedef struct {
    volley_engine engine;
    const volley_spec *spec;
} plain_engine;

static bool is_in_set(const volley_forest_spec *forest, int32_t set, double x)
{
    int32_t start = forest->set_starts[set], n_words = forest->set_starts[set + 1] - start;
    if ((forest->codes_truncate ? x <= -1 : x < 0) || trunc(x) >= 32.0 * n_words) return false;
    int32_t code = (int32_t)x;
    return forest->set_words[start + code / 32] >> code % 32 & 1;
}

bool volley_goes_left(const volley_spec *spec, const volley_node *split, double x)
{
    x = volley_as_feature(spec, x);
    if (spec->forest.tiny_is_zero && fabs(x) <= VOLLEY_TINY) x = 0;
    if (isnan(x) || (split->flags & VOLLEY_ZERO_IS_MISSING && x == 0))
        return split->flags & VOLLEY_MISSING_LEFT;
    if (split->flags & VOLLEY_CATEGORY_SPLIT) return is_in_set(&spec->forest, (int32_t)split->value, x);
    return spec->forest.strictly_less ? x < split->value : x <= split->value;
}

static bool row_goes_left(const volley_spec *spec, const volley_node *split, const double *row)
{
    const volley_feature *feature = &spec->features[split->feature];
    double x = row[feature->column];
    if (feature->code >= 0)
        x = (spec->float32_features ? (float)x : x) == feature->code ? feature->on : feature->off;
    return volley_goes_left(spec, split, x);
}

static const volley_node *find_leaf(const volley_spec *spec, const volley_tree *tree, const double *row)
{
    const volley_node *nodes = spec->forest.nodes + tree->first_node, *node = nodes;
    if (tree->oblivious_depth) {
        int32_t leaf = 0;
        for (int d = 0; d < tree->oblivious_depth; d++) leaf |= !row_goes_left(spec, &nodes[d], row) << d;
        return &nodes[tree->oblivious_depth + leaf];
    }
    while (node->feature >= 0) node = &nodes[row_goes_left(spec, node, row) ? node->left : node->right];
    return node;
}

static double add(const volley_spec *spec, double sum, double value)
{
    return spec->float32_sums ? (float)sum + (float)value : sum + value;
}

static void score_row(const volley_spec *spec, const double *row, double *sums)
{
    volley_start_sums(spec, sums);
    for (int64_t t = 0; t < spec->forest.n_trees; t++) {
        const volley_tree *tree = &spec->forest.trees[t];
        const volley_node *leaf = find_leaf(spec, tree, row);
        if (tree->output >= 0)
            sums[tree->output] = add(spec, sums[tree->output], leaf->value);
        else
            for (int64_t k = 0; k < spec->n_outputs; k++)
                sums[k] = add(spec, sums[k], spec->forest.leaf_rows[leaf->left * spec->n_outputs + k]);
    }
}

/* Scratch memory holds the columns, row by row. */
static size_t scratch_size(const volley_engine *engine, int n)
{
    return (size_t)(((const plain_engine *)engine)->spec->n_columns * n) * sizeof(double);
}

static void take(const volley_engine *engine, void *scratch, int32_t column, volley_numbers values, int n)
{
    int64_t n_columns = ((const plain_engine *)engine)->spec->n_columns;
    for (int i = 0; i < n; i++) ((double *)scratch)[i * n_columns + column] = volley_number_at(values, i);
}

static void finish(const volley_engine *engine, void *scratch, int n, double *sums)
{
    const volley_spec *spec = ((const plain_engine *)engine)->spec;
    for (int i = 0; i < n; i++)
        score_row(spec, (double *)scratch + i * spec->n_columns, sums + i * spec->n_outputs);
}

volley_engine *volley_plain_engine(const volley_spec *spec, volley_arena *arena)
{
    plain_engine *plain;
    if (!VOLLEY_ALLOC(arena, plain, 1)) return NULL;
    plain->spec = spec;
    plain->engine = (volley_engine){.name = "plain walk",
                                    .block_rows = BLOCK_ROWS,
                                    .scratch_size = scratch_size,
                                    .take = take,
                                    .finish = finish};
    return &plain->engine;
}
