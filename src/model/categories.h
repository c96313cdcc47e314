/* Finding a value among a feature's categories. Each function gives its place, or -1. */
#ifndef VOLLEY_MODEL_CATEGORIES_H
#define VOLLEY_MODEL_CATEGORIES_H

#include <stdbool.h>
#include <string.h>

#include "model/arena.h"
#include "volley.h"

typedef struct {
    uint64_t key;  /* a number's bits; for text, a digest that is exact up to 7 bytes */
    int32_t place; /* plus one; 0 is a free slot */
} volley_category_slot;

typedef struct {
    const volley_values *values;
    volley_category_slot *slots;
    uint64_t multiplier; /* odd, and not to be foreseen by whoever wrote the model */
    int shift;
} volley_category_index;

volley_status volley_category_index_init(volley_category_index *index, const volley_values *values,
                                         volley_arena *arena, volley_error *err);

int32_t volley_find_integer(const volley_category_index *index, int64_t value);
int32_t volley_find_real(const volley_category_index *index, double value);
int32_t volley_find_text(const volley_category_index *index, const char *text, size_t size);

/* Mixes `size` bytes into a number that is different for each text of up to 7 bytes. */
uint64_t volley_digest(const void *bytes, size_t size, uint64_t multiplier);

/* An odd number that changes from run to run, so that no file can be made to fill one hash chain. */
uint64_t volley_hash_multiplier(void);

#endif
