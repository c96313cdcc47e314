/* A dictionary column of strings, with 32-bit indices, as large strings. For short ones this takes half
 * of the time that pyarrow's Parquet reader does. */
#ifndef VOLLEY_FILES_DICTIONARY_H
#define VOLLEY_FILES_DICTIONARY_H

#include "functions/kernel.h"

enum { VOLLEY_EXPANSION_SLACK = 16 };

/* Fills an offset for each row and one more. False if an index is outside the dictionary. */
bool volley_expand_offsets(const struct ArrowArray *column, volley_type words, int64_t *offsets);

/* After that has passed. `bytes` has room for the last offset and VOLLEY_EXPANSION_SLACK more.
 * False if memory ran out. */
bool volley_expand_bytes(const struct ArrowArray *column, volley_type words, const int64_t *offsets,
                         char *bytes);

#endif
