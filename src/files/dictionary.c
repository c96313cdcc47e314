#include "files/dictionary.h"

#include <stdlib.h>

static const int32_t *indices_of(const struct ArrowArray *column)
{
    return column->length ? (const int32_t *)column->buffers[1] + column->offset : NULL;
}

bool volley_expand_offsets(const struct ArrowArray *column, volley_type words, int64_t *offsets)
{
    const struct ArrowArray rows = *column, dictionary = *column->dictionary; /* copies stay in registers */
    const int32_t *indices = indices_of(column);
    int64_t end = offsets[0] = 0;
    for (int64_t row = 0; row < rows.length; row++) {
        if (volley_is_valid(&rows, row)) {
            if (indices[row] < 0 || indices[row] >= dictionary.length) return false;
            end += volley_text_at(words, &dictionary, indices[row]).size;
        }
        offsets[row + 1] = end;
    }
    return true;
}

bool volley_expand_bytes(const struct ArrowArray *column, volley_type words, const int64_t *offsets,
                         char *bytes)
{
    const struct ArrowArray dictionary = *column->dictionary;
    const int32_t *indices = indices_of(column);
    int64_t rows = column->length;
    if (!offsets[rows]) return true;
    size_t text_size = (size_t)volley_offset_at(&dictionary, words.width, dictionary.length);
    char *text = calloc(text_size + VOLLEY_EXPANSION_SLACK, 1);
    if (!text) return false;
    memcpy(text, dictionary.buffers[2], text_size);
    for (int64_t row = 0; row < rows; row++) {
        int64_t size = offsets[row + 1] - offsets[row];
        if (!size) continue;
        int64_t start = volley_offset_at(&dictionary, words.width, indices[row]);
        /* A copy of a fixed size is one move. The next row overwrites what is too much. */
        if (size <= VOLLEY_EXPANSION_SLACK)
            memcpy(bytes + offsets[row], text + start, VOLLEY_EXPANSION_SLACK);
        else
            memcpy(bytes + offsets[row], text + start, (size_t)size);
    }
    free(text);
    return true;
}
