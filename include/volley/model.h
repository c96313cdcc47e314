/* Models: loading them, and scoring Arrow batches or plain matrices. Include volley.h, not this file. */
#ifndef VOLLEY_MODEL_H
#define VOLLEY_MODEL_H

/* ---- Loading ----------------------------------------------------------------------------------------
 * A model never changes once it is loaded, and any number of threads may share it. */

typedef struct volley_model volley_model;

/* Reads XGBoost's UBJSON, LightGBM's text, or the bytes of volley_model_peek_bytes; the content tells
 * which. VOLLEY_UNSUPPORTED names what only the model's own library can score. `bytes` is borrowed. */
VOLLEY_API volley_status volley_model_load(const char *path, volley_model **out, volley_error *err);
VOLLEY_API volley_status volley_model_from_bytes(const void *bytes, size_t size, volley_model **out,
                                                 volley_error *err);

/* Lends bytes that carry the model to another process. They are not a storage format: only the same
 * version of libvolley reads them. */
VOLLEY_API const void *volley_model_peek_bytes(const volley_model *model, size_t *size);

/* Freeing NULL is harmless. Free a model's scorers first. */
VOLLEY_API void volley_model_free(volley_model *model);

/* ---- Describing -------------------------------------------------------------------------------------
 * Whatever these return lives as long as the model. */

typedef enum {
    VOLLEY_PREDICT, /* what `predict` gives on the object that was saved; a label comes as its index */
    VOLLEY_PROBA,   /* one probability for each class */
    VOLLEY_RAW      /* the sums before the link; for trees, the library's own bit for bit */
} volley_output;

typedef enum { VOLLEY_INTEGERS, VOLLEY_REALS, VOLLEY_BOOLEANS, VOLLEY_TEXTS } volley_values_kind;

/* Class labels, or the categories of a feature. */
typedef struct {
    volley_values_kind kind;
    int32_t count;
    const int64_t *integers; /* integers; booleans as 0 and 1; or count + 1 offsets into `text` */
    const double *reals;
    const char *text; /* UTF-8, with no terminators */
} volley_values;

/* Such as "XGBoost binary:logistic". */
VOLLEY_API const char *volley_model_kind(const volley_model *model);

VOLLEY_API int32_t volley_model_feature_count(const volley_model *model);

/* NULL if the model was trained without names. */
VOLLEY_API const char *volley_model_feature_name(const volley_model *model, int32_t feature);

/* The categories seen in training; NULL for a feature that is a plain number. */
VOLLEY_API const volley_values *volley_model_categories(const volley_model *model, int32_t feature);

/* The labels that VOLLEY_PREDICT indexes; NULL if it gives plain numbers. */
VOLLEY_API const volley_values *volley_model_labels(const volley_model *model);

/* How many values a row gets; 0 if the model has no such output. */
VOLLEY_API int32_t volley_model_width(const volley_model *model, volley_output output);

/* Both are 0 for a linear model. */
VOLLEY_API int64_t volley_model_tree_count(const volley_model *model);
VOLLEY_API int64_t volley_model_leaf_count(const volley_model *model);

/* The kernel that scores a batch of `rows` rows on this processor, such as "circuit (avx2)". */
VOLLEY_API const char *volley_model_kernel(const volley_model *model, int64_t rows);

/* ---- Scoring ----------------------------------------------------------------------------------------
 * `scores` has room for rows * volley_model_width doubles, and is filled row by row; after a failure it
 * holds nothing of use. Nulls and NaNs are missing values. A row's scores depend on that row alone: never
 * on its batch, the threads or the processor.
 *
 * At most `threads` threads work on a call, the caller's among them; 0 means one for each processor. */

typedef enum {
    /* By name if both the model and the columns have names, and then other columns are ignored; otherwise
     * by position. Empty names, and the runs "0", "1", ... and "_0", "_1", ..., are not names. */
    VOLLEY_BIND_AUTO,
    VOLLEY_BIND_POSITION
} volley_binding;

/* A model, bound to the columns of one schema. Threads may share it. */
typedef struct volley_scorer volley_scorer;

/* `schema` is a struct with a column for each feature, or with one list column that holds them all in
 * order; it is borrowed for this call only. A column holds booleans, integers, floats or decimals, or
 * strings if its feature has categories, and may be dictionary-encoded. Columns of a feature with
 * categories hold the categories themselves. One error lists every feature that is absent. */
VOLLEY_API volley_status volley_scorer_new(const volley_model *model, const struct ArrowSchema *schema,
                                           volley_binding binding, volley_scorer **out, volley_error *err);

/* `batch` is a borrowed struct array of the scorer's schema. In a null row every feature is missing. */
VOLLEY_API volley_status volley_scorer_run(const volley_scorer *scorer, const struct ArrowArray *batch,
                                           volley_output output, int threads, double *scores,
                                           volley_error *err);

VOLLEY_API void volley_scorer_free(volley_scorer *scorer);

typedef struct {
    const void *values;
    const char *format; /* Arrow's name for the number type: "f" is float, "g" double, "l" int64_t */
    int64_t rows, columns;
    int64_t row_stride, column_stride; /* in bytes */
} volley_matrix;

/* Columns bind by position. For XGBoost and LightGBM, as in those libraries, a matrix holds the codes of
 * categories: their places in volley_model_categories. */
VOLLEY_API volley_status volley_model_score_matrix(const volley_model *model, const volley_matrix *matrix,
                                                   volley_output output, int threads, double *scores,
                                                   volley_error *err);

#endif
