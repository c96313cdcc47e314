#include "runtime/gather.h"

#include <stdlib.h>

#include "arrow/array.h"
#include "arrow/builder.h"
#include "arrow/key_order.h"
#include "arrow/stream.h"
#include "base/error.h"

enum {
    BATCH_BYTES = 1 << 20, /* small enough that workers start while the rest is still being arranged */
    ROW_OVERHEAD = 48      /* what volley_order_by_keys needs for a row that is a group of its own */
};

typedef struct {
    volley_query *query;
    struct ArrowArrayStream input;
    volley_layout layout;
    volley_buffer held; /* of struct ArrowArray */
    size_t n_handed_on;
    struct ArrowArray table; /* once sorted, all the rows */
    int64_t *order, next_row, batch_rows;
} gathering;

static struct ArrowArray *next_held(gathering *gather)
{
    bool any = gather->n_handed_on < gather->held.size / sizeof(struct ArrowArray);
    return any ? (struct ArrowArray *)gather->held.data + gather->n_handed_on++ : NULL;
}

static volley_status next_unsorted(void *state, struct ArrowArray *out, volley_error *err)
{
    gathering *gather = state;
    struct ArrowArray *held = next_held(gather);
    if (!held) return volley_query_pull(gather->query, &gather->input, out, err);
    *out = volley_array_move(held);
    return VOLLEY_OK;
}

static volley_status next_sorted(void *state, struct ArrowArray *out, volley_error *err)
{
    gathering *gather = state;
    int64_t count = gather->table.length - gather->next_row;
    if (count > gather->batch_rows) count = gather->batch_rows;
    *out = (struct ArrowArray){0};
    if (count == 0) {
        volley_array_reset(&gather->table);
        return VOLLEY_OK;
    }
    gather->next_row += count;
    return volley_array_take(&gather->layout, &gather->table, gather->order + gather->next_row - count, count,
                             out, err);
}

static void free_gathering(void *state)
{
    gathering *gather = state;
    for (struct ArrowArray *held; (held = next_held(gather));) volley_array_reset(held);
    volley_buffer_reset(&gather->held);
    volley_stream_reset(&gather->input);
    volley_array_reset(&gather->table);
    volley_layout_reset(&gather->layout);
    volley_owner_drop(&gather->query->owner);
    free(gather->order);
    free(gather);
}

static volley_status hold_input(gathering *gather, int64_t most_bytes, bool *ended, volley_error *err)
{
    for (int64_t bytes = 0, rows = 0; bytes <= most_bytes && rows < INT32_MAX;) {
        struct ArrowArray batch;
        volley_status status = volley_query_pull(gather->query, &gather->input, &batch, err);
        *ended = !status && !batch.release;
        if (status || *ended) return status;
        rows += batch.length;
        bytes += volley_array_bytes(&gather->layout, &batch, 0, batch.length) + batch.length * ROW_OVERHEAD;
        if (!volley_buffer_append(&gather->held, &batch, sizeof batch)) {
            volley_array_reset(&batch);
            return volley_no_memory(err);
        }
    }
    return VOLLEY_OK;
}

static volley_status sort_held(gathering *gather, const int64_t *keys, int64_t n_keys, volley_error *err)
{
    volley_builder all = {0};
    volley_status status = volley_builder_init(&all, &gather->layout, err);
    for (struct ArrowArray *held; !status && (held = next_held(gather)); volley_array_reset(held))
        status = volley_builder_append_range(&all, held, 0, held->length, err);
    if (!status) status = volley_builder_finish(&all, &gather->table, err);
    volley_builder_reset(&all);
    if (status) return status;

    int64_t rows = gather->table.length;
    gather->batch_rows =
        1 + BATCH_BYTES * rows / (1 + volley_array_bytes(&gather->layout, &gather->table, 0, rows));
    gather->order = malloc((size_t)(rows + 1) * sizeof *gather->order);
    if (!gather->order) return volley_no_memory(err);
    return volley_order_by_keys(&gather->layout, &gather->table, keys, n_keys, gather->order, err);
}

volley_status volley_gather(volley_query *query, struct ArrowArrayStream *input, const int64_t *keys,
                            int64_t n_keys, int64_t most_bytes, struct ArrowArrayStream *out, bool *sorted,
                            volley_error *err)
{
    gathering *gather = malloc(sizeof *gather);
    if (!gather) {
        volley_stream_reset(input);
        return volley_no_memory(err);
    }
    *gather = (gathering){.query = query, .input = volley_stream_move(input)};
    volley_owner_keep(&query->owner);

    struct ArrowSchema schema = {0};
    bool ended = false;
    volley_status status = volley_stream_schema(&gather->input, &schema, err);
    if (!status) status = volley_layout_init(&gather->layout, &schema, err);
    for (int64_t i = 0; !status && i < n_keys; i++)
        if (keys[i] < 0 || keys[i] >= schema.n_children || schema.children[keys[i]]->n_children)
            status = volley_fail(err, VOLLEY_BAD_ARGUMENT, "key %d is absent or nested", (int)i);
    if (!status) status = hold_input(gather, most_bytes, &ended, err);
    if (!status && ended) status = sort_held(gather, keys, n_keys, err);
    if (status) {
        free_gathering(gather);
    } else {
        volley_source source = {ended ? next_sorted : next_unsorted, free_gathering, gather};
        status = volley_stream_init(out, &schema, source, err);
    }
    volley_schema_reset(&schema);
    if (!status) *sorted = ended;
    return status;
}
