/* Java's Matcher, on PCRE2. A kernel that uses one takes (text, pattern, ...), where the pattern is as
 * java_regex.py rewrites it, and leaves call->state to the matcher. */
#ifndef VOLLEY_PYTHON_FUNCTIONS_MATCHER_H
#define VOLLEY_PYTHON_FUNCTIONS_MATCHER_H

#include "functions/kernel.h"

typedef struct {
    volley_call *call;
    volley_text text;
    int64_t next, start, end; /* in bytes */
    volley_status status;
} volley_matcher;

/* Matches the text from its byte `skipped` on, as if it began there. */
volley_matcher volley_matcher_start(volley_call *call, int64_t skipped);

/* False after the last match, and after a failure. However long it backtracks, it heeds the signal to stop.
 */
bool volley_matcher_find(volley_matcher *m);

/* Of the last match. False if the pattern has no such group; one that took no part is empty. */
bool volley_matcher_group(const volley_matcher *m, int64_t number, volley_text *out);

/* Negative if the pattern has no group of that name. */
int volley_matcher_group_named(const volley_matcher *m, volley_text name);

#endif
