/* Checked casts between numbers. Each returns false, and writes nothing, if the value would be lost. */
#ifndef VOLLEY_ARROW_CAST_NUMBER_H
#define VOLLEY_ARROW_CAST_NUMBER_H

#include <math.h>
#include <stdbool.h>

#include "arrow/type.h"

static inline int64_t volley_load_integer(const void *values, int width, int64_t i)
{
    switch (width) {
    case 8: return ((const int64_t *)values)[i];
    case 4: return ((const int32_t *)values)[i];
    case 2: return ((const int16_t *)values)[i];
    default: return ((const int8_t *)values)[i];
    }
}

static inline double volley_load_real(const void *values, int width, int64_t i)
{
    return width == 8 ? ((const double *)values)[i] : ((const float *)values)[i];
}

static inline bool volley_store_integer(int64_t value, int width, void *out)
{
    if (width == 8)
        *(int64_t *)out = value;
    else if (width == 4 && value == (int32_t)value)
        *(int32_t *)out = (int32_t)value;
    else if (width == 2 && value == (int16_t)value)
        *(int16_t *)out = (int16_t)value;
    else if (width == 1 && value == (int8_t)value)
        *(int8_t *)out = (int8_t)value;
    else
        return false;
    return true;
}

/* A double may round to a float, but not overflow. */
static inline bool volley_store_real(double value, int width, void *out)
{
    if (width == 8)
        *(double *)out = value;
    else if (isinf((float)value) && !isinf(value))
        return false;
    else
        *(float *)out = (float)value;
    return true;
}

static inline bool volley_real_as_integer(double value, int64_t *out)
{
    if (!(value >= -0x1p63 && value < 0x1p63) || (double)(int64_t)value != value) return false;
    *out = (int64_t)value;
    return true;
}

/* Whether a floating-point number of `width` bytes holds `value` exactly. */
static inline bool volley_real_holds(int width, int64_t value)
{
    int64_t back;
    return volley_real_as_integer(width == 8 ? (double)value : (float)value, &back) && back == value;
}

/* Reads text such as "-1.25E+3" as the 16 bytes of a decimal of `type`. Digits past the scale round half
 * away from zero, as in Spark. */
bool volley_decimal_from_text(const char *text, volley_type type, void *out);

enum { VOLLEY_DECIMAL_TEXT_SIZE = 64 };

/* Writes the digits and a power of ten, such as "-1250E-3". */
void volley_decimal_to_text(const void *value, int scale, char text[VOLLEY_DECIMAL_TEXT_SIZE]);

#endif
