/* Spark's functions of regular expressions. Each kernel takes (text, pattern, ...), and needs no Python. */
#include "python/functions/borrowed.h"
#include "python/functions/matcher.h"

static void put_range(const volley_matcher *m, int64_t start, int64_t end)
{
    volley_put(m->call, m->text.data + start, end - start);
}

static volley_status regex_count(volley_call *call)
{
    volley_matcher m = volley_matcher_start(call, 0);
    int64_t count = 0;
    while (volley_matcher_find(&m)) count++;
    volley_give_int(call, count);
    return m.status;
}

/* From 1; 0 if there is no match. */
static volley_status regex_position(volley_call *call)
{
    volley_matcher m = volley_matcher_start(call, 0);
    bool found = volley_matcher_find(&m);
    volley_give_int(call, found ? volley_count_characters((volley_text){m.text.data, m.start}) + 1 : 0);
    return m.status;
}

/* (..., group): of the first match, or of each if the result is a list. */
static volley_status regex_extract(volley_call *call)
{
    volley_matcher m = volley_matcher_start(call, 0);
    long long number = volley_arg_int(call, 2);
    for (volley_text group; volley_matcher_find(&m); volley_end_item(call)) {
        if (!volley_matcher_group(&m, number, &group))
            return volley_fail(call->err, VOLLEY_BAD_DATA,
                               "[INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX] The pattern has no group %lld.",
                               number);
        volley_put_text(call, group);
        if (call->type.kind != VOLLEY_TYPE_LIST) break;
    }
    return m.status;
}

/* Puts the group that follows a dollar sign, and returns where its reference ends, or NULL. */
static const char *put_reference(const volley_matcher *m, const char *at, const char *end)
{
    volley_text group = {0};
    if (at < end && *at == '{') {
        const char *close = memchr(at, '}', (size_t)(end - at));
        if (!close) return NULL;
        volley_matcher_group(m, volley_matcher_group_named(m, (volley_text){at + 1, close - at - 1}), &group);
        at = close + 1;
    } else { /* the longest run of digits that numbers a group */
        for (int64_t number = 0; at < end && *at >= '0' && *at <= '9'; at++) {
            number = number * 10 + (*at - '0');
            if (!volley_matcher_group(m, number, &group)) break;
        }
    }
    volley_put_text(m->call, group);
    return group.data ? at : NULL;
}

static volley_status put_replacement(const volley_matcher *m, volley_text replacement)
{
    const char *at = replacement.data, *end = at + replacement.size;
    while (at && at < end) {
        char character = *at++;
        if (character == '$')
            at = put_reference(m, at, end);
        else if (character == '\\' && at == end)
            at = NULL;
        else
            volley_put_byte(m->call, (char)(character == '\\' ? *at++ : character));
    }
    if (at) return VOLLEY_OK;
    return volley_fail(
        m->call->err, VOLLEY_BAD_DATA,
        "[INVALID_REGEXP_REPLACE] The replacement '%.*s' names no group, or ends in an escape.",
        volley_shown_size(replacement), replacement.data);
}

/* (..., replacement, position from 1) */
static volley_status regex_replace(volley_call *call)
{
    int64_t position = volley_arg_int(call, 3), done = 0;
    volley_text skipped = volley_first_characters(volley_arg_text(call, 0), position - 1);
    volley_put_text(call, skipped);
    volley_matcher m = volley_matcher_start(call, skipped.size);
    if (position > 1 && !m.text.size) return m.status;
    for (; volley_matcher_find(&m); done = m.end) {
        put_range(&m, done, m.start);
        m.status = put_replacement(&m, volley_arg_text(call, 2));
    }
    put_range(&m, done, m.text.size);
    return m.status;
}

/* (..., the most parts, if positive) */
static volley_status regex_split(volley_call *call)
{
    volley_matcher m = volley_matcher_start(call, 0);
    int64_t limit = volley_arg_int(call, 2), done = 0;
    bool by_character = !volley_arg_text(call, 1).size;
    for (int64_t parts = 1; parts != limit && volley_matcher_find(&m);) {
        if (m.end == 0 || (by_character && m.end == m.text.size)) continue;
        put_range(&m, done, m.start);
        volley_end_item(call);
        done = m.end;
        parts++;
    }
    put_range(&m, done, m.text.size);
    volley_end_item(call);
    return m.status;
}

const volley_kernel volley_py_regex_kernels[] = {
    {"regex_count", regex_count, false},     {"regex_position", regex_position, false},
    {"regex_extract", regex_extract, false}, {"regex_replace", regex_replace, false},
    {"regex_split", regex_split, false},     {0},
};
