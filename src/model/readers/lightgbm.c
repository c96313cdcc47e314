/* LightGBM's text format: sections of `key=value` lines, then parameters and pandas' categories. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/error.h"
#include "model/readers/pandas_categories.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { VERSION, TREES_PER_ITERATION, MAX_FEATURE, OBJECTIVE, AVERAGE_OUTPUT, NAMES, INFOS, TREE_SIZES };
static const char *const header_keys[] = {"version", "num_tree_per_iteration", "max_feature_idx", "objective",
                                          "average_output", "feature_names", "feature_infos", "tree_sizes",
                                          /* These do not touch scores. */
                                          "tree", "num_class", "label_index", "monotone_constraints"};

enum {
    N_LEAVES,
    N_SETS,
    FEATURE,
    THRESHOLD,
    DECISION,
    LEFT,
    RIGHT,
    LEAF_VALUE,
    SET_STARTS,
    SET_WORDS,
    IS_LINEAR
};
static const char *const tree_keys[] = {
    "num_leaves", "num_cat", "split_feature", "threshold", "decision_type", "left_child", "right_child",
    "leaf_value", "cat_boundaries", "cat_threshold", "is_linear",
    /* These do not touch scores, unless the tree is linear. */
    "split_gain", "leaf_weight", "leaf_count", "internal_value", "internal_weight", "internal_count",
    "shrinkage", "leaf_const", "num_features", "leaf_features", "leaf_coeff"};

enum { IS_CATEGORICAL = 1, DEFAULT_LEFT = 2 };
enum { MISSING_NONE, MISSING_ZERO, MISSING_NAN };

static const struct {
    const char *name;
    volley_link link;
} objectives[] = {
    {"binary", VOLLEY_LINK_LOGISTIC},
    {"cross_entropy", VOLLEY_LINK_LOGISTIC},
    {"multiclassova", VOLLEY_LINK_LOGISTIC},
    {"multiclass", VOLLEY_LINK_SOFTMAX},
    {"cross_entropy_lambda", VOLLEY_LINK_SOFTPLUS},
    {"poisson", VOLLEY_LINK_EXP},
    {"gamma", VOLLEY_LINK_EXP},
    {"tweedie", VOLLEY_LINK_EXP},
    {"regression", VOLLEY_LINK_IDENTITY},
    {"regression_l1", VOLLEY_LINK_IDENTITY},
    {"huber", VOLLEY_LINK_IDENTITY},
    {"fair", VOLLEY_LINK_IDENTITY},
    {"quantile", VOLLEY_LINK_IDENTITY},
    {"mape", VOLLEY_LINK_IDENTITY},
    {"lambdarank", VOLLEY_LINK_IDENTITY},
    {"rank_xendcg", VOLLEY_LINK_IDENTITY},
    {"custom", VOLLEY_LINK_IDENTITY},
};

typedef struct {
    char *rest; /* of a copy of the text, in which lines are ended as they are read */
    char *line; /* NULL at the end */
    char *header[COUNT(header_keys)];
    volley_draft *draft;
    volley_column *columns;
    volley_buffer trees, nodes, set_starts, set_words;
    volley_error *err;
} reader;

static volley_status corrupt(const reader *r, const char *field)
{
    return volley_fail(r->err, VOLLEY_BAD_MODEL,
                       "the LightGBM model's '%s' is absent, corrupt or past a limit", field);
}

static void next_line(reader *r)
{
    r->rest += strspn(r->rest, "\r\n");
    r->line = *r->rest ? r->rest : NULL;
    char *end = strchrnul(r->rest, '\n');
    r->rest = end + (*end != 0);
    *end = 0;
    if (r->line && end[-1] == '\r') end[-1] = 0;
}

static char *after(char *line, const char *prefix)
{
    return line && strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : NULL;
}

/* Reads up to the next tree, or the end of the trees. */
static volley_status read_section(reader *r, const char *const *keys, size_t n_keys, char **values)
{
    const char *stranger = NULL;
    for (next_line(r); !after(r->line, "Tree=") && !after(r->line, "end of trees"); next_line(r)) {
        if (!r->line)
            return volley_fail(r->err, VOLLEY_BAD_MODEL,
                               "the LightGBM model is cut short: it has no 'end of trees'");
        char *value = strchrnul(r->line, '=');
        if (*value) *value++ = 0;
        size_t k = 0;
        while (k < n_keys && strcmp(r->line, keys[k]) != 0) k++;
        if (k < n_keys)
            values[k] = value;
        else
            stranger = r->line;
    }
    if (stranger)
        return volley_fail(r->err, VOLLEY_UNSUPPORTED, "the LightGBM model has an unknown field '%.100s'",
                           stranger);
    return VOLLEY_OK;
}

/* These two read the next number of a list. After a fault the list is NULL. */
static int64_t next_integer(char **list, int64_t least, int64_t most)
{
    if (!*list) return least;
    char *end;
    long long value = strtoll(*list, &end, 10);
    *list = end == *list || (*end && *end != ' ') || value < least || value > most ? NULL : end;
    return *list ? value : least;
}

static double next_real(char **list)
{
    if (!*list) return 0;
    char *end;
    double value = volley_parse_real(*list, &end);
    *list = end == *list || (*end && *end != ' ') ? NULL : end;
    return value;
}

static bool is_used_up(const char *list)
{
    return list && !list[strspn(list, " ")];
}

static int64_t count_words(const char *list)
{
    int64_t count = 0;
    for (; *(list += strspn(list, " ")); list += strcspn(list, " ")) count++;
    return count;
}

static volley_status read_sets(reader *r, char **fields, int64_t n_sets)
{
    int64_t base = (int64_t)(r->set_words.size / sizeof(uint32_t)),
            end = next_integer(&fields[SET_STARTS], 0, 0);
    for (int64_t s = 0; s < n_sets && fields[SET_STARTS]; s++) {
        end = next_integer(&fields[SET_STARTS], end, INT32_MAX - base);
        if (!volley_buffer_append(&r->set_starts, &(int32_t){(int32_t)(base + end)}, sizeof(int32_t)))
            return volley_no_memory(r->err);
    }
    for (int64_t w = 0; w < end && fields[SET_WORDS]; w++) {
        uint32_t word = (uint32_t)next_integer(&fields[SET_WORDS], 0, UINT32_MAX);
        if (!volley_buffer_append(&r->set_words, &word, sizeof word)) return volley_no_memory(r->err);
    }
    if (!is_used_up(fields[SET_STARTS])) return corrupt(r, tree_keys[SET_STARTS]);
    return is_used_up(fields[SET_WORDS]) ? VOLLEY_OK : corrupt(r, tree_keys[SET_WORDS]);
}

/* Splits come first and leaves after them; LightGBM writes leaf i as ~i. */
static int32_t next_child(char **list, int64_t n_splits)
{
    int64_t child = next_integer(list, ~n_splits, n_splits - 1);
    return (int32_t)(child < 0 ? n_splits + ~child : child);
}

static volley_node next_split(char **fields, int64_t n_splits, int64_t first_set, int64_t n_sets)
{
    volley_node node;
    node.value = next_real(&fields[THRESHOLD]);
    node.feature = (int32_t)next_integer(&fields[FEATURE], 0, INT32_MAX);
    node.left = next_child(&fields[LEFT], n_splits);
    node.right = next_child(&fields[RIGHT], n_splits);
    int64_t decision = next_integer(&fields[DECISION], 0, MISSING_NAN << 2 | 3), missing = decision >> 2;
    if (decision & IS_CATEGORICAL) {
        node.flags = VOLLEY_CATEGORY_SPLIT;
        node.value = node.value >= 0 && node.value < (double)n_sets ? node.value + (double)first_set : -1;
    } else if (missing == MISSING_NONE) {
        node.flags = node.value >= 0 ? VOLLEY_MISSING_LEFT : 0; /* NaN is read as zero */
    } else {
        node.flags = (decision & DEFAULT_LEFT ? VOLLEY_MISSING_LEFT : 0) |
                     (missing == MISSING_ZERO ? VOLLEY_ZERO_IS_MISSING : 0);
    }
    return node;
}

static volley_status read_tree(reader *r)
{
    char *fields[COUNT(tree_keys)] = {0};
    volley_status status = read_section(r, tree_keys, COUNT(tree_keys), fields);
    if (status) return status;
    if (next_integer(&fields[IS_LINEAR], 0, INT32_MAX))
        return volley_fail(r->err, VOLLEY_UNSUPPORTED, "LightGBM's linear trees are not native");
    volley_forest_spec *forest = &r->draft->spec.forest;
    /* Each leaf takes two characters, so a declared size cannot outgrow the file. */
    int64_t most = fields[LEAF_VALUE] ? (int64_t)strlen(fields[LEAF_VALUE]) / 2 + 1 : 0;
    int64_t n_leaves = next_integer(&fields[N_LEAVES], 1, most), n_splits = n_leaves - 1;
    int64_t n_sets = next_integer(&fields[N_SETS], 0, n_splits);
    if (!fields[N_LEAVES] || forest->n_nodes + n_splits + n_leaves > VOLLEY_MAX_NODES)
        return corrupt(r, tree_keys[N_LEAVES]);
    if (!fields[N_SETS]) return corrupt(r, tree_keys[N_SETS]);

    volley_tree tree = {.first_node = (int32_t)forest->n_nodes,
                        .n_nodes = (int32_t)(n_splits + n_leaves),
                        .output = (int32_t)(forest->n_trees % r->draft->spec.n_outputs)};
    volley_node *nodes = volley_buffer_extend(&r->nodes, (size_t)tree.n_nodes * sizeof *nodes);
    if (!nodes || !volley_buffer_append(&r->trees, &tree, sizeof tree)) return volley_no_memory(r->err);
    for (int64_t i = 0; i < n_splits; i++) nodes[i] = next_split(fields, n_splits, forest->n_sets, n_sets);
    for (int64_t i = n_splits; i < tree.n_nodes; i++)
        nodes[i] = (volley_node){.value = next_real(&fields[LEAF_VALUE]), .feature = -1};
    for (int k = n_splits ? FEATURE : LEAF_VALUE; k <= LEAF_VALUE; k++)
        if (!is_used_up(fields[k])) return corrupt(r, tree_keys[k]);
    forest->n_trees++;
    forest->n_nodes += tree.n_nodes;
    forest->n_sets += n_sets;
    return n_sets ? read_sets(r, fields, n_sets) : VOLLEY_OK;
}

static volley_status read_forest(reader *r)
{
    volley_spec *spec = &r->draft->spec;
    volley_forest_spec *forest = &spec->forest;
    if (!volley_buffer_append(&r->set_starts, &(int32_t){0}, sizeof(int32_t)))
        return volley_no_memory(r->err);
    while (after(r->line, "Tree=")) {
        volley_status status = read_tree(r);
        if (status) return status;
    }
    if (forest->n_trees % spec->n_outputs ||
        (r->header[TREE_SIZES] && count_words(r->header[TREE_SIZES]) != forest->n_trees))
        return volley_fail(r->err, VOLLEY_BAD_MODEL,
                           "the LightGBM model does not have the trees that its header lists");
    int64_t iterations = forest->n_trees / spec->n_outputs;
    if (r->header[AVERAGE_OUTPUT]) spec->link_divisor = (double)iterations;
    forest->tiny_is_zero = forest->codes_truncate = true;
    volley_arena *arena = &r->draft->arena;
    forest->trees = volley_arena_copy(arena, r->trees.data, r->trees.size);
    forest->nodes = volley_arena_copy(arena, r->nodes.data, r->nodes.size);
    forest->set_starts = volley_arena_copy(arena, r->set_starts.data, r->set_starts.size);
    forest->set_words = volley_arena_copy(arena, r->set_words.data, r->set_words.size);
    return forest->trees && forest->nodes && forest->set_starts && forest->set_words
               ? VOLLEY_OK
               : volley_no_memory(r->err);
}

static volley_status read_features(reader *r)
{
    volley_spec *spec = &r->draft->spec;
    spec->n_inputs = next_integer(&r->header[MAX_FEATURE], 0, VOLLEY_MAX_FEATURES - 1) + 1;
    if (!r->header[MAX_FEATURE]) return corrupt(r, header_keys[MAX_FEATURE]);
    for (int k = NAMES; k <= INFOS; k++)
        if (!r->header[k] || count_words(r->header[k]) != spec->n_inputs) return corrupt(r, header_keys[k]);
    const char **names = volley_arena_alloc(&r->draft->arena, (size_t)spec->n_inputs, sizeof(char *));
    r->columns = volley_draft_columns(r->draft);
    if (!names || !r->columns) return volley_no_memory(r->err);
    char *rest = NULL;
    for (int i = 0; i < spec->n_inputs; i++) {
        char unnamed[24];
        snprintf(unnamed, sizeof unnamed, "Column_%d", i);
        names[i] = strtok_r(i ? NULL : r->header[NAMES], " ", &rest);
        if (strcmp(names[i], unnamed) != 0) spec->input_names = names;
    }
    spec->underscored_names = true;
    return VOLLEY_OK;
}

static volley_status read_objective(reader *r, volley_role role)
{
    volley_spec *spec = &r->draft->spec;
    char *rest = NULL, *word = r->header[OBJECTIVE] ? strtok_r(r->header[OBJECTIVE], " ", &rest) : NULL;
    const char *name = word ? word : "custom";
    size_t found = 0;
    while (found < COUNT(objectives) && strcmp(name, objectives[found].name) != 0) found++;
    if (found == COUNT(objectives))
        return volley_fail(r->err, VOLLEY_UNSUPPORTED, "the LightGBM objective '%.100s' is not native", name);
    spec->link = objectives[found].link;
    while (word && (word = strtok_r(NULL, " ", &rest))) {
        char *sigmoid = after(word, "sigmoid:");
        if (sigmoid) {
            spec->link_scale = next_real(&sigmoid);
            if (!(spec->link_scale > 0)) return corrupt(r, "sigmoid");
        } else if (strcmp(word, "sqrt") == 0 && spec->link == VOLLEY_LINK_IDENTITY) {
            spec->link = VOLLEY_LINK_SIGNED_SQUARE;
        } else if (!after(word, "num_class:")) {
            return volley_fail(r->err, VOLLEY_UNSUPPORTED,
                               "the LightGBM objective has an unknown option '%.100s'", word);
        }
    }
    /* With an objective of the user's own, even a classifier gives raw scores. */
    bool is_classifier = role == VOLLEY_AS_CLASSIFIER && strcmp(name, "custom") != 0;
    if (is_classifier || spec->link == VOLLEY_LINK_LOGISTIC || spec->link == VOLLEY_LINK_SOFTMAX)
        spec->proba = spec->n_outputs == 1 ? VOLLEY_PROBA_BINARY : VOLLEY_PROBA_RESPONSE;
    if (is_classifier) spec->predict = VOLLEY_PREDICT_ARGMAX_PROBA;
    if (is_classifier &&
        !volley_draft_number_labels(r->draft, spec->n_outputs == 1 ? 2 : (int32_t)spec->n_outputs))
        return volley_no_memory(r->err);
    return volley_draft_print(r->draft, &spec->kind, "LightGBM %s", name) ? VOLLEY_OK
                                                                          : volley_no_memory(r->err);
}

/* For each feature, how many codes it had in training, or -1 for none; 0 if it is not categorical. */
static void count_codes(reader *r, char *declared, int64_t *n_codes)
{
    int64_t n_inputs = r->draft->spec.n_inputs;
    for (char *end; declared; declared = *end == ',' ? end + 1 : NULL) {
        long feature = strtol(declared, &end, 10);
        if (end != declared && feature >= 0 && feature < n_inputs) n_codes[feature] = -1;
    }
    char *rest = NULL;
    for (int64_t i = 0; i < n_inputs; i++) {
        char *info = strtok_r(i ? NULL : r->header[INFOS], " ", &rest);
        if (*info == '[' || *info == 'n') continue; /* a range, or "none" */
        n_codes[i] = -1;
        for (char *end; info; info = *end == ':' ? end + 1 : NULL) {
            long code = strtol(info, &end, 10);
            if (code >= 0 && code < INT32_MAX && code >= n_codes[i]) n_codes[i] = code + 1;
        }
    }
}

/* The file does not say which columns had these categories, so they must match the categorical features. */
static volley_status read_categories(reader *r, const char *json, char *declared)
{
    int64_t n_inputs = r->draft->spec.n_inputs, n_lists = 0, used = 0, *n_codes;
    volley_values *lists;
    if (!VOLLEY_ALLOC(&r->draft->arena, lists, n_inputs) ||
        !VOLLEY_ALLOC(&r->draft->arena, n_codes, n_inputs))
        return volley_no_memory(r->err);
    volley_status status = volley_read_pandas_categories(json, r->draft, lists, n_inputs, &n_lists, r->err);
    if (status || !n_lists) return status;
    count_codes(r, declared, n_codes);
    bool match = true;
    for (int32_t i = 0; i < n_inputs; i++) {
        if (!n_codes[i]) continue;
        match &= n_codes[i] <= lists[used].count;
        r->columns[i] = (volley_column){.input = i,
                                        .flags = VOLLEY_NUMBERS_ARE_CODES,
                                        .categories = lists[used++],
                                        .unknown_code = NAN,
                                        .missing_code = NAN};
    }
    if (match && used == n_lists) return VOLLEY_OK;
    return volley_fail(r->err, VOLLEY_UNSUPPORTED,
                       "the LightGBM model was trained on %lld pandas category columns that are not its %lld "
                       "categorical features",
                       (long long)n_lists, (long long)used);
}

static volley_status read_trailer(reader *r)
{
    char *declared = NULL, *json = NULL;
    bool in_parameters = false;
    for (; r->line; next_line(r)) {
        if (after(r->line, "parameters:") || after(r->line, "end of parameters"))
            in_parameters = *r->line == 'p';
        if (!declared) declared = after(r->line, "[categorical_feature: ");
        if (!json) json = after(r->line, "pandas_categorical:");
    }
    if (in_parameters)
        return volley_fail(r->err, VOLLEY_BAD_MODEL,
                           "the LightGBM model is cut short: it has no 'end of parameters'");
    return json ? read_categories(r, json, declared) : VOLLEY_OK;
}

static volley_status read_model(reader *r, volley_role role)
{
    char *past_mark = after(r->rest, "\xEF\xBB\xBF");
    if (past_mark) r->rest = past_mark;
    volley_status status = read_section(r, header_keys, COUNT(header_keys), r->header);
    if (status) return status;
    const char *version = r->header[VERSION];
    if (!version) return corrupt(r, header_keys[VERSION]);
    if (strcmp(version, "v3") != 0 && strcmp(version, "v4") != 0)
        return volley_fail(r->err, VOLLEY_UNSUPPORTED, "LightGBM models of version '%.20s' are not native",
                           version);
    r->draft->spec.n_outputs = next_integer(&r->header[TREES_PER_ITERATION], 1, VOLLEY_MAX_OUTPUTS);
    if (!r->header[TREES_PER_ITERATION]) return corrupt(r, header_keys[TREES_PER_ITERATION]);
    status = read_features(r);
    if (!status) status = read_objective(r, role);
    if (!status) status = read_forest(r);
    return status ? status : read_trailer(r);
}

volley_status volley_read_lightgbm(const void *bytes, size_t size, volley_role role, volley_draft *draft,
                                   volley_error *err)
{
    reader r = {.rest = volley_arena_copy(&draft->arena, bytes, size), .draft = draft, .err = err};
    volley_status status = r.rest ? read_model(&r, role) : volley_no_memory(err);
    volley_buffer_reset(&r.trees);
    volley_buffer_reset(&r.nodes);
    volley_buffer_reset(&r.set_starts);
    volley_buffer_reset(&r.set_words);
    return status;
}
