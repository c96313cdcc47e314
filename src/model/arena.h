/* Memory that is freed all at once. All zeroes means empty. */
#ifndef VOLLEY_MODEL_ARENA_H
#define VOLLEY_MODEL_ARENA_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    struct volley_arena_block *newest;
} volley_arena;

/* Zeroed memory, aligned to a cache line. NULL if there is none; a count of 0 succeeds. */
void *volley_arena_alloc(volley_arena *arena, size_t count, size_t size);

/* Points `array` at `count` new items, and is true if that worked. */
#define VOLLEY_ALLOC(arena, array, count) volley_arena_alloc_to(arena, &(array), count, sizeof *(array))
bool volley_arena_alloc_to(volley_arena *arena, void *pointer, size_t count, size_t size);

/* A copy of `size` bytes, with a zero byte after it. */
void *volley_arena_copy(volley_arena *arena, const void *bytes, size_t size);

void volley_arena_reset(volley_arena *arena);

#endif
