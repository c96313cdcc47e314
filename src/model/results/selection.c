#include "model/results/selection.h"

#include <stdlib.h>
#include <string.h>

#include "arrow/type.h"
#include "base/error.h"
#include "model/scorer.h"

static bool is_struct(const struct ArrowSchema *schema)
{
    return volley_type_of(schema).kind == VOLLEY_TYPE_STRUCT;
}

volley_status volley_selection_init(volley_selection *selection, const volley_model *model,
                                    const struct ArrowSchema *schema, volley_column_picks picks,
                                    volley_error *err)
{
    if (picks.nested && is_struct(schema) && schema->n_children) schema = schema->children[0];
    if (!is_struct(schema)) return volley_fail(err, VOLLEY_BAD_ARGUMENT, "expected a struct of columns");
    for (int64_t i = 0; i < picks.count; i++)
        if (picks.columns[i] >= schema->n_children)
            return volley_fail(err, VOLLEY_BAD_ARGUMENT, "the batch has no column %d", picks.columns[i]);

    size_t room = (size_t)picks.count + 1;
    *selection = (volley_selection){
        .count = picks.count, .columns = malloc(room * sizeof(int32_t)), .nested = picks.nested};
    struct ArrowSchema absent = {.format = "n", .name = ""}, view = *schema;
    view.n_children = picks.count;
    view.children = (struct ArrowSchema **)malloc(room * sizeof *view.children);

    volley_status status = view.children && selection->columns ? VOLLEY_OK : volley_no_memory(err);
    if (!status) {
        for (int64_t i = 0; i < picks.count; i++) {
            int32_t column = selection->columns[i] = picks.columns[i];
            view.children[i] = column < 0 ? &absent : schema->children[column];
        }
        status = volley_scorer_new(model, &view, VOLLEY_BIND_POSITION, &selection->scorer, err);
    }
    for (int64_t i = 0; !status && picks.gaps && i < picks.count; i++)
        if (picks.columns[i] >= 0) selection->scorer->origins[i].gap = picks.gaps[picks.columns[i]];
    free((void *)view.children);
    return status;
}

volley_status volley_selection_score(const volley_selection *selection, const struct ArrowArray *batch,
                                     volley_output output, int threads, double *scores, volley_error *err)
{
    const struct ArrowArray *parent = selection->nested ? batch->children[0] : batch;
    struct ArrowArray view = *parent;
    if (selection->nested) {
        view.offset += batch->offset;
        view.length = batch->length;
        view.null_count = parent->null_count ? -1 : 0;
    }
    struct ArrowArray absent = {.length = view.offset + view.length, .null_count = view.offset + view.length};
    view.n_children = selection->count;
    view.children = (struct ArrowArray **)malloc(((size_t)selection->count + 1) * sizeof *view.children);
    if (!view.children) return volley_no_memory(err);
    for (int64_t i = 0; i < selection->count; i++)
        view.children[i] = selection->columns[i] < 0 ? &absent : parent->children[selection->columns[i]];

    volley_status status = volley_scorer_run(selection->scorer, &view, output, threads, scores, err);
    free((void *)view.children);
    return status;
}

void volley_selection_reset(volley_selection *selection)
{
    volley_scorer_free(selection->scorer);
    free(selection->columns);
    *selection = (volley_selection){0};
}
