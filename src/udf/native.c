#include "udf/native.h"

#include <stdlib.h>
#include <string.h>

#include "arrow/array.h"
#include "arrow/schema.h"
#include "base/error.h"
#include "runtime/machine.h"

volley_status volley_serve_tasks(volley_lane *lane, volley_task_runner *run, const void *state,
                                 volley_error *err)
{
    volley_costs costs = {0};
    volley_task task;
    volley_status status;
    while (!(status = volley_lane_take(lane, &task, err)) && task.batches[0].release) {
        struct ArrowArray results = {0};
        double began = volley_now();
        status = run(state, volley_lane_plan(lane), &task, &results, err);
        costs.function_seconds += volley_now() - began;
        volley_task_reset(&task);
        if (!status) status = volley_lane_give(lane, &results, err);
        volley_array_reset(&results);
        if (status) break;
    }
    volley_lane_add_costs(lane, &costs);
    return status;
}

static volley_status run_identity(const void *state, const volley_plan *plan, volley_task *task,
                                  struct ArrowArray *results, volley_error *err)
{
    (void)state, (void)plan, (void)err;
    *results = volley_array_move(&task->batches[0]);
    return VOLLEY_OK;
}

static volley_status serve_identity(void *state, volley_lane *lane, volley_error *err)
{
    return volley_serve_tasks(lane, run_identity, state, err);
}

volley_callee volley_identity_callee(void)
{
    return (volley_callee){.serve = serve_identity};
}

/* An array does not say its type, so this is as much as can be checked. */
static bool has_layout(const struct ArrowArray *array, const volley_layout *layout)
{
    if (array->n_buffers != layout->n_buffers || array->n_children != layout->n_children) return false;
    if (array->length < 0 || array->dictionary) return false;
    if (array->length && layout->n_buffers > 1 && !array->buffers[1]) return false;
    volley_range under = volley_range_under(layout, array, 0, array->length);
    for (int64_t i = 0; i < layout->n_children; i++)
        if (array->children[i]->length < under.start + under.length ||
            !has_layout(array->children[i], &layout->children[i]))
            return false;
    return true;
}

volley_status volley_call_checked(const char *name, volley_function function,
                                  const struct ArrowSchema *schema, const struct ArrowArray *batch,
                                  const volley_layout *layout, int64_t rows, struct ArrowArray *result,
                                  volley_error *err)
{
    struct ArrowArray made = {0};
    err->message[0] = 0;
    volley_status status = function.call(function.state, schema, batch, &made, err);
    if (status)
        return volley_fail(err, (unsigned)status > VOLLEY_SYSTEM ? VOLLEY_FUNCTION_FAILED : status, "%s: %s",
                           name, err->message[0] ? err->message : "failed without a message");
    if (!made.release || !has_layout(&made, layout))
        status =
            volley_fail(err, VOLLEY_FUNCTION_FAILED, "%s did not return an array of its declared type", name);
    else if (rows >= 0 && made.length != rows)
        status = volley_fail(err, VOLLEY_FUNCTION_FAILED, "%s: expected %lld rows, but it returned %lld",
                             name, (long long)rows, (long long)made.length);
    if (!status) status = volley_array_share(&made, err);
    if (status)
        volley_array_reset(&made);
    else
        *result = made;
    return status;
}

/* ---- Scalar calls ---- */

typedef struct {
    volley_scalar_call call;
    volley_row_type argument_type;
} bound_call;

typedef struct {
    int64_t count;
    bound_call calls[];
} scalar_calls;

static volley_status call_on(const volley_plan *plan, const scalar_calls *all, int64_t index,
                             const struct ArrowArray *arguments, struct ArrowArray *result, volley_error *err)
{
    const bound_call *bound = &all->calls[index];
    return volley_call_checked(plan->result_type.schema.children[index]->name, bound->call.function,
                               &bound->argument_type.schema, arguments,
                               &plan->result_type.layout.children[index], arguments->length, result, err);
}

static volley_status call_guarded(const volley_plan *plan, const scalar_calls *all, int64_t index,
                                  const struct ArrowArray *arguments, const struct ArrowArray *guard,
                                  struct ArrowArray *result, volley_error *err)
{
    int64_t length = arguments->length, count = 0;
    int64_t *chosen = malloc(2 * (size_t)length * sizeof *chosen);
    if (!chosen) return volley_no_memory(err);
    int64_t *places = chosen + length;
    for (int64_t row = 0; row < length; row++) {
        bool reached = volley_is_valid(guard, row) && volley_bit(guard->buffers[1], guard->offset + row);
        places[row] = reached ? count : -1;
        if (reached) chosen[count++] = row;
    }
    struct ArrowArray fewer = {0}, answers = {0};
    volley_status status = VOLLEY_OK;
    if (count == length) {
        status = call_on(plan, all, index, arguments, result, err);
    } else {
        if (count)
            status = volley_array_take(&all->calls[index].argument_type.layout, arguments, chosen, count,
                                       &fewer, err);
        if (count && !status) status = call_on(plan, all, index, &fewer, &answers, err);
        if (!status)
            status = volley_array_take(&plan->result_type.layout.children[index], &answers, places, length,
                                       result, err);
        if (!status) status = volley_array_share(result, err);
    }
    volley_array_reset(&fewer);
    volley_array_reset(&answers);
    free(chosen);
    return status;
}

static volley_status run_scalar(const void *state, const volley_plan *plan, volley_task *task,
                                struct ArrowArray *results, volley_error *err)
{
    const scalar_calls *all = state;
    struct ArrowArray *batch = &task->batches[0], columns = {0};
    int64_t given = batch->n_children;
    volley_status status = volley_view_init(&columns, NULL, batch->length, 1, given + all->count, err);
    for (int64_t i = 0; !status && i < given; i++)
        status = volley_array_column(batch, i, columns.children[i], err);
    if (!status) status = volley_view_init(results, NULL, batch->length, 1, all->count, err);
    for (int64_t i = 0; !status && i < all->count; i++) {
        const volley_scalar_call *call = &all->calls[i].call;
        struct ArrowArray arguments = {0}, *result = columns.children[given + i];
        status = volley_array_pick(&columns, call->arguments.at, call->arguments.count, &arguments, err);
        if (!status)
            status = call->when < 0
                         ? call_on(plan, all, i, &arguments, result, err)
                         : call_guarded(plan, all, i, &arguments, columns.children[call->when], result, err);
        if (!status) status = volley_array_column(&columns, given + i, results->children[i], err);
        volley_array_reset(&arguments);
    }
    volley_array_reset(&columns);
    return status;
}

static volley_status serve_scalar(void *state, volley_lane *lane, volley_error *err)
{
    return volley_serve_tasks(lane, run_scalar, state, err);
}

static void free_scalar(void *state)
{
    scalar_calls *all = state;
    for (int64_t i = 0; i < all->count; i++) {
        free(all->calls[i].call.arguments.at);
        volley_row_type_reset(&all->calls[i].argument_type);
    }
    free(all);
}

/* `known` lists the columns that the call may use. */
static volley_status bind(bound_call *bound, const volley_scalar_call *call, const struct ArrowSchema *known,
                          volley_error *err)
{
    bound->call = (volley_scalar_call){.function = call->function, .when = call->when};
    if (call->when >= known->n_children ||
        (call->when >= 0 && strcmp(known->children[call->when]->format, "b") != 0))
        return volley_fail(err, VOLLEY_BAD_ARGUMENT, "a guard must be a boolean column");
    volley_status status = volley_columns_init(&bound->call.arguments, call->arguments.count, err);
    for (int64_t i = 0; !status && i < call->arguments.count; i++)
        bound->call.arguments.at[i] = call->arguments.at[i];
    return status ? status : volley_row_type_pick(known, call->arguments, &bound->argument_type, err);
}

volley_status volley_scalar_callee(const volley_plan *plan, const volley_scalar_call *calls,
                                   volley_callee *out, volley_error *err)
{
    const struct ArrowSchema *given = &plan->inputs[0].argument_type.schema,
                             *results = &plan->result_type.schema;
    scalar_calls *all = calloc(1, sizeof *all + (size_t)results->n_children * sizeof *all->calls);
    struct ArrowSchema known = {
        .children = (struct ArrowSchema **)calloc((size_t)(given->n_children + results->n_children) + 1,
                                                  sizeof(struct ArrowSchema *))};
    volley_status status = all && known.children ? VOLLEY_OK : volley_no_memory(err);
    for (int64_t i = 0; !status && i < given->n_children; i++)
        known.children[known.n_children++] = given->children[i];
    for (int64_t i = 0; !status && i < results->n_children; i++) {
        status = bind(&all->calls[all->count++], &calls[i], &known, err);
        known.children[known.n_children++] = results->children[i];
    }
    free((void *)known.children);
    if (!status)
        *out = (volley_callee){serve_scalar, free_scalar, all};
    else if (all)
        free_scalar(all);
    return status;
}
