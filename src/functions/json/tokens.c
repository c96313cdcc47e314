#include "functions/json/tokens.h"

#include <ctype.h>
#include <stdlib.h>

enum { DEEPEST = 1000 }; /* as in Spark */

typedef struct {
    volley_scanner text;
    volley_json_dialect dialect;
    volley_json *unused; /* the next token */
    char *decoded;       /* where the next string with escapes goes */
} reader;

static void skip_spaces(volley_scanner *text)
{
    while (text->at < text->end &&
           (*text->at == ' ' || *text->at == '\n' || *text->at == '\t' || *text->at == '\r'))
        text->at++;
}

static bool read_mark(reader *in, char mark)
{
    skip_spaces(&in->text);
    return volley_scan_char(&in->text, mark);
}

static bool read_code_unit(volley_scanner *text, uint32_t *out)
{
    char digits[5] = {0};
    if (volley_scan_left(text) < 6 || memcmp(text->at, "\\u", 2) != 0) return false;
    memcpy(digits, text->at + 2, 4);
    if (strspn(digits, "0123456789abcdefABCDEF") != 4) return false;
    *out = (uint32_t)strtoul(digits, NULL, 16);
    text->at += 6;
    return true;
}

static char *encode(char *out, uint32_t code)
{
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(more ? 0xff80U >> more | code >> 6 * more : code);
    while (more-- > 0) *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

static bool read_escape(reader *in)
{
    static const char letters[] = "\"'\\/bfnrt", meanings[] = "\"'\\/\b\f\n\r\t";
    uint32_t code, low;
    if (read_code_unit(&in->text, &code)) {
        volley_scanner rest = in->text;
        if (code >> 10 == 0x36 && read_code_unit(&rest, &low) && low >> 10 == 0x37) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
            in->text = rest;
        }
        in->decoded = encode(in->decoded, code >> 11 == 0x1b ? '?' : code); /* half a pair is no character */
        return true;
    }
    const char *found =
        volley_scan_left(&in->text) > 1 ? memchr(letters, in->text.at[1], sizeof letters - 1) : NULL;
    if (!found) return false;
    *in->decoded++ = meanings[found - letters];
    in->text.at += 2;
    return true;
}

static bool read_string(reader *in, volley_json *token)
{
    char quote = *in->text.at++;
    const char *plain = in->text.at, *at = plain;
    while (at < in->text.end && *at != quote && *at != '\\' && (uint8_t)*at >= ' ') at++;
    token->kind = VOLLEY_JSON_STRING;
    token->text = (volley_scanner){plain, at};
    in->text.at = at;
    if (volley_scan_char(&in->text, quote)) return true;

    const char *start = in->decoded;
    in->text.at = plain;
    while (in->text.at < in->text.end && *in->text.at != quote) {
        if ((uint8_t)*in->text.at < ' ' && in->dialect != VOLLEY_JSON_CONTROL_CHARACTERS) return false;
        if (*in->text.at != '\\')
            *in->decoded++ = *in->text.at++;
        else if (!read_escape(in))
            return false;
    }
    token->text = (volley_scanner){start, in->decoded};
    return volley_scan_char(&in->text, quote);
}

static bool read_digits(volley_scanner *text)
{
    size_t count = volley_scan_count_digits(text);
    text->at += count;
    return count > 0;
}

static bool read_number(volley_scanner *text, volley_json *token)
{
    volley_scan_char(text, '-');
    if (volley_scan_count_digits(text) > 1 && *text->at == '0') return false;
    if (!read_digits(text)) return false;
    const char *whole_end = text->at;
    if (volley_scan_char(text, '.') && !read_digits(text)) return false;
    if (volley_scan_char(text, 'e') || volley_scan_char(text, 'E')) {
        volley_scan_sign(text);
        if (!read_digits(text)) return false;
    }
    token->kind = text->at == whole_end ? VOLLEY_JSON_INTEGER : VOLLEY_JSON_REAL;
    return true;
}

static bool read_word(reader *in, volley_json *token)
{
    static const struct {
        const char *word;
        volley_json_kind kind;
    } words[] = {
        {"null", VOLLEY_JSON_NULL},      {"true", VOLLEY_JSON_BOOLEAN},  {"false", VOLLEY_JSON_BOOLEAN},
        {"NaN", VOLLEY_JSON_REAL},       {"Infinity", VOLLEY_JSON_REAL}, {"+Infinity", VOLLEY_JSON_REAL},
        {"-Infinity", VOLLEY_JSON_REAL}, {"+INF", VOLLEY_JSON_REAL},     {"-INF", VOLLEY_JSON_REAL}};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (!volley_scan_word(&in->text, words[i].word)) continue;
        token->kind = words[i].kind;
        bool ends = in->text.at == in->text.end || !isalnum((uint8_t)*in->text.at);
        return ends && (token->kind != VOLLEY_JSON_REAL || in->dialect == VOLLEY_JSON_NON_NUMBERS);
    }
    return false;
}

static bool read_value(reader *in, int depth);

static bool read_contents(reader *in, volley_json *token, int depth)
{
    bool object = *in->text.at++ == '{';
    char closing = object ? '}' : ']';
    token->kind = object ? VOLLEY_JSON_OBJECT : VOLLEY_JSON_ARRAY;
    if (read_mark(in, closing)) return true;
    do {
        volley_json *name = in->unused;
        if (object && !(read_value(in, depth) && name->kind == VOLLEY_JSON_STRING && read_mark(in, ':')))
            return false;
        if (object) {
            name->back = token->back;
            token->back = name;
        }
        if (!read_value(in, depth)) return false;
    } while (read_mark(in, ','));
    return read_mark(in, closing);
}

static bool read_value(reader *in, int depth)
{
    skip_spaces(&in->text);
    if (in->text.at == in->text.end) return false;
    volley_json *token = in->unused++;
    token->back = NULL;
    const char *start = in->text.at, *unsigned_part = start + (*start == '-');
    bool valid;
    if (*start == '"' || *start == '\'')
        valid = read_string(in, token);
    else if (*start == '[' || *start == '{')
        valid = depth < DEEPEST && read_contents(in, token, depth + 1);
    else if (unsigned_part < in->text.end && isdigit((uint8_t)*unsigned_part))
        valid = read_number(&in->text, token);
    else
        valid = read_word(in, token);
    if (valid && token->kind != VOLLEY_JSON_STRING) token->text = (volley_scanner){start, in->text.at};
    token->next = in->unused;
    return valid;
}

const volley_json *volley_json_read(volley_call *call, volley_json_dialect dialect)
{
    volley_text text = volley_arg_text(call, 0);
    /* Every token but the last comes with a bracket, a comma or a colon, and only open brackets come alone.
     */
    size_t most_tokens = (size_t)text.size / 2 + DEEPEST + 2;
    volley_json *tokens = volley_scratch(call, most_tokens * sizeof *tokens + (size_t)text.size);
    call->out_of_memory |= !tokens;
    if (!tokens) return NULL;
    reader in = {{text.data, text.data + text.size}, dialect, tokens, (char *)(tokens + most_tokens)};
    if (!read_value(&in, 0)) return NULL;
    /* A number that stands alone must end at a space, so that 2024-01-02 is none. */
    bool is_number = tokens->kind == VOLLEY_JSON_INTEGER || tokens->kind == VOLLEY_JSON_REAL;
    return is_number && in.text.at < in.text.end && !isspace((uint8_t)*in.text.at) ? NULL : tokens;
}
