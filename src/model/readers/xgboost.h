/* What the parts of the XGBoost reader share. */
#ifndef VOLLEY_MODEL_READERS_XGBOOST_H
#define VOLLEY_MODEL_READERS_XGBOOST_H

#include "base/error.h"
#include "model/draft.h"
#include "model/readers/ubjson.h"

#define volley_xgboost_corrupt(err, field)                                                                   \
    volley_fail(err, VOLLEY_BAD_MODEL, "the XGBoost model's '%s' is absent, corrupt or past a limit", field)

/* Refuses a field that is not `known`, since it might change the scores. */
volley_status volley_xgboost_expect_fields(const volley_ubj *object, const char *known, volley_error *err);

/* A count that is written as a string: `absent` if there is none, or -1 if it is not a count. */
int64_t volley_xgboost_count(const volley_ubj *object, const char *key, int64_t absent);

/* Reads the first `n_trees` of `model`. `weights` are DART's, or NULL; `detours` has DART round as the
 * wrappers did before version 3.4. */
volley_status volley_xgboost_read_trees(const volley_ubj *model, const volley_ubj *weights, bool detours,
                                        uint32_t n_trees, volley_draft *draft, volley_error *err);

#endif
