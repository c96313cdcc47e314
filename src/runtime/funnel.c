#include "runtime/funnel.h"

#include <stdlib.h>

#include "arrow/array.h"
#include "arrow/builder.h"
#include "arrow/schema.h"
#include "arrow/stream.h"
#include "base/error.h"

typedef struct poured {
    volley_parcel rows;
    struct poured *next;
} poured;

struct volley_funnel {
    volley_step step;
    struct ArrowSchema schema;
    volley_layout layout;
    volley_store store;
    int64_t batch_rows;
    /* Under the query's lock */
    poured *first, *last;
    int64_t unread_rows;
    bool ended;
    /* The reader's own */
    struct ArrowArray current;
    int64_t position;
};

static void close_funnel(volley_step *step)
{
    volley_funnel *funnel = (volley_funnel *)step;
    for (poured *each; (each = funnel->first); free(each)) {
        volley_store_discard(&funnel->store, &each->rows);
        funnel->first = each->next;
    }
    volley_array_reset(&funnel->current);
    volley_store_reset(&funnel->store);
}

static void free_funnel(volley_owner *owner)
{
    volley_funnel *funnel = (volley_funnel *)owner;
    volley_schema_reset(&funnel->schema);
    volley_layout_reset(&funnel->layout);
    volley_step_reset(&funnel->step);
    free(funnel);
}

static void lock(volley_funnel *funnel)
{
    pthread_mutex_lock(&funnel->step.query->lock);
}

static void unlock(volley_funnel *funnel)
{
    pthread_mutex_unlock(&funnel->step.query->lock);
}

static bool is_readable(const volley_funnel *funnel)
{
    return funnel->step.stopped || funnel->ended || funnel->unread_rows >= funnel->batch_rows;
}

static volley_status open_next(volley_funnel *funnel, volley_error *err)
{
    lock(funnel);
    poured *next = funnel->first;
    funnel->first = next->next;
    unlock(funnel);
    volley_array_reset(&funnel->current);
    volley_status status = volley_store_fetch(&funnel->store, &next->rows, err);
    funnel->current = next->rows.batch;
    funnel->position = 0;
    free(next);
    return status;
}

static volley_status join_rows(volley_funnel *funnel, int64_t count, struct ArrowArray *out,
                               volley_error *err)
{
    volley_builder rows = {0};
    volley_status status = volley_builder_init(&rows, &funnel->layout, err);
    if (!status) status = volley_builder_reserve(&rows, count, err);
    while (!status && rows.length < count) {
        if (funnel->position == funnel->current.length) status = open_next(funnel, err);
        int64_t length = funnel->current.length - funnel->position;
        if (length > count - rows.length) length = count - rows.length;
        if (!status)
            status = volley_builder_append_range(&rows, &funnel->current, funnel->position, length, err);
        funnel->position += length;
    }
    if (!status) status = volley_builder_finish(&rows, out, err);
    volley_builder_reset(&rows);
    return status;
}

static volley_status next_batch(void *state, struct ArrowArray *out, volley_error *err)
{
    volley_funnel *funnel = state;
    lock(funnel);
    while (!is_readable(funnel)) pthread_cond_wait(&funnel->step.for_readers, &funnel->step.query->lock);
    bool entered = volley_step_enter(&funnel->step);
    int64_t count = funnel->unread_rows < funnel->batch_rows ? funnel->unread_rows : funnel->batch_rows;
    funnel->unread_rows -= count;
    unlock(funnel);
    if (!entered) return volley_step_stop_reason(&funnel->step, err);

    volley_status status = count ? join_rows(funnel, count, out, err) : VOLLEY_OK;
    if (status) volley_query_fail(funnel->step.query, status, err->message);
    lock(funnel);
    volley_step_leave(&funnel->step);
    unlock(funnel);
    return status;
}

static void stop_reading(void *state)
{
    volley_funnel *funnel = state;
    lock(funnel);
    volley_step_stop(&funnel->step);
    unlock(funnel);
    volley_owner_drop(&funnel->step.owner);
}

volley_status volley_funnel_new(volley_query *query, const struct ArrowSchema *schema, int64_t batch_rows,
                                volley_funnel **funnel, struct ArrowArrayStream *out, volley_error *err)
{
    volley_funnel *made = calloc(1, sizeof *made);
    if (!made) return volley_no_memory(err);
    made->batch_rows = batch_rows;
    volley_store_init(&made->store, query->budget, INT64_MAX);
    volley_step_init(&made->step, query, close_funnel, free_funnel);
    volley_status status = volley_schema_copy(schema, NULL, &made->schema, err);
    if (!status) status = volley_layout_init(&made->layout, schema, err);
    if (status)
        stop_reading(made);
    else
        status = volley_stream_init(out, schema, (volley_source){next_batch, stop_reading, made}, err);
    if (!status) *funnel = made;
    return status;
}

static volley_status keep(volley_funnel *funnel, struct ArrowArray *batch, volley_error *err)
{
    poured *kept = calloc(1, sizeof *kept);
    if (!kept) return volley_no_memory(err);
    int64_t length = batch->length;
    kept->rows.batch = volley_array_move(batch);
    volley_status status = volley_store_park(&funnel->store, &funnel->layout, &kept->rows, err);
    if (status) {
        volley_store_discard(&funnel->store, &kept->rows);
        free(kept);
        return status;
    }
    lock(funnel);
    *(funnel->first ? &funnel->last->next : &funnel->first) = kept;
    funnel->last = kept;
    funnel->unread_rows += length;
    if (is_readable(funnel)) pthread_cond_signal(&funnel->step.for_readers);
    unlock(funnel);
    return VOLLEY_OK;
}

volley_status volley_funnel_pour(volley_funnel *funnel, const struct ArrowSchema *schema,
                                 struct ArrowArray *batch, volley_error *err)
{
    lock(funnel);
    bool entered = volley_step_enter(&funnel->step);
    unlock(funnel);
    volley_status status = !entered ? volley_step_stop_reason(&funnel->step, err)
                           : volley_schema_matches(schema, &funnel->schema)
                               ? keep(funnel, batch, err)
                               : volley_fail(err, VOLLEY_BAD_ARGUMENT, "a batch is not of its stream's type");
    volley_array_reset(batch);
    if (!entered) return status;
    if (status) volley_query_fail(funnel->step.query, status, err->message);
    lock(funnel);
    volley_step_leave(&funnel->step);
    unlock(funnel);
    return status;
}

void volley_funnel_end(volley_funnel *funnel, const char *failure)
{
    if (failure && !funnel->step.stopped) volley_query_fail(funnel->step.query, VOLLEY_BAD_DATA, failure);
    lock(funnel);
    funnel->ended = true;
    pthread_cond_broadcast(&funnel->step.for_readers);
    unlock(funnel);
}
