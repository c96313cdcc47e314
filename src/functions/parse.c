/* Casts from text to numbers and booleans, by Spark's grammar. */
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

#include "functions/digits.h"
#include "functions/kernel.h"

/* Without the spaces and control characters at either end. Only some of Spark's parsers count DEL as one. */
static volley_text trimmed(volley_text text, bool of_delete)
{
    char other = of_delete ? 0x7f : ' ';
    while (text.size && ((uint8_t)text.data[text.size - 1] <= ' ' || text.data[text.size - 1] == other))
        text.size--;
    while (text.size && ((uint8_t)*text.data <= ' ' || *text.data == other))
        text = (volley_text){text.data + 1, text.size - 1};
    return text;
}

static bool is_one_of(volley_text text, const char *const *words)
{
    for (; *words; words++)
        if (strlen(*words) == (size_t)text.size && strncasecmp(*words, text.data, (size_t)text.size) == 0)
            return true;
    return false;
}

static bool parse_boolean(volley_call *call, volley_text text)
{
    bool truth = is_one_of(text, (const char *const[]){"t", "true", "y", "yes", "1", NULL});
    volley_give_int(call, truth);
    return truth || is_one_of(text, (const char *const[]){"f", "false", "n", "no", "0", NULL});
}

static bool parse_integer(volley_call *call, volley_text text)
{
    bool negative = *text.data == '-';
    int64_t first = negative || *text.data == '+';
    uint64_t value = 0, limit = (UINT64_C(1) << (call->type.width * 8 - 1)) - !negative;
    for (int64_t i = first; i < text.size; i++) {
        unsigned digit = (unsigned)(text.data[i] - '0');
        if (digit > 9 || value > (limit - digit) / 10) return false;
        value = value * 10 + digit;
    }
    volley_give_int(call, (int64_t)(negative ? -value : value));
    return text.size > first;
}

static locale_t plain_locale;

static void make_plain_locale(void)
{
    plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static bool parse_special(volley_call *call, volley_text text, volley_text unsigned_text)
{
    if (is_one_of(unsigned_text, (const char *const[]){"inf", "infinity", NULL}))
        volley_give_double(call, *text.data == '-' ? -INFINITY : INFINITY);
    else if (volley_text_is(unsigned_text, "NaN") || is_one_of(text, (const char *const[]){"nan", NULL}))
        volley_give_double(call, NAN);
    else
        return false;
    return true;
}

static bool parse_real(volley_call *call, volley_text text, const char *terminated)
{
    int sign = *terminated == '-' || *terminated == '+';
    const char *digits = terminated + sign;
    if (*digits != '.' && (*digits < '0' || *digits > '9'))
        return parse_special(call, text, (volley_text){digits, text.size - sign});
    /* Java reads hexadecimal only with an exponent, and lets a letter name the type. */
    if (digits[0] == '0' && (digits[1] | 0x20) == 'x' && !strpbrk(digits, "pP")) return false;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_plain_locale);
    char *end;
    volley_give_double(call, call->type.width == 8 ? strtod_l(terminated, &end, plain_locale)
                                                   : strtof_l(terminated, &end, plain_locale));
    return end > terminated && end + (*end && strchr("dDfF", *end)) == terminated + text.size;
}

static bool is_numeral(volley_text text)
{
    const char *at = text.data, *end = at + text.size;
    at += *at == '-' || *at == '+';
    int64_t n_digits = 0;
    for (bool point = false; at < end && ((*at >= '0' && *at <= '9') || (*at == '.' && !point)); at++) {
        point |= *at == '.';
        n_digits += *at != '.';
    }
    if (!n_digits || at == end) return n_digits > 0;
    if (*at != 'e' && *at != 'E') return false;
    at++;
    at += at < end && (*at == '-' || *at == '+');
    const char *exponent = at;
    while (at < end && *at >= '0' && *at <= '9') at++;
    return at == end && at > exponent;
}

static volley_status parse_decimal(volley_call *call, volley_text text, const char *terminated)
{
    if (volley_digits_from(text.data, text.size).point > 38)
        return volley_fail(call->err, VOLLEY_BAD_DATA,
                           "[NUMERIC_OUT_OF_SUPPORTED_RANGE] %.*s has more than 38 digits.",
                           volley_shown_size(text), text.data);
    volley_int128 value;
    if (volley_decimal_from_text(terminated, call->type, &value)) return volley_give_unscaled(call, value);
    return volley_fail(
        call->err, VOLLEY_BAD_DATA,
        "[NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION] %.*s does not fit \"DECIMAL(%d,%d)\". Use "
        "try_cast to get NULL instead.",
        volley_shown_size(text), text.data, call->type.precision, call->type.scale);
}

static volley_status parse(volley_call *call)
{
    volley_type_kind kind = call->type.kind;
    volley_text whole = volley_arg_text(call, 0);
    volley_text text = trimmed(whole, kind == VOLLEY_TYPE_INT || kind == VOLLEY_TYPE_BOOL);
    if (text.size && kind == VOLLEY_TYPE_INT && parse_integer(call, text)) return VOLLEY_OK;
    if (text.size && kind == VOLLEY_TYPE_BOOL && parse_boolean(call, text)) return VOLLEY_OK;
    const char *terminated = volley_terminated(call, text);
    if (!terminated) return volley_no_memory(call->err);
    if (text.size && kind == VOLLEY_TYPE_FLOAT && parse_real(call, text, terminated)) return VOLLEY_OK;
    if (text.size && kind == VOLLEY_TYPE_DECIMAL && is_numeral(text))
        return parse_decimal(call, text, terminated);
    return volley_fail(
        call->err, VOLLEY_BAD_DATA,
        "[CAST_INVALID_INPUT] The text '%.*s' cannot be cast to %s. Use try_cast to get NULL instead.",
        volley_shown_size(whole), whole.data, volley_type_name(call->type));
}

const volley_kernel volley_parse_kernels[] = {{"parse", parse, false}, {0}};
