#include "arrow/share.h"

#include <stdlib.h>

#include "arrow/array.h"
#include "base/error.h"

typedef struct {
    volley_owner *owner;
    struct ArrowArray dictionary;
    struct ArrowArray children[]; /* then a pointer to each, then the buffers' addresses */
} view_storage;

typedef struct {
    volley_owner owner;
    struct ArrowArray array;
} array_owner;

static void release_view(struct ArrowArray *view)
{
    view_storage *storage = view->private_data;
    for (int64_t i = 0; i < view->n_children; i++) volley_array_reset(&storage->children[i]);
    volley_array_reset(&storage->dictionary);
    volley_owner_drop(storage->owner);
    free(storage);
    view->release = NULL;
}

volley_status volley_view_init(struct ArrowArray *view, volley_owner *owner, int64_t length,
                               int64_t n_buffers, int64_t n_children, volley_error *err)
{
    size_t size = sizeof(view_storage) + (size_t)n_children * sizeof(struct ArrowArray) +
                  (size_t)(n_children + n_buffers) * sizeof(void *);
    view_storage *storage = calloc(1, size);
    if (!storage) return volley_no_memory(err);
    struct ArrowArray **children = (void *)(storage->children + n_children);
    for (int64_t i = 0; i < n_children; i++) children[i] = &storage->children[i];
    volley_owner_keep(storage->owner = owner);
    *view = (struct ArrowArray){.length = length,
                                .n_buffers = n_buffers,
                                .n_children = n_children,
                                .buffers = (void *)(children + n_children),
                                .children = children,
                                .release = release_view,
                                .private_data = storage};
    return VOLLEY_OK;
}

/* A view inside `source` has an owner of its own, so that one column does not keep another alive. */
static volley_status view_of(const struct ArrowArray *source, volley_owner *owner, struct ArrowArray *out,
                             volley_error *err)
{
    if (source->release == release_view) owner = ((view_storage *)source->private_data)->owner;
    struct ArrowArray view;
    volley_status status =
        volley_view_init(&view, owner, source->length, source->n_buffers, source->n_children, err);
    if (status) return status;
    view.offset = source->offset;
    view.null_count = source->null_count;
    for (int64_t i = 0; i < source->n_buffers; i++) view.buffers[i] = source->buffers[i];
    if (source->dictionary) {
        view.dictionary = &((view_storage *)view.private_data)->dictionary;
        status = view_of(source->dictionary, owner, view.dictionary, err);
    }
    for (int64_t i = 0; !status && i < source->n_children; i++)
        status = view_of(source->children[i], owner, view.children[i], err);
    if (status)
        release_view(&view);
    else
        *out = view;
    return status;
}

static void free_array_owner(volley_owner *owner)
{
    volley_array_reset(&((array_owner *)owner)->array);
    free(owner);
}

volley_status volley_array_share(struct ArrowArray *array, volley_error *err)
{
    if (array->release == release_view) return VOLLEY_OK;
    array_owner *holder = malloc(sizeof *holder);
    if (!holder) return volley_no_memory(err);
    *holder = (array_owner){.owner = {1, free_array_owner}, .array = *array};
    volley_status status = view_of(&holder->array, &holder->owner, array, err);
    if (status)
        free(holder); /* the views that were made have let go of it, and `array` is as it was */
    else
        holder->owner.references--; /* the view has its own */
    return status; // NOLINT(clang-analyzer-unix.Malloc): the analyzer does not follow reference counts
}

volley_status volley_array_slice(struct ArrowArray *source, int64_t start, int64_t length,
                                 struct ArrowArray *out, volley_error *err)
{
    volley_status status = volley_array_share(source, err);
    if (!status) status = view_of(source, NULL, out, err);
    if (status) return status;
    if (out->null_count && length != out->length) out->null_count = out->n_buffers ? -1 : length;
    out->offset += start;
    out->length = length;
    return VOLLEY_OK;
}

volley_status volley_array_column(struct ArrowArray *batch, int64_t column, struct ArrowArray *out,
                                  volley_error *err)
{
    volley_status status = volley_array_share(batch, err);
    if (status) return status;
    return volley_array_slice(batch->children[column], batch->offset, batch->length, out, err);
}

volley_status volley_array_pick(struct ArrowArray *batch, const int64_t *columns, int64_t count,
                                struct ArrowArray *out, volley_error *err)
{
    struct ArrowArray picked = {0};
    volley_status status = volley_view_init(&picked, NULL, batch->length, 1, count, err);
    for (int64_t i = 0; !status && i < count; i++)
        status = volley_array_column(batch, columns[i], picked.children[i], err);
    if (status)
        volley_array_reset(&picked);
    else
        *out = picked;
    return status;
}

static void free_block(volley_owner *owner)
{
    free(owner);
}

volley_block *volley_block_new(size_t size)
{
    enum { ALIGNMENT = 64 };
    volley_block *block = malloc(sizeof *block + ALIGNMENT + size);
    if (!block) return NULL;
    uint8_t *bytes = (uint8_t *)(block + 1);
    *block = (volley_block){{1, free_block}, bytes + -(uintptr_t)bytes % ALIGNMENT, size};
    return block;
}
