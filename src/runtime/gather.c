#include "runtime/gather.h"

#include <stdlib.h>

#include "arrow/array.h"
#include "arrow/builder.h"
#include "arrow/stream.h"
#include "base/error.h"
#include "runtime/merge.h"

enum {
    BATCH_BYTES = 1 << 20,  /* small enough that workers start while the rest is still being arranged */
    BATCHES_IN_A_RUN = 256, /* at least; a merge holds one batch of every run */
    ROW_OVERHEAD = 48       /* what volley_order_by_keys needs for a row that is a group of its own */
};

typedef struct {
    volley_query *query;
    struct ArrowArrayStream input; /* released once it has ended */
    volley_layout layout;
    volley_keys keys;
    int64_t run_bytes;
    struct ArrowArray run; /* as its rows came */
    volley_buffer order;   /* its row numbers, as int64 */
    int64_t next_row, row_bytes;
    volley_merge merge;
    bool spilled;
    int64_t key_columns[];
} gathering;

static void free_gathering(void *state)
{
    gathering *gather = state;
    volley_stream_reset(&gather->input);
    volley_array_reset(&gather->run);
    volley_merge_reset(&gather->merge);
    volley_layout_reset(&gather->layout);
    volley_owner_drop(&gather->query->owner);
    volley_buffer_reset(&gather->order);
    free(gather);
}

static volley_status read_run(gathering *gather, volley_error *err)
{
    volley_builder rows = {0};
    int64_t bytes = 0;
    volley_status status = volley_builder_init(&rows, &gather->layout, err);
    while (!status && bytes + rows.length * ROW_OVERHEAD < gather->run_bytes && rows.length < INT32_MAX / 2) {
        struct ArrowArray batch;
        status = volley_query_pull(gather->query, &gather->input, &batch, err);
        if (status) break;
        if (!batch.release) {
            volley_stream_reset(&gather->input);
            break;
        }
        bytes += volley_array_bytes(&gather->layout, &batch, 0, batch.length);
        status = volley_builder_append_range(&rows, &batch, 0, batch.length, err);
        volley_array_reset(&batch);
    }
    gather->row_bytes = 1 + bytes / (rows.length + 1);
    if (!status) status = volley_builder_finish(&rows, &gather->run, err);
    volley_builder_reset(&rows);
    if (status) return status;

    volley_buffer_reset(&gather->order);
    gather->next_row = 0;
    int64_t *order = volley_buffer_extend(&gather->order, (size_t)gather->run.length * sizeof *order);
    return order ? volley_order_by_keys(&gather->keys, &gather->run, order, err) : volley_no_memory(err);
}

/* About `bytes` of the run, in order. `out` stays zeroed at its end. */
static volley_status next_of_run(gathering *gather, int64_t bytes, struct ArrowArray *out, volley_error *err)
{
    int64_t count = gather->run.length - gather->next_row;
    if (count == 0) {
        volley_array_reset(&gather->run);
        return VOLLEY_OK;
    }
    if (count > 1 + bytes / gather->row_bytes) count = 1 + bytes / gather->row_bytes;
    const int64_t *rows = (const int64_t *)gather->order.data + gather->next_row;
    gather->next_row += count;
    return volley_array_take(&gather->layout, &gather->run, rows, count, out, err);
}

static volley_status spill_run(gathering *gather, volley_error *err)
{
    int64_t bytes = gather->run_bytes / BATCHES_IN_A_RUN;
    for (bool is_first = true;; is_first = false) {
        struct ArrowArray batch = {0};
        volley_status status = volley_query_check(gather->query, err);
        if (!status) status = next_of_run(gather, bytes < BATCH_BYTES ? bytes : BATCH_BYTES, &batch, err);
        if (status || !batch.release) return status;
        status = volley_merge_add(&gather->merge, &batch, is_first, err);
        if (status) return status;
    }
}

static volley_status next_batch(void *state, struct ArrowArray *out, volley_error *err)
{
    gathering *gather = state;
    volley_status status = volley_query_check(gather->query, err);
    while (!status && gather->input.release) {
        status = read_run(gather, err);
        gather->spilled |= gather->input.release != NULL;
        if (!status && gather->spilled) status = spill_run(gather, err);
    }
    if (!status)
        status = gather->spilled ? volley_merge_next(&gather->merge, BATCH_BYTES, out, err)
                                 : next_of_run(gather, BATCH_BYTES, out, err);
    return status;
}

volley_status volley_gather(volley_query *query, struct ArrowArrayStream *input, const int64_t *keys,
                            int64_t n_keys, int64_t run_bytes, struct ArrowArrayStream *out,
                            volley_error *err)
{
    gathering *gather = malloc(sizeof *gather + (size_t)n_keys * sizeof *keys);
    if (!gather) {
        volley_stream_reset(input);
        return volley_no_memory(err);
    }
    *gather = (gathering){.query = query,
                          .input = volley_stream_move(input),
                          .keys = {&gather->layout, gather->key_columns, n_keys},
                          .run_bytes = run_bytes};
    volley_owner_keep(&query->owner);
    volley_merge_init(&gather->merge, &gather->keys, query->budget);

    struct ArrowSchema schema = {0};
    volley_status status = volley_stream_schema(&gather->input, &schema, err);
    if (!status) status = volley_layout_init(&gather->layout, &schema, err);
    for (int64_t i = 0; !status && i < n_keys; i++) {
        gather->key_columns[i] = keys[i];
        if (keys[i] < 0 || keys[i] >= schema.n_children || schema.children[keys[i]]->n_children)
            status = volley_fail(err, VOLLEY_BAD_ARGUMENT, "key %d is absent or nested", (int)i);
    }
    if (status)
        free_gathering(gather);
    else
        status = volley_stream_init(out, &schema, (volley_source){next_batch, free_gathering, gather}, err);
    volley_schema_reset(&schema);
    return status;
}
