/* Model files, read as far as a spec that the caller may amend before it is built: with a wrapper's
 * labels and missing marker, say, or a pipeline's inputs, columns and features. */
#ifndef VOLLEY_MODEL_DRAFT_H
#define VOLLEY_MODEL_DRAFT_H

#include "model/arena.h"
#include "model/spec.h"

/* All zeroes means empty. */
typedef struct {
    volley_spec spec;   /* a reader gives it one input and column for each of the library's features */
    volley_arena arena; /* holds what `spec` points to */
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
typedef volley_status volley_file_reader(const void *bytes, size_t size, volley_role role,
                                         volley_draft *draft, volley_error *err);
volley_file_reader volley_read_xgboost, volley_read_lightgbm;

static inline void volley_draft_reset(volley_draft *draft)
{
    volley_arena_reset(&draft->arena);
    draft->spec = (volley_spec){0};
}

/* Gives the draft's inputs plain columns, and returns them; NULL without memory. */
volley_column *volley_draft_columns(volley_draft *draft);

/* Labels the classes 0, 1, ... */
bool volley_draft_number_labels(volley_draft *draft, int32_t count);

/* Points `*text` at a formatted string that lasts as long as the draft. */
__attribute__((format(printf, 3, 4))) bool volley_draft_print(volley_draft *draft, const char **text,
                                                              const char *format, ...);

/* strtod, whatever the locale's decimal mark. */
double volley_parse_real(const char *text, char **end);

#endif
