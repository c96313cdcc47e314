/* What a UDF step is to do, whoever runs its function. */
#ifndef VOLLEY_UDF_PLAN_H
#define VOLLEY_UDF_PLAN_H

#include <stdbool.h>

#include "arrow/layout.h"

typedef enum {
    VOLLEY_SHAPE_SCALAR,
    VOLLEY_SHAPE_MAP,
    VOLLEY_SHAPE_STREAMED_GROUPS, /* a map, called once for each group */
    VOLLEY_SHAPE_GROUPED_MAP,
    VOLLEY_SHAPE_COGROUP,
    VOLLEY_SHAPE_AGGREGATE,
    VOLLEY_SHAPE_WINDOW
} volley_shape;

typedef struct {
    int64_t *at; /* from malloc */
    int64_t count;
} volley_columns;

/* Makes `count` numbers that rise from 0. */
volley_status volley_columns_init(volley_columns *columns, int64_t count, volley_error *err);

/* The type of a struct array, in both forms. */
typedef struct {
    struct ArrowSchema schema;
    volley_layout layout;
} volley_row_type;

volley_status volley_row_type_pick(const struct ArrowSchema *source, volley_columns columns,
                                   volley_row_type *out, volley_error *err);
void volley_row_type_reset(volley_row_type *type);

typedef struct {
    struct ArrowArrayStream stream;
    volley_columns
        keys; /* rows with equal keys are adjacent. For a scalar or a map: none, or the partition. */
    volley_columns arguments; /* what travels to the function */
    volley_row_type type, key_type, argument_type;
} volley_input;

/* All zeroes means empty. It owns all that it points to. */
typedef struct {
    char *name;
    volley_shape shape;
    volley_input inputs[2]; /* only a cogroup has the second */
    volley_columns carried; /* columns of the first input that wait to be joined to the results */
    volley_columns outputs; /* numbers the carried columns, then the results */
    volley_row_type carried_type, result_type, output_type;
    int64_t fewest_rows, most_rows; /* smaller batches of the input are joined, and larger ones cut */
    int64_t batch_bytes, group_bytes;
    int lanes;   /* how many calls may be under way at once */
    bool eager;  /* hands each batch on as it comes, where a bundle of them would be cheaper */
    bool by_row; /* a call takes one row, so batches start small and grow for as long as they are quick */
} volley_plan;

/* Checks the plan and fills in its types, given the schemas of `result_type` and `output_type`. */
volley_status volley_plan_prepare(volley_plan *plan, volley_error *err);
void volley_plan_reset(volley_plan *plan);

static inline int volley_input_count(const volley_plan *plan)
{
    return plan->shape == VOLLEY_SHAPE_COGROUP ? 2 : 1;
}

/* Whether each result row answers one carried row. Otherwise the results are the output, at any length. */
static inline bool volley_joins_results(const volley_plan *plan)
{
    return plan->shape == VOLLEY_SHAPE_SCALAR || plan->shape >= VOLLEY_SHAPE_AGGREGATE;
}

static inline bool volley_needs_whole_groups(const volley_plan *plan)
{
    return plan->shape >= VOLLEY_SHAPE_GROUPED_MAP;
}

#endif
