/* The method is Giulietti's Schubfach. The C library has none but trying each length, which is 20 times
 * slower. */
#include "functions/shortest.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__extension__ typedef unsigned __int128 wide;

enum { LEAST_POWER = -292, MOST_POWER = 324, LIMBS = 21 };

/* The first 128 bits of each power of ten, rounded up. */
static wide powers[MOST_POWER - LEAST_POWER + 1];

/* `limbs` are a number of 128 bits or more, from its lowest. */
static wide leading_bits(const uint64_t limbs[LIMBS], bool is_inexact)
{
    int top = LIMBS - 1;
    while (top > 2 && !limbs[top]) top--;
    int shift = __builtin_clzll(limbs[top]);
    wide low = (wide)limbs[top - 2] << shift;
    is_inexact |= (uint64_t)low != 0;
    for (int i = 0; i < top - 2; i++) is_inexact |= limbs[i] != 0;
    return (((wide)limbs[top] << 64 | limbs[top - 1]) << shift | low >> 64) + is_inexact;
}

static void compute_powers(void)
{
    uint64_t rising[LIMBS] = {[2] = 1}, falling[LIMBS] = {[LIMBS - 1] = 1};
    for (int power = 0; power <= MOST_POWER; power++) {
        powers[power - LEAST_POWER] = leading_bits(rising, false);
        if (power && -power >= LEAST_POWER) powers[-power - LEAST_POWER] = leading_bits(falling, true);
        wide carry = 0, rest = 0;
        for (int up = 0, down = LIMBS - 1; up < LIMBS; up++, down--) {
            carry += (wide)rising[up] * 10;
            rising[up] = (uint64_t)carry;
            carry >>= 64;
            rest = rest << 64 | falling[down];
            falling[down] = (uint64_t)(rest / 10);
            rest %= 10;
        }
    }
}

/* The top of a product, made odd if anything was cut off. */
static uint64_t scaled(wide power, uint64_t value)
{
    wide product = (power >> 64) * value + ((wide)(uint64_t)power * value >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

typedef struct {
    uint64_t digits;
    int exponent;
} decimal;

/* For `significand` times two to the `exponent`. At a power of two the neighbour below `is_closer`. */
static decimal shortest(uint64_t significand, int exponent, bool is_closer)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compute_powers);

    /* Logarithms in fixed point. The scale leaves between one and ten units in the rounding interval. */
    int scale = (exponent * 1262611 - (is_closer ? 524031 : 0)) >> 22;
    int shift = exponent + (-scale * 1741647 >> 19) + 1;
    wide power = powers[-scale - LEAST_POWER];
    uint64_t excluded = significand & 1; /* a tie reads back as the even neighbour */

    /* In quarters of a unit. */
    uint64_t low = scaled(power, (4 * significand - 2 + is_closer) << shift) + excluded;
    uint64_t exact = scaled(power, 4 * significand << shift);
    uint64_t high = scaled(power, (4 * significand + 2) << shift) - excluded;

    uint64_t units = exact / 4, tens = units / 10;
    bool below = low <= 40 * tens, above = 40 * tens + 40 <= high;
    if (tens && below != above) return (decimal){tens + above, scale + 1};
    below = low <= 4 * units;
    above = 4 * units + 4 <= high;
    if (below == above) above = exact % 4 + units % 2 > 2;
    return (decimal){units + above, scale};
}

static decimal shortest_of_bits(uint64_t bits, int fraction_bits, int bias)
{
    uint64_t one = UINT64_C(1) << fraction_bits, fraction = bits & (one - 1);
    int field = (int)(bits >> fraction_bits);
    return shortest(field ? one | fraction : fraction, (field ? field : 1) - bias - fraction_bits,
                    !fraction && field > 1);
}

static inline void drop_zeroes(decimal *number, uint64_t unit, int count)
{
    if (number->digits % unit == 0) *number = (decimal){number->digits / unit, number->exponent + count};
}

static decimal digits_of(double size, bool is_float)
{
    union {
        double value;
        uint64_t bits;
    } twice = {size};
    union {
        float value;
        uint32_t bits;
    } single = {is_float ? (float)size : 0};
    decimal number =
        is_float ? shortest_of_bits(single.bits, 23, 127) : shortest_of_bits(twice.bits, 52, 1023);
    if ((is_float ? single.bits : twice.bits) < 100) {
        /* Java prints two digits at least, so for the very smallest it takes the nearest two. */
        char text[VOLLEY_NUMBER_ROOM];
        snprintf(text, sizeof text, "%.1e", size);
        decimal two = {(uint64_t)(text[0] - '0') * 10 + (uint64_t)(text[2] - '0'),
                       (int)strtol(text + 4, NULL, 10) - 1};
        if (number.digits < 10 || number.digits % 10 == 0) number = two;
    }
    if (number.digits % 10) return number;
    drop_zeroes(&number, 100000000, 8);
    drop_zeroes(&number, 100000000, 8);
    drop_zeroes(&number, 10000, 4);
    drop_zeroes(&number, 100, 2);
    drop_zeroes(&number, 10, 1);
    return number;
}

static int count_digits(uint64_t value)
{
    static const uint64_t tens[] = {0,
                                    10,
                                    100,
                                    1000,
                                    10000,
                                    100000,
                                    1000000,
                                    10000000,
                                    100000000,
                                    1000000000,
                                    10000000000,
                                    100000000000,
                                    1000000000000,
                                    10000000000000,
                                    100000000000000,
                                    1000000000000000,
                                    10000000000000000,
                                    100000000000000000,
                                    1000000000000000000,
                                    10000000000000000000U};
    int guess = (64 - __builtin_clzll(value | 1)) * 1233 >> 12; /* right, or one short */
    return guess + (value >= tens[guess]);
}

char *volley_print_digits(char *out, uint64_t value, int count)
{
#define PAIRS(first)                                                                                         \
    first "0" first "1" first "2" first "3" first "4" first "5" first "6" first "7" first "8" first "9"
    static const char pairs[] = PAIRS("0") PAIRS("1") PAIRS("2") PAIRS("3") PAIRS("4") PAIRS("5") PAIRS("6")
        PAIRS("7") PAIRS("8") PAIRS("9");
    char *at = out + count;
    for (; at - out >= 2; value /= 100) {
        at -= 2;
        memcpy(at, pairs + value % 100 * 2, 2);
    }
    if (at > out) *out = pairs[value % 10 * 2 + 1];
    return out + count;
}

char *volley_print_integer(char *out, int64_t value)
{
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    *out = '-';
    return volley_print_digits(out + (value < 0), size, count_digits(size));
}

/* Digits, with a point after `whole` of them. */
static char *print_fixed(char *out, uint64_t digits, int count, int whole)
{
    volley_print_digits(out + 1, digits, count);
    for (int i = 0; i < whole; i++) out[i] = out[i + 1];
    out[whole] = '.';
    return out + count + 1;
}

char *volley_print_real(char *out, double value, bool is_float)
{
    if (isnan(value)) return stpcpy(out, "NaN");
    *out = '-';
    out += signbit(value) != 0;
    double size = fabs(value);
    if (isinf(size)) return stpcpy(out, "Infinity");
    if (size == 0) return stpcpy(out, "0.0");

    decimal number = digits_of(size, is_float);
    int count = count_digits(number.digits), point = count + number.exponent;
    bool is_plain = size >= 1e-3 && size < 1e7;
    if (is_plain && point <= 0) return print_fixed(out, number.digits, 1 - number.exponent, 1);
    int whole = is_plain ? point : 1;
    for (; count <= whole; count++) number.digits *= 10;
    out = print_fixed(out, number.digits, count, whole);
    if (is_plain) return out;
    *out++ = 'E';
    return volley_print_integer(out, point - 1);
}
