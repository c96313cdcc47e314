/* Building, loading and describing a model. */
#include "model/model.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "model/draft.h"

enum { READ_CHUNK = 1 << 20, SIGNATURE_SIZE = 16 };

static const size_t max_file_size = (size_t)1 << 33;

static bool fill_in_defaults(volley_draft *draft)
{
    volley_spec *spec = &draft->spec;
    if (!spec->columns && !volley_draft_columns(draft)) return false;
    if (!spec->features) {
        volley_feature *features;
        if (!VOLLEY_ALLOC(&draft->arena, features, spec->n_columns)) return false;
        for (int32_t i = 0; i < spec->n_columns; i++) features[i] = (volley_feature){.column = i, .code = -1};
        spec->features = features;
        spec->n_features = spec->n_columns;
    }
    if (!spec->kind) spec->kind = "model";
    return true;
}

static volley_status index_categories(volley_model *model, volley_error *err)
{
    const volley_spec *spec = &model->spec;
    model->input_categories = volley_arena_alloc(&model->arena, spec->n_inputs, sizeof(void *));
    if (!model->input_categories || !VOLLEY_ALLOC(&model->arena, model->indexes, spec->n_columns))
        return volley_no_memory(err);
    for (int64_t c = spec->n_columns - 1; c >= 0; c--) {
        const volley_column *column = &spec->columns[c];
        if (!column->categories.count) continue;
        model->input_categories[column->input] = &column->categories;
        volley_status status =
            volley_category_index_init(&model->indexes[c], &column->categories, &model->arena, err);
        if (status) return status;
    }
    return VOLLEY_OK;
}

/* Every model is made from its own bytes, so what travels is exactly what scores here. */
static volley_status take_bytes(volley_buffer bytes, volley_model **out, volley_error *err)
{
    volley_model *model = calloc(1, sizeof *model);
    if (!model) {
        volley_buffer_reset(&bytes);
        return volley_no_memory(err);
    }
    model->bytes = bytes;
    const volley_spec *spec = &model->spec;
    volley_status status = volley_spec_read(&model->bytes, &model->arena, &model->spec, err);
    if (!status) status = volley_spec_check(spec, err);
    if (!status) status = index_categories(model, err);
    if (!status && spec->transform_size) status = volley_transform_new(spec, &model->transform, err);
    if (!status && !VOLLEY_ALLOC(&model->arena, model->engines.uses_column, spec->n_columns))
        status = volley_no_memory(err);
    if (!status)
        status = spec->weights ? volley_linear_engines(spec, &model->arena, &model->engines, err)
                               : volley_forest_engines(spec, &model->arena, &model->engines, err);
    if (status)
        volley_model_free(model);
    else
        *out = model;
    return status;
}

volley_status volley_model_build(const volley_spec *spec, volley_model **out, volley_error *err)
{
    if (spec->n_inputs > VOLLEY_MAX_FEATURES || spec->n_columns > VOLLEY_MAX_FEATURES)
        return volley_fail(err, VOLLEY_BAD_MODEL, "the model has more than %d features", VOLLEY_MAX_FEATURES);
    volley_draft whole = {.spec = *spec};
    volley_buffer bytes = {0};
    volley_status status =
        fill_in_defaults(&whole) ? volley_spec_write(&whole.spec, &bytes, err) : volley_no_memory(err);
    volley_draft_reset(&whole);
    if (!status) return take_bytes(bytes, out, err);
    volley_buffer_reset(&bytes);
    return status;
}

static volley_file_reader *reader_for(const char *bytes, size_t size)
{
    if (size && bytes[0] == '{') return volley_read_xgboost;
    if (size >= 4 && memcmp(bytes, "tree", 4) == 0) return volley_read_lightgbm;
    if (size >= 7 && memcmp(bytes, "\xEF\xBB\xBFtree", 7) == 0) return volley_read_lightgbm;
    return NULL;
}

volley_status volley_model_from_bytes(const void *bytes, size_t size, volley_model **out, volley_error *err)
{
    if (volley_is_transport(bytes, size)) {
        volley_buffer copy = {0};
        return volley_buffer_append(&copy, bytes, size) ? take_bytes(copy, out, err) : volley_no_memory(err);
    }
    volley_file_reader *read = reader_for(bytes, size);
    if (!read)
        return volley_fail(err, VOLLEY_BAD_MODEL,
                           "expected an XGBoost UBJSON or LightGBM text model, found %s",
                           size ? "something else" : "no bytes");
    volley_draft draft = {0};
    volley_status status = read(bytes, size, VOLLEY_AS_SAVED, &draft, err);
    if (!status) status = volley_model_build(&draft.spec, out, err);
    volley_draft_reset(&draft);
    return status;
}

/* Stops early at what is plainly no model, such as a data file given by mistake. */
static volley_status read_file(FILE *file, volley_buffer *bytes, volley_error *err)
{
    for (;;) {
        if (!volley_buffer_reserve(bytes, READ_CHUNK)) return volley_no_memory(err);
        size_t got = fread(bytes->data + bytes->size, 1, READ_CHUNK, file);
        bytes->size += got;
        if (ferror(file)) return volley_fail(err, VOLLEY_SYSTEM, "%s", strerror(errno));
        if (got < READ_CHUNK) return VOLLEY_OK;
        if (!volley_is_transport(bytes->data, SIGNATURE_SIZE) &&
            !reader_for((const char *)bytes->data, SIGNATURE_SIZE))
            return VOLLEY_OK;
        if (bytes->size > max_file_size) return volley_fail(err, VOLLEY_BAD_MODEL, "larger than 8 GiB");
    }
}

volley_status volley_model_load(const char *path, volley_model **out, volley_error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file) return volley_fail(err, VOLLEY_SYSTEM, "%s: %s", path, strerror(errno));
    volley_buffer bytes = {0};
    volley_status status = read_file(file, &bytes, err);
    fclose(file);
    if (!status) status = volley_model_from_bytes(bytes.data, bytes.size, out, err);
    volley_buffer_reset(&bytes);
    if (status && err) volley_error_set(err, "%s: %s", path, err->message);
    return status;
}

void volley_model_free(volley_model *model)
{
    if (!model) return;
    volley_transform_free(model->transform);
    volley_arena_reset(&model->arena);
    volley_buffer_reset(&model->bytes);
    free(model);
}

const void *volley_model_peek_bytes(const volley_model *model, size_t *size)
{
    *size = model->bytes.size;
    return model->bytes.data;
}

const volley_spec *volley_model_peek_spec(const volley_model *model)
{
    return &model->spec;
}

const char *volley_model_kind(const volley_model *model)
{
    return model->spec.kind;
}

int32_t volley_model_feature_count(const volley_model *model)
{
    return (int32_t)model->spec.n_inputs;
}

const char *volley_model_feature_name(const volley_model *model, int32_t feature)
{
    const volley_spec *spec = &model->spec;
    return spec->input_names && feature >= 0 && feature < spec->n_inputs ? spec->input_names[feature] : NULL;
}

const volley_values *volley_model_categories(const volley_model *model, int32_t feature)
{
    return feature >= 0 && feature < model->spec.n_inputs ? model->input_categories[feature] : NULL;
}

const volley_values *volley_model_labels(const volley_model *model)
{
    return model->spec.labels.count ? &model->spec.labels : NULL;
}

int32_t volley_model_width(const volley_model *model, volley_output output)
{
    const volley_spec *spec = &model->spec;
    int32_t outputs = (int32_t)spec->n_outputs;
    switch (output) {
    case VOLLEY_RAW: return outputs;
    case VOLLEY_PROBA:
        return spec->proba == VOLLEY_PROBA_NONE ? 0 : spec->proba == VOLLEY_PROBA_BINARY ? 2 : outputs;
    case VOLLEY_PREDICT:
        if (spec->predict == VOLLEY_PREDICT_ARGMAX_RAW || spec->predict == VOLLEY_PREDICT_ARGMAX_PROBA)
            return 1;
        return outputs;
    }
    return 0;
}

int64_t volley_model_tree_count(const volley_model *model)
{
    return model->spec.forest.n_trees;
}

int64_t volley_model_leaf_count(const volley_model *model)
{
    return model->engines.n_leaves;
}

const volley_engine *volley_cheapest_engine(const volley_engines *engines, int64_t rows)
{
    rows = rows < 1 ? 1 : rows > VOLLEY_READ_ROWS ? VOLLEY_READ_ROWS : rows;
    const volley_engine *best = engines->items[0];
    for (int i = 1; i < VOLLEY_MAX_ENGINES && i < engines->count; i++)
        if (volley_engine_cost(engines->items[i], rows) < volley_engine_cost(best, rows))
            best = engines->items[i];
    return best;
}

const char *volley_model_kernel(const volley_model *model, int64_t rows)
{
    return volley_cheapest_engine(&model->engines, rows)->name;
}
