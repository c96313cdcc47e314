/* Whether a spec makes sense. Reading its bytes has already bounded its counts and arrays. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "model/model.h"

enum { MAX_OBLIVIOUS_DEPTH = 24 };

#define corrupt(...) volley_fail(err, VOLLEY_BAD_MODEL, __VA_ARGS__)

static bool below(int64_t index, int64_t count)
{
    return index >= 0 && index < count;
}

static bool values_are_whole(const volley_values *values)
{
    if (!values->count || values->kind != VOLLEY_TEXTS) return true;
    for (int32_t i = 0; i < values->count; i++)
        if (values->integers[i] < 0 || values->integers[i] > values->integers[i + 1]) return false;
    return true;
}

static volley_status check_features(const volley_spec *spec, volley_error *err)
{
    if (!spec->n_inputs) return corrupt("the model has no features");
    for (int64_t c = 0; c < spec->n_columns; c++) {
        if (!below(spec->columns[c].input, spec->n_inputs))
            return corrupt("column %lld reads an input that does not exist", (long long)c);
        if (!values_are_whole(&spec->columns[c].categories))
            return corrupt("the categories of column %lld are corrupt", (long long)c);
    }
    for (int64_t f = 0; f < spec->n_features; f++) {
        const volley_feature *feature = &spec->features[f];
        if (!below(feature->column, spec->n_columns) || feature->code < -1 ||
            feature->code >= VOLLEY_MAX_CATEGORIES)
            return corrupt("feature %lld reads a column or category that does not exist", (long long)f);
    }
    return VOLLEY_OK;
}

static const char *node_fault(const volley_spec *spec, const volley_tree *tree, const volley_node *node)
{
    if (node->feature == -1)
        return tree->output < 0 && !below(node->left, spec->forest.n_leaf_rows) ? "a leaf that does not exist"
                                                                                : NULL;
    if (!below(node->feature, spec->n_features)) return "a feature that does not exist";
    if (node->flags & VOLLEY_CATEGORY_SPLIT)
        return node->value >= 0 && node->value < (double)spec->forest.n_sets
                   ? NULL
                   : "a category set that does not exist";
    return isnan(node->value) ? "a threshold that is not a number" : NULL;
}

static const char *oblivious_tree_fault(const volley_spec *spec, const volley_tree *tree)
{
    int depth = tree->oblivious_depth;
    if (!below(depth, MAX_OBLIVIOUS_DEPTH + 1) || tree->n_nodes != depth + (1 << depth))
        return "the wrong number of nodes for its depth";
    const volley_node *nodes = spec->forest.nodes + tree->first_node;
    for (int32_t i = 0; i < tree->n_nodes; i++) {
        const char *fault = (nodes[i].feature == -1) == (i < depth) ? "its splits and leaves out of order"
                                                                    : node_fault(spec, tree, &nodes[i]);
        if (fault) return fault;
    }
    return NULL;
}

/* `queue` and `seen` have room for the tree's nodes. */
static const char *tree_fault(const volley_spec *spec, const volley_tree *tree, int32_t *queue, bool *seen)
{
    if (tree->output != -1 && !below(tree->output, spec->n_outputs)) return "an output that does not exist";
    if (tree->oblivious_depth) return oblivious_tree_fault(spec, tree);
    memset(seen, 0, (size_t)tree->n_nodes);
    seen[0] = true;
    queue[0] = 0;
    for (int32_t next = 0, end = 1; next < end; next++) {
        const volley_node *node = &spec->forest.nodes[tree->first_node + queue[next]];
        const char *fault = node_fault(spec, tree, node);
        if (fault) return fault;
        for (int side = 0; side < 2 && node->feature != -1; side++) {
            int32_t child = side ? node->right : node->left;
            if (!below(child, tree->n_nodes)) return "a child that does not exist";
            if (seen[child]) return "a cycle, or a node with two parents";
            seen[child] = true;
            queue[end++] = child;
        }
    }
    return NULL;
}

static volley_status check_forest(const volley_spec *spec, volley_error *err)
{
    const volley_forest_spec *forest = &spec->forest;
    if (spec->weights && forest->n_trees) return corrupt("the model has both weights and trees");
    for (int64_t s = 0; s < forest->n_sets; s++) {
        int64_t start = forest->set_starts[s];
        if (start < 0 || !below(forest->set_starts[s + 1] - start, VOLLEY_MAX_CATEGORIES / 32 + 1))
            return corrupt("category set %lld is corrupt, or has codes past %d", (long long)s,
                           VOLLEY_MAX_CATEGORIES);
    }
    int64_t end = 0;
    int32_t largest = 1;
    for (int64_t t = 0; t < forest->n_trees; t++) {
        const volley_tree *tree = &forest->trees[t];
        if (tree->first_node < end || tree->n_nodes < 1 || tree->n_nodes > forest->n_nodes - tree->first_node)
            return corrupt("tree %lld has no nodes of its own", (long long)t);
        end = (int64_t)tree->first_node + tree->n_nodes;
        if (tree->n_nodes > largest) largest = tree->n_nodes;
    }
    int32_t *queue = malloc((size_t)largest * (sizeof(int32_t) + sizeof(bool)));
    if (!queue) return volley_no_memory(err);
    volley_status status = VOLLEY_OK;
    for (int64_t t = 0; t < forest->n_trees && !status; t++) {
        const char *fault = tree_fault(spec, &forest->trees[t], queue, (bool *)(queue + largest));
        if (fault) status = corrupt("tree %lld has %s", (long long)t, fault);
    }
    free(queue);
    return status;
}

/* How many labels `predict` chooses among; 0 if it gives plain numbers. */
static int64_t count_classes(const volley_spec *spec)
{
    switch (spec->predict) {
    case VOLLEY_PREDICT_RESPONSE:
    case VOLLEY_PREDICT_RAW: return 0;
    case VOLLEY_PREDICT_ARGMAX_RAW: return spec->n_outputs;
    case VOLLEY_PREDICT_ARGMAX_PROBA: return spec->proba == VOLLEY_PROBA_BINARY ? 2 : spec->n_outputs;
    default: return 2;
    }
}

static volley_status check_outputs(const volley_spec *spec, volley_error *err)
{
    if (!spec->n_outputs) return corrupt("the model has no outputs");
    if (spec->proba == VOLLEY_PROBA_BINARY && spec->n_outputs != 1)
        return corrupt("a binary classifier has one output, not %lld", (long long)spec->n_outputs);
    if (!values_are_whole(&spec->labels)) return corrupt("the model's labels are corrupt");
    if (spec->labels.count && spec->labels.count != count_classes(spec))
        return corrupt("the model has %d labels for %lld classes", spec->labels.count,
                       (long long)count_classes(spec));
    return VOLLEY_OK;
}

volley_status volley_spec_check(const volley_spec *spec, volley_error *err)
{
    volley_status status = check_features(spec, err);
    if (!status) status = check_outputs(spec, err);
    return status ? status : check_forest(spec, err);
}
