/* The UDF shapes of volley.h: each is a query of one step. */
#include <stdlib.h>
#include <string.h>

#include "arrow/array.h"
#include "arrow/schema.h"
#include "arrow/stream.h"
#include "base/error.h"
#include "runtime/gather.h"
#include "runtime/machine.h"
#include "udf/frames.h"

enum { DEFAULT_BATCH_ROWS = 10000, DEFAULT_MEMORY_BYTES = 1 << 30, BATCH_BYTES = 64 << 20 };

typedef struct {
    volley_query *query;
    struct ArrowArrayStream rows;
} running_udf;

static volley_status next_batch(void *state, struct ArrowArray *out, volley_error *err)
{
    running_udf *running = state;
    volley_status status = volley_query_pull(running->query, &running->rows, out, err);
    return status ? volley_query_check(running->query, err) : VOLLEY_OK;
}

static void finish(void *state)
{
    running_udf *running = state;
    volley_stream_reset(&running->rows);
    if (running->query) {
        volley_query_close(running->query);
        volley_owner_drop(&running->query->owner);
    }
    free(running);
}

static volley_status copy_keys(const volley_udf *udf, volley_columns *out, volley_error *err)
{
    volley_status status = volley_columns_init(out, udf->n_keys, err);
    for (int64_t i = 0; !status && i < udf->n_keys; i++) out->at[i] = udf->keys[i];
    return status;
}

static volley_status plan_input(const volley_udf *udf, volley_query *query, bool grouped, volley_input *input,
                                volley_error *err)
{
    volley_status status = volley_stream_schema(&input->stream, &input->type.schema, err);
    if (!status) status = volley_columns_init(&input->arguments, input->type.schema.n_children, err);
    if (status || !grouped || !udf->n_keys) return status;
    struct ArrowArrayStream scattered = volley_stream_move(&input->stream);
    status = volley_gather(query, &scattered, udf->keys, udf->n_keys, query->budget->limit / 2,
                           &input->stream, err);
    return status ? status : copy_keys(udf, &input->keys, err);
}

/* The carried columns, then one for the result. */
static volley_status plan_joined_output(const volley_udf *udf, volley_plan *plan, volley_error *err)
{
    const struct ArrowSchema *input = &plan->inputs[0].type.schema;
    struct ArrowSchema *results = &plan->result_type.schema, *output = &plan->output_type.schema;
    volley_status status = plan->shape == VOLLEY_SHAPE_AGGREGATE
                               ? copy_keys(udf, &plan->carried, err)
                               : volley_columns_init(&plan->carried, input->n_children, err);
    int64_t count = plan->carried.count;
    if (!status) status = volley_columns_init(&plan->outputs, count + 1, err);
    if (!status) status = volley_schema_init(results, "+s", "", 1, err);
    if (!status) status = volley_schema_copy(udf->result, udf->name, results->children[0], err);
    if (!status) status = volley_schema_init(output, "+s", "", count + 1, err);
    for (int64_t i = 0; !status && i < count; i++)
        status = volley_schema_copy(input->children[plan->carried.at[i]], NULL, output->children[i], err);
    return status ? status : volley_schema_copy(udf->result, udf->name, output->children[count], err);
}

static volley_status fill_plan(const volley_udf *udf, volley_query *query, volley_plan *plan,
                               volley_error *err)
{
    plan->lanes = udf->threads ? udf->threads : volley_usable_cores();
    plan->most_rows = udf->batch_rows ? udf->batch_rows : DEFAULT_BATCH_ROWS;
    plan->fewest_rows = 1;
    plan->batch_bytes = BATCH_BYTES;
    plan->group_bytes = INT64_MAX;
    plan->name = strdup(udf->name);
    volley_status status = plan->name ? VOLLEY_OK : volley_no_memory(err);
    for (int i = 0; !status && i < volley_input_count(plan); i++)
        status = plan_input(udf, query, volley_needs_whole_groups(plan), &plan->inputs[i], err);
    if (!status && volley_joins_results(plan)) {
        status = plan_joined_output(udf, plan, err);
    } else if (!status) {
        status = volley_schema_copy(udf->result, NULL, &plan->result_type.schema, err);
        if (!status) status = volley_schema_copy(udf->result, NULL, &plan->output_type.schema, err);
    }
    return status ? status : volley_plan_prepare(plan, err);
}

static volley_query *new_query(const volley_udf *udf)
{
    const char *folder = getenv("TMPDIR");
    int64_t limit = udf->memory_bytes ? udf->memory_bytes : DEFAULT_MEMORY_BYTES;
    volley_budget *budget = volley_budget_new(limit, folder ? folder : "/tmp");
    if (!budget) return NULL;
    volley_query *query = volley_query_new(budget);
    volley_owner_drop(&budget->owner);
    return query;
}

static volley_status check(const volley_udf *udf, const volley_frame_call *call, volley_error *err)
{
    if (!udf->name || !udf->function.call || !udf->result)
        return volley_fail(err, VOLLEY_BAD_ARGUMENT, "a UDF needs a name, a function and a result type");
    if (udf->n_keys < 0 || udf->memory_bytes < 0 || call->preceding < 0 || call->following < 0)
        return volley_fail(err, VOLLEY_BAD_ARGUMENT, "%s: a count or a size is negative", udf->name);
    return VOLLEY_OK;
}

/* Consumes `plan`, which has its shape and its streams. */
static volley_status start(const volley_udf *udf, volley_plan *plan, int64_t preceding, int64_t following,
                           struct ArrowArrayStream *out, volley_error *callers_err)
{
    volley_error unread, *err = callers_err ? callers_err : &unread;
    volley_frame_call call = {udf->function, preceding, following};
    volley_callee callee;
    volley_pump *pump = NULL;
    running_udf *running = calloc(1, sizeof *running);
    volley_status status = running ? check(udf, &call, err) : volley_no_memory(err);
    if (!status) running->query = new_query(udf);
    if (!status && !running->query) status = volley_no_memory(err);
    if (!status) status = fill_plan(udf, running->query, plan, err);
    if (!status) status = volley_frame_callee(&call, &callee, err);
    if (!status) status = volley_pump_new(running->query, plan, callee, &pump, &running->rows, err);
    if (!status) {
        volley_source source = {next_batch, finish, running};
        return volley_stream_init(out, &volley_pump_plan(pump)->output_type.schema, source, err);
    }
    volley_plan_reset(plan);
    if (running) finish(running);
    return status;
}

static volley_status start_on(const volley_udf *udf, volley_shape shape, struct ArrowArrayStream *input,
                              struct ArrowArrayStream *out, volley_error *err)
{
    volley_plan plan = {.shape = shape, .inputs = {{.stream = volley_stream_move(input)}}};
    return start(udf, &plan, 0, 0, out, err);
}

volley_status volley_udf_scalar(const volley_udf *udf, struct ArrowArrayStream *input,
                                struct ArrowArrayStream *out, volley_error *err)
{
    return start_on(udf, VOLLEY_SHAPE_SCALAR, input, out, err);
}

volley_status volley_udf_map(const volley_udf *udf, struct ArrowArrayStream *input,
                             struct ArrowArrayStream *out, volley_error *err)
{
    return start_on(udf, VOLLEY_SHAPE_MAP, input, out, err);
}

volley_status volley_udf_grouped_map(const volley_udf *udf, struct ArrowArrayStream *input,
                                     struct ArrowArrayStream *out, volley_error *err)
{
    return start_on(udf, VOLLEY_SHAPE_GROUPED_MAP, input, out, err);
}

volley_status volley_udf_aggregate(const volley_udf *udf, struct ArrowArrayStream *input,
                                   struct ArrowArrayStream *out, volley_error *err)
{
    return start_on(udf, VOLLEY_SHAPE_AGGREGATE, input, out, err);
}

volley_status volley_udf_cogroup(const volley_udf *udf, struct ArrowArrayStream *left,
                                 struct ArrowArrayStream *right, struct ArrowArrayStream *out,
                                 volley_error *err)
{
    volley_plan plan = {
        .shape = VOLLEY_SHAPE_COGROUP,
        .inputs = {{.stream = volley_stream_move(left)}, {.stream = volley_stream_move(right)}}};
    return start(udf, &plan, 0, 0, out, err);
}

volley_status volley_udf_window(const volley_udf *udf, int64_t preceding, int64_t following,
                                struct ArrowArrayStream *input, struct ArrowArrayStream *out,
                                volley_error *err)
{
    volley_plan plan = {.shape = VOLLEY_SHAPE_WINDOW, .inputs = {{.stream = volley_stream_move(input)}}};
    return start(udf, &plan, preceding, following, out, err);
}
