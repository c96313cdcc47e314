/* One pool of threads for the process. It starts on first use, and again in the child of a fork. */
#ifndef VOLLEY_RUNTIME_THREADS_H
#define VOLLEY_RUNTIME_THREADS_H

#include <pthread.h>
#include <stdint.h>

/* `slot` is below the loop's `threads`, and no two calls that overlap share one: use it to pick scratch
 * space. The calling thread has slot 0. */
typedef void volley_loop_body(void *context, int64_t index, int slot);

/* Calls `body` for each index below `count`, on at most `threads` threads, of which the caller is one, and
 * returns when all are done. Loops may nest, and may run from several threads at once. */
void volley_parallel_for(int64_t count, int threads, volley_loop_body *body, void *context);

/* pthread_create, for a thread that leaves signals such as Ctrl-C to the program's own threads. */
int volley_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
