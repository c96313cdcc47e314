/* Merges sorted runs of rows, which wait in a temporary file. Of equal rows, an earlier run's come first. */
#ifndef VOLLEY_RUNTIME_MERGE_H
#define VOLLEY_RUNTIME_MERGE_H

#include "arrow/key_order.h"
#include "base/buffer.h"
#include "runtime/store.h"

typedef struct {
    const volley_keys *keys; /* borrowed */
    volley_store store;
    volley_buffer parcels; /* of volley_parcel: the batches of every run, in order */
    volley_buffer runs;    /* once merging starts, a heap of those that have rows left */
    bool merging;
} volley_merge;

void volley_merge_init(volley_merge *merge, const volley_keys *keys, volley_budget *budget);
void volley_merge_reset(volley_merge *merge);

/* Consumes `batch`, which has rows, even on failure. */
volley_status volley_merge_add(volley_merge *merge, struct ArrowArray *batch, bool starts_run,
                               volley_error *err);

/* About `bytes` of the merged rows. `out` stays zeroed at the end. */
volley_status volley_merge_next(volley_merge *merge, int64_t bytes, struct ArrowArray *out,
                                volley_error *err);

#endif
