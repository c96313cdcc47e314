/* The callees that run C functions on the lanes' own threads. */
#ifndef VOLLEY_UDF_NATIVE_H
#define VOLLEY_UDF_NATIVE_H

#include "udf/pump.h"

/* One function of a scalar step. Columns are numbered: the step's arguments, then the result of each call. */
typedef struct {
    volley_function function;
    volley_columns arguments;
    int64_t when; /* a boolean column: other rows never reach the function, and get null. Or -1. */
} volley_scalar_call;

/* For a prepared plan that has a result for each call. Copies `calls`. */
volley_status volley_scalar_callee(const volley_plan *plan, const volley_scalar_call *calls,
                                   volley_callee *out, volley_error *err);

/* Gives each task back as its result, which makes a step read ahead on a thread of its own. */
volley_callee volley_identity_callee(void);

/* Calls `function`, and checks that its result has the buffers of `layout`, and `rows` rows unless that is
 * -1. */
volley_status volley_call_checked(const char *name, volley_function function,
                                  const struct ArrowSchema *schema, const struct ArrowArray *batch,
                                  const volley_layout *layout, int64_t rows, struct ArrowArray *result,
                                  volley_error *err);

typedef volley_status volley_task_runner(const void *state, const volley_plan *plan, volley_task *task,
                                         struct ArrowArray *results, volley_error *err);

/* Serves a lane by running each of its tasks. */
volley_status volley_serve_tasks(volley_lane *lane, volley_task_runner *run, const void *state,
                                 volley_error *err);

#endif
