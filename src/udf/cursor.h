/* Walks an input group by group, and gathers the rows that it has passed, wherever its batches end. */
#ifndef VOLLEY_UDF_CURSOR_H
#define VOLLEY_UDF_CURSOR_H

#include "arrow/builder.h"
#include "runtime/query.h"
#include "udf/plan.h"

/* Zero it, then set `query` and `input`. With no keys, the whole input is one group. */
typedef struct {
    volley_query *query;
    volley_input *input;
    struct ArrowArray batch, keys, next_batch, next_keys;
    volley_buffer changed;  /* a byte for each row of `batch`: whether its key differs from the one before */
    int64_t mark, position; /* the rows between these are passed, but not yet gathered or taken */
    volley_builder gathered;
    int64_t rows, bytes; /* passed since the last take */
} volley_cursor;

void volley_cursor_reset(volley_cursor *cursor);

/* A row of `keys`; that is NULL at the end of the input. */
typedef struct {
    const struct ArrowArray *keys;
    int64_t row;
} volley_key;

/* Lends the key of the next row, until the cursor next moves. */
volley_status volley_cursor_peek(volley_cursor *cursor, volley_key *out, volley_error *err);

/* The key of the row that was passed last. */
static inline volley_key volley_cursor_last_key(const volley_cursor *cursor)
{
    return (volley_key){&cursor->keys, cursor->position - 1};
}

/* Passes rows of one group within one batch, of which a peek must have found the first. It stops at the row
 * that brings `rows` or `bytes` to its limit. */
volley_status volley_cursor_advance(volley_cursor *cursor, int64_t most_rows, int64_t most_bytes,
                                    volley_error *err);

/* Whether the row that was passed last is the last of its group. */
volley_status volley_cursor_ends_group(volley_cursor *cursor, bool *out, volley_error *err);

/* The rows passed since the last take; not copied if they lie in one batch. */
volley_status volley_cursor_take(volley_cursor *cursor, struct ArrowArray *out, volley_error *err);

/* Lets go of those rows, but goes on counting them. */
void volley_cursor_forget(volley_cursor *cursor);

#endif
