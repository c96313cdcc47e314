#include "udf/frames.h"

#include <stdlib.h>

#include "arrow/array.h"
#include "arrow/builder.h"
#include "base/error.h"
#include "udf/native.h"

typedef struct {
    const volley_frame_call *call;
    const volley_plan *plan;
    volley_task *task;
    volley_builder results;
} task_run;

/* Calls the function on some rows of each input. */
static volley_status call_on(task_run *run, const volley_range rows[2], volley_error *err)
{
    const volley_plan *plan = run->plan;
    struct ArrowSchema schemas[2] = {0};
    struct ArrowArray frames[2] = {0}, result = {0};
    volley_status status = VOLLEY_OK;
    for (int i = 0; !status && i < volley_input_count(plan); i++) {
        schemas[i] = plan->inputs[i].argument_type.schema;
        struct ArrowArray slice = {0};
        status = volley_array_slice(&run->task->batches[i], rows[i].start, rows[i].length, &slice, err);
        /* Picking moves the offset down to the columns, so that the function need not add two. */
        const volley_columns *all = &plan->inputs[i].arguments;
        if (!status) status = volley_array_pick(&slice, all->at, all->count, &frames[i], err);
        volley_array_reset(&slice);
    }
    int64_t length = plan->shape == VOLLEY_SHAPE_SCALAR ? rows[0].length
                     : volley_joins_results(plan)       ? 1
                                                        : -1;
    if (!status)
        status = volley_call_checked(plan->name, run->call->function, schemas, frames, run->results.layout,
                                     length, &result, err);
    if (!status) status = volley_builder_append_range(&run->results, &result, 0, result.length, err);
    volley_array_reset(&result);
    volley_array_reset(&frames[0]);
    volley_array_reset(&frames[1]);
    return status;
}

static volley_status call_on_windows(task_run *run, volley_range group, volley_error *err)
{
    volley_status status = VOLLEY_OK;
    for (int64_t before = 0; !status && before < group.length; before++) {
        int64_t after = group.length - before - 1;
        int64_t preceding = run->call->preceding < before ? run->call->preceding : before;
        int64_t following = run->call->following < after ? run->call->following : after;
        volley_range frame[2] = {{group.start + before - preceding, preceding + 1 + following}};
        status = call_on(run, frame, err);
    }
    return status;
}

static volley_status call_on_groups(task_run *run, volley_error *err)
{
    volley_status status = VOLLEY_OK;
    for (int64_t group = 0; !status && group < volley_task_groups(run->task); group++) {
        volley_range rows[2] = {0};
        for (int i = 0; i < volley_input_count(run->plan); i++) {
            const int64_t *starts = (const int64_t *)run->task->starts[i].data + group;
            rows[i] = (volley_range){starts[0], starts[1] - starts[0]};
        }
        status = run->plan->shape == VOLLEY_SHAPE_WINDOW ? call_on_windows(run, rows[0], err)
                                                         : call_on(run, rows, err);
    }
    return status;
}

static volley_status run_task(const void *state, const volley_plan *plan, volley_task *task,
                              struct ArrowArray *results, volley_error *err)
{
    task_run run = {.call = state, .plan = plan, .task = task};
    bool one_column = volley_joins_results(plan);
    const volley_layout *layout = &plan->result_type.layout;
    volley_range whole[2] = {{0, task->batches[0].length}};
    volley_status status = volley_builder_init(&run.results, one_column ? layout->children : layout, err);
    if (!status)
        status = volley_needs_whole_groups(plan) ? call_on_groups(&run, err) : call_on(&run, whole, err);
    if (!status && one_column) status = volley_array_init(results, run.results.length, 1, 1, err);
    if (!status)
        status = volley_builder_finish(&run.results, one_column ? results->children[0] : results, err);
    volley_builder_reset(&run.results);
    return status;
}

static volley_status serve(void *state, volley_lane *lane, volley_error *err)
{
    return volley_serve_tasks(lane, run_task, state, err);
}

volley_status volley_frame_callee(const volley_frame_call *call, volley_callee *out, volley_error *err)
{
    volley_frame_call *copy = malloc(sizeof *copy);
    if (!copy) return volley_no_memory(err);
    *copy = *call;
    *out = (volley_callee){serve, free, copy};
    return VOLLEY_OK;
}
