/* Rounding and printing numbers. Most kernels take their number as the shortest text that DuckDB prints. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "functions/digits.h"
#include "functions/kernel.h"
#include "functions/shortest.h"

static volley_digits arg_digits(const volley_call *call, int index)
{
    volley_text text = volley_arg_text(call, index);
    return volley_digits_from(text.data, text.size);
}

static volley_digits printed(double value, int significant_digits)
{
    char text[VOLLEY_DIGITS_TEXT_SIZE];
    return volley_digits_from(text, snprintf(text, sizeof text, "%.*e", significant_digits - 1, value));
}

static void put_fixed(volley_call *call, const volley_digits *number, int64_t least_whole, int64_t group,
                      int64_t fraction)
{
    for (int64_t left = number->point > least_whole ? number->point : least_whole; left > 0; left--) {
        volley_put_byte(call, volley_digit_at(number, number->point - left));
        if (group && left > 1 && (left - 1) % group == 0) volley_put_byte(call, ',');
    }
    if (fraction > 0) volley_put_byte(call, '.');
    for (int64_t i = 0; i < fraction; i++) volley_put_byte(call, volley_digit_at(number, number->point + i));
}

/* (a float or a double) */
static volley_status java_text(volley_call *call)
{
    char text[VOLLEY_NUMBER_ROOM];
    const char *end = volley_print_real(text, volley_arg_double(call, 0), call->args[0].type.width == 4);
    volley_put(call, text, end - text);
    return VOLLEY_OK;
}

/* (finite text, scale, volley_rounding), as a number of the result's type. */
static volley_status round_digits(volley_call *call)
{
    volley_digits number = arg_digits(call, 0);
    volley_digits_round(&number, volley_arg_int(call, 1), (volley_rounding)volley_arg_int(call, 2));
    char text[VOLLEY_DIGITS_TEXT_SIZE];
    volley_digits_to_text(&number, text);
    if (call->type.kind == VOLLEY_TYPE_FLOAT)
        return volley_give_double(call, call->type.width == 8 ? strtod(text, NULL) : strtof(text, NULL));

    volley_int128 value;
    volley_text original = volley_arg_text(call, 0);
    if (call->type.kind == VOLLEY_TYPE_DECIMAL) {
        if (volley_decimal_from_text(text, call->type, &value)) return volley_give_unscaled(call, value);
        return volley_fail(
            call->err, VOLLEY_BAD_DATA,
            "[NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION] Rounded, %.*s does not fit decimal(%d,%d).",
            volley_shown_size(original), original.data, call->type.precision, call->type.scale);
    }
    volley_int128 limit = (volley_int128)1 << (call->type.width * 8 - 1);
    if (volley_decimal_from_text(text, (volley_type){.precision = 38}, &value) && value >= -limit &&
        value < limit)
        return volley_give_int(call, (int64_t)value);
    return volley_fail(call->err, VOLLEY_BAD_DATA, "[ARITHMETIC_OVERFLOW] Rounded, %.*s does not fit %s.",
                       volley_shown_size(original), original.data, volley_type_name(call->type));
}

/* Java's DecimalFormat: (text, whether it is of a double, least whole digits, digits in a group, least and
 * most digits of the fraction). */
static volley_status format_number(volley_call *call)
{
    enum { MOST_FRACTION_DIGITS = 340 };
    volley_text text = volley_arg_text(call, 0);
    int64_t least = volley_arg_int(call, 4), most = volley_arg_int(call, 5);
    if (most < 0) return volley_give_null(call);
    if (least > MOST_FRACTION_DIGITS) least = MOST_FRACTION_DIGITS;
    if (memchr(text.data, 'n', (size_t)text.size)) {
        volley_put_word(call, memchr(text.data, 'a', (size_t)text.size) ? "NaN"
                              : *text.data == '-'                       ? "-∞"
                                                                        : "∞");
        return VOLLEY_OK;
    }
    volley_digits number = arg_digits(call, 0);
    if (volley_arg_int(call, 1) && number.count == number.point + most + 1) {
        /* What looks like a tie in the shortest digits is settled by the double's exact value. */
        char shortest[VOLLEY_DIGITS_TEXT_SIZE];
        volley_digits_to_text(&number, shortest);
        number = printed(strtod(shortest, NULL), VOLLEY_MOST_DIGITS);
    }
    volley_digits_round(&number, most, VOLLEY_HALF_EVEN);
    int64_t fraction = number.count - number.point > least ? number.count - number.point : least;
    int64_t least_whole = volley_arg_int(call, 2);
    if (number.negative) volley_put_byte(call, '-');
    put_fixed(call, &number, least_whole || fraction ? least_whole : 1, volley_arg_int(call, 3), fraction);
    return VOLLEY_OK;
}

static bool has_flag(volley_text flags, char flag)
{
    return memchr(flags.data, flag, (size_t)flags.size);
}

static void put_exponential(volley_call *call, volley_digits *number, int64_t precision)
{
    volley_digits_round(number, precision + 1 - number->point, VOLLEY_HALF_UP);
    int64_t exponent = number->count ? number->point - 1 : 0;
    number->point = 1;
    put_fixed(call, number, 1, 0, precision);
    volley_put_format(call, "e%+03" PRId64, exponent);
}

/* Java's %d, %f and %e: (text, flags and 'e', precision, the width to fill with zeroes). */
static volley_status format_digits(volley_call *call)
{
    volley_text text = volley_arg_text(call, 0), flags = volley_arg_text(call, 1);
    if (has_flag(text, 'a')) {
        volley_put_word(call, "NaN");
        return VOLLEY_OK;
    }
    size_t start = call->bytes.size;
    bool negative = *text.data == '-', brackets = negative && has_flag(flags, '(');
    volley_put_word(call, brackets               ? "("
                          : negative             ? "-"
                          : has_flag(flags, '+') ? "+"
                          : has_flag(flags, ' ') ? " "
                                                 : "");
    size_t digits_start = call->bytes.size;
    volley_digits number = arg_digits(call, 0);
    int64_t precision = volley_arg_int(call, 2);
    bool infinite = has_flag(text, 'i');
    if (infinite) {
        volley_put_word(call, "Infinity");
    } else if (has_flag(flags, 'e')) {
        put_exponential(call, &number, precision);
    } else {
        volley_digits_round(&number, precision, VOLLEY_HALF_UP);
        put_fixed(call, &number, 1, has_flag(flags, ',') ? 3 : 0, precision);
    }
    if (brackets) volley_put_byte(call, ')');

    size_t end = call->bytes.size;
    int64_t zeroes = infinite ? 0 : volley_arg_int(call, 3) - (int64_t)(end - start);
    volley_put_repeated(call, '0', zeroes);
    if (zeroes > 0 && !call->out_of_memory) {
        uint8_t *digits = call->bytes.data + digits_start;
        memmove(digits + zeroes, digits, end - digits_start);
        memset(digits, '0', (size_t)zeroes);
    }
    return VOLLEY_OK;
}

static int digit_value(char character)
{
    if (character >= '0' && character <= '9') return character - '0';
    int letter = character | 0x20;
    return letter >= 'a' && letter <= 'z' ? letter - 'a' + 10 : 36;
}

/* (text, from base, to base). It reads up to the first character that is no digit. */
static volley_status convert_base(volley_call *call)
{
    volley_text text = volley_arg_text(call, 0);
    while (text.size && *text.data == ' ') text = (volley_text){text.data + 1, text.size - 1};
    int64_t from = volley_arg_int(call, 1), to = volley_arg_int(call, 2);
    if (from < 2 || from > 36 || llabs(to) < 2 || llabs(to) > 36 || !text.size) return volley_give_null(call);
    bool negative = *text.data == '-';
    uint64_t value = 0;
    for (int64_t i = negative; i < text.size && digit_value(text.data[i]) < from; i++)
        if (__builtin_mul_overflow(value, from, &value) ||
            __builtin_add_overflow(value, digit_value(text.data[i]), &value))
            return volley_fail(call->err, VOLLEY_BAD_DATA,
                               "[ARITHMETIC_OVERFLOW] conv() overflows on '%.*s'.", volley_shown_size(text),
                               text.data);
    if (negative && to > 0) value = value >> 63 ? UINT64_MAX : -value;
    if (to < 0 && value >> 63) {
        value = -value;
        negative = true;
    }
    char digits[64], *first = digits + sizeof digits;
    do {
        *--first = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[value % (uint64_t)llabs(to)];
        value /= (uint64_t)llabs(to);
    } while (value);
    if (negative && to < 0) volley_put_byte(call, '-');
    volley_put(call, first, digits + sizeof digits - first);
    return VOLLEY_OK;
}

const volley_kernel volley_numeral_kernels[] = {
    {"java_text", java_text, false},         {"round", round_digits, false},
    {"format_number", format_number, false}, {"format_digits", format_digits, false},
    {"conv", convert_base, false},           {0},
};
