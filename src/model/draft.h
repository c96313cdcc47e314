/* Model files, read as far as a spec that the caller may amend before it is built: with a wrapper's
 * labels and missing marker, say, or a pipeline's inputs, columns and features. */
#ifndef VOLLEY_MODEL_DRAFT_H
#define VOLLEY_MODEL_DRAFT_H

#include "base/buffer.h"
#include "model/spec.h"

/* All zeroes means empty. */
typedef struct {
    volley_spec spec;     /* a reader gives it one input, column and feature for each of the library's */
    volley_buffer blocks; /* pointers to the memory that `spec` uses */
} volley_draft;

/* Whose `predict` the model follows. XGBoost's wrappers stop at the best iteration; classifiers give
 * labels, which a reader sets to 0, 1, ... */
typedef enum {
    VOLLEY_AS_SAVED, /* what the file says; a booster if it does not */
    VOLLEY_AS_BOOSTER,
    VOLLEY_AS_REGRESSOR, /* or ranker */
    VOLLEY_AS_CLASSIFIER
} volley_role;

/* `bytes` is borrowed. Reset `draft` afterwards, even on failure. */
volley_status volley_read_xgboost(const void *bytes, size_t size, volley_role role, volley_draft *draft,
                                  volley_error *err);
volley_status volley_read_lightgbm(const void *bytes, size_t size, volley_role role, volley_draft *draft,
                                   volley_error *err);

/* Zeroed memory that lasts until the draft is reset; NULL if there is none. */
void *volley_draft_alloc(volley_draft *draft, size_t count, size_t size);

void volley_draft_reset(volley_draft *draft);

#endif
