/* The one representation of a model, which every reader and exporter fills in.
 *
 *   inputs ──► columns ──► features ──► forest or linear model ──► raw ──► link ──► response ──► rules
 *
 * An input is what the user supplies. A column is one input read as numbers, then passed through the
 * transform. A feature is what the trainer saw: a column, or one indicator of a one-hot encoded column.
 * Zero is the plain choice for every field. Structs that come in arrays have no padding or pointers, so
 * NumPy can fill them. */
#ifndef VOLLEY_MODEL_SPEC_H
#define VOLLEY_MODEL_SPEC_H

#include <stdbool.h>

#include "volley.h"

enum {
    VOLLEY_MAX_FEATURES = 1 << 20, /* also inputs, and columns */
    VOLLEY_MAX_OUTPUTS = 1 << 14,
    VOLLEY_MAX_NODES = 1 << 27,
    VOLLEY_MAX_CATEGORIES = 1 << 24 /* of one column */
};

/* ---- Columns ---- */

enum {
    VOLLEY_REFUSE_MISSING = 1, /* these two look at the values after the transform */
    VOLLEY_REFUSE_INFINITE = 2,
    VOLLEY_REFUSE_UNKNOWN = 4,    /* a value that is not among the categories */
    VOLLEY_NUMBERS_ARE_CODES = 8, /* in a matrix, or where the categories are text */
    VOLLEY_MISSING_IS_UNKNOWN = 16
};

typedef struct {
    int32_t input;
    uint32_t flags;
    /* If there are any, a value is read as its place among them. They are distinct, and none is NaN. */
    volley_values categories;
    double unknown_code, missing_code; /* what other values, and nulls or NaNs, are read as; may be NaN */
} volley_column;

typedef struct {
    int32_t column;
    int32_t code;   /* -1: the column itself. Otherwise the feature is `column == code ? on : off`. */
    double on, off; /* NaN is missing, as XGBoost sees the gaps of a sparse matrix */
} volley_feature;

/* ---- Forests ---- */

enum {
    VOLLEY_MISSING_LEFT = 1,
    VOLLEY_ZERO_IS_MISSING = 2, /* for this split */
    /* `value` numbers a set. Features whose whole part is in it go left; all others go right. */
    VOLLEY_CATEGORY_SPLIT = 4
};

typedef struct {
    double value;    /* a threshold, a set's number, or a leaf's value */
    int32_t feature; /* -1 in a leaf */
    uint32_t flags;
    int32_t left, right; /* counted from the tree's first node. In a vector leaf, `left` is its row. */
} volley_node;

typedef struct {
    int32_t first_node, n_nodes; /* the root is first; nodes that it does not reach are ignored */
    int32_t output;              /* what its leaves add to; -1 for vector leaves, which add to all */
    /* 0, or the depth of an oblivious tree. Its nodes are then that many splits, of which the d-th sets bit
     * d of a leaf's number if it goes right, followed by the leaves in order. Children are not given. */
    int32_t oblivious_depth;
} volley_tree;

typedef struct {
    int64_t n_trees, n_nodes, n_leaf_rows, n_sets;
    const volley_tree *trees; /* added in this order; each owns later nodes than the one before */
    const volley_node *nodes;
    const double *leaf_rows;   /* n_outputs values in each */
    const int32_t *set_starts; /* n_sets + 1 places in `set_words` */
    const uint32_t *set_words; /* code c is bit c % 32 of a set's word c / 32 */
    bool strictly_less;        /* left if x < threshold, rather than x <= threshold */
    bool tiny_is_zero;         /* LightGBM: magnitudes up to 1e-35f are zero */
    bool codes_truncate;       /* LightGBM: -0.5 is category 0, rather than in no set */
} volley_forest_spec;

/* ---- From sums to answers ---- */

typedef enum {
    VOLLEY_LINK_IDENTITY,
    VOLLEY_LINK_LOGISTIC, /* with `float32_sums`, these three round as XGBoost does */
    VOLLEY_LINK_EXP,
    VOLLEY_LINK_SOFTMAX,
    VOLLEY_LINK_SOFTPLUS,      /* log1p(exp(m)) */
    VOLLEY_LINK_SIGNED_SQUARE, /* m * |m| */
    VOLLEY_LINK_SORT,          /* the row, ascending */
    VOLLEY_LINK_ISOLATION,     /* -2^-m */
    VOLLEY_LINK_CLIPPED,       /* (m + 1) / 2, kept between 0 and 1 */
    VOLLEY_LINK_STEP,          /* m > 0 */
    VOLLEY_LINK_COUNT
} volley_link;

/* Rules that compare give 0 or 1 for each output; the first of equal maxima wins. */
typedef enum {
    VOLLEY_PREDICT_RESPONSE,
    VOLLEY_PREDICT_RAW,
    VOLLEY_PREDICT_ARGMAX_RAW,
    VOLLEY_PREDICT_ARGMAX_PROBA,
    VOLLEY_PREDICT_RAW_ABOVE, /* raw > cut */
    VOLLEY_PREDICT_RAW_AT_LEAST,
    VOLLEY_PREDICT_RESPONSE_ABOVE,
    VOLLEY_PREDICT_RESPONSE_AT_LEAST,
    VOLLEY_PREDICT_COUNT
} volley_predict_rule;

typedef enum {
    VOLLEY_PROBA_NONE,
    VOLLEY_PROBA_RESPONSE,
    VOLLEY_PROBA_BINARY,     /* [1 - response, response] */
    VOLLEY_PROBA_NORMALISED, /* responses over their sum */
    VOLLEY_PROBA_COUNT
} volley_proba_rule;

typedef struct {
    const char *kind;

    int64_t n_inputs;
    const char *const *input_names; /* or NULL */
    bool underscored_names;         /* LightGBM: a column "a b" supplies the input "a_b" */

    int64_t n_columns;
    const volley_column *columns; /* NULL: one for each input, a plain number */
    int64_t transform_size;
    const void *transform; /* see features/transform.h */

    int64_t n_features;
    const volley_feature *features; /* NULL: one for each column */
    bool float32_features;          /* features are rounded to float32 first */
    bool has_missing_marker;        /* a feature equal to the marker, both rounded, is missing */
    double missing_marker;

    int64_t n_outputs;
    const double *base; /* what each sum starts from; NULL for zero */
    bool float32_sums;
    volley_forest_spec forest;
    /* If not NULL the model is linear: n_outputs weights for each feature. Missing features add nothing. */
    const double *weights;

    /* raw = sum / divisor * scale + bias; response = link(raw / link_divisor * link_scale).
     * A step whose number is 0, or NULL, is left out. */
    double divisor, scale;
    const double *bias;
    double link_divisor, link_scale;
    volley_link link;

    volley_predict_rule predict;
    double cut;
    volley_proba_rule proba;
    volley_values labels; /* if there are any, `predict` gives an index into them */
} volley_spec;

/* Checks `spec`, which is borrowed and may be hostile, and prepares its kernels. */
volley_status volley_model_build(const volley_spec *spec, volley_model **out, volley_error *err);

/* The model's own copy. Its `columns` and `features` are never NULL. */
const volley_spec *volley_model_peek_spec(const volley_model *model);

#endif
