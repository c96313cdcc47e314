#include "arrow/array.h"

#include <stdlib.h>

#include "base/error.h"

typedef struct {
    const void *buffers[3];
    struct ArrowArray children[]; /* then a pointer to each */
} array_storage;

static void release_array(struct ArrowArray *array)
{
    array_storage *storage = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++) volley_array_reset(&storage->children[i]);
    for (int i = 0; i < 3; i++) free((void *)storage->buffers[i]);
    free(storage);
    array->release = NULL;
}

volley_status volley_array_init(struct ArrowArray *array, int64_t length, int n_buffers, int64_t n_children,
                                volley_error *err)
{
    size_t child_size = sizeof(struct ArrowArray) + sizeof(struct ArrowArray *);
    array_storage *storage = calloc(1, sizeof *storage + (size_t)n_children * child_size);
    if (!storage) return volley_no_memory(err);
    struct ArrowArray **children = (void *)(storage->children + n_children);
    for (int64_t i = 0; i < n_children; i++) children[i] = &storage->children[i];
    *array = (struct ArrowArray){.length = length,
                                 .n_buffers = n_buffers,
                                 .n_children = n_children,
                                 .buffers = storage->buffers,
                                 .children = children,
                                 .release = release_array,
                                 .private_data = storage};
    return VOLLEY_OK;
}
