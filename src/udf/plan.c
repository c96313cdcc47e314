#include "udf/plan.h"

#include <stdlib.h>
#include <string.h>

#include "arrow/array.h"
#include "arrow/schema.h"
#include "arrow/stream.h"
#include "base/error.h"

volley_status volley_columns_init(volley_columns *columns, int64_t count, volley_error *err)
{
    int64_t *at = calloc((size_t)count + 1, sizeof *at);
    if (!at) return volley_no_memory(err);
    for (int64_t i = 0; i < count; i++) at[i] = i;
    *columns = (volley_columns){at, count};
    return VOLLEY_OK;
}

volley_status volley_row_type_pick(const struct ArrowSchema *source, volley_columns columns,
                                   volley_row_type *out, volley_error *err)
{
    volley_status status = volley_schema_pick(source, columns.at, columns.count, &out->schema, err);
    return status ? status : volley_layout_init(&out->layout, &out->schema, err);
}

void volley_row_type_reset(volley_row_type *type)
{
    volley_schema_reset(&type->schema);
    volley_layout_reset(&type->layout);
}

static volley_status prepare_input(volley_input *input, volley_error *err)
{
    struct ArrowSchema *schema = &input->type.schema;
    volley_status status = schema->release ? VOLLEY_OK : volley_stream_schema(&input->stream, schema, err);
    if (!status) status = volley_layout_init(&input->type.layout, schema, err);
    if (!status) status = volley_row_type_pick(schema, input->keys, &input->key_type, err);
    if (!status) status = volley_row_type_pick(schema, input->arguments, &input->argument_type, err);
    return status;
}

static bool outputs_match(const volley_plan *plan)
{
    const struct ArrowSchema *carried = &plan->carried_type.schema, *results = &plan->result_type.schema;
    const struct ArrowSchema *wanted = &plan->output_type.schema;
    if (!volley_joins_results(plan)) return volley_schema_matches(results, wanted);
    if (plan->outputs.count != wanted->n_children) return false;
    for (int64_t i = 0; i < wanted->n_children; i++) {
        int64_t column = plan->outputs.at[i], result = column - carried->n_children;
        if (column < 0 || result >= results->n_children) return false;
        if (!volley_schema_matches(result < 0 ? carried->children[column] : results->children[result],
                                   wanted->children[i]))
            return false;
    }
    return true;
}

static const char *flaw_of(const volley_plan *plan)
{
    const struct ArrowSchema *keys = &plan->inputs[0].key_type.schema;
    if (plan->lanes < 1 || plan->most_rows < 1) return "it needs at least one thread, and one row in a batch";
    if (strcmp(plan->result_type.schema.format, "+s") != 0) return "its result must be a struct";
    if (!outputs_match(plan)) return "its columns do not have the types of its schema";
    if (plan->shape == VOLLEY_SHAPE_COGROUP && !volley_schema_matches(keys, &plan->inputs[1].key_type.schema))
        return "the keys of the two inputs differ in type";
    if (plan->shape <= VOLLEY_SHAPE_MAP && keys->n_children && strcmp(keys->children[0]->format, "i") != 0)
        return "its partition column must be an int";
    return NULL;
}

volley_status volley_plan_prepare(volley_plan *plan, volley_error *err)
{
    volley_status status = prepare_input(&plan->inputs[0], err);
    if (!status && volley_input_count(plan) == 2) status = prepare_input(&plan->inputs[1], err);
    if (!status)
        status = volley_row_type_pick(&plan->inputs[0].type.schema, plan->carried, &plan->carried_type, err);
    if (!status) status = volley_layout_init(&plan->result_type.layout, &plan->result_type.schema, err);
    if (!status) status = volley_layout_init(&plan->output_type.layout, &plan->output_type.schema, err);
    if (status) return volley_fail(err, status, "%s: %s", plan->name, err->message);
    const char *flaw = flaw_of(plan);
    return flaw ? volley_fail(err, VOLLEY_BAD_ARGUMENT, "%s: %s", plan->name, flaw) : VOLLEY_OK;
}

void volley_plan_reset(volley_plan *plan)
{
    for (volley_input *input = plan->inputs; input < plan->inputs + 2; input++) {
        volley_stream_reset(&input->stream);
        free(input->keys.at);
        free(input->arguments.at);
        volley_row_type_reset(&input->type);
        volley_row_type_reset(&input->key_type);
        volley_row_type_reset(&input->argument_type);
    }
    free(plan->name);
    free(plan->carried.at);
    free(plan->outputs.at);
    volley_row_type_reset(&plan->carried_type);
    volley_row_type_reset(&plan->result_type);
    volley_row_type_reset(&plan->output_type);
    *plan = (volley_plan){0};
}
