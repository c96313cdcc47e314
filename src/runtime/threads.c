#include "runtime/threads.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

typedef struct loop {
    volley_loop_body *body;
    void *context;
    int64_t count;
    _Atomic int64_t next_index;
    int threads, next_slot, helpers_inside;
    struct loop *next;
} loop;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t loop_opened, helper_left;
    loop *open; /* the loops that have a slot to give */
    int size;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, 0};

int volley_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGPROF);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int result = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

static void run_share(loop *work, int slot)
{
    for (int64_t i; (i = work->next_index++) < work->count;) work->body(work->context, i, slot);
}

static void close_loop(const loop *work)
{
    loop **link = &pool.open;
    while (*link && *link != work) link = &(*link)->next;
    if (*link) *link = work->next;
}

static void *help(void *unused)
{
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        while (!pool.open) pthread_cond_wait(&pool.loop_opened, &pool.lock);
        loop *work = pool.open;
        int slot = work->next_slot++;
        if (work->next_slot == work->threads) close_loop(work);
        work->helpers_inside++;
        pthread_mutex_unlock(&pool.lock);
        run_share(work, slot);
        pthread_mutex_lock(&pool.lock);
        if (--work->helpers_inside == 0) pthread_cond_broadcast(&pool.helper_left);
    }
    return unused;
}

/* Only the thread that forked lives on in the child. */
static void forget_threads(void)
{
    pthread_mutex_init(&pool.lock, NULL);
    pthread_cond_init(&pool.loop_opened, NULL);
    pthread_cond_init(&pool.helper_left, NULL);
    pool.open = NULL;
    pool.size = 0;
}

static void watch_for_fork(void)
{
    pthread_atfork(NULL, NULL, forget_threads);
}

void volley_parallel_for(int64_t count, int threads, volley_loop_body *body, void *context)
{
    if (threads > count) threads = (int)count;
    loop work = {.body = body, .context = context, .count = count, .threads = threads, .next_slot = 1};
    if (threads <= 1) {
        run_share(&work, 0);
        return;
    }

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_fork);
    pthread_mutex_lock(&pool.lock);
    for (pthread_t thread; pool.size < threads - 1 && !volley_thread_start(&thread, help, NULL); pool.size++)
        pthread_detach(thread);
    work.next = pool.open;
    pool.open = &work;
    pthread_mutex_unlock(&pool.lock);
    for (int i = 1; i < threads; i++) pthread_cond_signal(&pool.loop_opened);

    run_share(&work, 0);

    pthread_mutex_lock(&pool.lock);
    close_loop(&work);
    while (work.helpers_inside) pthread_cond_wait(&pool.helper_left, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}
