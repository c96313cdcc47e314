/* JSON as Spark reads it, which is laxer than the standard: single quotes serve as double ones, and whatever
 * follows the first value is ignored. DuckDB's reader takes neither, and cannot say which value failed. */
#ifndef VOLLEY_FUNCTIONS_JSON_TOKENS_H
#define VOLLEY_FUNCTIONS_JSON_TOKENS_H

#include "functions/digits.h"
#include "functions/kernel.h"
#include "functions/time/scanner.h"

typedef enum {
    VOLLEY_JSON_NULL,
    VOLLEY_JSON_BOOLEAN,
    VOLLEY_JSON_INTEGER,
    VOLLEY_JSON_REAL,
    VOLLEY_JSON_STRING,
    VOLLEY_JSON_ARRAY,
    VOLLEY_JSON_OBJECT
} volley_json_kind;

/* An array's token is followed by its elements, and an object's by names and values in turn. */
typedef struct volley_json {
    volley_json_kind kind;
    volley_scanner text;            /* a string's is decoded; for anything else, as it was written */
    const struct volley_json *next; /* the token after this one and all that is inside it */
    const struct volley_json *back; /* an object's last name; for a name, the one before it; else NULL */
} volley_json;

typedef enum {
    VOLLEY_JSON_CONTROL_CHARACTERS, /* a string may hold line breaks and the like */
    VOLLEY_JSON_NON_NUMBERS         /* NaN and Infinity are numbers */
} volley_json_dialect;

/* The tokens of argument 0, in the call's scratch memory, or NULL if it is malformed. */
const volley_json *volley_json_read(volley_call *call, volley_json_dialect dialect);

/* Adds to the result, in quotes and escaped. */
void volley_json_put_string(volley_call *call, volley_scanner text);

/* Adds a value as Spark prints it again: with no spaces, and with numbers as Java's doubles.
 * If `as_pairs`, a character past U+FFFF is two escapes. */
void volley_json_put(volley_call *call, const volley_json *value, bool as_pairs);

/* Adds a number with no exponent, and a digit at least on each side of the point. */
void volley_json_put_plain(volley_call *call, const volley_digits *number);

volley_status volley_json_conform(volley_call *call);

#endif
