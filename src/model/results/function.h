/* A model as a volley_function: a batch of arguments in, a column of the declared type out. */
#ifndef VOLLEY_MODEL_RESULTS_FUNCTION_H
#define VOLLEY_MODEL_RESULTS_FUNCTION_H

#include "model/results/column.h"
#include "model/results/selection.h"

/* All zeroes means empty. */
typedef struct {
    volley_selection selection;
    volley_output output;
    int32_t width;
    int threads;
    volley_layout layout;
    int64_t n_leaves;
    volley_leaf *leaves; /* the caller fills these in, and the function releases their labels */
} volley_model_function;

/* The schemas are borrowed for this call only. Reset `function` afterwards, even on failure. */
volley_status volley_model_function_init(volley_model_function *function, const volley_model *model,
                                         const struct ArrowSchema *arguments, volley_column_picks picks,
                                         volley_output output, const struct ArrowSchema *result,
                                         volley_error *err);

/* `state` is a volley_model_function, and `batch` has the type that it was made for. */
volley_function_call volley_model_function_call;

void volley_model_function_reset(volley_model_function *function);

#endif
