#include "arrow/cast_number.h"

#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 magnitude;

/* The parts of a number's text. */
typedef struct {
    const char *whole, *fraction;
    int64_t n_whole, n_fraction, exponent;
    bool negative;
} numeral;

static bool read_numeral(const char *text, numeral *out)
{
    static const char digits[] = "0123456789";
    *out = (numeral){.negative = *text == '-'};
    out->whole = text + (*text == '-' || *text == '+');
    out->n_whole = (int64_t)strspn(out->whole, digits);
    out->fraction = out->whole + out->n_whole + (out->whole[out->n_whole] == '.');
    out->n_fraction = (int64_t)strspn(out->fraction, digits);
    const char *rest = out->fraction + out->n_fraction;
    if (*rest == 'e' || *rest == 'E') {
        char *end;
        long long exponent = strtoll(rest + 1, &end, 10);
        if (end == rest + 1) return false;
        out->exponent = exponent > INT32_MAX ? INT32_MAX : exponent < INT32_MIN ? INT32_MIN : exponent;
        rest = end;
    }
    return !*rest && out->n_whole + out->n_fraction > 0;
}

/* Counts from the first digit written; there are zeroes on both sides. */
static unsigned digit_at(const numeral *number, int64_t i)
{
    if (i < 0 || i >= number->n_whole + number->n_fraction) return 0;
    return (unsigned)((i < number->n_whole ? number->whole[i] : number->fraction[i - number->n_whole]) - '0');
}

bool volley_decimal_from_text(const char *text, volley_type type, void *out)
{
    numeral number;
    if (!read_numeral(text, &number)) return false;
    magnitude last_place = 1, value = 0;
    for (int i = 1; i < type.precision; i++) last_place *= 10;

    int64_t kept = number.n_whole + number.exponent + type.scale;
    for (int64_t i = 0; i < kept && (value || i < number.n_whole + number.n_fraction); i++) {
        if (value >= last_place) return false;
        value = value * 10 + digit_at(&number, i);
    }
    value += digit_at(&number, kept) >= 5;
    if (value >= last_place * 10) return false;
    if (number.negative) value = -value;
    memcpy(out, &value, sizeof value);
    return true;
}

/* Writes backwards from `end`, and returns the first character. */
static char *prepend_number(char *end, magnitude value, bool negative)
{
    for (; value > UINT64_MAX; value /= 10) *--end = (char)('0' + value % 10);
    uint64_t rest = (uint64_t)value; /* which divides many times faster */
    do {
        *--end = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (negative) *--end = '-';
    return end;
}

void volley_decimal_to_text(const void *value, int scale, char text[VOLLEY_DECIMAL_TEXT_SIZE])
{
    magnitude bits;
    memcpy(&bits, value, sizeof bits);
    bool negative = bits >> 127;
    char *end = text + VOLLEY_DECIMAL_TEXT_SIZE, *first = end;
    *--first = '\0';
    first = prepend_number(first, (magnitude)abs(scale), scale > 0);
    *--first = 'E';
    first = prepend_number(first, negative ? -bits : bits, negative);
    memmove(text, first, (size_t)(end - first));
}
