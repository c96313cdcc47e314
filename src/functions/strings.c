/* Cutting and searching text by code points. A binary value is cut by bytes. */
#include "functions/kernel.h"

static bool is_binary(const volley_call *call)
{
    return call->args[0].type.kind == VOLLEY_TYPE_BINARY;
}

static int64_t length_of(const volley_call *call, volley_text text)
{
    return is_binary(call) ? text.size : volley_count_characters(text);
}

static volley_text first_of(const volley_call *call, volley_text text, int64_t count)
{
    if (!is_binary(call)) return volley_first_characters(text, count);
    return (volley_text){text.data, count < 0 ? 0 : count < text.size ? count : text.size};
}

static const char *find(volley_text text, volley_text part)
{
    return memmem(text.data, (size_t)text.size, part.data, (size_t)part.size);
}

/* (text, position from 1 or from the end, length) */
static volley_status substring(volley_call *call)
{
    volley_text text = volley_arg_text(call, 0);
    int64_t position = volley_arg_int(call, 1);
    int64_t start = position > 0 ? position - 1 : position < 0 ? length_of(call, text) + position : 0;
    int64_t length = volley_arg_int(call, 2) + (start < 0 ? start : 0);
    volley_put_text(call, first_of(call, volley_text_after(text, first_of(call, text, start).size), length));
    return VOLLEY_OK;
}

static volley_status reverse(volley_call *call)
{
    volley_text text = volley_arg_text(call, 0);
    for (int64_t start = text.size - 1, end = text.size; start >= 0; start--) {
        if (volley_continues_character(text.data[start])) continue;
        volley_put(call, text.data + start, end - start);
        end = start;
    }
    return VOLLEY_OK;
}

/* (text, length, filler, whether to fill on the left) */
static volley_status pad(volley_call *call)
{
    int64_t length = volley_arg_int(call, 1);
    volley_text text = first_of(call, volley_arg_text(call, 0), length), filler = volley_arg_text(call, 2);
    int64_t step = length_of(call, filler);
    bool on_left = volley_arg_int(call, 3);
    if (!on_left) volley_put_text(call, text);
    for (int64_t missing = length - length_of(call, text); missing > 0 && step; missing -= step)
        volley_put_text(call, first_of(call, filler, missing));
    if (on_left) volley_put_text(call, text);
    return VOLLEY_OK;
}

/* (part, text, position from 1) */
static volley_status locate(volley_call *call)
{
    volley_text part = volley_arg_text(call, 0), text = volley_arg_text(call, 1);
    int64_t start = volley_arg_int(call, 2);
    if (start < 1 || !part.size) return volley_give_int(call, start >= 1);
    const char *found = find(volley_text_after(text, first_of(call, text, start - 1).size), part);
    return volley_give_int(call,
                           found ? length_of(call, (volley_text){text.data, found - text.data}) + 1 : 0);
}

/* (text, delimiter, count). Occurrences may overlap. */
static volley_status substring_index(volley_call *call)
{
    volley_text text = volley_arg_text(call, 0), delimiter = volley_arg_text(call, 1);
    int64_t count = volley_arg_int(call, 2), last = text.size - delimiter.size, step = count > 0 ? 1 : -1;
    if (!delimiter.size || !count) return VOLLEY_OK;
    for (int64_t at = count > 0 ? 0 : last; at >= 0 && at <= last; at += step) {
        if (memcmp(text.data + at, delimiter.data, (size_t)delimiter.size) != 0) continue;
        count -= step;
        if (count) continue;
        text = step > 0 ? (volley_text){text.data, at} : volley_text_after(text, at + delimiter.size);
        break;
    }
    volley_put_text(call, text);
    return VOLLEY_OK;
}

static volley_status levenshtein(volley_call *call)
{
    volley_text a = volley_arg_text(call, 0), b = volley_arg_text(call, 1);
    int64_t length = length_of(call, b);
    int64_t *distances = volley_scratch(call, (size_t)(length + 1) * sizeof *distances);
    if (!distances) return volley_no_memory(call->err);
    for (int64_t j = 0; j <= length; j++) distances[j] = j;
    for (volley_text x; (x = first_of(call, a, 1)).size; a = volley_text_after(a, x.size)) {
        if (volley_is_stopped(call)) return volley_fail_as_stopped(call);
        int64_t diagonal = distances[0]++;
        volley_text rest = b;
        for (int64_t j = 1; j <= length; j++) {
            volley_text y = first_of(call, rest, 1);
            rest = volley_text_after(rest, y.size);
            int64_t replacing = diagonal + (x.size != y.size || memcmp(x.data, y.data, (size_t)x.size) != 0);
            int64_t skipping = (distances[j] < distances[j - 1] ? distances[j] : distances[j - 1]) + 1;
            diagonal = distances[j];
            distances[j] = replacing < skipping ? replacing : skipping;
        }
    }
    return volley_give_int(call, distances[length]);
}

static bool starts_with(volley_text text, volley_text part)
{
    return part.size <= text.size && memcmp(text.data, part.data, (size_t)part.size) == 0;
}

/* Takes a character from a LIKE pattern, with its escape if it has one. */
static volley_text take_literal(volley_text *pattern, volley_text escape)
{
    if (starts_with(*pattern, escape)) *pattern = volley_text_after(*pattern, escape.size);
    volley_text character = volley_first_characters(*pattern, 1);
    *pattern = volley_text_after(*pattern, character.size);
    return character;
}

static bool escapes_needlessly(volley_text pattern, volley_text escape)
{
    for (const char *at; (at = find(pattern, escape));) {
        pattern = volley_text_after(pattern, at - pattern.data);
        volley_text escaped = take_literal(&pattern, escape);
        if (!volley_text_is(escaped, "%") && !volley_text_is(escaped, "_") && !starts_with(escaped, escape))
            return true;
    }
    return false;
}

/* (text, pattern, escape). DuckDB's tries every way to place each %. Only the last one met needs to move. */
static volley_status like(volley_call *call)
{
    volley_text text = volley_arg_text(call, 0), pattern = volley_arg_text(call, 1),
                escape = volley_arg_text(call, 2);
    if (escapes_needlessly(pattern, escape))
        return volley_fail(
            call->err, VOLLEY_BAD_DATA,
            "[INVALID_FORMAT.ESC_IN_THE_MIDDLE] The pattern %.*s escapes what needs no escape.",
            volley_shown_size(pattern), pattern.data);
    volley_text text_at_percent = {0}, after_percent = {0};
    while (text.size || pattern.size) {
        if (pattern.size && *pattern.data == '%') {
            after_percent = pattern = volley_text_after(pattern, 1);
            text_at_percent = text;
            if (!pattern.size) break;
            continue;
        }
        if (text.size && pattern.size) {
            bool any = *pattern.data == '_';
            volley_text wanted = take_literal(&pattern, escape), found = volley_first_characters(text, 1);
            text = volley_text_after(text, found.size);
            if (any || starts_with(found, wanted)) continue;
        }
        if (!text_at_percent.size) return volley_give_int(call, false);
        if (volley_is_stopped(call)) return volley_fail_as_stopped(call);
        text = text_at_percent =
            volley_text_after(text_at_percent, volley_first_characters(text_at_percent, 1).size);
        pattern = after_percent;
    }
    return volley_give_int(call, true);
}

/* '0' for a vowel, '7' for H and W, which separate nothing, and 0 for what is no letter. */
static char sound_of(char character)
{
    int letter = character | 0x20;
    return (char)(letter >= 'a' && letter <= 'z' ? "01230127022455012623017202"[letter - 'a'] : 0);
}

static volley_status soundex(volley_call *call)
{
    volley_text text = volley_arg_text(call, 0);
    if (!text.size || !sound_of(*text.data)) {
        volley_put_text(call, text);
        return VOLLEY_OK;
    }
    char code[] = {(char)(*text.data & ~0x20), '0', '0', '0'}, last = sound_of(*text.data);
    for (int64_t i = 1, count = 1; i < text.size && count < 4; i++) {
        char sound = sound_of(text.data[i]);
        if (sound == '7') continue;
        if (sound > '0' && sound != last) code[count++] = sound;
        last = sound;
    }
    volley_put(call, code, sizeof code);
    return VOLLEY_OK;
}

const volley_kernel volley_string_kernels[] = {
    {"substring", substring, false},
    {"reverse", reverse, false},
    {"pad", pad, false},
    {"locate", locate, false},
    {"substring_index", substring_index, false},
    {"levenshtein", levenshtein, false},
    {"like", like, false},
    {"soundex", soundex, false},
    {0},
};
