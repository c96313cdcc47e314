#include "model/cells.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "arrow/array.h"
#include "model/engine.h"

enum { VIEW_WIDTH = 16, INLINE_VIEW_SIZE = 12, MAX_EXACT_POWER_OF_TEN = 22 };

volley_type volley_cell_type(const struct ArrowSchema *schema)
{
    if (strcmp(schema->format, "vu") == 0)
        return (volley_type){.kind = VOLLEY_TYPE_STRING, .width = VIEW_WIDTH};
    return volley_type_of(schema);
}

bool volley_is_number(volley_type type)
{
    return type.kind == VOLLEY_TYPE_FLOAT || type.kind == VOLLEY_TYPE_INT || type.kind == VOLLEY_TYPE_UINT ||
           type.kind == VOLLEY_TYPE_BOOL || type.kind == VOLLEY_TYPE_DECIMAL || type.kind == VOLLEY_TYPE_NULL;
}

volley_cells volley_cells_of(const struct ArrowArray *array, volley_type type)
{
    volley_cells cells = {.type = type, .array = array, .stride = type.width};
    if (array->n_buffers > 1 && array->buffers[1])
        cells.data = (const uint8_t *)array->buffers[1] + array->offset * type.width;
    return cells;
}

static inline int64_t place_of(volley_picks picks, int i)
{
    return picks.places ? picks.places[i] : picks.first + i;
}

static inline bool is_present(const volley_cells *cells, int64_t place)
{
    return place >= 0 && (!cells->array || volley_is_valid(cells->array, place));
}

static double half_to_double(uint16_t half)
{
    int exponent = half >> 10 & 31, fraction = half & 1023;
    double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                      : ldexp(fraction, -24);
    return half >> 15 ? -magnitude : magnitude;
}

static double decimal_to_double(__int128 unscaled, int scale, double power_of_ten)
{
    unsigned __int128 magnitude = unscaled < 0 ? -(unsigned __int128)unscaled : (unsigned __int128)unscaled;
    if (magnitude >> 53 == 0 && scale >= 0 && scale <= MAX_EXACT_POWER_OF_TEN)
        return (double)(int64_t)unscaled / power_of_ten;
    const uint64_t split = 10000000000000000000U;
    char text[64];
    snprintf(text, sizeof text, "%s%llu%019llue%d", unscaled < 0 ? "-" : "",
             (unsigned long long)(magnitude / split), (unsigned long long)(magnitude % split), -scale);
    return strtod(text, NULL);
}

/* The loops are spelled out for each way of picking, so that the plain ones become vector code. */
#define READ_LOOP(source_type, place, expression)                                                            \
    _Pragma("GCC unroll 4") for (int i = 0; i < picks.count; i++)                                            \
    {                                                                                                        \
        source_type x;                                                                                       \
        memcpy(&x, data + (place), sizeof x);                                                                \
        out[i] = (__typeof__(*out))(expression);                                                             \
    }

#define READ(source_type, expression)                                                                        \
    if (picks.places) {                                                                                      \
        READ_LOOP(source_type, (picks.places[i] < 0 ? 0 : picks.places[i]) * stride, expression)             \
    } else if (stride == sizeof(source_type)) {                                                              \
        READ_LOOP(source_type, (picks.first + i) * sizeof x, expression)                                     \
    } else {                                                                                                 \
        READ_LOOP(source_type, (picks.first + i) * stride, expression)                                       \
    }                                                                                                        \
    break

#define KIND(kind, width) ((kind) << 8 | (width))

#define READ_INTEGERS                                                                                        \
    case KIND(VOLLEY_TYPE_INT, 1): READ(int8_t, x);                                                          \
    case KIND(VOLLEY_TYPE_INT, 2): READ(int16_t, x);                                                         \
    case KIND(VOLLEY_TYPE_INT, 4): READ(int32_t, x);                                                         \
    case KIND(VOLLEY_TYPE_INT, 8): READ(int64_t, x);                                                         \
    case KIND(VOLLEY_TYPE_UINT, 1): READ(uint8_t, x);                                                        \
    case KIND(VOLLEY_TYPE_UINT, 2): READ(uint16_t, x);                                                       \
    case KIND(VOLLEY_TYPE_UINT, 4): READ(uint32_t, x);                                                       \
    case KIND(VOLLEY_TYPE_UINT, 8): READ(uint64_t, x)

#define READ_NUMBERS                                                                                         \
    READ_INTEGERS;                                                                                           \
    case KIND(VOLLEY_TYPE_FLOAT, 2): READ(uint16_t, half_to_double(x));                                      \
    case KIND(VOLLEY_TYPE_FLOAT, 4): READ(float, x);                                                         \
    case KIND(VOLLEY_TYPE_FLOAT, 8): READ(double, x);                                                        \
    case KIND(VOLLEY_TYPE_DECIMAL, 16): {                                                                    \
        double power_of_ten = pow(10, cells->type.scale);                                                    \
        READ(__int128, decimal_to_double(x, cells->type.scale, power_of_ten));                               \
    }                                                                                                        \
    case KIND(VOLLEY_TYPE_BOOL, 0):                                                                          \
        for (int i = 0; i < picks.count; i++)                                                                \
            out[i] = place_of(picks, i) >= 0 && volley_bit(data, cells->array->offset + place_of(picks, i)); \
        break

/* Reads every picked cell by the `cases`, then overwrites the ones that are absent. */
#define READ_CELLS(cases, absent)                                                                            \
    const uint8_t *data = cells->data;                                                                       \
    const int64_t stride = cells->stride;                                                                    \
    uint16_t gaps[VOLLEY_READ_ROWS] = {0};                                                                   \
    int n_gaps = find_gaps(cells, picks, gaps);                                                              \
    switch (n_gaps == picks.count ? 0 : KIND(cells->type.kind, cells->type.width)) {                         \
        cases;                                                                                               \
    default: break;                                                                                          \
    }                                                                                                        \
    for (int i = 0; i < n_gaps; i++) out[gaps[i]] = absent

/* Lists the picks that have no value. */
static int find_gaps(const volley_cells *cells, volley_picks picks, uint16_t *gaps)
{
    const struct ArrowArray *array = cells->array;
    int count = 0, i = 0;
    if (!picks.places && cells->type.kind != VOLLEY_TYPE_NULL) {
        if (!array || !array->null_count || !array->buffers[0]) return 0;
        /* 56 bits at a time, while a whole word lies within the picked bits. */
        for (; i + 64 <= picks.count; i += 56) {
            int64_t bit = array->offset + picks.first + i;
            uint64_t word;
            memcpy(&word, (const uint8_t *)array->buffers[0] + bit / 8, sizeof word);
            for (word = ~(word >> bit % 8) << 8 >> 8; word; word &= word - 1)
                gaps[count++] = (uint16_t)(i + __builtin_ctzll(word));
        }
    }
    for (; i < picks.count; i++) {
        gaps[count] = (uint16_t)i;
        count += cells->type.kind == VOLLEY_TYPE_NULL || !is_present(cells, place_of(picks, i));
    }
    return count;
}

void volley_cells_to_doubles(const volley_cells *cells, volley_picks picks, double *restrict out)
{
    READ_CELLS(READ_NUMBERS, NAN);
}

void volley_cells_to_floats(const volley_cells *cells, volley_picks picks, float *restrict out)
{
    READ_CELLS(READ_NUMBERS, NAN);
}

void volley_cells_to_places(const volley_cells *cells, volley_picks picks, int64_t *restrict out)
{
    READ_CELLS(READ_INTEGERS, -1);
}

static inline const char *text_at(const volley_cells *cells, int64_t place, size_t *size)
{
    const struct ArrowArray *array = cells->array;
    if (cells->type.width == VIEW_WIDTH) {
        const int32_t *view = (const int32_t *)array->buffers[1] + 4 * (array->offset + place);
        *size = (size_t)view[0];
        return view[0] <= INLINE_VIEW_SIZE ? (const char *)(view + 1)
                                           : (const char *)array->buffers[2 + view[2]] + view[3];
    }
    int64_t start = volley_offset_at(array, cells->type.width, place);
    *size = (size_t)(volley_offset_at(array, cells->type.width, place + 1) - start);
    return *size ? (const char *)array->buffers[2] + start : "";
}

static void texts_to_codes(const volley_cells *cells, volley_picks picks, const volley_category_index *index,
                           int32_t *out)
{
    for (int i = 0; i < picks.count; i++) {
        int64_t place = place_of(picks, i);
        out[i] = VOLLEY_MISSING_CODE;
        if (!is_present(cells, place)) continue;
        size_t size;
        const char *text = text_at(cells, place, &size);
        out[i] = volley_find_text(index, text, size);
    }
}

void volley_cells_to_codes(const volley_cells *cells, volley_picks picks, const volley_category_index *index,
                           int32_t *out)
{
    if (cells->type.kind == VOLLEY_TYPE_STRING) {
        texts_to_codes(cells, picks, index, out);
        return;
    }
    double values[VOLLEY_READ_ROWS];
    volley_cells_to_doubles(cells, picks, values);
    bool is_integer = cells->type.kind == VOLLEY_TYPE_INT || cells->type.kind == VOLLEY_TYPE_UINT;
    for (int i = 0; i < picks.count; i++) {
        if (isnan(values[i])) {
            out[i] = VOLLEY_MISSING_CODE;
        } else if (index->values->kind == VOLLEY_TEXTS) {
            out[i] = VOLLEY_UNKNOWN_CODE;
        } else if (is_integer && fabs(values[i]) >= 0x1p53) { /* the double may have lost digits */
            int64_t exact;
            memcpy(&exact, cells->data + place_of(picks, i) * cells->stride, sizeof exact);
            out[i] = (exact < 0) == (values[i] < 0) ? volley_find_integer(index, exact)
                                                    : volley_find_real(index, values[i]);
        } else {
            out[i] = volley_find_real(index, values[i]);
        }
    }
}

void volley_cell_describe(const volley_cells *cells, int64_t place, char *out, size_t size)
{
    enum { SHOWN_BYTES = 100 };
    if (!is_present(cells, place)) {
        snprintf(out, size, "null");
    } else if (cells->type.kind == VOLLEY_TYPE_STRING) {
        size_t length;
        const char *text = text_at(cells, place, &length);
        size_t shown = length < SHOWN_BYTES ? length : SHOWN_BYTES;
        while (shown && shown < length && (text[shown] & 0xC0) == 0x80) shown--; /* keeps characters whole */
        snprintf(out, size, "'%.*s%s'", (int)shown, text, shown < length ? "..." : "");
    } else {
        double value = NAN;
        volley_cells_to_doubles(cells, (volley_picks){.first = place, .count = 1}, &value);
        snprintf(out, size, "%.16g", value);
    }
}
