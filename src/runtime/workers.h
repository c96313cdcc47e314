/* The driver's pool of worker processes. A fork server makes them, reports how each one died, and kills any
 * whose line the driver hangs up. The pool grows on demand; what it limits is how many run at once. */
#ifndef VOLLEY_RUNTIME_WORKERS_H
#define VOLLEY_RUNTIME_WORKERS_H

#include <pthread.h>

#include "runtime/link.h"

/* How often a thread that waits on a worker looks whether it should stop. */
#define VOLLEY_POLL_SECONDS 0.05

typedef struct volley_worker {
    volley_link link;
    int crash_log; /* where it writes its stack if it crashes */
    int pid;       /* 0 until it first speaks */
    struct volley_worker *next;
} volley_worker;

typedef struct {
    volley_owner owner;
    pthread_mutex_t lock;
    pthread_cond_t turn_ended;
    int server, limit, running, n_idle;
    bool closed;
    volley_worker *idle;
} volley_workers;

/* Takes `server`, the socket of the fork server, and asks for the first workers without waiting.
 * The pool has one reference; NULL when memory runs out. */
volley_workers *volley_workers_new(int server, int limit);

/* Ends the fork server, and with it every worker. */
void volley_workers_close(volley_workers *workers);

/* The caller has the worker to itself, until it releases it or, if it is unfit for another job, frees it. */
volley_status volley_workers_acquire(volley_workers *workers, volley_worker **out, volley_error *err);
void volley_workers_release(volley_workers *workers, volley_worker *worker);
void volley_worker_free(volley_worker *worker);

/* A worker computes only during a turn. False if none came free within VOLLEY_POLL_SECONDS. */
bool volley_workers_begin_turn(volley_workers *workers);
void volley_workers_end_turn(volley_workers *workers);

#endif
