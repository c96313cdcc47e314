/* A query holds what its steps share: the signal to stop, the first error, and the order of teardown.
 *
 * One lock guards the query and all its steps. Nothing foreign runs under it, not even the release of an
 * array: that may need Python's lock, whose holder may be waiting for this one. */
#ifndef VOLLEY_RUNTIME_QUERY_H
#define VOLLEY_RUNTIME_QUERY_H

#include <stdbool.h>

#include "runtime/store.h"

typedef struct volley_step volley_step;

typedef struct {
    volley_owner owner;
    volley_budget *budget;
    pthread_mutex_t lock;
    pthread_cond_t idle;
    int busy; /* threads inside a step */
    _Atomic bool stopped;
    _Atomic volley_status status;
    char *message;     /* set once, before `status` */
    bool input_failed; /* the error is the text of a stream that is not Volley's */
    volley_step *newest;
} volley_query;

/* Embed it as the first member. It lives until both its query and its readers let go. */
struct volley_step {
    volley_owner owner;
    volley_query *query;
    pthread_cond_t for_readers, for_writers;
    _Atomic bool stopped;
    void (*close)(volley_step *); /* frees what it can; runs once, when no thread is inside any step */
    volley_step *older;
};

/* With one reference; NULL when memory runs out. Close it before dropping that. */
volley_query *volley_query_new(volley_budget *budget);

/* Keeps the first error, of any length, and stops every step. Errors after a stop are its echoes, and are
 * dropped; a cancellation is not, since it shortens the time that functions get to clean up. */
void volley_query_fail(volley_query *query, volley_status status, const char *message);

/* VOLLEY_OK while the query runs; then its error, or VOLLEY_CANCELLED if it was only stopped. */
volley_status volley_query_check(volley_query *query, volley_error *err);

/* The next batch of `input` that has rows; `out` is zeroed at the end. A failure fails the query. */
volley_status volley_query_pull(volley_query *query, struct ArrowArrayStream *input, struct ArrowArray *out,
                                volley_error *err);

/* Asks every step to end, without waiting. */
void volley_query_stop(volley_query *query);

/* Whether every thread had left the steps within `seconds`. */
bool volley_query_wait(volley_query *query, double seconds);

/* Stops, waits, and closes the steps from the newest to the oldest: each before those that it reads. */
void volley_query_close(volley_query *query);

/* Starts a step with one reference, for the caller. `free` must call volley_step_reset. */
void volley_step_init(volley_step *step, volley_query *query, void (*close)(volley_step *),
                      void (*free)(volley_owner *));
void volley_step_reset(volley_step *step);

/* These need the lock. A thread may touch what `close` frees only between an enter that succeeded and a
 * leave. */
bool volley_step_enter(volley_step *step);
void volley_step_leave(volley_step *step);
void volley_step_stop(volley_step *step);

/* Why a step was stopped. Never VOLLEY_OK. */
volley_status volley_step_stop_reason(volley_step *step, volley_error *err);

/* pthread_cond_wait for at most `seconds`. False if they ran out. */
bool volley_wait(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds);

#endif
