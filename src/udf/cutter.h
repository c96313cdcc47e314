/* Cuts a step's input into tasks, as its shape requires. */
#ifndef VOLLEY_UDF_CUTTER_H
#define VOLLEY_UDF_CUTTER_H

#include "udf/cursor.h"
#include "udf/task.h"

typedef struct {
    int64_t count, largest_rows, largest_bytes;
    struct ArrowArray largest_key; /* one row of the first input's key type */
    bool largest_refused;
} volley_group_sizes;

typedef struct {
    volley_plan *plan;
    volley_cursor cursors[2];
    int64_t group_rows, group_bytes; /* so far, of the group that is being streamed */
    volley_group_sizes groups;
} volley_cutter;

typedef struct {
    volley_task task;
    struct ArrowArray carried; /* a row for each row of the task's results */
    int64_t rows, bytes;       /* of the input */
    int64_t calls;             /* rows, batches or groups; 0 at the end of the input */
} volley_cut;

void volley_cutter_init(volley_cutter *cutter, volley_query *query, volley_plan *plan);

/* Releases the inputs. `groups` stays, and is the caller's to release. */
void volley_cutter_close(volley_cutter *cutter);

/* Cuts one batch, or whole groups up to `enough_bytes`. `most_calls` limits groups, and a row function's
 * rows. */
volley_status volley_cutter_next(volley_cutter *cutter, int64_t most_calls, int64_t enough_bytes,
                                 volley_cut *out, volley_error *err);

/* Whether the task after this one belongs to the same call of the function. */
static inline bool volley_call_continues(const volley_plan *plan, const volley_task *task)
{
    bool keyed = plan->inputs[0].keys.count || plan->shape == VOLLEY_SHAPE_STREAMED_GROUPS;
    return keyed && !volley_needs_whole_groups(plan) && !task->ends_call;
}

#endif
