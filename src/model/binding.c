/* Matching a model's inputs to the columns of a schema. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "model/scorer.h"

enum { LISTED_BYTES = 1400, LISTED_COLUMN_BYTES = 400 };

typedef struct {
    const char *name;
    int64_t child;
} named_column;

volley_feature_label volley_label_of(const volley_spec *spec, int64_t input)
{
    volley_feature_label label;
    if (spec->input_names)
        snprintf(label.text, sizeof label.text, "feature '%.256s'", spec->input_names[input]);
    else
        snprintf(label.text, sizeof label.text, "feature %lld", (long long)input);
    return label;
}

volley_scorer *volley_scorer_alloc(const volley_model *model)
{
    size_t n_inputs = (size_t)model->spec.n_inputs, n_columns = (size_t)model->spec.n_columns;
    volley_scorer *scorer =
        calloc(1, sizeof *scorer + n_inputs * (sizeof(volley_origin) + sizeof(volley_type)) + n_columns);
    if (!scorer) return NULL;
    scorer->model = model;
    scorer->origins = (volley_origin *)(scorer + 1);
    scorer->types = (volley_type *)(scorer->origins + n_inputs);
    scorer->modes = (uint8_t *)(scorer->types + n_inputs);
    return scorer;
}

void volley_scorer_free(volley_scorer *scorer)
{
    free(scorer);
}

/* Floats pass for text because a column of nothing but gaps often has that type. */
static bool can_read(const volley_column *column, volley_type type)
{
    if (!column->categories.count || column->categories.kind != VOLLEY_TEXTS) return volley_is_number(type);
    return type.kind == VOLLEY_TYPE_STRING || type.kind == VOLLEY_TYPE_NULL ||
           type.kind == VOLLEY_TYPE_FLOAT ||
           (column->flags & VOLLEY_NUMBERS_ARE_CODES && volley_is_number(type));
}

volley_status volley_scorer_complete(volley_scorer *scorer, volley_error *err)
{
    const volley_model *model = scorer->model;
    for (int64_t c = 0; c < model->spec.n_columns; c++) {
        const volley_column *column = &model->spec.columns[c];
        volley_type type = scorer->types[column->input];
        if (can_read(column, type)) continue;
        bool wants_text = column->categories.count && column->categories.kind == VOLLEY_TEXTS;
        return volley_fail(err, VOLLEY_BAD_DATA, "%s: expected %s, found %s",
                           volley_label_of(&model->spec, column->input).text,
                           wants_text ? "strings" : "numbers",
                           type.kind == VOLLEY_TYPE_STRING ? "string" : volley_type_name(type));
    }
    if (model->transform) volley_transform_bind(model->transform, scorer->types, scorer->modes);
    return VOLLEY_OK;
}

static void bind_input(volley_scorer *scorer, int64_t input, int64_t child, const struct ArrowSchema *field)
{
    scorer->origins[input].child = child;
    if (field->dictionary) scorer->origins[input].index_type = volley_type_of(field);
    scorer->types[input] = volley_cell_type(field->dictionary ? field->dictionary : field);
}

static const char *name_of(const struct ArrowSchema *field)
{
    return field->name ? field->name : "";
}

static bool has_names(const struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++) {
        const char *name = name_of(schema->children[i]);
        char number[24];
        snprintf(number, sizeof number, "%lld", (long long)i);
        if (*name && strcmp(name + (*name == '_'), number) != 0) return true;
    }
    return false;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const named_column *)a)->name, ((const named_column *)b)->name);
}

static int compare_underscored_names(const void *a, const void *b)
{
    const unsigned char *x = (const unsigned char *)((const named_column *)a)->name;
    const unsigned char *y = (const unsigned char *)((const named_column *)b)->name;
    for (;; x++, y++) {
        int difference = (*x == ' ' ? '_' : *x) - (*y == ' ' ? '_' : *y);
        if (difference || !*x) return difference;
    }
}

typedef struct {
    char text[LISTED_BYTES];
    size_t size, limit;
    int64_t count, left_out;
} name_list;

static void list_name(name_list *list, const char *name)
{
    if (list->left_out || list->size + strlen(name) + sizeof ", ''" > list->limit)
        list->left_out++;
    else
        list->size += (size_t)snprintf(list->text + list->size, list->limit - list->size, "%s'%s'",
                                       list->count ? ", " : "", name);
    list->count++;
}

static volley_status report_absent(const name_list *absent, const struct ArrowSchema *schema,
                                   volley_error *err)
{
    name_list present = {.limit = LISTED_COLUMN_BYTES};
    for (int64_t i = 0; i < schema->n_children; i++) list_name(&present, name_of(schema->children[i]));
    char more[40] = "";
    if (absent->left_out) snprintf(more, sizeof more, " and %lld more", (long long)absent->left_out);
    return volley_fail(err, VOLLEY_BAD_DATA, "missing feature%s %s%s; the columns are %s%s",
                       absent->count > 1 ? "s" : "", absent->text, more, present.text,
                       present.left_out ? ", ..." : "");
}

static volley_status bind_by_name(volley_scorer *scorer, const struct ArrowSchema *schema, volley_error *err)
{
    const volley_spec *spec = &scorer->model->spec;
    int (*compare)(const void *, const void *) =
        spec->underscored_names ? compare_underscored_names : compare_names;
    size_t count = (size_t)schema->n_children;
    named_column *columns = malloc(count * sizeof *columns);
    if (!columns) return volley_no_memory(err);
    for (size_t i = 0; i < count; i++) columns[i] = (named_column){name_of(schema->children[i]), (int64_t)i};
    qsort(columns, count, sizeof *columns, compare);

    volley_status status = VOLLEY_OK;
    name_list absent = {.limit = LISTED_BYTES};
    for (int64_t input = 0; input < spec->n_inputs && !status; input++) {
        named_column wanted = {.name = spec->input_names[input]};
        const named_column *found = bsearch(&wanted, columns, count, sizeof *columns, compare);
        if (!found)
            list_name(&absent, wanted.name);
        else if ((found > columns && compare(found - 1, found) == 0) ||
                 (found + 1 < columns + count && compare(found + 1, found) == 0))
            status = volley_fail(err, VOLLEY_BAD_DATA, "%s: expected one column of that name, found several",
                                 volley_label_of(spec, input).text);
        else
            bind_input(scorer, input, found->child, schema->children[found->child]);
    }
    free(columns);
    return !status && absent.count ? report_absent(&absent, schema, err) : status;
}

static volley_status bind(volley_scorer *scorer, const struct ArrowSchema *schema, volley_binding binding,
                          volley_error *err)
{
    const volley_spec *spec = &scorer->model->spec;
    scorer->n_children = schema->n_children;
    volley_type only = schema->n_children == 1 ? volley_type_of(schema->children[0]) : (volley_type){0};
    if (only.kind == VOLLEY_TYPE_LIST || only.kind == VOLLEY_TYPE_FIXED_LIST) {
        scorer->list_type = only;
        for (int64_t i = 0; i < spec->n_inputs; i++)
            bind_input(scorer, i, 0, schema->children[0]->children[0]);
        return VOLLEY_OK;
    }
    if (binding == VOLLEY_BIND_AUTO && spec->input_names && has_names(schema))
        return bind_by_name(scorer, schema, err);
    if (schema->n_children != spec->n_inputs)
        return volley_fail(err, VOLLEY_BAD_DATA, "expected %lld features, found %lld columns",
                           (long long)spec->n_inputs, (long long)schema->n_children);
    for (int64_t i = 0; i < spec->n_inputs; i++) bind_input(scorer, i, i, schema->children[i]);
    return VOLLEY_OK;
}

volley_status volley_scorer_new(const volley_model *model, const struct ArrowSchema *schema,
                                volley_binding binding, volley_scorer **out, volley_error *err)
{
    volley_type type = volley_type_of(schema);
    if (type.kind != VOLLEY_TYPE_STRUCT)
        return volley_fail(err, VOLLEY_BAD_ARGUMENT, "expected a struct of columns, found %s",
                           volley_type_name(type));
    volley_scorer *scorer = volley_scorer_alloc(model);
    if (!scorer) return volley_no_memory(err);
    volley_status status = bind(scorer, schema, binding, err);
    if (!status) status = volley_scorer_complete(scorer, err);
    if (status)
        volley_scorer_free(scorer);
    else
        *out = scorer;
    return status;
}
