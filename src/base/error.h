#ifndef VOLLEY_BASE_ERROR_H
#define VOLLEY_BASE_ERROR_H

#include "volley.h"

/* Formats the message into `err`, which may be NULL. The arguments may include `err->message`. */
__attribute__((format(printf, 2, 3))) void volley_error_set(volley_error *err, const char *format, ...);

/* A macro, so that the analyzer sees which status comes back. */
#define volley_fail(err, status, ...) (volley_error_set(err, __VA_ARGS__), (status))
#define volley_no_memory(err) volley_fail(err, VOLLEY_NO_MEMORY, "out of memory")

#endif
