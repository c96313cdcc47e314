#include "runtime/merge.h"

#include "arrow/array.h"
#include "arrow/builder.h"
#include "base/error.h"

typedef struct {
    size_t parcel, end; /* the batch that is being read, and the first of the next run */
    int64_t row;
} run;

static volley_parcel *parcel_of(const volley_merge *merge, const run *of)
{
    return (volley_parcel *)merge->parcels.data + of->parcel;
}

static size_t count_runs(const volley_merge *merge)
{
    return merge->runs.size / sizeof(run);
}

void volley_merge_init(volley_merge *merge, const volley_keys *keys, volley_budget *budget)
{
    *merge = (volley_merge){.keys = keys};
    volley_store_init(&merge->store, budget, 0);
}

void volley_merge_reset(volley_merge *merge)
{
    volley_parcel *parcels = (volley_parcel *)merge->parcels.data;
    for (size_t i = 0; i < merge->parcels.size / sizeof *parcels; i++) volley_array_reset(&parcels[i].batch);
    volley_buffer_reset(&merge->parcels);
    volley_buffer_reset(&merge->runs);
    volley_store_reset(&merge->store);
}

volley_status volley_merge_add(volley_merge *merge, struct ArrowArray *batch, bool starts_run,
                               volley_error *err)
{
    volley_parcel parcel = {.batch = volley_array_move(batch)};
    run fresh = {.parcel = merge->parcels.size / sizeof parcel};
    volley_status status = volley_store_park(&merge->store, merge->keys->layout, &parcel, err);
    volley_array_reset(&parcel.batch);
    if (status) return status;
    if ((starts_run && !volley_buffer_append(&merge->runs, &fresh, sizeof fresh)) ||
        !volley_buffer_append(&merge->parcels, &parcel, sizeof parcel))
        return volley_no_memory(err);
    ((run *)merge->runs.data)[count_runs(merge) - 1].end = fresh.parcel + 1;
    return VOLLEY_OK;
}

static bool comes_before(const volley_merge *merge, const run *a, const run *b)
{
    int order = volley_compare_keys(merge->keys, &parcel_of(merge, a)->batch, a->row,
                                    &parcel_of(merge, b)->batch, b->row);
    return order ? order < 0 : a->parcel < b->parcel;
}

static void sift_down(volley_merge *merge, size_t at)
{
    run *heap = (run *)merge->runs.data;
    for (size_t child; (child = 2 * at + 1) < count_runs(merge); at = child) {
        if (child + 1 < count_runs(merge) && comes_before(merge, &heap[child + 1], &heap[child])) child++;
        if (comes_before(merge, &heap[at], &heap[child])) return;
        run parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static volley_status start_merging(volley_merge *merge, volley_error *err)
{
    for (size_t at = count_runs(merge); at-- > 0;) {
        volley_status status =
            volley_store_fetch(&merge->store, parcel_of(merge, (run *)merge->runs.data + at), err);
        if (status) return status;
        sift_down(merge, at);
    }
    merge->merging = true;
    return VOLLEY_OK;
}

/* Moves on the first run's rows that have its first key, as far as its batch goes. */
static volley_status take_group(volley_merge *merge, volley_builder *builder, int64_t *bytes,
                                volley_error *err)
{
    run *first = (run *)merge->runs.data;
    struct ArrowArray *batch = &parcel_of(merge, first)->batch;
    int64_t start = first->row;
    do first->row++;
    while (first->row < batch->length &&
           volley_compare_keys(merge->keys, batch, start, batch, first->row) == 0);
    *bytes -= volley_array_bytes(builder->layout, batch, start, first->row - start);
    volley_status status = volley_builder_append_range(builder, batch, start, first->row - start, err);
    if (!status && first->row == batch->length) {
        volley_array_reset(batch);
        first->row = 0;
        if (++first->parcel < first->end) {
            status = volley_store_fetch(&merge->store, parcel_of(merge, first), err);
        } else {
            merge->runs.size -= sizeof *first;
            *first = first[count_runs(merge)];
        }
    }
    if (!status) sift_down(merge, 0);
    return status;
}

volley_status volley_merge_next(volley_merge *merge, int64_t bytes, struct ArrowArray *out, volley_error *err)
{
    volley_builder builder = {0};
    volley_status status = merge->merging ? VOLLEY_OK : start_merging(merge, err);
    if (!status) status = volley_builder_init(&builder, merge->keys->layout, err);
    while (!status && bytes > 0 && count_runs(merge)) status = take_group(merge, &builder, &bytes, err);
    if (!status && builder.length) status = volley_builder_finish(&builder, out, err);
    volley_builder_reset(&builder);
    return status;
}
