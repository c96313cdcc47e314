#include "model/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

struct volley_arena_block {
    struct volley_arena_block *older;
};

void *volley_arena_alloc(volley_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) return NULL;
    struct volley_arena_block *block = calloc(1, sizeof *block + CACHE_LINE + bytes);
    if (!block) return NULL;
    block->older = arena->newest;
    arena->newest = block;
    char *start = (char *)(block + 1);
    return start + -(uintptr_t)start % CACHE_LINE;
}

bool volley_arena_alloc_to(volley_arena *arena, void *pointer, size_t count, size_t size)
{
    void *items = volley_arena_alloc(arena, count, size);
    memcpy(pointer, &items, sizeof items);
    return items;
}

void *volley_arena_copy(volley_arena *arena, const void *bytes, size_t size)
{
    void *copy = volley_arena_alloc(arena, size + 1, 1);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

void volley_arena_reset(volley_arena *arena)
{
    while (arena->newest) {
        struct volley_arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}
