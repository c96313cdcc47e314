/* Python's arithmetic on unboxed values. Each function returns false wherever Python would raise, or might
 * give anything else than the plain machine result. */
#ifndef VOLLEY_PYTHON_VALUES_NUMERICS_H
#define VOLLEY_PYTHON_VALUES_NUMERICS_H

#include "arrow/cast_number.h"

/* The kinds of two numbers, ORed together, are NUMERIC_NONE or more if either is None. */
typedef enum { NUMERIC_BOOL, NUMERIC_INT, NUMERIC_FLOAT, NUMERIC_NONE = 4 } numeric_kind;

typedef struct {
    numeric_kind kind;
    union {
        int64_t whole; /* of a bool too; 0 for None */
        double real;
    };
} numeric;

static inline bool set_whole(numeric *out, numeric_kind kind, int64_t value)
{
    out->kind = kind;
    out->whole = value;
    return true;
}

static inline bool set_real(numeric *out, double value)
{
    out->kind = NUMERIC_FLOAT;
    out->real = value;
    return true;
}

static inline bool set_finite(numeric *out, double value)
{
    return isfinite(value) && set_real(out, value);
}

static inline bool set_rounded(numeric *out, const numeric *value, double (*round)(double))
{
    if (value->kind != NUMERIC_FLOAT) return set_whole(out, NUMERIC_INT, value->whole);
    out->kind = NUMERIC_INT;
    return volley_real_as_integer(round(value->real), &out->whole);
}

static inline double real_of(const numeric *value)
{
    return value->kind == NUMERIC_FLOAT ? value->real : (double)value->whole;
}

static inline bool truth_of(const numeric *value)
{
    return value->kind == NUMERIC_FLOAT ? value->real != 0 : value->whole != 0;
}

/* Python divides and compares large integers exactly, without first rounding them to floats. */
static inline bool is_exact_as_real(const numeric *value)
{
    return value->kind == NUMERIC_FLOAT || volley_real_holds(sizeof(double), value->whole);
}

/* The quotient rounds down, and the remainder has the divisor's sign. */
static inline bool divide_wholes(int64_t a, int64_t b, int64_t *quotient, int64_t *remainder)
{
    if (b == 0 || a == INT64_MIN) return false;
    bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    *quotient = a / b - rounded_up;
    *remainder = a % b + (rounded_up ? b : 0);
    return true;
}

static inline bool divide_reals(double a, double b, double *quotient, double *remainder)
{
    double rest = fmod(a, b), times = (a - rest) / b;
    if (!isfinite(b) || !(fabs(times) < 0x1p50)) return false;
    bool rounded_up = rest != 0 && (rest < 0) != (b < 0);
    times = nearbyint(times) - rounded_up;
    *quotient = times == 0 ? copysign(0, a / b) : times;
    *remainder = rest == 0 ? copysign(0, b) : rounded_up ? rest + b : rest;
    return true;
}

static inline bool raise_whole(int64_t base, int64_t exponent, int64_t *out)
{
    for (*out = 1; exponent; exponent >>= 1) {
        if (exponent & 1 && __builtin_mul_overflow(*out, base, out)) return false;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) return false;
    }
    return true;
}

static inline bool raise_real(double base, double exponent, double *out)
{
    *out = pow(base, exponent);
    return isfinite(base) && isfinite(exponent) && (isnormal(*out) || *out == 0);
}

#endif
