/* Linear models. All the indicators of a one-hot encoded column become one table of weights. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "model/engine.h"

enum { MAX_TABLE_ENTRIES = 1 << 26 };

typedef struct {
    bool is_feature; /* the column itself has weights */
    int32_t n_codes; /* that have indicators */
    double *weights; /* one for each output */
    double *by_code; /* for each output, what each code adds; then a zero for all other values */
} linear_column;

typedef struct {
    volley_engine engine;
    const volley_spec *spec;
    linear_column *columns;
    double *base; /* with every indicator off */
} linear_model;

/* Scratch memory holds the sums, output by output. */
static size_t scratch_size(const volley_engine *engine, int n)
{
    return (size_t)(((const linear_model *)engine)->spec->n_outputs * n) * sizeof(double);
}

static void begin(const volley_engine *engine, void *scratch, int n)
{
    const linear_model *model = (const linear_model *)engine;
    double *sums = scratch;
    for (int64_t k = 0; k < model->spec->n_outputs; k++)
        for (int i = 0; i < n; i++) sums[k * n + i] = model->base[k];
}

static double or_zero(double x)
{
    return isnan(x) ? 0 : x;
}

static void add_products(const volley_spec *spec, const double *weights, volley_numbers values, int n,
                         double *restrict sums)
{
    double x[VOLLEY_READ_ROWS];
    if (spec->float32_features || spec->has_missing_marker)
        for (int i = 0; i < n; i++) x[i] = or_zero(volley_as_feature(spec, volley_number_at(values, i)));
    else if (values.floats)
        for (int i = 0; i < n; i++) x[i] = or_zero(values.floats[i]);
    else
        for (int i = 0; i < n; i++) x[i] = or_zero(values.doubles[i]);
    for (int64_t k = 0; k < spec->n_outputs; k++)
        for (int i = 0; i < n; i++) sums[k * n + i] += weights[k] * x[i];
}

static void add_indicators(const linear_column *column, int64_t n_outputs, volley_numbers values, int n,
                           double *restrict sums)
{
    int32_t codes[VOLLEY_READ_ROWS], other = column->n_codes;
    for (int i = 0; i < n; i++) {
        double x = volley_number_at(values, i);
        int32_t code = (int32_t)(x >= 0 && x < other ? x : other);
        codes[i] = code == x ? code : other;
    }
    for (int64_t k = 0; k < n_outputs; k++)
        for (int i = 0; i < n; i++) sums[k * n + i] += column->by_code[k * (other + 1) + codes[i]];
}

static void take(const volley_engine *engine, void *scratch, int32_t c, volley_numbers values, int n)
{
    const linear_model *model = (const linear_model *)engine;
    const linear_column *column = &model->columns[c];
    if (column->is_feature) add_products(model->spec, column->weights, values, n, scratch);
    if (column->n_codes) add_indicators(column, model->spec->n_outputs, values, n, scratch);
}

static void finish(const volley_engine *engine, void *scratch, int n, double *sums)
{
    const volley_spec *spec = ((const linear_model *)engine)->spec;
    const double *by_output = scratch;
    for (int64_t k = 0; k < spec->n_outputs; k++)
        for (int i = 0; i < n; i++)
            sums[i * spec->n_outputs + k] =
                spec->float32_sums ? (float)by_output[k * n + i] : by_output[k * n + i];
}

static volley_status allocate_weights(linear_model *model, volley_arena *arena, volley_error *err)
{
    const volley_spec *spec = model->spec;
    for (int64_t f = 0; f < spec->n_features; f++) {
        linear_column *column = &model->columns[spec->features[f].column];
        int32_t code = spec->features[f].code;
        column->is_feature |= code < 0;
        if (code >= column->n_codes) column->n_codes = code + 1;
    }
    int64_t entries = 0;
    for (int64_t c = 0; c < spec->n_columns; c++)
        entries += (model->columns[c].n_codes + 2) * spec->n_outputs;
    if (entries > MAX_TABLE_ENTRIES)
        return volley_fail(err, VOLLEY_BAD_MODEL, "the model has more than %d weights", MAX_TABLE_ENTRIES);
    double *room;
    if (!VOLLEY_ALLOC(arena, room, entries)) return volley_no_memory(err);
    for (int64_t c = 0; c < spec->n_columns; c++) {
        model->columns[c].weights = room;
        model->columns[c].by_code = room + spec->n_outputs;
        room += (model->columns[c].n_codes + 2) * spec->n_outputs;
    }
    return VOLLEY_OK;
}

volley_status volley_linear_engines(const volley_spec *spec, volley_arena *arena, volley_engines *engines,
                                    volley_error *err)
{
    linear_model *model;
    if (!VOLLEY_ALLOC(arena, model, 1) || !VOLLEY_ALLOC(arena, model->columns, spec->n_columns) ||
        !VOLLEY_ALLOC(arena, model->base, spec->n_outputs))
        return volley_no_memory(err);
    model->spec = spec;
    volley_status status = allocate_weights(model, arena, err);
    if (status) return status;

    if (spec->base) memcpy(model->base, spec->base, (size_t)spec->n_outputs * sizeof(double));
    for (int64_t f = 0; f < spec->n_features; f++) {
        const volley_feature *feature = &spec->features[f];
        linear_column *column = &model->columns[feature->column];
        double on = or_zero(volley_as_feature(spec, feature->on)),
               off = or_zero(volley_as_feature(spec, feature->off));
        engines->uses_column[feature->column] = true;
        for (int64_t k = 0; k < spec->n_outputs; k++) {
            double weight = spec->weights[f * spec->n_outputs + k];
            if (feature->code < 0) {
                column->weights[k] += weight;
            } else {
                model->base[k] += weight * off;
                column->by_code[k * (column->n_codes + 1) + feature->code] += weight * (on - off);
            }
        }
    }
    model->engine = (volley_engine){.name = "linear",
                                    .block_rows = VOLLEY_READ_ROWS,
                                    .row_cost = (double)(spec->n_columns * spec->n_outputs),
                                    .scratch_size = scratch_size,
                                    .begin = begin,
                                    .take = take,
                                    .finish = finish};
    engines->items[engines->count++] = &model->engine;
    return VOLLEY_OK;
}
