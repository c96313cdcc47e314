/* UBJSON, parsed into values that point into its bytes.
 *
 * The functions that read a value accept NULL, and treat one of another kind as absent. */
#ifndef VOLLEY_MODEL_READERS_UBJSON_H
#define VOLLEY_MODEL_READERS_UBJSON_H

#include "base/buffer.h"
#include "volley.h"

typedef struct {
    const uint8_t *key; /* in an object */
    const uint8_t *data;
    uint32_t key_size;
    uint32_t count; /* of bytes in a string, or of items in an array or object */
    uint32_t span;  /* this value and all inside it, which follow it in memory */
    char marker;
    char item_marker; /* in an array of one number type, whose items have no values of their own */
} volley_ubj;

/* The document is the first volley_ubj in `values`. */
volley_status volley_ubj_parse(const void *bytes, size_t size, volley_buffer *values, volley_error *err);

const volley_ubj *volley_ubj_member(const volley_ubj *object, const char *key);

/* The first item of a container, and the one after an item. They may be used for `count` items. */
const volley_ubj *volley_ubj_first(const volley_ubj *container);

static inline const volley_ubj *volley_ubj_next(const volley_ubj *item)
{
    return item + item->span;
}

/* The length of an array whose items are values of their own, or else 0. */
uint32_t volley_ubj_length(const volley_ubj *array);

/* Copies a string that fits; otherwise gives "" and false. */
bool volley_ubj_text(const volley_ubj *value, char *out, size_t size);

/* These fail unless `array` has exactly `count` numbers of the right kind. */
bool volley_ubj_integers(const volley_ubj *array, size_t count, int64_t *out);
bool volley_ubj_reals(const volley_ubj *array, size_t count, double *out);

/* The first member whose key is not among the words of `known`, each followed by a space; or NULL. */
const volley_ubj *volley_ubj_stranger(const volley_ubj *object, const char *known);

#endif
