/* The trees of an XGBoost model. */
#include <stdlib.h>

#include "model/readers/xgboost.h"

enum { MAX_SET_WORDS = 1 << 25 };

typedef struct {
    volley_forest_spec *forest;
    int64_t n_outputs;
    const double *detour; /* see leaf_value */
    float weight;         /* of the tree being read */
    volley_node *nodes;
    double *leaf_rows;
    int32_t *set_starts;
    volley_buffer set_words;
    /* Room for the longest array of any tree. */
    int64_t *integers[4];
    double *reals;
} tree_reader;

static size_t length_of(const volley_ubj *tree, const char *key)
{
    const volley_ubj *array = volley_ubj_member(tree, key);
    return array && array->marker == '[' ? array->count : 0;
}

static bool read_integers(const volley_ubj *tree, const char *key, size_t count, int64_t *out)
{
    return volley_ubj_integers(volley_ubj_member(tree, key), count, out);
}

/* Before version 3.2 vector leaves were kept with every node's weights. */
static const char *leaf_key(const volley_ubj *tree)
{
    return volley_ubj_member(tree, "leaf_weights") ? "leaf_weights" : "base_weights";
}

static int32_t narrow(int64_t value)
{
    return value >= -1 && value <= INT32_MAX ? (int32_t)value : INT32_MAX;
}

/* Predicting in place, as its wrappers do, DART adds each leaf to the base margin and takes that away again.
 */
static double leaf_value(const tree_reader *r, double leaf, int64_t output)
{
    float base = r->detour ? (float)r->detour[output] : 0;
    return (base + (float)leaf - base) * r->weight;
}

static volley_status read_nodes(tree_reader *r, const volley_ubj *tree, volley_node *nodes, size_t n,
                                int64_t output, volley_error *err)
{
    static const char *const keys[] = {"left_children", "right_children", "split_indices", "default_left"};
    for (int k = 0; k < 4; k++)
        if (!read_integers(tree, keys[k], n, r->integers[k])) return volley_xgboost_corrupt(err, keys[k]);
    if (!volley_ubj_reals(volley_ubj_member(tree, "split_conditions"), n, r->reals))
        return volley_xgboost_corrupt(err, "split_conditions");
    for (size_t i = 0; i < n; i++) {
        bool is_leaf = r->integers[0][i] == -1;
        nodes[i] = (volley_node){.value = is_leaf ? leaf_value(r, r->reals[i], output) : (float)r->reals[i],
                                 .feature = is_leaf                 ? -1
                                            : r->integers[2][i] < 0 ? INT32_MAX
                                                                    : narrow(r->integers[2][i]),
                                 .flags = r->integers[3][i] ? VOLLEY_MISSING_LEFT : 0,
                                 .left = narrow(r->integers[0][i]),
                                 .right = narrow(r->integers[1][i])};
    }
    return VOLLEY_OK;
}

static volley_status read_vector_leaves(tree_reader *r, const volley_ubj *tree, volley_node *nodes, size_t n,
                                        volley_error *err)
{
    const char *key = leaf_key(tree);
    bool by_node = !volley_ubj_member(tree, "leaf_weights");
    size_t count = length_of(tree, key);
    int64_t n_rows = (int64_t)count / r->n_outputs;
    double *rows = r->leaf_rows + r->forest->n_leaf_rows * r->n_outputs;
    if (!volley_ubj_reals(volley_ubj_member(tree, key), count, rows)) return volley_xgboost_corrupt(err, key);
    for (size_t i = 0; i < count; i++) rows[i] = leaf_value(r, rows[i], (int64_t)i % r->n_outputs);
    for (size_t i = 0; i < n; i++) {
        int64_t row = by_node ? (int64_t)i : nodes[i].right;
        if (nodes[i].feature == -1)
            nodes[i].left = row >= 0 && row < n_rows ? narrow(r->forest->n_leaf_rows + row) : -1;
    }
    r->forest->n_leaf_rows += n_rows;
    return VOLLEY_OK;
}

static volley_status add_set(tree_reader *r, const int64_t *codes, int64_t count, volley_error *err)
{
    int64_t n_words = 0;
    for (int64_t i = 0; i < count; i++) {
        if (codes[i] < 0 || codes[i] >= VOLLEY_MAX_CATEGORIES)
            return volley_xgboost_corrupt(err, "categories");
        if (codes[i] / 32 >= n_words) n_words = codes[i] / 32 + 1;
    }
    int64_t start = r->set_starts[r->forest->n_sets];
    if (start + n_words > MAX_SET_WORDS) return volley_xgboost_corrupt(err, "categories");
    r->set_starts[++r->forest->n_sets] = (int32_t)(start + n_words);
    if (!n_words) return VOLLEY_OK;
    uint32_t *words = volley_buffer_extend(&r->set_words, (size_t)n_words * sizeof *words);
    if (!words) return volley_no_memory(err);
    for (int64_t i = 0; i < n_words; i++) words[i] = 0;
    for (int64_t i = 0; i < count; i++) words[codes[i] / 32] |= 1U << codes[i] % 32;
    return VOLLEY_OK;
}

static volley_status read_sets(tree_reader *r, const volley_ubj *tree, volley_node *nodes, size_t n,
                               volley_error *err)
{
    size_t n_sets = length_of(tree, "categories_nodes"), n_codes = length_of(tree, "categories");
    int64_t *at = r->integers[0], *starts = r->integers[1], *sizes = r->integers[2], *codes = r->integers[3];
    if (n_sets && (!read_integers(tree, "categories_nodes", n_sets, at) ||
                   !read_integers(tree, "categories_segments", n_sets, starts) ||
                   !read_integers(tree, "categories_sizes", n_sets, sizes) ||
                   !read_integers(tree, "categories", n_codes, codes)))
        return volley_xgboost_corrupt(err, "categories");
    int64_t end = 0;
    for (size_t s = 0; s < n_sets; s++) {
        if (at[s] < 0 || (size_t)at[s] >= n || starts[s] < end || sizes[s] < 0 ||
            sizes[s] > (int64_t)n_codes - starts[s] || nodes[at[s]].flags & VOLLEY_CATEGORY_SPLIT)
            return volley_xgboost_corrupt(err, "categories_nodes");
        end = starts[s] + sizes[s];
        volley_node *node = &nodes[at[s]];
        if (node->feature == -1) continue; /* pruned */
        /* XGBoost sends members right, so the sides change places. */
        *node = (volley_node){.value = (double)r->forest->n_sets,
                              .feature = node->feature,
                              .flags = VOLLEY_CATEGORY_SPLIT | (node->flags ^ VOLLEY_MISSING_LEFT),
                              .left = node->right,
                              .right = node->left};
        volley_status status = add_set(r, codes + starts[s], sizes[s], err);
        if (status) return status;
    }
    if (!volley_ubj_member(tree, "split_type")) return VOLLEY_OK;
    int64_t *types = r->integers[0];
    if (!read_integers(tree, "split_type", n, types)) return volley_xgboost_corrupt(err, "split_type");
    for (size_t i = 0; i < n; i++)
        if (nodes[i].feature != -1 && types[i] != !!(nodes[i].flags & VOLLEY_CATEGORY_SPLIT))
            return volley_xgboost_corrupt(err, "split_type");
    return VOLLEY_OK;
}

static int64_t leaf_width(const volley_ubj *tree)
{
    return volley_xgboost_count(volley_ubj_member(tree, "tree_param"), "size_leaf_vector", 1);
}

static volley_status read_tree(tree_reader *r, const volley_ubj *tree, int64_t output, volley_tree *out,
                               volley_error *err)
{
    volley_status status =
        volley_xgboost_expect_fields(tree,
                                     "base_weights categories categories_nodes categories_segments "
                                     "categories_sizes default_left id leaf_weights "
                                     "left_children loss_changes parents right_children split_conditions "
                                     "split_indices split_type sum_hessian tree_param ",
                                     err);
    if (status) return status;
    int64_t width = leaf_width(tree);
    if (width < 0 || (width > 1 && width != r->n_outputs))
        return volley_xgboost_corrupt(err, "size_leaf_vector");
    if (output < 0 || output >= r->n_outputs) return volley_xgboost_corrupt(err, "tree_info");
    size_t n = length_of(tree, "left_children");
    volley_node *nodes = r->nodes + r->forest->n_nodes;
    *out = (volley_tree){.first_node = (int32_t)r->forest->n_nodes,
                         .n_nodes = (int32_t)n,
                         .output = width > 1 ? -1 : (int32_t)output};
    r->forest->n_nodes += (int64_t)n;
    status = read_nodes(r, tree, nodes, n, output, err);
    if (!status && width > 1) status = read_vector_leaves(r, tree, nodes, n, err);
    return status ? status : read_sets(r, tree, nodes, n, err);
}

/* Sizes come from arrays that are really there, never from what the file declares. */
static volley_status make_room(tree_reader *r, const volley_ubj *trees, uint32_t n_trees, volley_arena *kept,
                               volley_arena *work, volley_error *err)
{
    size_t n_nodes = 0, n_leaf_values = 0, n_sets = 0, longest = 0;
    const volley_ubj *tree = volley_ubj_first(trees);
    for (uint32_t t = 0; t < n_trees; t++, tree = volley_ubj_next(tree)) {
        size_t lengths[] = {length_of(tree, "left_children"), length_of(tree, "categories_nodes"),
                            length_of(tree, "categories")};
        for (int i = 0; i < 3; i++) longest = lengths[i] > longest ? lengths[i] : longest;
        n_nodes += lengths[0];
        n_sets += lengths[1];
        if (leaf_width(tree) > 1) n_leaf_values += length_of(tree, leaf_key(tree));
    }
    if (n_nodes > VOLLEY_MAX_NODES)
        return volley_fail(err, VOLLEY_BAD_MODEL, "the model has more than %d nodes", VOLLEY_MAX_NODES);
    bool made = VOLLEY_ALLOC(kept, r->nodes, n_nodes) && VOLLEY_ALLOC(kept, r->leaf_rows, n_leaf_values) &&
                VOLLEY_ALLOC(kept, r->set_starts, n_sets + 1) && VOLLEY_ALLOC(work, r->reals, longest);
    for (int k = 0; k < 4; k++) made = made && VOLLEY_ALLOC(work, r->integers[k], longest);
    return made ? VOLLEY_OK : volley_no_memory(err);
}

volley_status volley_xgboost_read_trees(const volley_ubj *model, const volley_ubj *weights, bool detours,
                                        uint32_t n_trees, volley_draft *draft, volley_error *err)
{
    const volley_ubj *all = volley_ubj_member(model, "trees"), *tree = volley_ubj_first(all);
    uint32_t n_saved = volley_ubj_length(all);
    volley_forest_spec *forest = &draft->spec.forest;
    tree_reader r = {
        .forest = forest, .n_outputs = draft->spec.n_outputs, .detour = detours ? draft->spec.base : NULL};
    volley_arena work = {0};
    volley_tree *trees = NULL;
    int64_t *outputs = NULL;
    double *scales = NULL;

    volley_status status = make_room(&r, all, n_trees, &draft->arena, &work, err);
    if (status) goto done;
    if (!VOLLEY_ALLOC(&draft->arena, trees, n_trees) || !VOLLEY_ALLOC(&work, outputs, n_saved) ||
        !VOLLEY_ALLOC(&work, scales, n_saved))
        status = volley_no_memory(err);
    else if (!read_integers(model, "tree_info", n_saved, outputs))
        status = volley_xgboost_corrupt(err, "tree_info");
    else if (weights && !volley_ubj_reals(weights, n_saved, scales))
        status = volley_xgboost_corrupt(err, "weight_drop");
    for (uint32_t t = 0; t < n_trees && !status; t++, tree = volley_ubj_next(tree)) {
        r.weight = weights ? (float)scales[t] : 1;
        status = read_tree(&r, tree, outputs[t], &trees[t], err);
    }
    if (status) goto done;

    forest->n_trees = n_trees;
    forest->trees = trees;
    forest->nodes = r.nodes;
    forest->leaf_rows = r.leaf_rows;
    forest->set_starts = r.set_starts;
    forest->set_words = volley_arena_copy(&draft->arena, r.set_words.data, r.set_words.size);
    forest->strictly_less = true;
    if (!forest->set_words) status = volley_no_memory(err);
done:
    volley_buffer_reset(&r.set_words);
    volley_arena_reset(&work);
    return status;
}
