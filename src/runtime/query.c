#include "runtime/query.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "arrow/array.h"
#include "arrow/stream.h"
#include "base/error.h"

bool volley_wait(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds)
{
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    int64_t nanoseconds = end.tv_nsec + (int64_t)(seconds * 1e9);
    end.tv_sec += nanoseconds / 1000000000;
    end.tv_nsec = nanoseconds % 1000000000;
    return pthread_cond_timedwait(condition, lock, &end) == 0;
}

static void free_query(volley_owner *owner)
{
    volley_query *query = (volley_query *)owner;
    volley_owner_drop(&query->budget->owner);
    free(query->message);
    free(query);
}

volley_query *volley_query_new(volley_budget *budget)
{
    volley_query *query = malloc(sizeof *query);
    if (!query) return NULL;
    *query = (volley_query){.owner = {1, free_query},
                            .budget = budget,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .idle = PTHREAD_COND_INITIALIZER};
    volley_owner_keep(&budget->owner);
    return query;
}

static void stop_steps(volley_query *query)
{
    query->stopped = true;
    for (volley_step *step = query->newest; step; step = step->older) volley_step_stop(step);
}

static void fail(volley_query *query, volley_status status, const char *message, bool input_failed)
{
    pthread_mutex_lock(&query->lock);
    if (!query->status && (!query->stopped || status == VOLLEY_CANCELLED)) {
        query->message = strdup(message);
        query->input_failed = input_failed;
        query->status = status;
    }
    stop_steps(query);
    pthread_mutex_unlock(&query->lock);
}

void volley_query_fail(volley_query *query, volley_status status, const char *message)
{
    fail(query, status, message, false);
}

volley_status volley_query_check(volley_query *query, volley_error *err)
{
    if (!query->stopped) return VOLLEY_OK;
    volley_status status = query->status;
    if (!status) return volley_fail(err, VOLLEY_CANCELLED, "the query was closed");
    return query->message ? volley_fail(err, status, "%s", query->message) : volley_no_memory(err);
}

volley_status volley_query_pull(volley_query *query, struct ArrowArrayStream *input, struct ArrowArray *out,
                                volley_error *err)
{
    *out = (struct ArrowArray){0};
    for (;;) {
        volley_status status = volley_query_check(query, err);
        if (status || !input->release) return status;
        struct ArrowArray batch = {0};
        int code = input->get_next(input, &batch);
        if (code) {
            fail(query, VOLLEY_BAD_DATA, volley_stream_failure(input, code), true);
        } else if (!batch.release) {
            volley_stream_reset(input);
        } else if (batch.length) {
            *out = batch;
            return VOLLEY_OK;
        } else {
            volley_array_reset(&batch);
        }
    }
}

void volley_query_stop(volley_query *query)
{
    pthread_mutex_lock(&query->lock);
    stop_steps(query);
    pthread_mutex_unlock(&query->lock);
}

bool volley_query_wait(volley_query *query, double seconds)
{
    pthread_mutex_lock(&query->lock);
    if (query->busy) volley_wait(&query->idle, &query->lock, seconds);
    bool idle = !query->busy;
    pthread_mutex_unlock(&query->lock);
    return idle;
}

void volley_query_close(volley_query *query)
{
    pthread_mutex_lock(&query->lock);
    stop_steps(query);
    while (query->busy) pthread_cond_wait(&query->idle, &query->lock);
    volley_step *step = query->newest;
    query->newest = NULL;
    pthread_mutex_unlock(&query->lock);
    for (volley_step *older; step; step = older) {
        older = step->older;
        step->close(step);
        volley_owner_drop(&step->owner);
    }
}

void volley_step_init(volley_step *step, volley_query *query, void (*close)(volley_step *),
                      void (*free)(volley_owner *))
{
    volley_owner_keep(&query->owner);
    pthread_mutex_lock(&query->lock);
    *step = (volley_step){.owner = {2, free},
                          .query = query,
                          .for_readers = PTHREAD_COND_INITIALIZER,
                          .for_writers = PTHREAD_COND_INITIALIZER,
                          .stopped = query->stopped,
                          .close = close,
                          .older = query->newest};
    query->newest = step;
    pthread_mutex_unlock(&query->lock);
}

void volley_step_reset(volley_step *step)
{
    volley_owner_drop(&step->query->owner);
}

bool volley_step_enter(volley_step *step)
{
    if (step->stopped) return false;
    step->query->busy++;
    return true;
}

void volley_step_leave(volley_step *step)
{
    if (--step->query->busy == 0) pthread_cond_broadcast(&step->query->idle);
}

void volley_step_stop(volley_step *step)
{
    step->stopped = true;
    pthread_cond_broadcast(&step->for_readers);
    pthread_cond_broadcast(&step->for_writers);
}

volley_status volley_step_stop_reason(volley_step *step, volley_error *err)
{
    volley_status status = volley_query_check(step->query, err);
    return status ? status : volley_fail(err, VOLLEY_CANCELLED, "the step's results are no longer read");
}
