/* Decoders that accept what Java's accept. */
#include <ctype.h>
#include <stdlib.h>

#include "functions/kernel.h"

static int sextet(char character)
{
    if (character >= 'A' && character <= 'Z') return character - 'A';
    if (character >= 'a' && character <= 'z') return character - 'a' + 26;
    if (character >= '0' && character <= '9') return character - '0' + 52;
    return character == '+' ? 62 : character == '/' ? 63 : -1;
}

/* MIME's rules: other characters are skipped, and padding may be left out but not misplaced. */
static volley_status unbase64(volley_call *call)
{
    volley_text text = volley_arg_text(call, 0);
    uint32_t bits = 0;
    int64_t i = 0, count = 0;
    for (; i < text.size && text.data[i] != '='; i++) {
        int value = sextet(text.data[i]);
        if (value < 0) continue;
        bits = bits << 6 | (uint32_t)value;
        if (count++ % 4) volley_put_byte(call, (char)(bits >> (6 * (count % 4) % 8)));
    }
    bool valid = count % 4 != 1;
    if (i < text.size)
        valid = count % 4 == 3 || (count % 4 == 2 && i + 1 < text.size && text.data[i + 1] == '=');
    for (; i < text.size; i++) valid &= sextet(text.data[i]) < 0;
    if (valid) return VOLLEY_OK;
    return volley_fail(call->err, VOLLEY_BAD_DATA,
                       "[CONVERSION_INVALID_INPUT] The text '%.*s' is not base64.", volley_shown_size(text),
                       text.data);
}

static volley_status url_decode(volley_call *call)
{
    volley_text text = volley_arg_text(call, 0);
    for (int64_t i = 0; i < text.size; i++) {
        char byte = (char)(text.data[i] == '+' ? ' ' : text.data[i]);
        if (byte == '%') {
            if (i + 2 >= text.size || !isxdigit((uint8_t)text.data[i + 1]) ||
                !isxdigit((uint8_t)text.data[i + 2]))
                return volley_fail(call->err, VOLLEY_BAD_DATA,
                                   "[CANNOT_DECODE_URL] The text '%.*s' has a bad escape.",
                                   volley_shown_size(text), text.data);
            byte = (char)strtol((char[]){text.data[i + 1], text.data[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        volley_put_byte(call, byte);
    }
    return VOLLEY_OK;
}

const volley_kernel volley_encoding_kernels[] = {
    {"unbase64", unbase64, false}, {"url_decode", url_decode, false}, {0}};
