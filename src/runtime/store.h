/* Where batches wait: in memory while a budget lasts, then in a temporary file that has no name. The file's
 * space comes back only with the store's end, since punching a hole makes ext4 write the pages out first. */
#ifndef VOLLEY_RUNTIME_STORE_H
#define VOLLEY_RUNTIME_STORE_H

#include <pthread.h>

#include "arrow/layout.h"
#include "arrow/share.h"

/* The memory that all the stores of a session may fill. */
typedef struct {
    volley_owner owner;
    int64_t limit;
    _Atomic int64_t used;
    char folder[];
} volley_budget;

/* With one reference; NULL when memory runs out. */
volley_budget *volley_budget_new(int64_t limit, const char *folder);

/* Threads may share a store. */
typedef struct {
    volley_budget *budget;
    int64_t limit; /* of this store alone */
    _Atomic int64_t used, file_size;
    pthread_mutex_t opening;
    int file;
} volley_store;

void volley_store_init(volley_store *store, volley_budget *budget, int64_t limit);
void volley_store_reset(volley_store *store);

/* A batch that may be parked in a store. All zeroes means empty. */
typedef struct {
    struct ArrowArray batch; /* released while it lies in the file */
    int64_t charged, file_offset, file_size;
} volley_parcel;

/* Charges the parcel to the budget, or moves it to the file. Does nothing to an empty or parked one. */
volley_status volley_store_park(volley_store *store, const volley_layout *layout, volley_parcel *parcel,
                                volley_error *err);

/* Undoes volley_store_park, if it was done. */
volley_status volley_store_fetch(volley_store *store, volley_parcel *parcel, volley_error *err);

/* Gives the batch of a parked parcel, which stays parked. Several threads may do so at once. */
volley_status volley_store_read(volley_store *store, volley_parcel *parcel, struct ArrowArray *out,
                                volley_error *err);

void volley_store_discard(volley_store *store, volley_parcel *parcel);

#endif
