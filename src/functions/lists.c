/* Arrays as sets. DuckDB's own set functions lose the order, and the nulls. */
#include <math.h>
#include <stdlib.h>

#include "arrow/compare.h"
#include "functions/kernel.h"

typedef struct {
    const volley_layout *layout;
    const struct ArrowArray *values;
    int64_t row;
    int64_t position;   /* in the first array; negative for an element of the second */
    bool negative_zero; /* which Spark tells from zero here */
} element;

static int compare_values(const element *a, const element *b)
{
    int order = volley_compare_rows(a->layout, a->values, a->row, b->values, b->row);
    return order ? order : a->negative_zero - b->negative_zero;
}

static int compare_elements(const void *left, const void *right)
{
    const element *a = left, *b = right;
    int order = compare_values(a, b);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

static int64_t start_of(const volley_call *call, int index, int64_t row)
{
    return volley_offset_at(call->args[index].array, call->args[index].type.width, row);
}

static int64_t length_of(const volley_call *call, int index)
{
    return start_of(call, index, call->row + 1) - start_of(call, index, call->row);
}

static void gather(const volley_call *call, int index, element *out)
{
    const volley_argument *list = &call->args[index];
    const struct ArrowArray *values = list->array->children[0];
    volley_type type = volley_type_of(list->schema->children[0]);
    int64_t start = start_of(call, index, call->row), length = length_of(call, index);
    for (int64_t i = 0; i < length; i++) {
        bool is_real = type.kind == VOLLEY_TYPE_FLOAT && volley_is_valid(values, start + i);
        double real = is_real ? volley_double_at(type, values, start + i) : 1;
        out[i] =
            (element){list->layout.children, values, start + i, index ? -1 : i, real == 0 && signbit(real)};
    }
}

/* Most arrays are short, and then the calls that qsort makes cost more than the comparisons that it saves. */
static void sort(element *elements, size_t count)
{
    if (count > 16) {
        qsort(elements, count, sizeof *elements, compare_elements);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        element moved = elements[i];
        size_t at = i;
        for (; at > 0 && compare_elements(&elements[at - 1], &moved) > 0; at--)
            elements[at] = elements[at - 1];
        elements[at] = moved;
    }
}

/* (array, other array, boolean). Gives a bit for each element, counted from 1 and from the top of each byte.
 * It is set if the element is the first of its value, and whether the other array has that value is as the
 * boolean says. With one argument, only being first counts. */
static volley_status first_occurrences(volley_call *call)
{
    bool paired = call->n_args > 1, wanted_in_other = paired && volley_arg_int(call, 2);
    size_t length = (size_t)length_of(call, 0), total = length + (paired ? (size_t)length_of(call, 1) : 0);
    size_t size = length / 8 + 1;
    element *sorted = volley_scratch(call, total * sizeof *sorted + size);
    if (!sorted) return volley_no_memory(call->err);
    uint8_t *kept = memset(sorted + total, 0, size);
    gather(call, 0, sorted);
    if (paired) gather(call, 1, sorted + length);
    sort(sorted, total);

    for (size_t i = 0; i < total; i++) {
        if (sorted[i].position < 0) continue;
        bool repeats = i > 0 && compare_values(&sorted[i - 1], &sorted[i]) == 0;
        int64_t bit = sorted[i].position + 1;
        if (wanted_in_other ? repeats && sorted[i - 1].position < 0 : !repeats)
            kept[bit / 8] |= 0x80 >> bit % 8;
    }
    volley_put(call, kept, (int64_t)size);
    return VOLLEY_OK;
}

const volley_kernel volley_list_kernels[] = {{"first_occurrences", first_occurrences, false}, {0}};
