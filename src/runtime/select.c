#include "runtime/select.h"

#include <stdlib.h>
#include <string.h>

#include "arrow/array.h"
#include "arrow/schema.h"
#include "arrow/stream.h"
#include "base/error.h"

typedef struct {
    volley_query *query;
    struct ArrowArrayStream input;
    struct ArrowSchema schema;
    int64_t n_picks, picks[];
} selection;

static bool is_null_type(const struct ArrowSchema *schema)
{
    return strcmp(schema->format, "n") == 0;
}

static volley_status check_type(const struct ArrowSchema *found, const struct ArrowSchema *wanted,
                                const char *column, volley_error *err)
{
    if (is_null_type(wanted)) return VOLLEY_OK;
    if (!volley_format_matches(found, wanted))
        return volley_fail(err, VOLLEY_BAD_ARGUMENT,
                           "column '%s': expected the Arrow format '%s', found '%s'%s", column,
                           wanted->format, found->format, found->dictionary ? " with a dictionary" : "");
    volley_status status = VOLLEY_OK;
    for (int64_t i = 0; !status && i < wanted->n_children; i++)
        status = check_type(found->children[i], wanted->children[i], column, err);
    return status;
}

static volley_status check_picks(const selection *select, const struct ArrowSchema *input,
                                 const struct ArrowSchema *wanted, int64_t *used, volley_error *err)
{
    volley_status status = VOLLEY_OK;
    for (int64_t i = 0; !status && i < wanted->n_children; i++) {
        const struct ArrowSchema *field = wanted->children[i];
        int64_t pick = *used < select->n_picks ? select->picks[(*used)++] : INT64_MAX;
        if (pick == VOLLEY_PICK_STRUCT && strcmp(field->format, "+s") == 0)
            status = check_picks(select, input, field, used, err);
        else if (pick >= 0 && pick < input->n_children)
            status = check_type(input->children[pick], field, field->name, err);
        else
            status = volley_fail(err, VOLLEY_BAD_ARGUMENT, "no column of the input is picked for '%s'",
                                 field->name);
    }
    return status;
}

/* Replaces each part of a view that `wanted` gives the null type. */
static volley_status blank_nulls(const struct ArrowSchema *wanted, struct ArrowArray *view, volley_error *err)
{
    volley_status status = VOLLEY_OK;
    if (is_null_type(wanted)) {
        int64_t length = view->length;
        volley_array_reset(view);
        status = volley_view_init(view, NULL, length, 0, 0, err);
        view->null_count = length;
    }
    for (int64_t i = 0; !status && i < wanted->n_children; i++)
        status = blank_nulls(wanted->children[i], view->children[i], err);
    return status;
}

static volley_status pick_struct(struct ArrowArray *batch, const struct ArrowSchema *wanted,
                                 const int64_t **picks, struct ArrowArray *out, volley_error *err)
{
    volley_status status = volley_view_init(out, NULL, batch->length, 1, wanted->n_children, err);
    for (int64_t i = 0; !status && i < wanted->n_children; i++) {
        int64_t pick = *(*picks)++;
        status = pick == VOLLEY_PICK_STRUCT
                     ? pick_struct(batch, wanted->children[i], picks, out->children[i], err)
                     : volley_array_column(batch, pick, out->children[i], err);
    }
    return status;
}

static volley_status next_batch(void *state, struct ArrowArray *out, volley_error *err)
{
    selection *select = state;
    struct ArrowArray batch;
    volley_status status = volley_query_pull(select->query, &select->input, &batch, err);
    if (status || !batch.release) return status;
    const int64_t *picks = select->picks;
    status = pick_struct(&batch, &select->schema, &picks, out, err);
    if (!status) status = blank_nulls(&select->schema, out, err);
    if (status) volley_array_reset(out);
    volley_array_reset(&batch);
    return status;
}

static void free_selection(void *state)
{
    selection *select = state;
    volley_stream_reset(&select->input);
    volley_schema_reset(&select->schema);
    volley_owner_drop(&select->query->owner);
    free(select);
}

volley_status volley_select(volley_query *query, struct ArrowArrayStream *input, const int64_t *picks,
                            int64_t n_picks, const struct ArrowSchema *schema, struct ArrowArrayStream *out,
                            volley_error *err)
{
    selection *select = malloc(sizeof *select + (size_t)n_picks * sizeof *picks);
    if (!select) {
        volley_stream_reset(input);
        return volley_no_memory(err);
    }
    *select = (selection){.query = query, .input = volley_stream_move(input), .n_picks = n_picks};
    volley_owner_keep(&query->owner);
    for (int64_t i = 0; i < n_picks; i++) select->picks[i] = picks[i];

    struct ArrowSchema found = {0};
    int64_t used = 0;
    volley_status status = volley_stream_schema(&select->input, &found, err);
    if (!status) status = check_picks(select, &found, schema, &used, err);
    if (!status && used < n_picks)
        status = volley_fail(err, VOLLEY_BAD_ARGUMENT, "more columns are picked than the schema has");
    if (!status) status = volley_schema_copy(schema, NULL, &select->schema, err);
    volley_schema_reset(&found);
    if (!status)
        return volley_stream_init(out, schema, (volley_source){next_batch, free_selection, select}, err);
    free_selection(select);
    return status;
}
