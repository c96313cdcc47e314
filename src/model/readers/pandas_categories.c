#include "model/readers/pandas_categories.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* The lists share three arrays, which are long enough for any JSON of this length. */
typedef struct {
    const char *at;
    int64_t *integers;
    double *reals;
    char *text;
    bool mixed;
} parser;

static bool accept(parser *p, const char *token)
{
    p->at += strspn(p->at, " \t");
    if (strncmp(p->at, token, strlen(token)) != 0) return false;
    p->at += strlen(token);
    return true;
}

/* The UTF-16 unit of a \u escape, or -1. */
static long read_unit(parser *p)
{
    char digits[5] = "";
    if (p->at[0] != '\\' || p->at[1] != 'u') return -1;
    strncat(digits, p->at + 2, 4);
    if (strspn(digits, "0123456789abcdefABCDEF") != 4) return -1;
    p->at += 6;
    return strtol(digits, NULL, 16);
}

static bool read_code_point(parser *p)
{
    long point = read_unit(p);
    if (point < 0) return false;
    if (point >> 10 == 0xD800 >> 10) {
        long low = read_unit(p);
        if (low < 0xDC00 || low > 0xDFFF) return false;
        point = 0x10000 + ((point & 0x3FF) << 10 | (low & 0x3FF));
    }
    static const int first_bytes[] = {0, 0xC0, 0xE0, 0xF0};
    int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *p->text++ = (char)(first_bytes[following] | point >> 6 * following);
    while (following--) *p->text++ = (char)(0x80 | (point >> 6 * following & 0x3F));
    return true;
}

static bool read_string(parser *p)
{
    static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    while (*p->at != '"') {
        const char *escape = *p->at == '\\' && p->at[1] ? strchr(escapes, p->at[1]) : NULL;
        if (escape) {
            *p->text++ = meanings[escape - escapes];
            p->at += 2;
        } else if (*p->at && *p->at != '\\') {
            *p->text++ = *p->at++;
        } else if (!read_code_point(p)) {
            return false;
        }
    }
    p->at++;
    return true;
}

static bool read_item(parser *p, volley_values *list)
{
    volley_values_kind kind;
    int32_t i = list->count;
    bool is_true = accept(p, "true");
    if (!is_true && accept(p, "\"")) {
        if (!read_string(p)) return false;
        kind = VOLLEY_TEXTS;
        p->integers[i + 1] = p->text - list->text;
    } else if (is_true || accept(p, "false")) {
        kind = VOLLEY_BOOLEANS;
        p->integers[i] = is_true;
    } else {
        char *integer_end, *end;
        p->reals[i] = volley_parse_real(p->at, &end);
        errno = 0;
        p->integers[i] = strtoll(p->at, &integer_end, 10);
        if (end == p->at || isnan(p->reals[i])) return false;
        kind = integer_end == end ? VOLLEY_INTEGERS : VOLLEY_REALS;
        p->mixed |= errno == ERANGE && kind == VOLLEY_INTEGERS;
        p->at = end;
    }
    p->mixed |= i && kind != list->kind;
    list->kind = kind;
    return ++list->count <= VOLLEY_MAX_CATEGORIES;
}

static bool read_list(parser *p, volley_values *list)
{
    *list = (volley_values){.integers = p->integers, .reals = p->reals, .text = p->text};
    if (!accept(p, "[")) return false;
    while (!accept(p, "]"))
        if ((list->count && !accept(p, ",")) || !read_item(p, list)) return false;
    p->integers += list->count + 1;
    p->reals += list->count;
    return true;
}

volley_status volley_read_pandas_categories(const char *json, volley_draft *draft, volley_values *lists,
                                            int64_t limit, int64_t *count, volley_error *err)
{
    parser p = {.at = json};
    size_t size = strlen(json);
    *count = 0;
    if (accept(&p, "null")) return VOLLEY_OK;
    if (!VOLLEY_ALLOC(&draft->arena, p.integers, size + 1) || !VOLLEY_ALLOC(&draft->arena, p.reals, size) ||
        !VOLLEY_ALLOC(&draft->arena, p.text, size))
        return volley_no_memory(err);
    bool read = accept(&p, "[");
    for (; read && !accept(&p, "]"); ++*count)
        read = *count < limit && (!*count || accept(&p, ",")) && read_list(&p, &lists[*count]);
    if (!read && !*p.at)
        return volley_fail(err, VOLLEY_BAD_MODEL, "the LightGBM model's 'pandas_categorical' is cut short");
    if (!read || p.mixed)
        return volley_fail(err, VOLLEY_UNSUPPORTED,
                           "the LightGBM model's 'pandas_categorical' holds more than lists of strings, "
                           "numbers or booleans");
    return VOLLEY_OK;
}
