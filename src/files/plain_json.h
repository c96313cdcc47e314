/* DuckDB's JSON reader is lax where Spark's is strict: it takes "1" or 1.5 for an integer, the first of two
 * members of one name, a trailing comma, and nan. This finds whether any of that could matter. */
#ifndef VOLLEY_FILES_PLAIN_JSON_H
#define VOLLEY_FILES_PLAIN_JSON_H

#include "functions/kernel.h"

/* Whether DuckDB either rejects one of `records`, an array of large strings, or reads all as Spark does.
 * Empty ones do not count. `type` is a struct of booleans, integers, doubles, strings, and lists and structs
 * of those; any other type takes only null.
 *
 * `news`, unless NULL, gets a bit for each record: whether it is not plain, or has a member that `type`
 * lacks. Only those can tell more about the schema. */
volley_status volley_json_is_plain(const struct ArrowArray *records, const struct ArrowSchema *type,
                                   void *news, bool *out, volley_error *err);

#endif
