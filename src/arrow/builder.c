#include "arrow/builder.h"

#include <stdlib.h>
#include <string.h>

#include "arrow/array.h"
#include "arrow/bits.h"
#include "base/error.h"

volley_status volley_builder_init(volley_builder *builder, const volley_layout *layout, volley_error *err)
{
    volley_builder made = {.layout = layout, .children = calloc((size_t)layout->n_children + 1, sizeof made)};
    if (!made.children) return volley_no_memory(err);
    volley_status status = VOLLEY_OK;
    for (int64_t i = 0; !status && i < layout->n_children; i++)
        status = volley_builder_init(&made.children[i], &layout->children[i], err);
    if (status)
        volley_builder_reset(&made);
    else
        *builder = made;
    return status;
}

void volley_builder_reset(volley_builder *builder)
{
    for (int64_t i = 0; builder->children && i < builder->layout->n_children; i++)
        volley_builder_reset(&builder->children[i]);
    free(builder->children);
    volley_buffer_reset(&builder->validity);
    volley_buffer_reset(&builder->values);
    volley_buffer_reset(&builder->bytes);
    *builder = (volley_builder){0};
}

volley_status volley_builder_reserve(volley_builder *builder, int64_t count, volley_error *err)
{
    const volley_layout *layout = builder->layout;
    if (layout->n_buffers > 1 &&
        !volley_buffer_reserve(&builder->values, (size_t)((count + 1) * layout->width)))
        return volley_no_memory(err);
    volley_status status = VOLLEY_OK;
    for (int64_t i = 0; !status && layout->kind == VOLLEY_LAYOUT_STRUCT && i < layout->n_children; i++)
        status = volley_builder_reserve(&builder->children[i], count, err);
    return status;
}

/* Grows `buffer` with zeroes, until it holds `size` bytes. */
static bool grow_to(volley_buffer *buffer, int64_t size)
{
    size_t more = (size_t)size > buffer->size ? (size_t)size - buffer->size : 0;
    void *added = volley_buffer_extend(buffer, more);
    if (added) memset(added, 0, more);
    return added != NULL;
}

/* Counts `count` more rows, of which `nulls` are null. If there is a bitmap by now, they are set in it. */
static bool add_rows(volley_builder *builder, int64_t count, int64_t nulls)
{
    int64_t known = builder->null_count ? builder->length : 0;
    builder->length += count;
    builder->null_count += nulls;
    if (!builder->null_count || builder->layout->kind == VOLLEY_LAYOUT_NULL) return true;
    if (!grow_to(&builder->validity, (builder->length + 7) / 8)) return false;
    volley_fill_bits(builder->validity.data, known, builder->length - known, true);
    return true;
}

/* Adds the end offsets of `count` rows of `source`, or of as many empty rows if that is NULL. */
static volley_status add_offsets(volley_builder *builder, const struct ArrowArray *source, int64_t start,
                                 int64_t count, volley_error *err)
{
    int width = builder->layout->width;
    int64_t end = builder->layout->n_children ? builder->children->length : (int64_t)builder->bytes.size;
    int64_t shift = source ? end - volley_offset_at(source, width, start) : end;
    if (width == 4 && source && volley_offset_at(source, width, start + count) + shift > INT32_MAX)
        return volley_fail(err, VOLLEY_UNSUPPORTED, "too much data for 32-bit offsets: use a large type");
    if (!grow_to(&builder->values, width)) return volley_no_memory(err);
    void *offsets = volley_buffer_extend(&builder->values, (size_t)(count * width));
    if (!offsets) return volley_no_memory(err);
    for (int64_t i = 0; i < count; i++) {
        int64_t offset = shift + (source ? volley_offset_at(source, width, start + i + 1) : 0);
        if (width == 8)
            ((int64_t *)offsets)[i] = offset;
        else
            ((int32_t *)offsets)[i] = (int32_t)offset;
    }
    return VOLLEY_OK;
}

volley_status volley_builder_append_range(volley_builder *builder, const struct ArrowArray *source,
                                          int64_t start, int64_t length, volley_error *err)
{
    const volley_layout *layout = builder->layout;
    if (length == 0) return VOLLEY_OK;
    if (layout->kind == VOLLEY_LAYOUT_NULL) return volley_builder_append_nulls(builder, length, err);

    int64_t at = builder->length, from = source->offset + start;
    const void *validity = source->null_count ? source->buffers[0] : NULL;
    int64_t nulls = validity ? length - volley_count_bits(validity, from, length) : 0;
    if (!add_rows(builder, length, nulls)) return volley_no_memory(err);
    if (nulls) volley_copy_bits(builder->validity.data, at, validity, from, length);

    volley_status status = VOLLEY_OK;
    volley_range under = volley_range_under(layout, source, start, length);
    if (layout->kind == VOLLEY_LAYOUT_BITS) {
        if (!grow_to(&builder->values, (builder->length + 7) / 8)) return volley_no_memory(err);
        volley_copy_bits(builder->values.data, at, source->buffers[1], from, length);
    } else if (layout->kind == VOLLEY_LAYOUT_FIXED) {
        const char *values = (const char *)source->buffers[1] + from * layout->width;
        if (!volley_buffer_append(&builder->values, values, (size_t)(length * layout->width)))
            return volley_no_memory(err);
    } else if (layout->n_buffers > 1) {
        status = add_offsets(builder, source, start, length, err);
    }
    if (!status && layout->kind == VOLLEY_LAYOUT_BYTES && under.length &&
        !volley_buffer_append(&builder->bytes, (const char *)source->buffers[2] + under.start,
                              (size_t)under.length))
        return volley_no_memory(err);
    for (int64_t i = 0; !status && builder->children[i].layout; i++)
        status = volley_builder_append_range(&builder->children[i], source->children[i], under.start,
                                             under.length, err);
    return status;
}

volley_status volley_builder_append_nulls(volley_builder *builder, int64_t count, volley_error *err)
{
    const volley_layout *layout = builder->layout;
    if (count == 0) return VOLLEY_OK;
    if (!add_rows(builder, count, count)) return volley_no_memory(err);
    if (layout->kind == VOLLEY_LAYOUT_NULL) return VOLLEY_OK;
    volley_fill_bits(builder->validity.data, builder->length - count, count, false);

    if (layout->kind == VOLLEY_LAYOUT_BYTES || layout->kind == VOLLEY_LAYOUT_LIST)
        return add_offsets(builder, NULL, 0, count, err);
    if (layout->n_buffers > 1) {
        bool bits = layout->kind == VOLLEY_LAYOUT_BITS;
        int64_t size = bits ? (builder->length + 7) / 8 : builder->length * layout->width;
        return grow_to(&builder->values, size) ? VOLLEY_OK : volley_no_memory(err);
    }
    volley_status status = VOLLEY_OK;
    if (layout->kind == VOLLEY_LAYOUT_FIXED_LIST) count *= layout->width;
    for (int64_t i = 0; !status && builder->children[i].layout; i++)
        status = volley_builder_append_nulls(&builder->children[i], count, err);
    return status;
}

static inline void gather(char *out, const char *values, size_t width, const int64_t *rows, int64_t count)
{
    for (int64_t i = 0; i < count; i++, out += width) {
        if (rows[i] < 0)
            memset(out, 0, width);
        else
            memcpy(out, values + (size_t)rows[i] * width, width);
    }
}

static volley_status append_fixed_rows(volley_builder *builder, const struct ArrowArray *source,
                                       const int64_t *rows, int64_t count, volley_error *err)
{
    size_t width = (size_t)builder->layout->width;
    int64_t at = builder->length, nulls = 0;
    for (int64_t i = 0; i < count; i++) nulls += rows[i] < 0 || !volley_is_valid(source, rows[i]);
    if (nulls == count) return volley_builder_append_nulls(builder, count, err);
    char *out = volley_buffer_extend(&builder->values, (size_t)count * width);
    if (!out || !add_rows(builder, count, nulls)) return volley_no_memory(err);
    for (int64_t i = 0; nulls && i < count; i++)
        volley_set_bit(builder->validity.data, at + i, rows[i] >= 0 && volley_is_valid(source, rows[i]));

    /* A constant width turns each copy into one move. */
    const char *values = (const char *)source->buffers[1] + (size_t)source->offset * width;
    if (width == 8)
        gather(out, values, 8, rows, count);
    else if (width == 4)
        gather(out, values, 4, rows, count);
    else
        gather(out, values, width, rows, count);
    return VOLLEY_OK;
}

static bool all_valid(const struct ArrowArray *source, const int64_t *rows, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (rows[i] < 0 || !volley_is_valid(source, rows[i])) return false;
    return true;
}

/* For valid rows, in a source with no offset. */
static volley_status append_struct_rows(volley_builder *builder, const struct ArrowArray *source,
                                        const int64_t *rows, int64_t count, volley_error *err)
{
    for (int64_t i = 0; i < builder->layout->n_children; i++) {
        volley_status status =
            volley_builder_append_rows(&builder->children[i], source->children[i], rows, count, err);
        if (status) return status;
    }
    return add_rows(builder, count, 0) ? VOLLEY_OK : volley_no_memory(err);
}

/* For valid rows with 64-bit offsets. Measuring them first lets the reads of scattered rows overlap. */
static volley_status append_bytes_rows(volley_builder *builder, const struct ArrowArray *source,
                                       const int64_t *rows, int64_t count, volley_error *err)
{
    if (!grow_to(&builder->values, sizeof(int64_t))) return volley_no_memory(err);
    int64_t *ends = volley_buffer_extend(&builder->values, (size_t)count * sizeof *ends);
    if (!ends || !add_rows(builder, count, 0)) return volley_no_memory(err);
    const int64_t *starts = (const int64_t *)source->buffers[1] + source->offset;
    for (int64_t i = 0; i < count; i++) ends[i] = ends[i - 1] + starts[rows[i] + 1] - starts[rows[i]];
    if (!volley_buffer_extend(&builder->bytes, (size_t)(ends[count - 1] - ends[-1])))
        return volley_no_memory(err);
    for (int64_t i = 0; i < count; i++)
        if (ends[i] > ends[i - 1])
            memcpy(builder->bytes.data + ends[i - 1], (const char *)source->buffers[2] + starts[rows[i]],
                   (size_t)(ends[i] - ends[i - 1]));
    return VOLLEY_OK;
}

volley_status volley_builder_append_rows(volley_builder *builder, const struct ArrowArray *source,
                                         const int64_t *rows, int64_t count, volley_error *err)
{
    const volley_layout *layout = builder->layout;
    if (count == 0) return VOLLEY_OK;
    if (layout->kind == VOLLEY_LAYOUT_FIXED) return append_fixed_rows(builder, source, rows, count, err);
    if (layout->kind == VOLLEY_LAYOUT_STRUCT && all_valid(source, rows, count) && source->offset == 0)
        return append_struct_rows(builder, source, rows, count, err);
    if (layout->kind == VOLLEY_LAYOUT_BYTES && layout->width == 8 && all_valid(source, rows, count))
        return append_bytes_rows(builder, source, rows, count, err);
    volley_status status = VOLLEY_OK;
    for (int64_t i = 0, run; !status && i < count; i += run) {
        bool null = rows[i] < 0;
        for (run = 1; i + run < count && (null ? rows[i + run] < 0 : rows[i + run] == rows[i] + run);) run++;
        status = null ? volley_builder_append_nulls(builder, run, err)
                      : volley_builder_append_range(builder, source, rows[i], run, err);
    }
    return status;
}

static void *take_bytes(volley_buffer *buffer)
{
    void *data = buffer->data;
    *buffer = (volley_buffer){0};
    return data;
}

volley_status volley_builder_finish(volley_builder *builder, struct ArrowArray *out, volley_error *err)
{
    const volley_layout *layout = builder->layout;
    /* Even an empty array has a first offset, and no buffer but the validity may be NULL. */
    if (layout->n_buffers > 1 && !grow_to(&builder->values, layout->width)) return volley_no_memory(err);
    if (layout->n_buffers > 2 && !grow_to(&builder->bytes, 0)) return volley_no_memory(err);

    struct ArrowArray array;
    volley_status status =
        volley_array_init(&array, builder->length, layout->n_buffers, layout->n_children, err);
    if (status) return status;
    array.null_count = builder->null_count;
    array.buffers[0] = take_bytes(&builder->validity);
    array.buffers[1] = take_bytes(&builder->values);
    array.buffers[2] = take_bytes(&builder->bytes);
    builder->length = builder->null_count = 0;
    for (int64_t i = 0; !status && builder->children[i].layout; i++)
        status = volley_builder_finish(&builder->children[i], array.children[i], err);
    if (status)
        volley_array_reset(&array);
    else
        *out = array;
    return status;
}

volley_status volley_array_take(const volley_layout *layout, const struct ArrowArray *source,
                                const int64_t *rows, int64_t count, struct ArrowArray *out, volley_error *err)
{
    volley_builder builder = {0};
    volley_status status = volley_builder_init(&builder, layout, err);
    if (!status) status = volley_builder_append_rows(&builder, source, rows, count, err);
    if (!status) status = volley_builder_finish(&builder, out, err);
    volley_builder_reset(&builder);
    return status;
}
