#include "arrow/layout.h"

#include <stdlib.h>

#include "arrow/array.h"
#include "base/error.h"

static volley_layout_kind kind_of(volley_type_kind type)
{
    switch (type) {
    case VOLLEY_TYPE_NULL: return VOLLEY_LAYOUT_NULL;
    case VOLLEY_TYPE_BOOL: return VOLLEY_LAYOUT_BITS;
    case VOLLEY_TYPE_STRING:
    case VOLLEY_TYPE_BINARY: return VOLLEY_LAYOUT_BYTES;
    case VOLLEY_TYPE_LIST:
    case VOLLEY_TYPE_MAP: return VOLLEY_LAYOUT_LIST;
    case VOLLEY_TYPE_FIXED_LIST: return VOLLEY_LAYOUT_FIXED_LIST;
    case VOLLEY_TYPE_STRUCT: return VOLLEY_LAYOUT_STRUCT;
    default: return VOLLEY_LAYOUT_FIXED;
    }
}

volley_status volley_layout_init(volley_layout *layout, const struct ArrowSchema *schema, volley_error *err)
{
    static const int buffers_of[] = {
        [VOLLEY_LAYOUT_BITS] = 2, [VOLLEY_LAYOUT_FIXED] = 2,      [VOLLEY_LAYOUT_BYTES] = 3,
        [VOLLEY_LAYOUT_LIST] = 2, [VOLLEY_LAYOUT_FIXED_LIST] = 1, [VOLLEY_LAYOUT_STRUCT] = 1};
    const char *name = schema->name ? schema->name : "";
    volley_type type = volley_type_of(schema);
    if (schema->dictionary)
        return volley_fail(err, VOLLEY_UNSUPPORTED, "column '%s' is dictionary-encoded: decode it first",
                           name);
    if (type.kind == VOLLEY_TYPE_UNKNOWN)
        return volley_fail(err, VOLLEY_UNSUPPORTED, "column '%s' has the unsupported Arrow format '%s'", name,
                           schema->format);

    volley_layout_kind kind = kind_of(type.kind);
    volley_layout made = {kind, type.kind, type.width, buffers_of[kind], schema->n_children, NULL};
    if (made.n_children) made.children = calloc((size_t)made.n_children, sizeof made);
    if (made.n_children && !made.children) return volley_no_memory(err);
    volley_status status = VOLLEY_OK;
    for (int64_t i = 0; !status && i < made.n_children; i++)
        status = volley_layout_init(&made.children[i], schema->children[i], err);
    if (status)
        volley_layout_reset(&made);
    else
        *layout = made;
    return status;
}

void volley_layout_reset(volley_layout *layout)
{
    for (int64_t i = 0; i < layout->n_children; i++) volley_layout_reset(&layout->children[i]);
    free(layout->children);
    *layout = (volley_layout){0};
}

volley_range volley_range_under(const volley_layout *layout, const struct ArrowArray *array, int64_t start,
                                int64_t length)
{
    if (length == 0) return (volley_range){0}; /* an empty array need have no offsets */
    if (layout->kind == VOLLEY_LAYOUT_STRUCT) return (volley_range){array->offset + start, length};
    if (layout->kind == VOLLEY_LAYOUT_FIXED_LIST)
        return (volley_range){(array->offset + start) * layout->width, length * layout->width};
    if (layout->kind != VOLLEY_LAYOUT_BYTES && layout->kind != VOLLEY_LAYOUT_LIST) return (volley_range){0};
    int64_t first = volley_offset_at(array, layout->width, start);
    return (volley_range){first, volley_offset_at(array, layout->width, start + length) - first};
}

int64_t volley_array_bytes(const volley_layout *layout, const struct ArrowArray *array, int64_t start,
                           int64_t length)
{
    if (layout->kind == VOLLEY_LAYOUT_NULL) return 0;
    int64_t bitmap = (length + 7) / 8, bytes = array->null_count ? bitmap : 0;
    if (layout->kind == VOLLEY_LAYOUT_BITS) return bytes + bitmap;
    if (layout->n_buffers > 1) bytes += length * layout->width;
    volley_range under = volley_range_under(layout, array, start, length);
    if (layout->kind == VOLLEY_LAYOUT_BYTES) return bytes + under.length;
    for (int64_t i = 0; i < layout->n_children; i++)
        bytes += volley_array_bytes(&layout->children[i], array->children[i], under.start, under.length);
    return bytes;
}
