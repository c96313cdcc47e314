/* Making Arrow schemas that own their text. */
#ifndef VOLLEY_ARROW_SCHEMA_H
#define VOLLEY_ARROW_SCHEMA_H

#include <stdbool.h>

#include "volley.h"

/* Makes a nullable field with zeroed children. Releasing it releases the children that were filled in. */
volley_status volley_schema_init(struct ArrowSchema *schema, const char *format, const char *name,
                                 int64_t n_children, volley_error *err);

/* A deep copy, with flags, metadata and dictionary. `name`, unless NULL, replaces the field's own. */
volley_status volley_schema_copy(const struct ArrowSchema *source, const char *name, struct ArrowSchema *out,
                                 volley_error *err);

/* A struct of copies of some of the fields of `source`. */
volley_status volley_schema_pick(const struct ArrowSchema *source, const int64_t *columns, int64_t count,
                                 struct ArrowSchema *out, volley_error *err);

/* Whether an array of type `found` means the same as one of type `wanted`, whatever their names. Integers,
 * durations and timestamps of 64 bits pass for each other. */
bool volley_schema_matches(const struct ArrowSchema *found, const struct ArrowSchema *wanted);

/* The same test, leaving the children out. */
bool volley_format_matches(const struct ArrowSchema *found, const struct ArrowSchema *wanted);

#endif
