/* What an Arrow format string means. */
#ifndef VOLLEY_ARROW_TYPE_H
#define VOLLEY_ARROW_TYPE_H

#include "volley.h"

typedef enum {
    VOLLEY_TYPE_UNKNOWN,
    VOLLEY_TYPE_NULL,
    VOLLEY_TYPE_BOOL,
    VOLLEY_TYPE_INT,
    VOLLEY_TYPE_UINT,
    VOLLEY_TYPE_FLOAT,
    VOLLEY_TYPE_DECIMAL,
    VOLLEY_TYPE_DATE,          /* days */
    VOLLEY_TYPE_TIMESTAMP,     /* microseconds, an instant */
    VOLLEY_TYPE_TIMESTAMP_NTZ, /* microseconds, on a wall clock */
    VOLLEY_TYPE_DURATION,      /* microseconds */
    VOLLEY_TYPE_STRING,
    VOLLEY_TYPE_BINARY,
    VOLLEY_TYPE_LIST,
    VOLLEY_TYPE_FIXED_LIST,
    VOLLEY_TYPE_MAP,
    VOLLEY_TYPE_STRUCT
} volley_type_kind;

typedef struct {
    volley_type_kind kind;
    int width;            /* bytes in a value, or in an offset; items in a fixed list; otherwise 0 */
    int precision, scale; /* of a decimal */
} volley_type;

/* For a dictionary column this is the type of the indices. */
volley_type volley_type_of(const struct ArrowSchema *schema);

/* A word for messages, such as "string". */
const char *volley_type_name(volley_type type);

#endif
