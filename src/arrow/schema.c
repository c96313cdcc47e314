#include "arrow/schema.h"

#include <stdlib.h>
#include <string.h>

#include "arrow/array.h"
#include "base/error.h"

typedef struct {
    char *format, *name, *metadata;
    struct ArrowSchema dictionary;
    struct ArrowSchema children[]; /* then a pointer to each */
} schema_storage;

static void release_schema(struct ArrowSchema *schema)
{
    schema_storage *storage = schema->private_data;
    for (int64_t i = 0; i < schema->n_children; i++) volley_schema_reset(&storage->children[i]);
    volley_schema_reset(&storage->dictionary);
    free(storage->format);
    free(storage->name);
    free(storage->metadata);
    free(storage);
    schema->release = NULL;
}

volley_status volley_schema_init(struct ArrowSchema *schema, const char *format, const char *name,
                                 int64_t n_children, volley_error *err)
{
    size_t child_size = sizeof(struct ArrowSchema) + sizeof(struct ArrowSchema *);
    schema_storage *storage = calloc(1, sizeof *storage + (size_t)n_children * child_size);
    if (!storage) return volley_no_memory(err);
    struct ArrowSchema **children = (void *)(storage->children + n_children);
    for (int64_t i = 0; i < n_children; i++) children[i] = &storage->children[i];
    storage->format = strdup(format);
    storage->name = strdup(name ? name : "");
    struct ArrowSchema made = {.format = storage->format,
                               .name = storage->name,
                               .flags = ARROW_FLAG_NULLABLE,
                               .n_children = n_children,
                               .children = children,
                               .release = release_schema,
                               .private_data = storage};
    if (!made.format || !made.name) {
        release_schema(&made);
        return volley_no_memory(err);
    }
    *schema = made;
    return VOLLEY_OK;
}

/* Metadata is a count of pairs, then each key and value after its length. */
static size_t metadata_size(const char *metadata)
{
    int32_t pairs, length;
    memcpy(&pairs, metadata, sizeof pairs);
    size_t size = sizeof pairs;
    for (int32_t i = 0; i < 2 * pairs; i++) {
        memcpy(&length, metadata + size, sizeof length);
        size += sizeof length + (size_t)length;
    }
    return size;
}

volley_status volley_schema_copy(const struct ArrowSchema *source, const char *name, struct ArrowSchema *out,
                                 volley_error *err)
{
    struct ArrowSchema copy;
    volley_status status =
        volley_schema_init(&copy, source->format, name ? name : source->name, source->n_children, err);
    if (status) return status;
    schema_storage *storage = copy.private_data;
    copy.flags = source->flags;
    if (source->metadata) {
        size_t size = metadata_size(source->metadata);
        copy.metadata = storage->metadata = malloc(size);
        if (storage->metadata)
            memcpy(storage->metadata, source->metadata, size);
        else
            status = volley_no_memory(err);
    }
    if (!status && source->dictionary) {
        copy.dictionary = &storage->dictionary;
        status = volley_schema_copy(source->dictionary, NULL, copy.dictionary, err);
    }
    for (int64_t i = 0; !status && i < source->n_children; i++)
        status = volley_schema_copy(source->children[i], NULL, copy.children[i], err);
    if (status)
        release_schema(&copy);
    else
        *out = copy;
    return status;
}
