/* A model bound to the columns of a schema, and one call's view of the rows. */
#ifndef VOLLEY_MODEL_SCORER_H
#define VOLLEY_MODEL_SCORER_H

#include "model/cells.h"
#include "model/model.h"
#include "model/strip.h"

/* Where an input comes from. */
typedef struct {
    int64_t child;          /* the batch's column */
    volley_type index_type; /* unknown unless the column is a dictionary */
    int64_t gap;            /* bytes between its numbers, which Arrow itself never has; may be negative */
} volley_origin;

struct volley_scorer {
    const volley_model *model;
    int64_t n_children;
    volley_type list_type;  /* unknown unless one list column holds every input */
    volley_origin *origins; /* for each input */
    volley_type *types;     /* of each input's values */
    uint8_t *modes;         /* for each column; see volley_transform_bind */
};

/* A scorer whose inputs are yet to be described. */
volley_scorer *volley_scorer_alloc(const volley_model *model);

/* Checks the inputs' types against the model, and sets the modes. */
volley_status volley_scorer_complete(volley_scorer *scorer, volley_error *err);

/* "feature 'age'", or "feature 3". */
typedef struct {
    char text[300];
} volley_feature_label;
volley_feature_label volley_label_of(const volley_spec *spec, int64_t input);

/* The rows of one call: a batch or a matrix. */
typedef struct {
    const volley_scorer *scorer;
    int64_t count;
    const struct ArrowArray *batch;
    const volley_matrix *matrix;
    int32_t **entry_codes; /* NULL, or for each column NULL or the codes of its dictionary's entries */
} volley_rows;

/* Some consecutive rows, and room to read one column of them. */
typedef struct {
    int64_t first;
    int count;
    bool has_places;                  /* rows are null, or are lists */
    int64_t places[VOLLEY_READ_ROWS]; /* where each row is in the batch's columns, or starts; or -1 */
    float floats[VOLLEY_READ_ROWS];
    double doubles[VOLLEY_READ_ROWS];
    volley_matrix matrix; /* just these rows, if they lie as one; otherwise it has no values */
    volley_strip strip;
} volley_block;

/* Looks up each entry of the batch's dictionaries once, where that is less work than each row. */
volley_status volley_rows_prepare(volley_rows *rows, volley_arena *arena, volley_error *err);

volley_status volley_block_locate(const volley_rows *rows, int64_t first, int count, volley_block *block,
                                  volley_error *err);

/* Reads, transforms and checks a column. `values` last until the block is next used. */
volley_status volley_block_read(const volley_rows *rows, volley_block *block, int32_t column,
                                volley_numbers *values, volley_error *err);

#endif
