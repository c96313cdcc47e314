/* Arithmetic on decimals whose exact result may need more than 38 digits. */
#include "functions/kernel.h"

/* A dividend has 38 digits and is scaled by at most 76 more, which is under 384 bits. */
enum { LIMBS = 6 };

/* A magnitude, with its least significant limb first. */
typedef struct {
    uint64_t limbs[LIMBS];
} wide;

typedef struct {
    wide size;
    bool negative;
    int scale;
} number;

static wide widened(volley_uint128 value)
{
    return (wide){{(uint64_t)value, (uint64_t)(value >> 64)}};
}

static volley_uint128 low_bits(const wide *value)
{
    return (volley_uint128)value->limbs[1] << 64 | value->limbs[0];
}

static int limbs_used(const wide *value)
{
    int count = LIMBS;
    while (count && !value->limbs[count - 1]) count--;
    return count;
}

static bool is_less(const wide *a, const wide *b)
{
    for (int i = LIMBS - 1; i >= 0; i--)
        if (a->limbs[i] != b->limbs[i]) return a->limbs[i] < b->limbs[i];
    return false;
}

/* Subtraction needs a >= b. */
static wide sum(const wide *a, const wide *b, bool subtracting)
{
    wide result;
    volley_uint128 carry = subtracting;
    for (int i = 0; i < LIMBS; i++) {
        carry += (volley_uint128)a->limbs[i] + (subtracting ? ~b->limbs[i] : b->limbs[i]);
        result.limbs[i] = (uint64_t)carry;
        carry >>= 64;
    }
    return result;
}

static wide product(const wide *a, const wide *b)
{
    wide result = {0};
    for (int i = 0, count = limbs_used(b); i < count; i++) {
        volley_uint128 carry = 0;
        for (int j = 0; i + j < LIMBS; j++) {
            carry += (volley_uint128)b->limbs[i] * a->limbs[j] + result.limbs[i + j];
            result.limbs[i + j] = (uint64_t)carry;
            carry >>= 64;
        }
    }
    return result;
}

static wide times_ten_to(wide value, int exponent)
{
    while (exponent > 0) {
        wide power = widened(1);
        for (int i = 0; i < 19 && exponent; i++, exponent--) power.limbs[0] *= 10;
        value = product(&value, &power);
    }
    return value;
}

static wide quotient(const wide *a, const wide *b, wide *remainder)
{
    int a_limbs = limbs_used(a), b_limbs = limbs_used(b);
    wide result = {0};
    *remainder = result;
    if (b_limbs == 1) {
        for (int i = a_limbs - 1; i >= 0; i--) {
            volley_uint128 part = (volley_uint128)remainder->limbs[0] << 64 | a->limbs[i];
            result.limbs[i] = (uint64_t)(part / b->limbs[0]);
            remainder->limbs[0] = (uint64_t)(part % b->limbs[0]);
        }
    } else if (a_limbs <= 2 && b_limbs == 2) {
        result = widened(low_bits(a) / low_bits(b));
        *remainder = widened(low_bits(a) % low_bits(b));
    } else {
        for (int bit = a_limbs * 64 - 1; bit >= 0; bit--) {
            *remainder = sum(remainder, remainder, false);
            remainder->limbs[0] |= a->limbs[bit / 64] >> (bit % 64) & 1;
            if (is_less(remainder, b)) continue;
            *remainder = sum(remainder, b, true);
            result.limbs[bit / 64] |= UINT64_C(1) << (bit % 64);
        }
    }
    return result;
}

static wide quotient_half_up(const wide *a, const wide *b)
{
    wide remainder, result = quotient(a, b, &remainder), one = widened(1);
    remainder = sum(&remainder, &remainder, false);
    return is_less(&remainder, b) ? result : sum(&result, &one, false);
}

static number arg_number(const volley_call *call, int index)
{
    volley_int128 value = volley_arg_unscaled(call, index);
    return (number){widened((volley_uint128)(value < 0 ? -value : value)), value < 0,
                    call->args[index].type.scale};
}

static void align(number *a, number *b)
{
    a->size = times_ten_to(a->size, b->scale - a->scale);
    b->size = times_ten_to(b->size, a->scale - b->scale);
    a->scale = b->scale = a->scale > b->scale ? a->scale : b->scale;
}

static number added(number a, number b)
{
    align(&a, &b);
    bool swapped = is_less(&a.size, &b.size);
    number larger = swapped ? b : a;
    larger.size = sum(&larger.size, swapped ? &a.size : &b.size, a.negative != b.negative);
    return larger;
}

static number remainder_of(number a, number b)
{
    align(&a, &b);
    number rest = a;
    quotient(&a.size, &b.size, &rest.size);
    return rest;
}

static volley_status give(volley_call *call, number result)
{
    wide divisor = times_ten_to(widened(1), result.scale - call->type.scale);
    wide size = quotient_half_up(&result.size, &divisor),
         limit = times_ten_to(widened(1), call->type.precision);
    if (!is_less(&size, &limit))
        return volley_fail(
            call->err, VOLLEY_BAD_DATA,
            "[NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION] A result does not fit \"DECIMAL(%d,%d)\".",
            call->type.precision, call->type.scale);
    volley_int128 value = (volley_int128)low_bits(&size);
    return volley_give_unscaled(call, result.negative ? -value : value);
}

static volley_status give_whole_quotient(volley_call *call, number a, number b)
{
    align(&a, &b);
    bool negative = a.negative != b.negative;
    wide remainder, size = quotient(&a.size, &b.size, &remainder),
                    limit = widened((volley_uint128)INT64_MAX + negative);
    if (is_less(&limit, &size))
        return volley_fail(call->err, VOLLEY_BAD_DATA,
                           "[ARITHMETIC_OVERFLOW] A quotient does not fit \"BIGINT\".");
    return volley_give_int(call, (int64_t)(negative ? -size.limbs[0] : size.limbs[0]));
}

/* (a, b, one of + - * / % pmod div) */
static volley_status decimal_arithmetic(volley_call *call)
{
    number a = arg_number(call, 0), b = arg_number(call, 1);
    char sign = *volley_arg_text(call, 2).data;
    bool negative = a.negative != b.negative;
    if (sign == '-') b.negative = !b.negative;
    if (sign == '+' || sign == '-') return give(call, added(a, b));
    if (sign == '*') return give(call, (number){product(&a.size, &b.size), negative, a.scale + b.scale});

    if (!limbs_used(&b.size))
        return volley_fail(call->err, VOLLEY_BAD_DATA,
                           "[%s_BY_ZERO] Division by zero. Use try_divide or try_mod to get NULL instead.",
                           sign == '/' || sign == 'd' ? "DIVIDE" : "REMAINDER");
    if (sign == 'd') return give_whole_quotient(call, a, b);
    if (sign == '/') {
        a.scale -= call->type.scale;
        align(&a, &b);
        return give(call, (number){quotient_half_up(&a.size, &b.size), negative, call->type.scale});
    }
    number rest = remainder_of(a, b);
    return give(call, sign == 'p' && rest.negative ? remainder_of(added(rest, b), b) : rest);
}

const volley_kernel volley_decimal_kernels[] = {{"decimal_arithmetic", decimal_arithmetic, false}, {0}};
