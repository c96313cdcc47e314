#include "base/error.h"
#include "model/forest/plain.h"

volley_status volley_forest_engines(const volley_spec *spec, volley_arena *arena, volley_engines *engines,
                                    volley_error *err)
{
    for (int64_t c = 0; c < spec->n_columns; c++) engines->uses_column[c] = true;
    for (int64_t i = 0; i < spec->forest.n_nodes; i++) engines->n_leaves += spec->forest.nodes[i].feature < 0;
    engines->items[engines->count++] = volley_plain_engine(spec, arena);
    return engines->items[0] ? VOLLEY_OK : volley_no_memory(err);
}
