#include "runtime/store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arrow/array.h"
#include "arrow/flat.h"
#include "base/error.h"

/* What a column's structs and allocations weigh, so that many tiny batches count too. */
enum { BYTES_PER_COLUMN = 256 };

static void free_budget(volley_owner *owner)
{
    free(owner);
}

volley_budget *volley_budget_new(int64_t limit, const char *folder)
{
    size_t size = strlen(folder) + 1;
    volley_budget *budget = malloc(sizeof *budget + size);
    if (!budget) return NULL;
    *budget = (volley_budget){.owner = {1, free_budget}, .limit = limit};
    memcpy(budget->folder, folder, size);
    return budget;
}

void volley_store_init(volley_store *store, volley_budget *budget, int64_t limit)
{
    *store =
        (volley_store){.budget = budget, .limit = limit, .opening = PTHREAD_MUTEX_INITIALIZER, .file = -1};
    volley_owner_keep(&budget->owner);
}

void volley_store_reset(volley_store *store)
{
    if (!store->budget) return;
    if (store->file >= 0) close(store->file);
    volley_owner_drop(&store->budget->owner);
    store->budget = NULL;
}

static volley_status file_failure(const volley_store *store, int code, volley_error *err)
{
    return volley_fail(err, VOLLEY_SYSTEM, "cannot keep rows in a temporary file in %s: %s",
                       store->budget->folder, strerror(code));
}

static volley_status open_file(volley_store *store, volley_error *err)
{
    int code = 0;
    pthread_mutex_lock(&store->opening);
    if (store->file < 0) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/volley-spool-XXXXXX", store->budget->folder);
        store->file = mkostemp(path, O_CLOEXEC);
        if (store->file < 0 || unlink(path)) code = errno;
    }
    pthread_mutex_unlock(&store->opening);
    return code ? file_failure(store, code, err) : VOLLEY_OK;
}

static volley_status transfer(const volley_store *store, bool writing, volley_block *block, int64_t offset,
                              volley_error *err)
{
    for (size_t done = 0; done < block->size;) {
        uint8_t *bytes = block->bytes + done;
        off_t at = offset + (off_t)done;
        ssize_t moved = writing ? pwrite(store->file, bytes, block->size - done, at)
                                : pread(store->file, bytes, block->size - done, at);
        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0 || errno != EINTR)
            return file_failure(store, moved ? errno : EIO, err);
    }
    return VOLLEY_OK;
}

static void refund(volley_store *store, int64_t bytes)
{
    store->used -= bytes;
    store->budget->used -= bytes;
}

static bool charge(volley_store *store, int64_t bytes)
{
    int64_t mine = atomic_fetch_add(&store->used, bytes) + bytes;
    int64_t all = atomic_fetch_add(&store->budget->used, bytes) + bytes;
    if (mine <= store->limit && all <= store->budget->limit) return true;
    refund(store, bytes);
    return false;
}

volley_status volley_store_park(volley_store *store, const volley_layout *layout, volley_parcel *parcel,
                                volley_error *err)
{
    if (!parcel->batch.release || parcel->charged) return VOLLEY_OK;
    size_t size = volley_flat_size(layout, &parcel->batch);
    int64_t weight = (int64_t)size + BYTES_PER_COLUMN * layout->n_children;
    if (charge(store, weight)) {
        parcel->charged = weight;
        return volley_array_share(&parcel->batch, err);
    }

    volley_status status = open_file(store, err);
    if (status) return status;
    volley_block *block = volley_block_new(size);
    if (!block) return volley_no_memory(err);
    volley_flat_write(layout, &parcel->batch, block->bytes);
    int64_t offset = atomic_fetch_add(&store->file_size, (int64_t)size);
    status = transfer(store, true, block, offset, err);
    volley_owner_drop(&block->owner);
    if (status) return status;
    volley_array_reset(&parcel->batch);
    *parcel = (volley_parcel){.file_offset = offset, .file_size = (int64_t)size};
    return VOLLEY_OK;
}

volley_status volley_store_read(volley_store *store, volley_parcel *parcel, struct ArrowArray *out,
                                volley_error *err)
{
    if (!parcel->file_size) return volley_array_slice(&parcel->batch, 0, parcel->batch.length, out, err);
    volley_block *block = volley_block_new((size_t)parcel->file_size);
    if (!block) return volley_no_memory(err);
    const uint8_t *cursor = block->bytes;
    volley_status status = transfer(store, false, block, parcel->file_offset, err);
    if (!status) status = volley_flat_view(&block->owner, &cursor, out, err);
    volley_owner_drop(&block->owner);
    return status;
}

volley_status volley_store_fetch(volley_store *store, volley_parcel *parcel, volley_error *err)
{
    struct ArrowArray batch = volley_array_move(&parcel->batch);
    volley_status status = parcel->file_size ? volley_store_read(store, parcel, &batch, err) : VOLLEY_OK;
    volley_store_discard(store, parcel);
    parcel->batch = batch;
    return status;
}

void volley_store_discard(volley_store *store, volley_parcel *parcel)
{
    if (parcel->charged) refund(store, parcel->charged);
    volley_array_reset(&parcel->batch);
    *parcel = (volley_parcel){0};
}
