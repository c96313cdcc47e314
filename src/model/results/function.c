#include "model/results/function.h"

#include <stdlib.h>

#include "arrow/array.h"
#include "base/error.h"

volley_status volley_model_function_init(volley_model_function *function, const volley_model *model,
                                         const struct ArrowSchema *arguments, volley_column_picks picks,
                                         volley_output output, const struct ArrowSchema *result,
                                         volley_error *err)
{
    *function =
        (volley_model_function){.output = output, .width = volley_model_width(model, output), .threads = 1};
    if (!function->width) return volley_fail(err, VOLLEY_BAD_ARGUMENT, "the model has no such output");
    volley_status status = volley_selection_init(&function->selection, model, arguments, picks, err);
    if (!status) status = volley_layout_init(&function->layout, result, err);
    if (status) return status;

    int64_t n_leaves = function->layout.type == VOLLEY_TYPE_STRUCT ? function->layout.n_children : 1;
    function->leaves = calloc((size_t)n_leaves + 1, sizeof *function->leaves);
    if (!function->leaves) return volley_no_memory(err);
    function->n_leaves = n_leaves;
    return VOLLEY_OK;
}

volley_status volley_model_function_call(void *state, const struct ArrowSchema *schema,
                                         const struct ArrowArray *batch, struct ArrowArray *result,
                                         volley_error *err)
{
    (void)schema;
    const volley_model_function *function = state;
    double *scores = malloc((size_t)(batch->length + 1) * (size_t)function->width * sizeof *scores);
    if (!scores) return volley_no_memory(err);
    volley_status status =
        volley_selection_score(&function->selection, batch, function->output, function->threads, scores, err);
    if (!status)
        status = volley_result_column(&function->layout, function->leaves, scores, batch->length,
                                      function->width, result, err);
    free(scores);
    return status;
}

void volley_model_function_reset(volley_model_function *function)
{
    for (int64_t i = 0; i < function->n_leaves; i++) volley_array_reset(&function->leaves[i].labels);
    free(function->leaves);
    volley_layout_reset(&function->layout);
    volley_selection_reset(&function->selection);
    *function = (volley_model_function){0};
}
