#include "model/features/transform.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "kernels/numbers.h"
#include "model/features/program.h"

enum { HAS_STEPS = 1 << VOLLEY_MAX_STEPS };

struct volley_transform {
    volley_program_header counts;
    int64_t n_inputs, n_columns;
    const double *tables;
    const volley_step *steps;
    const volley_type_block *blocks;
    const int32_t *members;
    int32_t first_step[]; /* of each column, and then the count */
};

/* ---- Reading ---- */

static bool locate_parts(volley_transform *transform, const uint8_t *bytes, int64_t size)
{
    volley_program_header *counts = &transform->counts;
    if (size < (int64_t)sizeof *counts) return false;
    memcpy(counts, bytes, sizeof *counts);
    if ((counts->n_table_values | counts->n_steps | counts->n_blocks | counts->n_members) < 0) return false;

    int64_t tables = sizeof *counts;
    int64_t steps = tables + counts->n_table_values * (int64_t)sizeof(double);
    int64_t blocks = steps + counts->n_steps * (int64_t)sizeof(volley_step);
    int64_t members = blocks + counts->n_blocks * (int64_t)sizeof(volley_type_block);
    if (members + counts->n_members * (int64_t)sizeof(int32_t) != size) return false;

    transform->tables = (const double *)(bytes + tables);
    transform->steps = (const volley_step *)(bytes + steps);
    transform->blocks = (const volley_type_block *)(bytes + blocks);
    transform->members = (const int32_t *)(bytes + members);
    return true;
}

static bool check_blocks(const volley_transform *transform)
{
    if (transform->counts.n_blocks > VOLLEY_MAX_BLOCKS) return false;
    for (int32_t block = 0, at = 0; block < transform->counts.n_blocks; block++) {
        int32_t end = transform->blocks[block].end;
        if (end < at || end > transform->counts.n_members) return false;
        for (; at < end; at++)
            if (transform->members[at] < 0 || transform->members[at] >= transform->n_inputs + block)
                return false;
    }
    return true;
}

static bool index_steps(volley_transform *transform)
{
    const volley_program_header *counts = &transform->counts;
    int32_t at = 0;
    for (int64_t column = 0; column < transform->n_columns; column++) {
        for (; at < counts->n_steps && transform->steps[at].column == column; at++) {
            const volley_step *step = &transform->steps[at];
            if (step->kind < 0 || step->kind >= VOLLEY_STEP_COUNT) return false;
            if (step->block < 0 || step->block >= counts->n_blocks) return false;
            bool is_table = step->a >= 0 && step->b >= 1 && step->a + step->b <= counts->n_table_values;
            if (step->kind == VOLLEY_STEP_LOOK_UP && !is_table) return false;
        }
        if (at - transform->first_step[column] > VOLLEY_MAX_STEPS) return false;
        transform->first_step[column + 1] = at;
    }
    return at == counts->n_steps;
}

volley_status volley_transform_new(const volley_spec *spec, volley_transform **out, volley_error *err)
{
    int64_t n_columns = spec->columns ? spec->n_columns : spec->n_inputs;
    volley_transform *transform = calloc(1, sizeof *transform + (size_t)(n_columns + 1) * sizeof(int32_t));
    if (!transform) return volley_no_memory(err);
    transform->n_inputs = spec->n_inputs;
    transform->n_columns = n_columns;
    if (!locate_parts(transform, spec->transform, spec->transform_size) || !check_blocks(transform) ||
        !index_steps(transform)) {
        free(transform);
        return volley_fail(err, VOLLEY_BAD_MODEL, "the model's feature transforms are corrupt");
    }
    *out = transform;
    return VOLLEY_OK;
}

void volley_transform_free(volley_transform *transform)
{
    free(transform);
}

/* ---- Binding ---- */

static unsigned type_flags(volley_type type)
{
    switch (type.kind) {
    case VOLLEY_TYPE_BOOL: return 0;
    case VOLLEY_TYPE_INT:
    case VOLLEY_TYPE_UINT: return type.width <= 2 ? 0 : VOLLEY_HAS_WIDER;
    case VOLLEY_TYPE_FLOAT: return type.width <= 4 ? VOLLEY_HAS_FLOAT32 : VOLLEY_HAS_WIDER;
    default: return VOLLEY_HAS_WIDER;
    }
}

void volley_transform_bind(const volley_transform *transform, const volley_type *inputs, uint8_t *modes)
{
    uint8_t types[VOLLEY_MAX_BLOCKS];
    memset(types, 0, (size_t)transform->counts.n_blocks);
    for (int32_t block = 0, at = 0; block < transform->counts.n_blocks; block++) {
        unsigned flags = transform->blocks[block].flags;
        for (; at < transform->blocks[block].end; at++) {
            int64_t member = transform->members[at];
            flags |= member < transform->n_inputs ? type_flags(inputs[member])
                                                  : types[member - transform->n_inputs];
        }
        if (flags == VOLLEY_BECOMES_FLOAT) flags = VOLLEY_HAS_WIDER;
        types[block] = flags & (VOLLEY_HAS_FLOAT32 | VOLLEY_HAS_WIDER);
    }
    for (int64_t column = 0; column < transform->n_columns; column++) {
        int32_t first = transform->first_step[column], end = transform->first_step[column + 1];
        unsigned mode = first < end ? HAS_STEPS : 0;
        for (int32_t at = first; at < end; at++)
            if (types[transform->steps[at].block] == VOLLEY_HAS_FLOAT32) mode |= 1U << (at - first);
        modes[column] = (uint8_t)mode;
    }
}

/* ---- Applying ---- */

static inline double rounded(double value, bool narrow)
{
    return narrow ? (float)value : value;
}

/* One operation in double, rounded to float32, equals that operation in float32. */
__attribute__((always_inline)) static inline void
run_step(const volley_transform *transform, const volley_step *step, bool narrow, double *values, int n)
{
    double a = step->a, b = step->b;
    double own_a = rounded(a, narrow), own_b = rounded(b, narrow);
    switch (step->kind) {
    case VOLLEY_STEP_FILL:
        if (isnan(a))
            for (int i = 0; i < n; i++) values[i] = isnan(values[i]) ? own_b : values[i];
        else
            for (int i = 0; i < n; i++) values[i] = values[i] == own_a ? own_b : values[i];
        break;
    case VOLLEY_STEP_INDICATE:
        for (int i = 0; i < n; i++) values[i] = (isnan(a) ? isnan(values[i]) : values[i] == own_a) ? 1 : 0;
        break;
    case VOLLEY_STEP_STANDARDISE:
        for (int i = 0; i < n; i++) values[i] = rounded(rounded(values[i] - own_a, narrow) / own_b, narrow);
        break;
    case VOLLEY_STEP_SHIFT_DIVIDE:
        for (int i = 0; i < n; i++) values[i] = rounded(rounded(values[i] - a, narrow) / b, narrow);
        break;
    case VOLLEY_STEP_MULTIPLY_ADD:
        for (int i = 0; i < n; i++) values[i] = rounded(rounded(values[i] * a, narrow) + b, narrow);
        break;
    case VOLLEY_STEP_CLIP:
        for (int i = 0; i < n; i++) values[i] = values[i] < own_a ? own_a : values[i];
        for (int i = 0; i < n; i++) values[i] = values[i] > own_b ? own_b : values[i];
        break;
    default: {
        const double *table = transform->tables + (int32_t)a;
        double last = floor(b) - 1;
        for (int i = 0; i < n; i++)
            values[i] = values[i] >= 0 && values[i] <= last ? table[(int32_t)values[i]] : NAN;
    }
    }
}

volley_status volley_transform_apply(const volley_transform *transform, int32_t column, uint8_t mode,
                                     double *values, int n, volley_error *err)
{
    int32_t first = transform->first_step[column];
    for (int32_t at = first; at < transform->first_step[column + 1]; at++) {
        const volley_step *step = &transform->steps[at];
        if (step->refusals & VOLLEY_REFUSE_MISSING &&
            volley_has_missing((volley_numbers){.doubles = values}, n))
            return volley_fail(err, VOLLEY_BAD_DATA,
                               "a value is missing, which the pipeline does not accept");
        if (step->refusals & VOLLEY_REFUSE_INFINITE &&
            volley_has_infinite((volley_numbers){.doubles = values}, n, INFINITY))
            return volley_fail(err, VOLLEY_BAD_DATA,
                               "a value is infinite, which the pipeline does not accept");
        if (mode >> (at - first) & 1)
            run_step(transform, step, true, values, n);
        else
            run_step(transform, step, false, values, n);
    }
    return VOLLEY_OK;
}
