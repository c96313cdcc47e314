/* A spec as transport bytes. One walk over its fields both writes and reads them, so the two agree. */
#include <string.h>

#include "base/error.h"
#include "model/model.h"

/* Raise the version with any change to the spec, or to a transform's bytes. */
static const char signature[8] = "\x89VOLLEY";
enum { VERSION = 1, ALIGNMENT = 8 };

typedef struct {
    volley_buffer *out; /* NULL when reading */
    const uint8_t *at;
    size_t left;
    volley_arena *arena;
    bool failed;
} codec;

/* Moves `count` items, and returns where they are: `items` when writing, in the bytes when reading. */
static const void *move_items(codec *c, const void *items, int64_t count, size_t item_size)
{
    size_t size;
    if (c->failed || count < 0 || __builtin_mul_overflow((size_t)count, item_size, &size) ||
        size > SIZE_MAX / 2) {
        c->failed = true;
        return NULL;
    }
    size_t padding = -size % ALIGNMENT;
    if (c->out) {
        static const uint8_t zeroes[ALIGNMENT];
        c->failed = size && (!items || !volley_buffer_append(c->out, items, size) ||
                             !volley_buffer_append(c->out, zeroes, padding));
        return items;
    }
    c->failed = size + padding > c->left;
    if (c->failed) return NULL;
    const void *found = c->at;
    c->at += size + padding;
    c->left -= size + padding;
    return found;
}

static int64_t move_integer(codec *c, int64_t value)
{
    const int64_t *found = move_items(c, &value, 1, sizeof value);
    return found ? *found : 0;
}

/* Refuses values outside [0, limit]. */
static int32_t move_small(codec *c, int64_t value, int32_t limit)
{
    value = move_integer(c, value);
    c->failed |= value < 0 || value > limit;
    return c->failed ? 0 : (int32_t)value;
}

static void move_flag(codec *c, bool *flag)
{
    *flag = move_small(c, *flag, 1);
}

static void move_real(codec *c, double *value)
{
    const double *found = move_items(c, value, 1, sizeof *value);
    *value = found ? *found : 0;
}

static const double *move_optional_reals(codec *c, const double *values, int64_t count)
{
    return move_small(c, values != NULL, 1) ? move_items(c, values, count, sizeof *values) : NULL;
}

static const char *move_string(codec *c, const char *text)
{
    int64_t size = move_integer(c, c->out && text ? (int64_t)strlen(text) + 1 : 0);
    text = move_items(c, text, size, 1);
    c->failed |= !text || !size || text[size - 1];
    return text;
}

static void move_values(codec *c, volley_values *values)
{
    values->count = move_small(c, values->count, VOLLEY_MAX_CATEGORIES);
    if (!values->count) return;
    values->kind = (volley_values_kind)move_small(c, values->kind, VOLLEY_TEXTS);
    if (values->kind == VOLLEY_REALS) {
        values->reals = move_items(c, values->reals, values->count, sizeof(double));
        return;
    }
    bool is_text = values->kind == VOLLEY_TEXTS;
    values->integers = move_items(c, values->integers, values->count + is_text, sizeof(int64_t));
    if (is_text && !c->failed) values->text = move_items(c, values->text, values->integers[values->count], 1);
}

/* For the arrays of structs with pointers in them. Each item takes some bytes, which bounds the count. */
static void *make_room(codec *c, int64_t count, size_t item_size)
{
    void *room = c->failed || (size_t)count > c->left / ALIGNMENT
                     ? NULL
                     : volley_arena_alloc(c->arena, (size_t)count, item_size);
    c->failed |= !room;
    return room;
}

static void move_inputs(codec *c, volley_spec *spec)
{
    spec->n_inputs = move_small(c, spec->n_inputs, VOLLEY_MAX_FEATURES);
    move_flag(c, &spec->underscored_names);
    if (!move_small(c, spec->input_names != NULL, 1)) return;
    const char **names = c->out ? NULL : make_room(c, spec->n_inputs, sizeof *names);
    if (names) spec->input_names = names;
    for (int64_t i = 0; spec->input_names && i < spec->n_inputs && !c->failed; i++) {
        const char *name = move_string(c, spec->input_names[i]);
        if (names) names[i] = name;
    }
}

static void move_columns(codec *c, volley_spec *spec)
{
    spec->n_columns = move_small(c, spec->n_columns, VOLLEY_MAX_FEATURES);
    volley_column *columns = c->out ? NULL : make_room(c, spec->n_columns, sizeof *columns);
    if (columns) spec->columns = columns;
    for (int64_t i = 0; spec->columns && i < spec->n_columns && !c->failed; i++) {
        volley_column column = spec->columns[i];
        column.input = move_small(c, column.input, VOLLEY_MAX_FEATURES);
        column.flags = (uint32_t)move_small(c, column.flags, INT32_MAX);
        move_values(c, &column.categories);
        move_real(c, &column.unknown_code);
        move_real(c, &column.missing_code);
        if (columns) columns[i] = column;
    }
    spec->transform_size = move_integer(c, spec->transform_size);
    spec->transform = move_items(c, spec->transform, spec->transform_size, 1);
}

static void move_forest(codec *c, volley_forest_spec *forest, int64_t n_outputs)
{
    forest->n_trees = move_small(c, forest->n_trees, VOLLEY_MAX_NODES);
    forest->n_nodes = move_small(c, forest->n_nodes, VOLLEY_MAX_NODES);
    forest->n_leaf_rows = move_small(c, forest->n_leaf_rows, VOLLEY_MAX_NODES);
    forest->n_sets = move_small(c, forest->n_sets, VOLLEY_MAX_NODES);
    forest->trees = move_items(c, forest->trees, forest->n_trees, sizeof(volley_tree));
    forest->nodes = move_items(c, forest->nodes, forest->n_nodes, sizeof(volley_node));
    forest->leaf_rows = move_items(c, forest->leaf_rows, forest->n_leaf_rows * n_outputs, sizeof(double));
    if (forest->n_sets) {
        forest->set_starts = move_items(c, forest->set_starts, forest->n_sets + 1, sizeof(int32_t));
        int64_t n_words = c->failed ? 0 : forest->set_starts[forest->n_sets];
        forest->set_words = move_items(c, forest->set_words, n_words, sizeof(uint32_t));
    }
    move_flag(c, &forest->strictly_less);
    move_flag(c, &forest->tiny_is_zero);
    move_flag(c, &forest->codes_truncate);
}

static void move_spec(codec *c, volley_spec *spec)
{
    spec->kind = move_string(c, spec->kind);
    move_inputs(c, spec);
    move_columns(c, spec);

    spec->n_features = move_small(c, spec->n_features, VOLLEY_MAX_FEATURES);
    spec->features = move_items(c, spec->features, spec->n_features, sizeof(volley_feature));
    move_flag(c, &spec->float32_features);
    move_flag(c, &spec->has_missing_marker);
    move_real(c, &spec->missing_marker);

    spec->n_outputs = move_small(c, spec->n_outputs, VOLLEY_MAX_OUTPUTS);
    spec->base = move_optional_reals(c, spec->base, spec->n_outputs);
    move_flag(c, &spec->float32_sums);
    move_forest(c, &spec->forest, spec->n_outputs);
    spec->weights = move_optional_reals(c, spec->weights, spec->n_features * spec->n_outputs);

    move_real(c, &spec->divisor);
    move_real(c, &spec->scale);
    spec->bias = move_optional_reals(c, spec->bias, spec->n_outputs);
    move_real(c, &spec->link_divisor);
    move_real(c, &spec->link_scale);
    spec->link = (volley_link)move_small(c, spec->link, VOLLEY_LINK_COUNT - 1);
    spec->predict = (volley_predict_rule)move_small(c, spec->predict, VOLLEY_PREDICT_COUNT - 1);
    move_real(c, &spec->cut);
    spec->proba = (volley_proba_rule)move_small(c, spec->proba, VOLLEY_PROBA_COUNT - 1);
    move_values(c, &spec->labels);
    move_small(c, 0, 0); /* reserved */
}

bool volley_is_transport(const void *bytes, size_t size)
{
    return size >= sizeof signature && memcmp(bytes, signature, sizeof signature) == 0;
}

volley_status volley_spec_write(const volley_spec *spec, volley_buffer *bytes, volley_error *err)
{
    volley_spec copy = *spec;
    codec c = {.out = bytes};
    move_items(&c, signature, 1, sizeof signature);
    move_integer(&c, VERSION);
    move_spec(&c, &copy);
    if (!c.failed) return VOLLEY_OK;
    return volley_fail(
        err, VOLLEY_BAD_MODEL,
        "the model is incomplete, too large for memory, or past a limit: %d features, %d outputs, "
        "%d nodes, %d categories in a feature",
        VOLLEY_MAX_FEATURES, VOLLEY_MAX_OUTPUTS, VOLLEY_MAX_NODES, VOLLEY_MAX_CATEGORIES);
}

volley_status volley_spec_read(const volley_buffer *bytes, volley_arena *arena, volley_spec *spec,
                               volley_error *err)
{
    codec c = {.at = bytes->data, .left = bytes->size, .arena = arena};
    move_items(&c, NULL, 1, sizeof signature);
    int64_t version = move_integer(&c, 0);
    if (!c.failed && version != VERSION)
        return volley_fail(
            err, VOLLEY_BAD_MODEL,
            "the model's bytes have version %lld, but this Volley reads version %d: install the "
            "same Volley on both sides",
            (long long)version, VERSION);
    move_spec(&c, spec);
    if (c.failed || c.left)
        return volley_fail(err, VOLLEY_BAD_MODEL, "the model's bytes are cut short or corrupt");
    return VOLLEY_OK;
}
