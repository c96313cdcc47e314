/* The circuit engine, which runs the kernels. */
#include "model/forest/circuit.h"

static size_t scratch_size(const volley_engine *engine, int n)
{
    (void)n;
    const volley_circuit *c = (const volley_circuit *)engine;
    return c->table_size + c->work_size +
           (size_t)(c->spec->n_outputs * engine->block_rows) * sum_size(c->spec);
}

static void take(const volley_engine *engine, void *scratch, int32_t column, volley_numbers values, int n)
{
    const volley_circuit *c = (const volley_circuit *)engine;
    for (int32_t i = c->first_channel[column]; i < c->first_channel[column + 1]; i++) {
        if (c->channels[i].has_sets)
            c->kernels->make_sets(&c->sets[i], values, n, scratch, (char *)scratch + c->table_size);
        else
            c->kernels->make_thresholds(&c->thresholds[i], values, n, scratch);
    }
}

static void finish(const volley_engine *engine, void *scratch, int n, double *sums)
{
    const volley_circuit *c = (const volley_circuit *)engine;
    const volley_spec *spec = c->spec;
    char *marks = (char *)scratch + c->table_size;
    void *by_output = marks + c->work_size;
    float *floats = by_output;
    double *doubles = by_output;
    int64_t rows = engine->block_rows, n_outputs = spec->n_outputs;
    bool float32 = spec->float32_sums;
    memset(scratch, 0, (size_t)c->kernels->vector_size);
    for (int64_t k = 0; k < n_outputs; k++) {
        double base = spec->base ? spec->base[k] : 0;
        for (int i = 0; float32 && i < rows; i++) floats[k * rows + i] = (float)base;
        for (int i = 0; !float32 && i < rows; i++) doubles[k * rows + i] = base;
    }
    c->kernels->make_conditions(c->shared, c->n_shared, scratch);
    c->kernels->add_trees(c->trees, spec->forest.n_trees, float32, scratch, marks, by_output);
    for (int64_t k = 0; k < n_outputs; k++)
        for (int i = 0; i < n; i++)
            sums[i * n_outputs + k] = float32 ? floats[k * rows + i] : doubles[k * rows + i];
}

double volley_circuit_cost(const volley_forest_plan *plan, const volley_kernels *kernels)
{
    return (volley_channels_cost(plan, kernels) + volley_trees_cost(plan, kernels, false)) /
           (8 * kernels->vector_size);
}

volley_status volley_circuit_engine(volley_forest_plan *plan, const volley_kernels *kernels,
                                    volley_arena *arena, const volley_engine **out)
{
    volley_circuit *c;
    if (!VOLLEY_ALLOC(arena, c, 1)) return VOLLEY_NO_MEMORY;
    c->spec = plan->spec;
    c->kernels = kernels;
    c->channels = plan->channels;
    c->first_channel = plan->first_channel;
    reserve_vectors(c, 1);

    volley_status status = volley_forest_plan_rank(plan, arena);
    if (!status) status = volley_share_conditions(c, plan);
    if (!status) status = volley_lay_out_channels(c, plan, arena);
    if (!status) status = volley_lay_out_trees(c, plan, arena);
    if (status) return status;

    c->engine = (volley_engine){.name = kernels->engine_name,
                                .block_rows = 8 * kernels->vector_size,
                                .block_cost = volley_channels_cost(plan, kernels) +
                                              volley_trees_cost(plan, kernels, c->n_shared),
                                .scratch_size = scratch_size,
                                .take = take,
                                .finish = finish};
    *out = &c->engine;
    return VOLLEY_OK;
}
