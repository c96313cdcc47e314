#include "arrow/flat.h"

#include <string.h>

#include "arrow/array.h"
#include "arrow/bits.h"
#include "base/error.h"

/* Its buffers follow it, and then its children. */
typedef struct {
    int64_t length, null_count, n_buffers, n_children;
    size_t sizes[3], unused;
} node;

static node node_of(const volley_layout *layout, const struct ArrowArray *array, volley_range rows,
                    volley_range under)
{
    node made = {.length = rows.length, .n_buffers = layout->n_buffers, .n_children = layout->n_children};
    size_t length = (size_t)rows.length, bitmap = (length + 7) / 8, width = (size_t)layout->width;
    if (layout->n_buffers && array->null_count && array->buffers[0]) made.sizes[0] = bitmap;
    switch (layout->kind) {
    case VOLLEY_LAYOUT_NULL: made.null_count = rows.length; break;
    case VOLLEY_LAYOUT_BITS: made.sizes[1] = bitmap; break;
    case VOLLEY_LAYOUT_FIXED: made.sizes[1] = length * width; break;
    case VOLLEY_LAYOUT_BYTES: made.sizes[2] = (size_t)under.length; /* fall through */
    case VOLLEY_LAYOUT_LIST: made.sizes[1] = (length + 1) * width; break;
    default: break;
    }
    return made;
}

/* Finds where the node's buffers lie, counted from the node. Returns where they end. */
static size_t place_buffers(const node *head, size_t places[3])
{
    size_t end = sizeof *head;
    for (int i = 0; i < 3; i++) {
        places[i] = end;
        end += volley_flat_padded(head->sizes[i]);
    }
    return end;
}

static void write_offsets(const struct ArrowArray *array, int width, volley_range rows, int64_t first,
                          void *out)
{
    int64_t from = array->offset + rows.start;
    if (rows.length == 0) {
        memset(out, 0, (size_t)width);
    } else if (width == 8) {
        const int64_t *offsets = (const int64_t *)array->buffers[1] + from;
        for (int64_t i = 0; i <= rows.length; i++) ((int64_t *)out)[i] = offsets[i] - first;
    } else {
        const int32_t *offsets = (const int32_t *)array->buffers[1] + from;
        for (int64_t i = 0; i <= rows.length; i++) ((int32_t *)out)[i] = offsets[i] - (int32_t)first;
    }
}

/* Returns the size of these rows. With no `out` it only measures. */
static size_t flatten(const volley_layout *layout, const struct ArrowArray *array, volley_range rows,
                      uint8_t *out)
{
    volley_range under = volley_range_under(layout, array, rows.start, rows.length);
    node head = node_of(layout, array, rows, under);
    size_t places[3], size = place_buffers(&head, places);
    int64_t from = array->offset + rows.start;
    if (out) {
        if (head.sizes[0]) {
            volley_copy_bits(out + places[0], 0, array->buffers[0], from, rows.length);
            head.null_count = rows.length - volley_count_bits(out + places[0], 0, rows.length);
        }
        if (layout->kind == VOLLEY_LAYOUT_BITS)
            volley_copy_bits(out + places[1], 0, array->buffers[1], from, rows.length);
        else if (layout->kind == VOLLEY_LAYOUT_FIXED && head.sizes[1])
            memcpy(out + places[1], (const char *)array->buffers[1] + from * layout->width, head.sizes[1]);
        else if (head.sizes[1])
            write_offsets(array, layout->width, rows, under.start, out + places[1]);
        if (head.sizes[2])
            memcpy(out + places[2], (const char *)array->buffers[2] + under.start, head.sizes[2]);
        memcpy(out, &head, sizeof head);
    }
    for (int64_t i = 0; i < layout->n_children; i++)
        size += flatten(&layout->children[i], array->children[i], under, out ? out + size : NULL);
    return size;
}

size_t volley_flat_size(const volley_layout *layout, const struct ArrowArray *array)
{
    return flatten(layout, array, (volley_range){0, array->length}, NULL);
}

void volley_flat_write(const volley_layout *layout, const struct ArrowArray *array, uint8_t *out)
{
    flatten(layout, array, (volley_range){0, array->length}, out);
}

volley_status volley_flat_view(volley_owner *owner, const uint8_t **cursor, struct ArrowArray *out,
                               volley_error *err)
{
    node head;
    memcpy(&head, *cursor, sizeof head);
    struct ArrowArray view;
    volley_status status = volley_view_init(&view, owner, head.length, head.n_buffers, head.n_children, err);
    if (status) return status;
    view.null_count = head.null_count;
    size_t places[3], size = place_buffers(&head, places);
    for (int i = head.null_count ? 0 : 1; i < 3 && i < head.n_buffers; i++)
        view.buffers[i] = *cursor + places[i];
    *cursor += size;
    for (int64_t i = 0; !status && i < head.n_children; i++)
        status = volley_flat_view(owner, cursor, view.children[i], err);
    if (status)
        volley_array_reset(&view);
    else
        *out = view;
    return status;
}

volley_status volley_flat_copy(const volley_layout *layout, const struct ArrowArray *array,
                               struct ArrowArray *out, volley_error *err)
{
    volley_block *block = volley_block_new(volley_flat_size(layout, array));
    if (!block) return volley_no_memory(err);
    volley_flat_write(layout, array, block->bytes);
    const uint8_t *cursor = block->bytes;
    volley_status status = volley_flat_view(&block->owner, &cursor, out, err);
    volley_owner_drop(&block->owner);
    return status;
}
