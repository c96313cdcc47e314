/* Java's Matcher, on the engine of Python's `re`. Each kernel takes (text, Java pattern, ...), and its helper
 * compiles a pattern. */
#include "python/functions/borrowed.h"

typedef struct {
    volley_call *call;
    PyObject *search; /* borrowed */
    PyObject *text, *match;
    Py_ssize_t next, start, end;
    volley_status status;
} matcher;

static bool check(matcher *m, bool succeeded)
{
    if (!succeeded && !m->status) m->status = VOLLEY_FUNCTION_FAILED;
    return succeeded;
}

/* Matches the text from its character `skipped` on, as if it began there. */
static matcher start_matching(volley_call *call, Py_ssize_t skipped)
{
    volley_py_context *context = call->context;
    volley_text pattern = volley_arg_text(call, 1), known = context->kept_for;
    if (!context->kept || known.size != pattern.size ||
        memcmp(known.data, pattern.data, (size_t)known.size) != 0) {
        PyObject *compiled =
            PyObject_CallFunction(context->helper, "s#", pattern.data, (Py_ssize_t)pattern.size);
        Py_XSETREF(context->kept, compiled ? PyObject_GetAttrString(compiled, "search") : NULL);
        context->kept_for = pattern;
        Py_XDECREF(compiled);
    }
    matcher m = {
        .call = call, .search = context->kept, .text = context->kept ? volley_py_arg(call, 0) : NULL};
    if (m.text && skipped) Py_SETREF(m.text, PyUnicode_Substring(m.text, skipped, PY_SSIZE_T_MAX));
    check(&m, m.text);
    return m;
}

static volley_status finish(matcher *m)
{
    Py_XDECREF(m->text);
    Py_XDECREF(m->match);
    return m->status;
}

/* `group` is a number or a name, and is consumed. A group that took no part spans -1 to -1. */
static bool take_span(matcher *m, PyObject *group, Py_ssize_t *start, Py_ssize_t *end)
{
    static PyObject *method;
    if (!method) method = PyUnicode_InternFromString("span");
    PyObject *span = group && method ? PyObject_CallMethodOneArg(m->match, method, group) : NULL;
    bool found = span && PyArg_ParseTuple(span, "nn", start, end);
    Py_XDECREF(span);
    Py_XDECREF(group);
    return found;
}

static bool find(matcher *m)
{
    if (m->status || m->next > PyUnicode_GET_LENGTH(m->text)) return false;
    Py_XSETREF(m->match, PyObject_CallFunction(m->search, "On", m->text, m->next));
    if (!check(m, m->match) || m->match == Py_None) return false;
    if (!check(m, take_span(m, PyLong_FromLong(0), &m->start, &m->end))) return false;
    m->next = m->end + (m->end == m->start);
    return true;
}

static void put_range(matcher *m, Py_ssize_t start, Py_ssize_t end)
{
    if (!m->status && start < end)
        m->status = volley_py_put_taking(m->call, PyUnicode_Substring(m->text, start, end));
}

/* False if the pattern has no such group. */
static bool put_group(matcher *m, PyObject *group)
{
    Py_ssize_t start, end;
    if (take_span(m, group, &start, &end)) {
        put_range(m, start, end);
        return true;
    }
    if (!check(m, PyErr_ExceptionMatches(PyExc_IndexError))) return true;
    PyErr_Clear();
    return false;
}

static volley_status regex_count(volley_call *call)
{
    matcher m = start_matching(call, 0);
    int64_t count = 0;
    while (find(&m)) count++;
    volley_give_int(call, count);
    return finish(&m);
}

/* From 1; 0 if there is no match. */
static volley_status regex_position(volley_call *call)
{
    matcher m = start_matching(call, 0);
    volley_give_int(call, find(&m) ? m.start + 1 : 0);
    return finish(&m);
}

/* (..., group): of the first match, or of each if the result is a list. */
static volley_status regex_extract(volley_call *call)
{
    matcher m = start_matching(call, 0);
    long long group = volley_arg_int(call, 2);
    while (find(&m)) {
        if (!put_group(&m, PyLong_FromLongLong(group)))
            m.status = volley_fail(
                call->err, VOLLEY_BAD_DATA,
                "[INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX] The pattern has no group %lld.", group);
        if (call->type.kind != VOLLEY_TYPE_LIST) break;
        volley_end_item(call);
    }
    return finish(&m);
}

/* Puts the group that follows a dollar sign, and returns where its reference ends, or NULL. */
static const char *put_reference(matcher *m, const char *at, const char *end)
{
    if (at < end && *at == '{') {
        const char *close = memchr(at, '}', (size_t)(end - at));
        return close && put_group(m, PyUnicode_FromStringAndSize(at + 1, close - at - 1)) ? close + 1 : NULL;
    }
    /* The longest run of digits that numbers a group. */
    const char *first = at;
    size_t before = m->call->bytes.size;
    for (long group = 0; at < end && *at >= '0' && *at <= '9'; at++) {
        group = group * 10 + (*at - '0');
        size_t after = m->call->bytes.size;
        m->call->bytes.size = before;
        if (put_group(m, PyLong_FromLong(group))) continue;
        m->call->bytes.size = after;
        break;
    }
    return at > first ? at : NULL;
}

static void put_replacement(matcher *m, volley_text replacement)
{
    const char *at = replacement.data, *end = at + replacement.size;
    while (at && at < end && !m->status) {
        char character = *at++;
        if (character == '$')
            at = put_reference(m, at, end);
        else if (character == '\\' && at == end)
            at = NULL;
        else
            volley_put_byte(m->call, (char)(character == '\\' ? *at++ : character));
    }
    if (!at && !m->status)
        m->status = volley_fail(
            m->call->err, VOLLEY_BAD_DATA,
            "[INVALID_REGEXP_REPLACE] The replacement '%.*s' names no group, or ends in an escape.",
            volley_shown_size(replacement), replacement.data);
}

/* (..., replacement, position from 1) */
static volley_status regex_replace(volley_call *call)
{
    Py_ssize_t skipped = volley_arg_int(call, 3) - 1, done = 0;
    matcher m = start_matching(call, skipped);
    if (skipped && !m.status) {
        PyObject *whole = volley_py_arg(call, 0);
        m.status = volley_py_put_taking(call, whole ? PyUnicode_Substring(whole, 0, skipped) : NULL);
        Py_XDECREF(whole);
        if (!PyUnicode_GET_LENGTH(m.text)) return finish(&m);
    }
    for (; find(&m); done = m.end) {
        put_range(&m, done, m.start);
        put_replacement(&m, volley_arg_text(call, 2));
    }
    put_range(&m, done, PY_SSIZE_T_MAX);
    return finish(&m);
}

/* (..., the most parts, if positive) */
static volley_status regex_split(volley_call *call)
{
    matcher m = start_matching(call, 0);
    int64_t limit = volley_arg_int(call, 2);
    bool by_character = !volley_arg_text(call, 1).size;
    Py_ssize_t done = 0;
    for (int64_t parts = 1; parts != limit && find(&m);) {
        if (m.end == 0 || (by_character && m.end == PyUnicode_GET_LENGTH(m.text))) continue;
        put_range(&m, done, m.start);
        volley_end_item(call);
        done = m.end;
        parts++;
    }
    put_range(&m, done, PY_SSIZE_T_MAX);
    volley_end_item(call);
    return finish(&m);
}

const volley_kernel volley_py_regex_kernels[] = {
    {"regex_count", regex_count, false},     {"regex_position", regex_position, false},
    {"regex_extract", regex_extract, false}, {"regex_replace", regex_replace, false},
    {"regex_split", regex_split, false},     {0},
};
