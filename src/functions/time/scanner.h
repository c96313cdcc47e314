/* Reads text from left to right. What fails to match leaves the scanner where it was. */
#ifndef VOLLEY_FUNCTIONS_TIME_SCANNER_H
#define VOLLEY_FUNCTIONS_TIME_SCANNER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *at, *end;
} volley_scanner;

static inline size_t volley_scan_left(const volley_scanner *text)
{
    return (size_t)(text->end - text->at);
}

static inline bool volley_scan_char(volley_scanner *text, char expected)
{
    if (text->at == text->end || *text->at != expected) return false;
    text->at++;
    return true;
}

static inline bool volley_scan_word(volley_scanner *text, const char *word)
{
    size_t size = strlen(word);
    if (volley_scan_left(text) < size || memcmp(text->at, word, size) != 0) return false;
    text->at += size;
    return true;
}

/* 1 or -1, and 0 where there is no sign. */
static inline int volley_scan_sign(volley_scanner *text)
{
    if (volley_scan_char(text, '+')) return 1;
    return volley_scan_char(text, '-') ? -1 : 0;
}

static inline size_t volley_scan_count_digits(const volley_scanner *text)
{
    const char *at = text->at;
    while (at < text->end && *at >= '0' && *at <= '9') at++;
    return (size_t)(at - text->at);
}

/* Takes as many digits as there are, up to `most`, which is at most 18. */
static inline bool volley_scan_number(volley_scanner *text, int least, int most, int64_t *out)
{
    int64_t value = 0;
    int count = 0;
    for (const char *at = text->at; count < most && at < text->end && *at >= '0' && *at <= '9'; at++, count++)
        value = value * 10 + (*at - '0');
    if (count < least) return false;
    text->at += count;
    *out = value;
    return true;
}

/* The digits after a decimal point, as microseconds. Further digits are taken and dropped. */
static inline int64_t volley_scan_fraction(volley_scanner *text, size_t digits)
{
    int64_t micros = 0;
    for (size_t i = 0; i < 6; i++) micros = micros * 10 + (i < digits ? text->at[i] - '0' : 0);
    text->at += digits;
    return micros;
}

/* Drops spaces and control characters from both ends. */
static inline void volley_scan_trim(volley_scanner *text)
{
    while (text->at < text->end && ((uint8_t)*text->at <= ' ' || *text->at == 0x7f)) text->at++;
    while (text->at < text->end && ((uint8_t)text->end[-1] <= ' ' || text->end[-1] == 0x7f)) text->end--;
}

#endif
