/* A scorer over some columns of a wider batch, in the model's order, with no copy. */
#ifndef VOLLEY_MODEL_RESULTS_SELECTION_H
#define VOLLEY_MODEL_RESULTS_SELECTION_H

#include <stdbool.h>

#include "volley.h"

typedef struct {
    int64_t count;
    const int32_t *columns; /* for each input, or for the one list that holds them all; -1 for none */
    bool nested;            /* the columns are those of the batch's first column, a struct */
    const int64_t *gaps;    /* NULL, or for each column the bytes between its numbers, as NumPy may have */
} volley_column_picks;

/* All zeroes means empty. Threads may share one. */
typedef struct {
    volley_scorer *scorer;
    int64_t count;
    int32_t *columns;
    bool nested;
} volley_selection;

/* `schema` and `picks` are borrowed for this call only. Reset `selection` afterwards, even on failure. */
volley_status volley_selection_init(volley_selection *selection, const volley_model *model,
                                    const struct ArrowSchema *schema, volley_column_picks picks,
                                    volley_error *err);

/* As volley_scorer_run. */
volley_status volley_selection_score(const volley_selection *selection, const struct ArrowArray *batch,
                                     volley_output output, int threads, double *scores, volley_error *err);

void volley_selection_reset(volley_selection *selection);

#endif
