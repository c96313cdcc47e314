#include "udf/cursor.h"

#include <string.h>

#include "arrow/array.h"
#include "arrow/compare.h"
#include "base/error.h"

void volley_cursor_reset(volley_cursor *cursor)
{
    volley_array_reset(&cursor->batch);
    volley_array_reset(&cursor->keys);
    volley_array_reset(&cursor->next_batch);
    volley_array_reset(&cursor->next_keys);
    volley_buffer_reset(&cursor->changed);
    volley_builder_reset(&cursor->gathered);
    if (cursor->input) volley_stream_reset(&cursor->input->stream);
}

volley_status volley_cursor_peek(volley_cursor *cursor, volley_key *out, volley_error *err)
{
    if (cursor->position < cursor->batch.length) {
        *out = (volley_key){&cursor->keys, cursor->position};
        return VOLLEY_OK;
    }
    volley_input *input = cursor->input;
    volley_status status = VOLLEY_OK;
    if (!cursor->next_batch.release) {
        status = volley_query_pull(cursor->query, &input->stream, &cursor->next_batch, err);
        if (cursor->next_batch.release)
            status = volley_array_pick(&cursor->next_batch, input->keys.at, input->keys.count,
                                       &cursor->next_keys, err);
    }
    *out = (volley_key){cursor->next_keys.release ? &cursor->next_keys : NULL, 0};
    return status;
}

static volley_status gather(volley_cursor *cursor, volley_error *err)
{
    volley_builder *gathered = &cursor->gathered;
    volley_status status =
        gathered->layout ? VOLLEY_OK : volley_builder_init(gathered, &cursor->input->type.layout, err);
    if (!status)
        status = volley_builder_append_range(gathered, &cursor->batch, cursor->mark,
                                             cursor->position - cursor->mark, err);
    cursor->mark = cursor->position;
    return status;
}

static volley_status enter_next_batch(volley_cursor *cursor, volley_error *err)
{
    volley_status status = gather(cursor, err);
    if (status) return status;
    volley_array_reset(&cursor->batch);
    volley_array_reset(&cursor->keys);
    cursor->batch = volley_array_move(&cursor->next_batch);
    cursor->keys = volley_array_move(&cursor->next_keys);
    cursor->mark = cursor->position = 0;

    const volley_layout *keys = &cursor->input->key_type.layout;
    if (keys->n_children == 0) return VOLLEY_OK;
    if (!volley_buffer_reserve(&cursor->changed, (size_t)cursor->batch.length)) return volley_no_memory(err);
    memset(cursor->changed.data, 0, (size_t)cursor->batch.length);
    for (int64_t i = 0; i < keys->n_children; i++)
        volley_mark_changes(&keys->children[i], cursor->keys.children[i], 0, cursor->batch.length,
                            cursor->changed.data);
    return VOLLEY_OK;
}

static int64_t bytes_ahead(const volley_cursor *cursor, int64_t rows)
{
    return volley_array_bytes(&cursor->input->type.layout, &cursor->batch, cursor->position, rows);
}

/* The fewest of the next `rows` that fill `room`, given that all of them do. */
static int64_t rows_that_fill(const volley_cursor *cursor, int64_t rows, int64_t room)
{
    for (int64_t too_few = 0; too_few + 1 < rows;) {
        int64_t middle = too_few + (rows - too_few) / 2;
        if (bytes_ahead(cursor, middle) >= room)
            rows = middle;
        else
            too_few = middle;
    }
    return rows;
}

volley_status volley_cursor_advance(volley_cursor *cursor, int64_t most_rows, int64_t most_bytes,
                                    volley_error *err)
{
    volley_status status =
        cursor->position == cursor->batch.length ? enter_next_batch(cursor, err) : VOLLEY_OK;
    if (status) return status;
    int64_t rows = cursor->batch.length - cursor->position;
    if (rows > most_rows - cursor->rows) rows = most_rows - cursor->rows;
    if (cursor->input->keys.count) {
        const uint8_t *first = cursor->changed.data + cursor->position;
        const uint8_t *change = memchr(first + 1, 1, (size_t)rows - 1);
        if (change) rows = change - first;
    }
    int64_t bytes = bytes_ahead(cursor, rows);
    if (bytes > most_bytes - cursor->bytes) {
        rows = rows_that_fill(cursor, rows, most_bytes - cursor->bytes);
        bytes = bytes_ahead(cursor, rows);
    }
    cursor->position += rows;
    cursor->rows += rows;
    cursor->bytes += bytes;
    return VOLLEY_OK;
}

volley_status volley_cursor_ends_group(volley_cursor *cursor, bool *out, volley_error *err)
{
    volley_key next, last = volley_cursor_last_key(cursor);
    volley_status status = volley_cursor_peek(cursor, &next, err);
    if (status) return status;
    *out = !next.keys || volley_compare_rows(&cursor->input->key_type.layout, last.keys, last.row, next.keys,
                                             next.row) != 0;
    return VOLLEY_OK;
}

volley_status volley_cursor_take(volley_cursor *cursor, struct ArrowArray *out, volley_error *err)
{
    volley_status status;
    if (cursor->rows && !cursor->gathered.length) {
        status = volley_array_slice(&cursor->batch, cursor->mark, cursor->rows, out, err);
    } else {
        status = gather(cursor, err);
        if (!status) status = volley_builder_finish(&cursor->gathered, out, err);
    }
    cursor->mark = cursor->position;
    cursor->rows = cursor->bytes = 0;
    return status;
}

void volley_cursor_forget(volley_cursor *cursor)
{
    volley_builder_reset(&cursor->gathered);
    cursor->mark = cursor->position;
}
