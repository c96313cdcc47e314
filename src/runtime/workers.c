#include "runtime/workers.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/error.h"
#include "runtime/query.h"

enum {
    STARTED_EARLY = 2, /* a fork takes milliseconds, so the rest can wait until they are needed */
    IDLE_PER_TURN = 4  /* enough for a few stacked steps to find their workers again */
};

void volley_worker_free(volley_worker *worker)
{
    if (!worker) return;
    /* Unlike a close, this reaches the peer even if a fork of this process holds the socket too. */
    shutdown(worker->link.socket, SHUT_RDWR);
    volley_link_reset(&worker->link);
    if (worker->crash_log >= 0) close(worker->crash_log);
    free(worker);
}

static volley_status start_worker(const volley_workers *workers, volley_worker **out, volley_error *err)
{
    volley_worker *worker = calloc(1, sizeof *worker);
    if (!worker) return volley_no_memory(err);
    int ends[2] = {-1, -1}, code;
    struct timeval patience = {.tv_usec = (suseconds_t)(VOLLEY_POLL_SECONDS * 1e6)};
    worker->crash_log = memfd_create("volley-crash", MFD_CLOEXEC);
    if (worker->crash_log < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ||
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience))
        code = errno;
    else
        code = volley_send_packet(workers->server, "", 1, (int[]){ends[1], worker->crash_log}, 2);
    volley_link_init(&worker->link, ends[0]);
    if (ends[1] >= 0) close(ends[1]);
    if (code) {
        volley_worker_free(worker);
        return volley_fail(err, VOLLEY_SYSTEM, "cannot start a Python worker: %s", strerror(code));
    }
    *out = worker;
    return VOLLEY_OK;
}

static volley_worker *take_idle(volley_workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    volley_worker *worker = workers->idle;
    if (worker) {
        workers->idle = worker->next;
        workers->n_idle--;
    }
    pthread_mutex_unlock(&workers->lock);
    return worker;
}

void volley_workers_close(volley_workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->closed = true;
    pthread_mutex_unlock(&workers->lock);
    for (volley_worker *worker; (worker = take_idle(workers));) volley_worker_free(worker);
    shutdown(workers->server, SHUT_RDWR);
}

static void free_workers(volley_owner *owner)
{
    volley_workers *workers = (volley_workers *)owner;
    /* Only closes: in a fork of the driver, the workers are still the driver's. */
    for (volley_worker *worker; (worker = take_idle(workers));) {
        volley_link_reset(&worker->link);
        volley_worker_free(worker);
    }
    close(workers->server);
    free(workers);
}

volley_workers *volley_workers_new(int server, int limit)
{
    volley_workers *workers = malloc(sizeof *workers);
    if (!workers) {
        close(server);
        return NULL;
    }
    *workers = (volley_workers){.owner = {1, free_workers},
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .turn_ended = PTHREAD_COND_INITIALIZER,
                                .server = server,
                                .limit = limit};
    volley_worker *worker;
    for (int i = 0; i < limit && i < STARTED_EARLY && !start_worker(workers, &worker, NULL); i++)
        volley_workers_release(workers, worker);
    return workers;
}

volley_status volley_workers_acquire(volley_workers *workers, volley_worker **out, volley_error *err)
{
    for (volley_worker *worker; (worker = take_idle(workers)); volley_worker_free(worker)) {
        /* The only news that an idle worker can have is of its death. */
        if (poll(&(struct pollfd){worker->link.socket, POLLIN, 0}, 1, 0) > 0) continue;
        *out = worker;
        return VOLLEY_OK;
    }
    return start_worker(workers, out, err);
}

void volley_workers_release(volley_workers *workers, volley_worker *worker)
{
    pthread_mutex_lock(&workers->lock);
    bool kept = !workers->closed && workers->n_idle < IDLE_PER_TURN * workers->limit;
    if (kept) {
        worker->next = workers->idle;
        workers->idle = worker;
        workers->n_idle++;
    }
    pthread_mutex_unlock(&workers->lock);
    if (!kept) volley_worker_free(worker);
}

bool volley_workers_begin_turn(volley_workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    if (workers->running == workers->limit)
        volley_wait(&workers->turn_ended, &workers->lock, VOLLEY_POLL_SECONDS);
    bool begun = workers->running < workers->limit;
    workers->running += begun;
    pthread_mutex_unlock(&workers->lock);
    return begun;
}

void volley_workers_end_turn(volley_workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->running--;
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->turn_ended);
}
