/* Assertions that hold in every build type. */
#ifndef VOLLEY_TESTS_CHECK_H
#define VOLLEY_TESTS_CHECK_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "volley.h"

static inline void check_at(bool holds, const char *file, int line, const char *claim, const char *detail)
{
    if (holds) return;
    fprintf(stderr, "%s:%d: failed: %s %s\n", file, line, claim, detail);
    abort();
}

#define CHECK(claim) check_at(claim, __FILE__, __LINE__, #claim, "")

/* These two read a volley_error named `err`. */
#define CHECK_OK(call) check_at((call) == VOLLEY_OK, __FILE__, __LINE__, #call, err.message)
#define CHECK_FAILS(call, status, words)                                                                     \
    check_at((call) == (status) && strstr(err.message, words), __FILE__, __LINE__, #call, err.message)

#endif
