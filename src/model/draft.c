#include "model/draft.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

volley_column *volley_draft_columns(volley_draft *draft)
{
    volley_spec *spec = &draft->spec;
    volley_column *columns;
    if (!VOLLEY_ALLOC(&draft->arena, columns, spec->n_inputs)) return NULL;
    for (int32_t i = 0; i < spec->n_inputs; i++) columns[i].input = i;
    spec->n_columns = spec->n_inputs;
    spec->columns = columns;
    return columns;
}

bool volley_draft_number_labels(volley_draft *draft, int32_t count)
{
    int64_t *labels;
    if (!VOLLEY_ALLOC(&draft->arena, labels, count)) return false;
    for (int32_t i = 0; i < count; i++) labels[i] = i;
    draft->spec.labels = (volley_values){.kind = VOLLEY_INTEGERS, .count = count, .integers = labels};
    return true;
}

bool volley_draft_print(volley_draft *draft, const char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *room = size ? volley_arena_alloc(&draft->arena, size, 1) : NULL;
    if (!room) return false;
    va_start(arguments, format);
    vsnprintf(room, size, format, arguments);
    va_end(arguments);
    *text = room;
    return true;
}

static locale_t c_locale;

static void make_c_locale(void)
{
    c_locale = newlocale(LC_ALL_MASK, "C", NULL);
}

/* Reads a short number with no exponent by one exact division, as strtod takes half of the time of loading a
 * LightGBM model. Returns where it ends, or NULL to leave it to strtod. */
static const char *parse_plain_real(const char *at, double *out)
{
    const uint64_t most_digits = UINT64_MAX / 10 - 1, most_fives = UINT64_MAX / 5;
    at += *at == ' ';
    bool is_negative = *at == '-';
    uint64_t digits = 0, fives = 1;
    int decimals = 0;
    for (at += is_negative; *at >= '0' && *at <= '9' && digits < most_digits; at++)
        digits = 10 * digits + (uint64_t)(*at - '0');
    if (*at == '.')
        for (at++; *at >= '0' && *at <= '9' && digits < most_digits && fives < most_fives;
             at++, decimals++, fives *= 5)
            digits = 10 * digits + (uint64_t)(*at - '0');
    if (!digits || (*at && *at != ' ')) return NULL;
    int shift = 64 + __builtin_clzll(digits);
    unsigned __int128 scaled = (unsigned __int128)digits << shift, quotient = scaled / fives;
    /* The quotient has at least 64 bits, so its last can stand for the remainder when it is rounded. */
    double magnitude = ldexp((double)(quotient | (quotient * fives != scaled)), -shift - decimals);
    *out = is_negative ? -magnitude : magnitude;
    return at;
}

double volley_parse_real(const char *text, char **end)
{
    double value;
    *end = (char *)parse_plain_real(text, &value);
    if (*end) return value;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    return strtod_l(text, end, c_locale);
}
