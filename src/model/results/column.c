#include "model/results/column.h"

#include <math.h>
#include <stdlib.h>

#include "arrow/array.h"
#include "arrow/builder.h"
#include "base/error.h"

typedef struct {
    const double *first;
    int64_t count, stride;
} run;

static double at(run scores, int64_t i)
{
    return scores.first[i * scores.stride];
}

static volley_status take_labels(const volley_layout *layout, const struct ArrowArray *labels, run scores,
                                 struct ArrowArray *out, volley_error *err)
{
    int64_t *places = malloc((size_t)(scores.count + 1) * sizeof *places);
    if (!places) return volley_no_memory(err);
    for (int64_t i = 0; i < scores.count; i++) {
        double place = at(scores, i);
        places[i] = place >= 0 && place < (double)labels->length ? (int64_t)place : -1;
    }
    volley_status status = volley_array_take(layout, labels, places, scores.count, out, err);
    free(places);
    return status;
}

/* The store functions return how many scores fitted. */
static int64_t store_floats(run scores, int width, void *values)
{
    if (width == 8) {
        for (int64_t i = 0; i < scores.count; i++) ((double *)values)[i] = at(scores, i);
        return scores.count;
    }
    for (int64_t i = 0; i < scores.count; i++) {
        float value = ((float *)values)[i] = (float)at(scores, i);
        if (isinf(value) && !isinf(at(scores, i))) return i;
    }
    return scores.count;
}

static int64_t store_integers(run scores, int width, void *values)
{
    double limit = ldexp(1, 8 * width - 1);
    for (int64_t i = 0; i < scores.count; i++) {
        double score = at(scores, i);
        if (!(score >= -limit && score < limit)) return i;
        int64_t whole = (int64_t)score;
        if ((double)whole != score) return i;
        switch (width) {
        case 1: ((int8_t *)values)[i] = (int8_t)whole; break;
        case 2: ((int16_t *)values)[i] = (int16_t)whole; break;
        case 4: ((int32_t *)values)[i] = (int32_t)whole; break;
        default: ((int64_t *)values)[i] = whole;
        }
    }
    return scores.count;
}

static int64_t store_booleans(run scores, void *values)
{
    for (int64_t i = 0; i < scores.count; i++) {
        double score = at(scores, i);
        if (score != 0 && score != 1) return i;
        volley_set_bit(values, i, score == 1);
    }
    return scores.count;
}

static volley_status make_leaf(const volley_layout *layout, const volley_leaf *leaf, run scores,
                               struct ArrowArray *out, volley_error *err)
{
    if (leaf->labels.release) return take_labels(layout, &leaf->labels, scores, out, err);

    volley_type type = {.kind = layout->type, .width = layout->width};
    bool is_bool = type.kind == VOLLEY_TYPE_BOOL,
         is_float = type.kind == VOLLEY_TYPE_FLOAT && type.width >= 4;
    if (!is_bool && !is_float && type.kind != VOLLEY_TYPE_INT)
        return volley_fail(err, VOLLEY_UNSUPPORTED, "a score cannot be given as %s", volley_type_name(type));

    volley_status status = volley_array_init(out, scores.count, 2, 0, err);
    if (status) return status;
    size_t count = (size_t)scores.count;
    void *values = is_bool ? calloc(count / 8 + 1, 1) : malloc((count + 1) * (size_t)type.width);
    if (!values) return volley_no_memory(err);
    out->buffers[1] = values;

    int64_t stored = is_bool    ? store_booleans(scores, values)
                     : is_float ? store_floats(scores, type.width, values)
                                : store_integers(scores, type.width, values);
    if (stored == scores.count) return VOLLEY_OK;
    return volley_fail(err, VOLLEY_BAD_DATA, "the score %.15g does not fit the result type, %s; use double",
                       at(scores, stored), volley_type_name(type));
}

static volley_status make_list(const volley_layout *layout, const volley_leaf *leaf, const double *scores,
                               int64_t rows, int32_t width, struct ArrowArray *out, volley_error *err)
{
    if (layout->width == 4 && rows * width > INT32_MAX)
        return volley_fail(err, VOLLEY_UNSUPPORTED, "a batch has too many scores for 32-bit list offsets");
    volley_status status = volley_array_init(out, rows, 2, 1, err);
    if (status) return status;
    void *offsets = malloc((size_t)(rows + 1) * (size_t)layout->width);
    if (!offsets) return volley_no_memory(err);
    out->buffers[1] = offsets;
    for (int64_t row = 0; row <= rows; row++) {
        if (layout->width == 8)
            ((int64_t *)offsets)[row] = row * width;
        else
            ((int32_t *)offsets)[row] = (int32_t)(row * width);
    }
    return make_leaf(layout->children, leaf, (run){scores, rows * width, 1}, out->children[0], err);
}

volley_status volley_result_column(const volley_layout *layout, const volley_leaf *leaves,
                                   const double *scores, int64_t rows, int32_t width, struct ArrowArray *out,
                                   volley_error *err)
{
    struct ArrowArray column = {0};
    volley_status status;
    if (layout->type == VOLLEY_TYPE_LIST) {
        status = make_list(layout, leaves, scores, rows, width, &column, err);
    } else if (layout->type == VOLLEY_TYPE_STRUCT) {
        status = volley_array_init(&column, rows, 1, layout->n_children, err);
        for (int64_t i = 0; !status && i < layout->n_children; i++) {
            run field = {scores + leaves[i].place, rows, width};
            status = make_leaf(&layout->children[i], &leaves[i], field, column.children[i], err);
        }
    } else {
        status = make_leaf(layout, leaves, (run){scores + leaves->place, rows, width}, &column, err);
    }
    if (status)
        volley_array_reset(&column);
    else
        *out = column;
    return status;
}
