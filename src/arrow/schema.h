/* Making Arrow schemas that own their text. */
#ifndef VOLLEY_ARROW_SCHEMA_H
#define VOLLEY_ARROW_SCHEMA_H

#include "volley.h"

/* Makes a nullable field with zeroed children. Releasing it releases the children that were filled in. */
volley_status volley_schema_init(struct ArrowSchema *schema, const char *format, const char *name,
                                 int64_t n_children, volley_error *err);

/* A deep copy, with flags, metadata and dictionary. `name`, unless NULL, replaces the field's own. */
volley_status volley_schema_copy(const struct ArrowSchema *source, const char *name, struct ArrowSchema *out,
                                 volley_error *err);

#endif
