#include "runtime/spool.h"

#include <stdlib.h>

#include "arrow/array.h"
#include "arrow/stream.h"
#include "base/error.h"

/* A link is kept by the one before it and by each reader that stands on it. The spool's handle keeps the
 * first, which holds no batch. */
typedef struct link {
    volley_parcel parcel;
    _Atomic int64_t references;
    struct link *next;
} link;

struct volley_spool {
    volley_step step;
    struct ArrowArrayStream input;
    struct ArrowSchema schema;
    volley_layout layout;
    volley_store store;
    link *first;
    bool filling, complete;
};

typedef struct {
    volley_spool *spool;
    link *passed;
} spool_reader;

static void drop_link(volley_spool *spool, link *at)
{
    for (link *next; at && --at->references == 0; at = next) {
        next = at->next;
        volley_store_discard(&spool->store, &at->parcel);
        free(at);
    }
}

static void close_spool(volley_step *step)
{
    volley_stream_reset(&((volley_spool *)step)->input);
}

static void free_spool(volley_owner *owner)
{
    volley_spool *spool = (volley_spool *)owner;
    volley_store_reset(&spool->store);
    volley_layout_reset(&spool->layout);
    volley_schema_reset(&spool->schema);
    volley_step_reset(&spool->step);
    free(spool);
}

volley_status volley_spool_new(volley_query *query, struct ArrowArrayStream *input, volley_spool **out,
                               volley_error *err)
{
    volley_spool *spool = calloc(1, sizeof *spool);
    if (!spool) {
        volley_stream_reset(input);
        return volley_no_memory(err);
    }
    volley_step_init(&spool->step, query, close_spool, free_spool);
    volley_store_init(&spool->store, query->budget, INT64_MAX);
    spool->input = volley_stream_move(input);
    spool->first = calloc(1, sizeof *spool->first);
    if (spool->first) spool->first->references = 1;
    volley_status status = spool->first ? VOLLEY_OK : volley_no_memory(err);
    if (!status) status = volley_stream_schema(&spool->input, &spool->schema, err);
    if (!status) status = volley_layout_init(&spool->layout, &spool->schema, err);
    if (status)
        volley_spool_free(spool);
    else
        *out = spool;
    return status;
}

void volley_spool_free(volley_spool *spool)
{
    if (!spool) return;
    drop_link(spool, spool->first);
    volley_owner_drop(&spool->step.owner);
}

/* Reads one batch of the input into a new link; at the end `*out` stays NULL. A failure stops the query. */
static volley_status fill(volley_spool *spool, link **out)
{
    volley_error err;
    link *added = calloc(1, sizeof *added);
    volley_status status =
        added ? volley_query_pull(spool->step.query, &spool->input, &added->parcel.batch, &err)
              : volley_no_memory(&err);
    bool found = !status && added->parcel.batch.release;
    if (found) status = volley_store_park(&spool->store, &spool->layout, &added->parcel, &err);
    if (status && !spool->step.stopped) volley_query_fail(spool->step.query, status, err.message);
    if (added) added->references = 1;
    if (found && !status)
        *out = added;
    else
        drop_link(spool, added);
    return status;
}

static volley_status next_batch(void *state, struct ArrowArray *out, volley_error *err)
{
    spool_reader *reader = state;
    volley_spool *spool = reader->spool;
    pthread_mutex_t *lock = &spool->step.query->lock;
    pthread_mutex_lock(lock);
    while (!reader->passed->next && !spool->complete && !spool->step.stopped) {
        if (spool->filling) {
            pthread_cond_wait(&spool->step.for_readers, lock);
            continue;
        }
        spool->filling = volley_step_enter(&spool->step);
        pthread_mutex_unlock(lock);
        link *added = NULL;
        volley_status status = fill(spool, &added);
        pthread_mutex_lock(lock);
        reader->passed->next = added;
        spool->complete = !status && !added;
        spool->filling = false;
        pthread_cond_broadcast(&spool->step.for_readers);
        volley_step_leave(&spool->step);
    }
    link *next = reader->passed->next;
    bool cut_short = spool->step.stopped && !spool->complete;
    pthread_mutex_unlock(lock);
    if (cut_short) return volley_step_stop_reason(&spool->step, err);
    if (!next) return VOLLEY_OK;

    next->references++;
    drop_link(spool, reader->passed);
    reader->passed = next;
    return volley_store_read(&spool->store, &next->parcel, out, err);
}

static void free_reader(void *state)
{
    spool_reader *reader = state;
    drop_link(reader->spool, reader->passed);
    volley_owner_drop(&reader->spool->step.owner);
    free(reader);
}

volley_status volley_spool_read(volley_spool *spool, struct ArrowArrayStream *out, volley_error *err)
{
    spool_reader *reader = malloc(sizeof *reader);
    if (!reader) return volley_no_memory(err);
    *reader = (spool_reader){spool, spool->first};
    volley_owner_keep(&spool->step.owner);
    spool->first->references++;
    return volley_stream_init(out, &spool->schema, (volley_source){next_batch, free_reader, reader}, err);
}
