#include "functions/digits.h"

#include <inttypes.h>
#include <stdio.h>

static void drop_trailing_zeroes(volley_digits *number)
{
    while (number->count && number->digits[number->count - 1] == '0') number->count--;
    if (!number->count) number->point = 0;
}

volley_digits volley_digits_from(const char *text, int64_t size)
{
    const char *end = text + size;
    volley_digits number = {.negative = size && *text == '-'};
    bool in_fraction = false;
    for (text += size && (*text == '-' || *text == '+'); text < end && *text != 'e' && *text != 'E'; text++) {
        if (*text < '0' || *text > '9') {
            in_fraction = true;
        } else if (number.count == 0 && *text == '0') {
            number.point -= in_fraction;
        } else {
            if (number.count < VOLLEY_MOST_DIGITS) number.digits[number.count++] = *text;
            number.point += !in_fraction;
        }
    }
    int64_t exponent = 0, sign = 1;
    for (; text < end; text++) {
        if (*text == '-') sign = -1;
        if (*text >= '0' && *text <= '9' && exponent < INT32_MAX) exponent = exponent * 10 + (*text - '0');
    }
    number.point += sign * exponent;
    drop_trailing_zeroes(&number);
    return number;
}

/* Whether dropping the digits from `kept` on, which are not all zero, raises the last that stays. */
static bool rounds_away(const volley_digits *number, int64_t kept, volley_rounding mode)
{
    char first = volley_digit_at(number, kept);
    bool tie = first == '5' && kept == number->count - 1;
    switch (mode) {
    case VOLLEY_CEILING: return !number->negative;
    case VOLLEY_FLOOR: return number->negative;
    case VOLLEY_HALF_EVEN: return tie ? volley_digit_at(number, kept - 1) % 2 : first >= '5';
    default: return first >= '5';
    }
}

void volley_digits_round(volley_digits *number, int64_t scale, volley_rounding mode)
{
    int64_t kept = number->point + scale;
    if (kept >= number->count || !number->count) return;
    bool away = rounds_away(number, kept, mode);
    number->count = kept > 0 ? (int)kept : 0;
    if (away) {
        while (number->count && number->digits[number->count - 1] == '9') number->count--;
        if (number->count) {
            number->digits[number->count - 1]++;
        } else {
            number->digits[number->count++] = '1';
            number->point = (kept > 0 ? number->point : -scale) + 1;
        }
    }
    drop_trailing_zeroes(number);
}

void volley_digits_to_text(const volley_digits *number, char text[VOLLEY_DIGITS_TEXT_SIZE])
{
    snprintf(text, VOLLEY_DIGITS_TEXT_SIZE, "%s0%.*sE%" PRId64, number->negative && number->count ? "-" : "",
             number->count, number->digits, number->point - number->count);
}
