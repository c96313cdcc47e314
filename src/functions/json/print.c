/* Tokens as text again. */
#include <math.h>
#include <stdlib.h>

#include "functions/digits.h"
#include "functions/json/tokens.h"
#include "functions/shortest.h"

static void put_pair(volley_call *call, const char *bytes)
{
    unsigned code = (uint8_t)bytes[0] & 0x07;
    for (int i = 1; i < 4; i++) code = code << 6 | ((uint8_t)bytes[i] & 0x3f);
    volley_put_format(call, "\\u%04X\\u%04X", 0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff));
}

static void put_string(volley_call *call, volley_scanner text, bool as_pairs)
{
    static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    volley_put_byte(call, '"');
    for (; text.at < text.end; text.at++) {
        uint8_t byte = (uint8_t)*text.at;
        if (as_pairs && byte >= 0xf0 && volley_scan_left(&text) >= 4) {
            put_pair(call, text.at);
            text.at += 3;
            continue;
        }
        if (byte >= ' ' && byte != '"' && byte != '\\') {
            volley_put_byte(call, *text.at);
            continue;
        }
        const char *found = memchr(special, byte, sizeof special - 1);
        if (found)
            volley_put(call, (char[]){'\\', letters[found - special]}, 2);
        else
            volley_put_format(call, "\\u%04X", byte);
    }
    volley_put_byte(call, '"');
}

void volley_json_put_string(volley_call *call, volley_scanner text)
{
    put_string(call, text, false);
}

void volley_json_put_plain(volley_call *call, const volley_digits *number)
{
    if (number->negative) volley_put_byte(call, '-');
    for (int64_t i = number->point > 0 ? 0 : number->point - 1; i < number->count || i <= number->point;
         i++) {
        if (i == number->point) volley_put_byte(call, '.');
        volley_put_byte(call, volley_digit_at(number, i));
    }
}

static double real_of(volley_scanner text)
{
    if (text.end[-1] > '9') return *text.at == 'N' ? NAN : *text.at == '-' ? -INFINITY : INFINITY;
    volley_digits number = volley_digits_from(text.at, text.end - text.at);
    char plain[VOLLEY_DIGITS_TEXT_SIZE]; /* with no point, which strtod would take from the locale */
    volley_digits_to_text(&number, plain);
    return copysign(strtod(plain, NULL), number.negative ? -1 : 1);
}

static void put_real(volley_call *call, double value)
{
    char text[VOLLEY_NUMBER_ROOM];
    volley_scanner printed = {text, volley_print_real(text, value, false)};
    if (isfinite(value))
        volley_put(call, text, printed.end - text);
    else
        volley_json_put_string(call, printed);
}

static void put_contents(volley_call *call, const volley_json *value, bool as_pairs)
{
    bool object = value->kind == VOLLEY_JSON_OBJECT;
    int64_t count = 0;
    volley_put_byte(call, object ? '{' : '[');
    for (const volley_json *inner = value + 1; inner < value->next; inner = inner->next, count++) {
        if (count) volley_put_byte(call, object && count % 2 ? ':' : ',');
        volley_json_put(call, inner, as_pairs);
    }
    volley_put_byte(call, object ? '}' : ']');
}

void volley_json_put(volley_call *call, const volley_json *value, bool as_pairs)
{
    volley_scanner text = value->text;
    switch (value->kind) {
    case VOLLEY_JSON_STRING: put_string(call, text, as_pairs); break;
    case VOLLEY_JSON_REAL: put_real(call, real_of(text)); break;
    case VOLLEY_JSON_ARRAY:
    case VOLLEY_JSON_OBJECT: put_contents(call, value, as_pairs); break;
    default:
        text.at += volley_scan_left(&text) == 2 && memcmp(text.at, "-0", 2) == 0;
        volley_put(call, text.at, text.end - text.at);
    }
}
