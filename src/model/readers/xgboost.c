/* XGBoost's UBJSON: features, objective and booster. */
#include "model/readers/xgboost.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Versions are 100 * major + minor. */
enum { OLDEST_VERSION = 106, SORTS_QUANTILES = 304, NEWEST_VERSION = 304 };

typedef enum { BASE_AS_IS, BASE_LOGIT, BASE_LOG } base_rule;

typedef struct {
    const char *name;
    base_rule base;
    volley_link link;
} objective;

static const objective objectives[] = {
    {"binary:logistic", BASE_LOGIT, VOLLEY_LINK_LOGISTIC},
    {"reg:logistic", BASE_LOGIT, VOLLEY_LINK_LOGISTIC},
    {"binary:logitraw", BASE_AS_IS, VOLLEY_LINK_IDENTITY},
    {"binary:hinge", BASE_AS_IS, VOLLEY_LINK_STEP},
    {"multi:softprob", BASE_AS_IS, VOLLEY_LINK_SOFTMAX},
    {"multi:softmax", BASE_AS_IS, VOLLEY_LINK_SOFTMAX},
    {"count:poisson", BASE_LOG, VOLLEY_LINK_EXP},
    {"reg:gamma", BASE_LOG, VOLLEY_LINK_EXP},
    {"reg:tweedie", BASE_LOG, VOLLEY_LINK_EXP},
    {"survival:cox", BASE_LOG, VOLLEY_LINK_EXP},
    {"survival:aft", BASE_LOG, VOLLEY_LINK_EXP},
    {"reg:squarederror", BASE_AS_IS, VOLLEY_LINK_IDENTITY},
    {"reg:squaredlogerror", BASE_AS_IS, VOLLEY_LINK_IDENTITY},
    {"reg:absoluteerror", BASE_AS_IS, VOLLEY_LINK_IDENTITY},
    {"reg:pseudohubererror", BASE_AS_IS, VOLLEY_LINK_IDENTITY},
    {"reg:quantileerror", BASE_AS_IS, VOLLEY_LINK_SORT},
    {"rank:pairwise", BASE_AS_IS, VOLLEY_LINK_IDENTITY},
    {"rank:ndcg", BASE_AS_IS, VOLLEY_LINK_IDENTITY},
    {"rank:map", BASE_AS_IS, VOLLEY_LINK_IDENTITY},
};

typedef struct {
    const volley_ubj *learner;
    volley_draft *draft;
    int64_t version;
    volley_role role;
    volley_column *columns;
    double *base;
    volley_error *err;
} reader;

volley_status volley_xgboost_expect_fields(const volley_ubj *object, const char *known, volley_error *err)
{
    const volley_ubj *stranger = volley_ubj_stranger(object, known);
    if (!stranger) return VOLLEY_OK;
    return volley_fail(err, VOLLEY_UNSUPPORTED, "the XGBoost model has an unknown field '%.*s'",
                       (int)(stranger->key_size > 100 ? 100 : stranger->key_size),
                       (const char *)stranger->key);
}

int64_t volley_xgboost_count(const volley_ubj *object, const char *key, int64_t absent)
{
    const volley_ubj *value = volley_ubj_member(object, key);
    if (!value) return absent;
    char text[12], *end;
    volley_ubj_text(value, text, sizeof text);
    long long count = strtoll(text, &end, 10);
    return end == text || *end || count < 0 || count > INT32_MAX ? -1 : count;
}

static volley_status read_shape(reader *r)
{
    const volley_ubj *parameters = volley_ubj_member(r->learner, "learner_model_param");
    volley_spec *spec = &r->draft->spec;
    int64_t classes = volley_xgboost_count(parameters, "num_class", -1),
            targets = volley_xgboost_count(parameters, "num_target", 1);
    spec->n_inputs = volley_xgboost_count(parameters, "num_feature", -1);
    spec->n_outputs = classes > 1 ? classes : targets;
    if (spec->n_inputs < 1 || spec->n_inputs > VOLLEY_MAX_FEATURES)
        return volley_xgboost_corrupt(r->err, "num_feature");
    if (classes < 0 || spec->n_outputs < 1 || spec->n_outputs > VOLLEY_MAX_OUTPUTS)
        return volley_xgboost_corrupt(r->err, "num_class");
    spec->float32_features = spec->float32_sums = true;
    r->columns = volley_draft_columns(r->draft);
    if (!r->columns) return volley_no_memory(r->err);
    return volley_xgboost_expect_fields(
        parameters, "base_score boost_from_average num_class num_feature num_target ", r->err);
}

static volley_status read_names(reader *r)
{
    const volley_ubj *list = volley_ubj_member(r->learner, "feature_names"), *name = volley_ubj_first(list);
    uint32_t count = volley_ubj_length(list);
    if (!count) return VOLLEY_OK;
    if (count != r->draft->spec.n_inputs) return volley_xgboost_corrupt(r->err, "feature_names");
    const char **names = volley_arena_alloc(&r->draft->arena, count, sizeof(char *));
    if (!names) return volley_no_memory(r->err);
    for (uint32_t i = 0; i < count; i++, name = volley_ubj_next(name)) {
        if (name->marker != 'S') return volley_xgboost_corrupt(r->err, "feature_names");
        names[i] = volley_arena_copy(&r->draft->arena, name->data, name->count);
        if (!names[i]) return volley_no_memory(r->err);
    }
    r->draft->spec.input_names = names;
    return VOLLEY_OK;
}

/* One number, or a bracketed list with one for each output. */
static volley_status read_base(reader *r, base_rule rule)
{
    const volley_ubj *value =
        volley_ubj_member(volley_ubj_member(r->learner, "learner_model_param"), "base_score");
    int64_t n_outputs = r->draft->spec.n_outputs, count = 0;
    if (!value || value->marker != 'S') return volley_xgboost_corrupt(r->err, "base_score");
    char *at = volley_arena_copy(&r->draft->arena, value->data, value->count), *end;
    if (!at || !VOLLEY_ALLOC(&r->draft->arena, r->base, n_outputs)) return volley_no_memory(r->err);
    for (at += *at == '['; count < n_outputs; at = end + (*end == ',')) {
        float score = (float)volley_parse_real(at, &end);
        if (end == at) break;
        if (rule == BASE_LOGIT) score = -logf(1.0F / fminf(fmaxf(score, 1e-6F), 1.0F - 1e-6F) - 1.0F);
        r->base[count++] = rule == BASE_LOG ? logf(score) : score;
    }
    if ((count != 1 && count != n_outputs) || (*at && *at != ']'))
        return volley_xgboost_corrupt(r->err, "base_score");
    for (; count < n_outputs; count++) r->base[count] = r->base[0];
    r->draft->spec.base = r->base;
    return VOLLEY_OK;
}

static void settle_role(reader *r)
{
    if (r->role != VOLLEY_AS_SAVED) return;
    const volley_ubj *wrapper =
        volley_ubj_member(volley_ubj_member(r->learner, "attributes"), "scikit_learn");
    static const char mark[] = "\"_estimator_type\": \"classifier\"";
    if (!wrapper || wrapper->marker != 'S')
        r->role = VOLLEY_AS_BOOSTER;
    else
        r->role = memmem(wrapper->data, wrapper->count, mark, strlen(mark)) ? VOLLEY_AS_CLASSIFIER
                                                                            : VOLLEY_AS_REGRESSOR;
}

static volley_status read_objective(reader *r)
{
    volley_spec *spec = &r->draft->spec;
    char name[100];
    if (!volley_ubj_text(volley_ubj_member(volley_ubj_member(r->learner, "objective"), "name"), name,
                         sizeof name))
        return volley_xgboost_corrupt(r->err, "objective");
    const objective *found = NULL;
    for (size_t i = 0; i < sizeof objectives / sizeof *objectives; i++)
        if (strcmp(name, objectives[i].name) == 0) found = &objectives[i];
    if (!found)
        return volley_fail(r->err, VOLLEY_UNSUPPORTED, "the XGBoost objective '%s' is not native", name);
    if (!volley_draft_print(r->draft, &spec->kind, "XGBoost %s", name)) return volley_no_memory(r->err);

    spec->link =
        found->link == VOLLEY_LINK_SORT && r->version < SORTS_QUANTILES ? VOLLEY_LINK_IDENTITY : found->link;
    bool is_classifier = r->role == VOLLEY_AS_CLASSIFIER, is_multiclass = spec->link == VOLLEY_LINK_SOFTMAX;
    if (is_classifier || is_multiclass || spec->link == VOLLEY_LINK_LOGISTIC)
        spec->proba = spec->n_outputs == 1 ? VOLLEY_PROBA_BINARY : VOLLEY_PROBA_RESPONSE;
    spec->cut = 0.5;
    int32_t n_classes = (int32_t)spec->n_outputs;
    if (strcmp(name, "multi:softmax") == 0) {
        spec->predict = VOLLEY_PREDICT_ARGMAX_RAW;
    } else if (is_classifier && is_multiclass && n_classes > 2) {
        spec->predict = VOLLEY_PREDICT_ARGMAX_PROBA;
    } else if (is_classifier) {
        spec->predict = VOLLEY_PREDICT_RESPONSE_ABOVE;
        n_classes = 2;
    }
    if (is_classifier && !volley_draft_number_labels(r->draft, n_classes)) return volley_no_memory(r->err);
    return read_base(r, found->base);
}

static volley_status read_text_categories(reader *r, const volley_ubj *offsets, const volley_ubj *bytes,
                                          volley_values *out)
{
    int64_t *starts;
    if (!VOLLEY_ALLOC(&r->draft->arena, starts, offsets->count)) return volley_no_memory(r->err);
    if (!volley_ubj_integers(offsets, offsets->count, starts) || starts[offsets->count - 1] > bytes->count ||
        (bytes->count && bytes->item_marker != 'i' && bytes->item_marker != 'U'))
        return volley_xgboost_corrupt(r->err, "cats");
    /* XGBoost measures pandas' strings in characters and then cuts their bytes, which garbles them. */
    for (uint32_t i = 0; i < bytes->count; i++)
        if (bytes->data[i] >= 0x80)
            return volley_fail(r->err, VOLLEY_UNSUPPORTED,
                               "XGBoost does not store categories outside ASCII faithfully");
    *out = (volley_values){.kind = VOLLEY_TEXTS,
                           .count = (int32_t)offsets->count - 1,
                           .integers = starts,
                           .text = volley_arena_copy(&r->draft->arena, bytes->data, bytes->count)};
    return out->text ? VOLLEY_OK : volley_no_memory(r->err);
}

static volley_status read_integer_categories(reader *r, const volley_ubj *encoding, const volley_ubj *values,
                                             volley_values *out)
{
    /* XGBoost's numbers for its array types. It stores unsigned ones as if they were signed. */
    enum { INT8_ARRAY = 9, UINT16_ARRAY = 12, UINT32_ARRAY = 14, INT64_ARRAY = 15 };
    const volley_ubj *type = volley_ubj_member(encoding, "type");
    int kind = type && type->marker == 'i' ? type->data[0] : 0;
    if (kind < INT8_ARRAY || kind > INT64_ARRAY)
        return volley_fail(r->err, VOLLEY_UNSUPPORTED, "the XGBoost model has categories of type %d", kind);
    int64_t *integers;
    if (!VOLLEY_ALLOC(&r->draft->arena, integers, values->count)) return volley_no_memory(r->err);
    if (!volley_ubj_integers(values, values->count, integers)) return volley_xgboost_corrupt(r->err, "cats");
    int64_t mask = kind == UINT16_ARRAY ? UINT16_MAX : kind == UINT32_ARRAY ? (int64_t)UINT32_MAX : -1;
    for (uint32_t i = 0; i < values->count; i++) integers[i] &= mask;
    *out = (volley_values){.kind = VOLLEY_INTEGERS, .count = (int32_t)values->count, .integers = integers};
    return VOLLEY_OK;
}

static volley_status read_categories(reader *r, const volley_ubj *model)
{
    const volley_ubj *list = volley_ubj_member(volley_ubj_member(model, "cats"), "enc"),
                     *encoding = volley_ubj_first(list);
    uint32_t count = volley_ubj_length(list);
    if (count && count != r->draft->spec.n_inputs) return volley_xgboost_corrupt(r->err, "cats");
    for (uint32_t i = 0; i < count; i++, encoding = volley_ubj_next(encoding)) {
        const volley_ubj *offsets = volley_ubj_member(encoding, "offsets"),
                         *values = volley_ubj_member(encoding, "values");
        if (!values || values->marker != '[' || (offsets && offsets->marker != '['))
            return volley_xgboost_corrupt(r->err, "cats");
        if (offsets ? offsets->count < 2 : !values->count) continue;
        volley_column *column = &r->columns[i];
        column->flags = VOLLEY_REFUSE_UNKNOWN | VOLLEY_NUMBERS_ARE_CODES;
        column->unknown_code = column->missing_code = NAN;
        volley_status status = offsets ? read_text_categories(r, offsets, values, &column->categories)
                                       : read_integer_categories(r, encoding, values, &column->categories);
        if (status) return status;
    }
    return VOLLEY_OK;
}

/* A booster uses every tree, but the wrappers stop at the best iteration. */
static volley_status count_used_trees(reader *r, const volley_ubj *model, uint32_t *n_trees)
{
    const volley_ubj *attributes = volley_ubj_member(r->learner, "attributes");
    if (r->role == VOLLEY_AS_BOOSTER || !volley_ubj_member(attributes, "best_iteration")) return VOLLEY_OK;
    int64_t rounds = volley_xgboost_count(attributes, "best_iteration", -1) + 1, used = -1;
    const volley_ubj *ends = volley_ubj_member(model, "iteration_indptr");
    if (!ends) {
        int64_t parallel =
            volley_xgboost_count(volley_ubj_member(model, "gbtree_model_param"), "num_parallel_tree", 1);
        if (rounds * parallel <= *n_trees) used = rounds * parallel * r->draft->spec.n_outputs;
    } else if (ends->marker == '[' && rounds < ends->count) {
        int64_t *places;
        if (!VOLLEY_ALLOC(&r->draft->arena, places, ends->count)) return volley_no_memory(r->err);
        if (volley_ubj_integers(ends, ends->count, places)) used = places[rounds];
    }
    if (used < 1 || used > *n_trees) return volley_xgboost_corrupt(r->err, "best_iteration");
    *n_trees = (uint32_t)used;
    return VOLLEY_OK;
}

static volley_status read_forest(reader *r, const volley_ubj *booster)
{
    const volley_ubj *inner = volley_ubj_member(booster, "gbtree");
    const volley_ubj *model = volley_ubj_member(inner ? inner : booster, "model");
    const volley_ubj *weights = volley_ubj_member(booster, "weight_drop");
    bool detours = weights && r->role != VOLLEY_AS_BOOSTER; /* until the weights moved into the model */
    if (!weights) weights = volley_ubj_member(model, "weight_drop");
    uint32_t n_trees = volley_ubj_length(volley_ubj_member(model, "trees"));
    if (volley_xgboost_count(volley_ubj_member(model, "gbtree_model_param"), "num_trees", -1) != n_trees)
        return volley_xgboost_corrupt(r->err, "trees");
    volley_status status = volley_xgboost_expect_fields(
        model, "cats gbtree_model_param iteration_indptr tree_info trees weight_drop ", r->err);
    if (!status) status = read_categories(r, model);
    if (!status) status = count_used_trees(r, model, &n_trees);
    if (status) return status;
    return volley_xgboost_read_trees(model, weights && weights->count ? weights : NULL, detours, n_trees,
                                     r->draft, r->err);
}

static volley_status read_linear(reader *r, const volley_ubj *model)
{
    volley_spec *spec = &r->draft->spec;
    const volley_ubj *array = volley_ubj_member(model, "weights");
    int64_t n_weights = spec->n_inputs * spec->n_outputs;
    double *weights;
    if (!array || array->marker != '[' || array->count != n_weights + spec->n_outputs)
        return volley_xgboost_corrupt(r->err, "weights");
    if (!VOLLEY_ALLOC(&r->draft->arena, weights, array->count)) return volley_no_memory(r->err);
    if (!volley_ubj_reals(array, array->count, weights)) return volley_xgboost_corrupt(r->err, "weights");
    /* Every output starts from the first base margin. */
    for (int64_t k = spec->n_outputs - 1; k >= 0; k--) r->base[k] = r->base[0] + weights[n_weights + k];
    spec->weights = weights;
    return volley_xgboost_expect_fields(model, "boosted_rounds weights ", r->err);
}

static volley_status read_booster(reader *r)
{
    const volley_ubj *booster = volley_ubj_member(r->learner, "gradient_booster");
    char name[100];
    if (!volley_ubj_text(volley_ubj_member(booster, "name"), name, sizeof name))
        return volley_xgboost_corrupt(r->err, "gradient_booster");
    volley_status status = volley_xgboost_expect_fields(booster, "gbtree model name weight_drop ", r->err);
    if (status) return status;
    if (strcmp(name, "gbtree") == 0 || strcmp(name, "dart") == 0) return read_forest(r, booster);
    if (strcmp(name, "gblinear") == 0) return read_linear(r, volley_ubj_member(booster, "model"));
    return volley_fail(r->err, VOLLEY_UNSUPPORTED, "the XGBoost booster '%s' is not native", name);
}

static volley_status read_document(reader *r, const volley_ubj *document)
{
    int64_t version[3];
    r->learner = volley_ubj_member(document, "learner");
    if (volley_ubj_member(document, "Model"))
        return volley_fail(r->err, VOLLEY_UNSUPPORTED, "this is an XGBoost checkpoint, not a saved model");
    if (!r->learner) return volley_xgboost_corrupt(r->err, "learner");
    if (!volley_ubj_integers(volley_ubj_member(document, "version"), 3, version) ||
        (uint64_t)version[0] > 99 || (uint64_t)version[1] > 99)
        return volley_xgboost_corrupt(r->err, "version");
    r->version = 100 * version[0] + version[1];
    if (r->version < OLDEST_VERSION || r->version > NEWEST_VERSION)
        return volley_fail(r->err, VOLLEY_UNSUPPORTED, "models of XGBoost %d.%d are not native",
                           (int)version[0], (int)version[1]);
    settle_role(r);
    volley_status status = volley_xgboost_expect_fields(
        r->learner, "attributes feature_names feature_types gradient_booster learner_model_param objective ",
        r->err);
    if (!status) status = read_shape(r);
    if (!status) status = read_names(r);
    if (!status) status = read_objective(r);
    return status ? status : read_booster(r);
}

volley_status volley_read_xgboost(const void *bytes, size_t size, volley_role role, volley_draft *draft,
                                  volley_error *err)
{
    const char *text = bytes;
    if (size > 1 && text[0] == '{' && text[1] && strchr("\" \t\r\n", text[1]))
        return volley_fail(err, VOLLEY_UNSUPPORTED,
                           "this is JSON text; have XGBoost save the model as UBJSON (.ubj)");
    volley_buffer values = {0};
    reader r = {.draft = draft, .role = role, .err = err};
    volley_status status = volley_ubj_parse(bytes, size, &values, err);
    if (!status) status = read_document(&r, (const volley_ubj *)values.data);
    volley_buffer_reset(&values);
    return status;
}
