/* Which engines a forest gets. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "model/forest/plain.h"
#include "model/forest/plan.h"

typedef struct {
    bool walk;
    const volley_kernels *kernels; /* NULL for no circuit */
} choice;

/* Tests and benchmarks name one engine in the environment. */
static volley_status read_choice(choice *out, volley_error *err)
{
    const char *name = getenv("VOLLEY_FORCE_KERNEL");
    if (!name || !*name) {
        *out = (choice){.walk = true, .kernels = volley_usable_kernels(0)};
        return VOLLEY_OK;
    }
    *out = (choice){.walk = strcmp(name, "walk") == 0};
    for (int i = 0; volley_usable_kernels(i); i++)
        if (strcmp(name, volley_usable_kernels(i)->name) == 0) out->kernels = volley_usable_kernels(i);
    if (out->walk || out->kernels || strcmp(name, "plain") == 0) return VOLLEY_OK;
    return volley_fail(err, VOLLEY_UNSUPPORTED, "VOLLEY_FORCE_KERNEL: this processor has no kernel '%.40s'",
                       name);
}

/* An engine that does not suit the forest is simply left out. */
static volley_status add_fast_engines(volley_forest_plan *plan, choice wanted, volley_arena *arena,
                                      volley_engines *engines)
{
    volley_status status = VOLLEY_UNSUPPORTED;
    if (wanted.walk) status = volley_walk_engine(plan, arena, &engines->items[engines->count]);
    if (status == VOLLEY_NO_MEMORY) return status;
    engines->count += !status;
    if (!wanted.kernels ||
        (engines->count && volley_circuit_cost(plan, wanted.kernels) > volley_walk_cost(plan)))
        return VOLLEY_OK;
    status = volley_circuit_engine(plan, wanted.kernels, arena, &engines->items[engines->count]);
    engines->count += !status;
    return status;
}

volley_status volley_forest_engines(const volley_spec *spec, volley_arena *arena, volley_engines *engines,
                                    volley_error *err)
{
    choice wanted;
    volley_status status = read_choice(&wanted, err);
    if (status) return status;
    volley_forest_plan plan;
    status = volley_forest_plan_init(&plan, spec, arena);
    if (!status) status = add_fast_engines(&plan, wanted, arena, engines);
    for (int64_t c = 0; c < spec->n_columns; c++)
        engines->uses_column[c] = !engines->count || plan.first_channel[c + 1] > plan.first_channel[c];
    engines->n_leaves = (plan.n_nodes + spec->forest.n_trees) / 2;
    volley_forest_plan_reset(&plan);
    if (status != VOLLEY_NO_MEMORY && !engines->count)
        engines->items[engines->count++] = volley_plain_engine(spec, arena);
    return status == VOLLEY_NO_MEMORY || !engines->items[0] ? volley_no_memory(err) : VOLLEY_OK;
}
