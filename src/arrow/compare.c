#include "arrow/compare.h"

#include <math.h>
#include <string.h>

#include "arrow/array.h"

#define ORDER(x, y) (((x) > (y)) - ((x) < (y)))

static double float_at(const void *value, int width)
{
    if (width == 8) return *(const double *)value;
    if (width == 4) return *(const float *)value;
    /* Half floats sort as their sign and magnitude do. */
    int bits = *(const uint16_t *)value, magnitude = bits & 0x7fff;
    if (magnitude > 0x7c00) return NAN;
    return bits == magnitude ? magnitude : -magnitude;
}

/* Integers of any width are little-endian, so the last byte that differs decides. */
static int compare_integers(const uint8_t *x, const uint8_t *y, int width, bool is_signed)
{
    if (is_signed && width == 8) return ORDER(*(const int64_t *)x, *(const int64_t *)y);
    if (is_signed && width == 4) return ORDER(*(const int32_t *)x, *(const int32_t *)y);
    for (int flip = is_signed ? 0x80 : 0; width--; flip = 0)
        if (x[width] != y[width]) return ORDER(x[width] ^ flip, y[width] ^ flip);
    return 0;
}

static int compare_fixed(const volley_layout *layout, const struct ArrowArray *a, int64_t i,
                         const struct ArrowArray *b, int64_t j)
{
    const uint8_t *x = (const uint8_t *)a->buffers[1] + (a->offset + i) * layout->width;
    const uint8_t *y = (const uint8_t *)b->buffers[1] + (b->offset + j) * layout->width;
    if (layout->type != VOLLEY_TYPE_FLOAT)
        return compare_integers(x, y, layout->width, layout->type != VOLLEY_TYPE_UINT);
    double u = float_at(x, layout->width), v = float_at(y, layout->width);
    return isnan(u) || isnan(v) ? ORDER(!!isnan(u), !!isnan(v)) : ORDER(u, v);
}

int volley_compare_rows(const volley_layout *layout, const struct ArrowArray *a, int64_t i,
                        const struct ArrowArray *b, int64_t j)
{
    if (layout->kind == VOLLEY_LAYOUT_NULL) return 0;
    bool a_valid = volley_is_valid(a, i), b_valid = volley_is_valid(b, j);
    if (!a_valid || !b_valid) return a_valid - b_valid;
    if (layout->kind == VOLLEY_LAYOUT_FIXED) return compare_fixed(layout, a, i, b, j);
    if (layout->kind == VOLLEY_LAYOUT_BITS)
        return volley_bit(a->buffers[1], a->offset + i) - volley_bit(b->buffers[1], b->offset + j);

    volley_range x = volley_range_under(layout, a, i, 1), y = volley_range_under(layout, b, j, 1);
    int64_t shared = x.length < y.length ? x.length : y.length;
    int order = 0;
    if (layout->kind == VOLLEY_LAYOUT_BYTES && shared)
        order = memcmp((const char *)a->buffers[2] + x.start, (const char *)b->buffers[2] + y.start,
                       (size_t)shared);
    for (int64_t c = 0; c < layout->n_children; c++)
        for (int64_t k = 0; !order && k < shared; k++)
            order = volley_compare_rows(&layout->children[c], a->children[c], x.start + k, b->children[c],
                                        y.start + k);
    return order ? order : ORDER(x.length, y.length);
}

void volley_mark_changes(const volley_layout *layout, const struct ArrowArray *array, int64_t start,
                         int64_t length, uint8_t *changed)
{
    bool plain = layout->kind == VOLLEY_LAYOUT_FIXED && layout->type != VOLLEY_TYPE_FLOAT &&
                 !(array->null_count && array->buffers[0]);
    if (plain && layout->width == 8) {
        const int64_t *values = (const int64_t *)array->buffers[1] + array->offset + start;
        for (int64_t i = 1; i < length; i++) changed[i] |= values[i] != values[i - 1];
    } else if (plain && layout->width == 4) {
        const int32_t *values = (const int32_t *)array->buffers[1] + array->offset + start;
        for (int64_t i = 1; i < length; i++) changed[i] |= values[i] != values[i - 1];
    } else {
        for (int64_t i = 1; i < length; i++)
            changed[i] = changed[i] || volley_compare_rows(layout, array, start + i - 1, array, start + i);
    }
}
