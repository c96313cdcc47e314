#include "arrow/schema.h"

#include <stdlib.h>
#include <string.h>

#include "arrow/array.h"
#include "arrow/type.h"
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

volley_status volley_schema_pick(const struct ArrowSchema *source, const int64_t *columns, int64_t count,
                                 struct ArrowSchema *out, volley_error *err)
{
    for (int64_t i = 0; i < count; i++)
        if (columns[i] < 0 || columns[i] >= source->n_children)
            return volley_fail(err, VOLLEY_BAD_ARGUMENT, "there is no column %lld among %lld",
                               (long long)columns[i], (long long)source->n_children);
    struct ArrowSchema picked = {0};
    volley_status status = volley_schema_init(&picked, "+s", "", count, err);
    for (int64_t i = 0; !status && i < count; i++)
        status = volley_schema_copy(source->children[columns[i]], NULL, picked.children[i], err);
    if (status)
        volley_schema_reset(&picked);
    else
        *out = picked;
    return status;
}

static volley_type_kind stored_kind(volley_type_kind kind)
{
    bool ticks =
        kind == VOLLEY_TYPE_DURATION || kind == VOLLEY_TYPE_TIMESTAMP || kind == VOLLEY_TYPE_TIMESTAMP_NTZ;
    return ticks ? VOLLEY_TYPE_INT : kind;
}

bool volley_format_matches(const struct ArrowSchema *found, const struct ArrowSchema *wanted)
{
    if (found->n_children != wanted->n_children || found->dictionary || wanted->dictionary) return false;
    if (strcmp(found->format, wanted->format) == 0) return true;
    volley_type a = volley_type_of(found), b = volley_type_of(wanted);
    return a.kind && stored_kind(a.kind) == stored_kind(b.kind) && a.width == b.width && a.scale == b.scale;
}

bool volley_schema_matches(const struct ArrowSchema *found, const struct ArrowSchema *wanted)
{
    if (!volley_format_matches(found, wanted)) return false;
    for (int64_t i = 0; i < found->n_children; i++)
        if (!volley_schema_matches(found->children[i], wanted->children[i])) return false;
    return true;
}
