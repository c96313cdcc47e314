/* libvolley: scores models over Arrow data, and runs C functions over Arrow streams. */
#ifndef VOLLEY_H
#define VOLLEY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define VOLLEY_API __attribute__((visibility("default")))

/* ---- Arrow ------------------------------------------------------------------------------------------
 * The C data and C stream interfaces, under the guards that the Arrow specification assigns to them. */

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

/* ---- Errors -----------------------------------------------------------------------------------------
 * A call that can fail returns a status. If that is not VOLLEY_OK its outputs are untouched, and `err`,
 * which may be NULL, says why. */

typedef enum {
    VOLLEY_OK = 0,
    VOLLEY_BAD_ARGUMENT,    /* the caller broke a rule of this header */
    VOLLEY_BAD_MODEL,       /* the model is corrupt, or past a limit */
    VOLLEY_BAD_DATA,        /* the rows cannot be used as they are */
    VOLLEY_UNSUPPORTED,     /* valid, but not something that Volley does exactly */
    VOLLEY_FUNCTION_FAILED, /* a user's function failed, or broke its contract */
    VOLLEY_CANCELLED,
    VOLLEY_NO_MEMORY,
    VOLLEY_SYSTEM /* the operating system refused */
} volley_status;

typedef struct {
    char message[2048];
} volley_error;

/* ---- Functions -------------------------------------------------------------------------------------- */

/* Computes `result` from `batch`, a struct array of type `schema` with one column for each argument.
 *
 * `schema` and `batch` are borrowed. On success the caller owns `result`, which has the type that was
 * declared for the function. Several threads may call at once with the same `state`. */
typedef volley_status volley_function_call(void *state, const struct ArrowSchema *schema,
                                           const struct ArrowArray *batch, struct ArrowArray *result,
                                           volley_error *err);

typedef struct {
    volley_function_call *call;
    void *state;
} volley_function;

/* ---- Models: loading --------------------------------------------------------------------------------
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

/* ---- Models: describing -----------------------------------------------------------------------------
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

/* ---- Models: scoring --------------------------------------------------------------------------------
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

/* ---- UDF shapes -------------------------------------------------------------------------------------
 * Each runs a C function over a stream of struct arrays, and gives another stream. Nothing runs until that is
 * read; memory stays bounded; releasing it stops the work, and waits for the calls under way. If the function
 * fails, so does get_next, and get_last_error has its message.
 *
 * The inputs are consumed even on failure. `udf` is borrowed for the call only, but its function's state must
 * outlive the stream. Dictionary columns are refused. */

typedef struct {
    const char *name; /* for messages, and for the result's column */
    volley_function function;
    const struct ArrowSchema *result; /* the type that the function returns */

    /* For the shapes that take groups: the columns to group by, none of them nested. The input may be in any
     * order. Groups come in ascending order, with nulls first and NaN last, and keep their rows' order. With
     * no keys, all rows are one group. */
    const int64_t *keys;
    int64_t n_keys;

    int threads;          /* 0 means one for each processor */
    int64_t batch_rows;   /* the most in one call of a scalar function or a map; 0 means 10,000 */
    int64_t memory_bytes; /* for rows that wait, past which they go to a file in $TMPDIR; 0 means 1 GiB */
} volley_udf;

/* The function returns a value for each row of a batch. `out` has the input's columns, then that one. */
VOLLEY_API volley_status volley_udf_scalar(const volley_udf *udf, struct ArrowArrayStream *input,
                                           struct ArrowArrayStream *out, volley_error *err);

/* The function turns each batch into a struct array of any length. `out` has those, in order. */
VOLLEY_API volley_status volley_udf_map(const volley_udf *udf, struct ArrowArrayStream *input,
                                        struct ArrowArrayStream *out, volley_error *err);

/* Likewise for each whole group. */
VOLLEY_API volley_status volley_udf_grouped_map(const volley_udf *udf, struct ArrowArrayStream *input,
                                                struct ArrowArrayStream *out, volley_error *err);

/* Likewise for each key of either input. `schema` and `batch` each point to two, for the left and the right,
 * and one side may have no rows. The keys have the same places and types on both sides. */
VOLLEY_API volley_status volley_udf_cogroup(const volley_udf *udf, struct ArrowArrayStream *left,
                                            struct ArrowArrayStream *right, struct ArrowArrayStream *out,
                                            volley_error *err);

/* The function returns one value for a whole group. `out` has the keys, then that. */
VOLLEY_API volley_status volley_udf_aggregate(const volley_udf *udf, struct ArrowArrayStream *input,
                                              struct ArrowArrayStream *out, volley_error *err);

/* The function returns one value for each row's frame: the row, and up to `preceding` and `following` of its
 * neighbours in its group. INT64_MAX means all. `out` has the input's columns, then that value. */
VOLLEY_API volley_status volley_udf_window(const volley_udf *udf, int64_t preceding, int64_t following,
                                           struct ArrowArrayStream *input, struct ArrowArrayStream *out,
                                           volley_error *err);

#ifdef __cplusplus
}
#endif

#endif
