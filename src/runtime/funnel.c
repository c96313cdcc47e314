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
    pthread_mutex_t filling; /* taken before the query's lock */
    volley_builder batch;
    poured *first, *last; /* under the query's lock, */
    bool ended;           /* and so is this */
};

static void close_funnel(volley_step *step)
{
    volley_funnel *funnel = (volley_funnel *)step;
    for (poured *each; (each = funnel->first); free(each)) {
        volley_store_discard(&funnel->store, &each->rows);
        funnel->first = each->next;
    }
    volley_builder_reset(&funnel->batch);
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

static volley_status enter(volley_funnel *funnel, volley_error *err)
{
    lock(funnel);
    bool entered = volley_step_enter(&funnel->step);
    unlock(funnel);
    return entered ? VOLLEY_OK : volley_step_stop_reason(&funnel->step, err);
}

static volley_status leave(volley_funnel *funnel, volley_status status, const volley_error *err)
{
    if (status) volley_query_fail(funnel->step.query, status, err->message);
    lock(funnel);
    volley_step_leave(&funnel->step);
    unlock(funnel);
    return status;
}

static volley_status next_batch(void *state, struct ArrowArray *out, volley_error *err)
{
    volley_funnel *funnel = state;
    volley_status status = enter(funnel, err);
    if (status) return status;
    lock(funnel);
    while (!funnel->first && !funnel->ended && !funnel->step.stopped)
        pthread_cond_wait(&funnel->step.for_readers, &funnel->step.query->lock);
    bool stopped = funnel->step.stopped;
    poured *next = stopped ? NULL : funnel->first;
    if (next) funnel->first = next->next;
    unlock(funnel);
    if (next) {
        status = volley_store_fetch(&funnel->store, &next->rows, err);
        *out = next->rows.batch;
        free(next);
    }
    status = leave(funnel, status, err);
    return stopped ? volley_step_stop_reason(&funnel->step, err) : status;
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
    pthread_mutex_init(&made->filling, NULL);
    volley_store_init(&made->store, query->budget, INT64_MAX);
    volley_step_init(&made->step, query, close_funnel, free_funnel);
    volley_status status = volley_schema_copy(schema, NULL, &made->schema, err);
    if (!status) status = volley_layout_init(&made->layout, schema, err);
    if (!status) status = volley_builder_init(&made->batch, &made->layout, err);
    if (status)
        stop_reading(made);
    else
        status = volley_stream_init(out, schema, (volley_source){next_batch, stop_reading, made}, err);
    if (!status) *funnel = made;
    return status;
}

static volley_status hand_over(volley_funnel *funnel, volley_error *err)
{
    poured *full = calloc(1, sizeof *full);
    if (!full) return volley_no_memory(err);
    volley_status status = volley_builder_finish(&funnel->batch, &full->rows.batch, err);
    if (!status) status = volley_store_park(&funnel->store, &funnel->layout, &full->rows, err);
    if (status) {
        volley_store_discard(&funnel->store, &full->rows);
        free(full);
        return status;
    }
    lock(funnel);
    *(funnel->first ? &funnel->last->next : &funnel->first) = full;
    funnel->last = full;
    pthread_cond_signal(&funnel->step.for_readers);
    unlock(funnel);
    return VOLLEY_OK;
}

static volley_status fill(volley_funnel *funnel, const struct ArrowArray *rows, volley_error *err)
{
    volley_builder *batch = &funnel->batch;
    volley_status status = VOLLEY_OK;
    for (int64_t start = 0, length; !status && start < rows->length; start += length) {
        int64_t room = funnel->batch_rows - batch->length;
        length = rows->length - start < room ? rows->length - start : room;
        if (!batch->length) status = volley_builder_reserve(batch, room, err);
        if (!status) status = volley_builder_append_range(batch, rows, start, length, err);
        if (!status && length == room) status = hand_over(funnel, err);
    }
    return status;
}

volley_status volley_funnel_pour(volley_funnel *funnel, const struct ArrowSchema *schema,
                                 const struct ArrowArray *batch, volley_error *err)
{
    pthread_mutex_lock(&funnel->filling);
    volley_status status = enter(funnel, err);
    if (!status) {
        status = volley_schema_matches(schema, &funnel->schema)
                     ? fill(funnel, batch, err)
                     : volley_fail(err, VOLLEY_BAD_ARGUMENT, "a batch is not of its stream's type");
        leave(funnel, status, err);
    }
    pthread_mutex_unlock(&funnel->filling);
    return status;
}

void volley_funnel_end(volley_funnel *funnel, const char *failure)
{
    volley_error err;
    if (enter(funnel, &err)) return;
    if (failure) volley_query_fail(funnel->step.query, VOLLEY_BAD_DATA, failure);
    leave(funnel, !failure && funnel->batch.length ? hand_over(funnel, &err) : VOLLEY_OK, &err);
    lock(funnel);
    funnel->ended = true;
    pthread_cond_broadcast(&funnel->step.for_readers);
    unlock(funnel);
}
