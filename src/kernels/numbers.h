/* Feature values on their way into a kernel. */
#ifndef VOLLEY_KERNELS_NUMBERS_H
#define VOLLEY_KERNELS_NUMBERS_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A run of numbers in one precision or the other: one pointer is NULL. NaN is a missing value. */
typedef struct {
    const float *floats;
    const double *doubles;
} volley_numbers;

static inline double volley_number_at(volley_numbers numbers, int i)
{
    return numbers.floats ? numbers.floats[i] : numbers.doubles[i];
}

/* These two gather what they find in the width of the values, so that the loops become vector code. */
static inline bool volley_has_missing(volley_numbers values, int n)
{
    int32_t in_floats = 0;
    double in_doubles = 0;
    for (int i = 0; values.floats && i < n; i++) in_floats |= -(values.floats[i] != values.floats[i]);
    for (int i = 0; values.doubles && i < n; i++) in_doubles = isnan(values.doubles[i]) ? 1 : in_doubles;
    return in_floats || in_doubles != 0;
}

/* Doubles count from `too_large` up. */
static inline bool volley_has_infinite(volley_numbers values, int n, double too_large)
{
    int32_t in_floats = 0;
    double in_doubles = 0;
    for (int i = 0; values.floats && i < n; i++) in_floats |= -(fabsf(values.floats[i]) == INFINITY);
    for (int i = 0; values.doubles && i < n; i++)
        in_doubles = fabs(values.doubles[i]) >= too_large ? 1 : in_doubles;
    return in_floats || in_doubles != 0;
}

/* A library's rules for a value, applied in this order before any split sees it. */
typedef struct {
    bool to_float32;
    double marker; /* becomes NaN; NaN for none */
    float tiny;    /* magnitudes up to this are replaced; negative for none */
    float tiny_becomes;
} volley_cleaning;

static inline double volley_clean(volley_cleaning rules, double x)
{
    x = rules.to_float32 ? (float)x : x;
    x = x == rules.marker ? NAN : x;
    return fabs(x) <= rules.tiny ? rules.tiny_becomes : x;
}

/* The same for a run of values, which are floats or are to become floats. */
static inline void volley_clean_floats(volley_cleaning rules, volley_numbers values, int n,
                                       float *restrict out)
{
    if (values.floats)
        memcpy(out, values.floats, (size_t)n * sizeof *out);
    else
        for (int i = 0; i < n; i++) out[i] = (float)values.doubles[i];
    if (rules.tiny < 0 && isnan(rules.marker)) return;
    float marker = (float)rules.marker == rules.marker ? (float)rules.marker : NAN;
    for (int i = 0; i < n; i++) {
        float x = out[i] == marker ? NAN : out[i];
        out[i] = fabsf(x) <= rules.tiny ? rules.tiny_becomes : x;
    }
}

/* A value's bin is 0 if it is missing, and otherwise 1 + the number of cuts below it. */
static inline uint32_t volley_bin_of(const double *cuts, uint32_t n_cuts, double x)
{
    const double *first = cuts;
    for (; n_cuts > 1; n_cuts -= n_cuts / 2) first += first[n_cuts / 2 - 1] < x ? n_cuts / 2 : 0;
    return isnan(x) ? 0 : 1 + (uint32_t)(first - cuts) + (n_cuts && *first < x);
}

/* Category bins: a missing value, a code that no set has, then the codes from 0. */
enum { VOLLEY_MISSING_BIN, VOLLEY_OTHER_BIN, VOLLEY_FIRST_CODE_BIN };

typedef struct {
    int32_t n_codes; /* at least 1 */
    double least;    /* the least value that is code 0 */
    bool whole_only; /* otherwise 2.5 is code 2 */
} volley_coding;

static inline uint32_t volley_code_bin_of(volley_coding coding, double x)
{
    bool is_code = (x >= coding.least) & (x < coding.n_codes);
    int32_t code = (int32_t)(is_code ? x : 0);
    is_code &= !coding.whole_only | (code == x);
    return is_code ? (uint32_t)code + VOLLEY_FIRST_CODE_BIN : !isnan(x);
}

#endif
