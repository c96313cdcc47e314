/* A worker frees a batch's memory just before it needs as much again. Left alone, both malloc and Python's
 * own allocator would give it back each time, and fault it in anew. */
#include "python/runtime/runtime.h"

#include <malloc.h>

enum { KEPT_BYTES = 64 << 20, ARENA_BYTES = 1 << 20 };

static PyObjectArenaAllocator pythons_own;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *spares[KEPT_BYTES / ARENA_BYTES];
static int n_spares;

static void *take_arena(void *context, size_t size)
{
    pthread_mutex_lock(&lock);
    void *arena = size == ARENA_BYTES && n_spares ? spares[--n_spares] : NULL;
    pthread_mutex_unlock(&lock);
    return arena ? arena : pythons_own.alloc(context, size);
}

static void give_arena(void *context, void *arena, size_t size)
{
    pthread_mutex_lock(&lock);
    bool kept = size == ARENA_BYTES && n_spares < KEPT_BYTES / ARENA_BYTES;
    if (kept) spares[n_spares++] = arena;
    pthread_mutex_unlock(&lock);
    if (!kept) pythons_own.free(context, arena, size);
}

void volley_py_keep_heap(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES / 4);
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
#endif
    PyObject_GetArenaAllocator(&pythons_own);
    PyObject_SetArenaAllocator(&(PyObjectArenaAllocator){pythons_own.ctx, take_arena, give_arena});
}
