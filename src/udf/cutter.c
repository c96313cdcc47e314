#include "udf/cutter.h"

#include "arrow/array.h"
#include "arrow/compare.h"
#include "base/error.h"

void volley_cutter_init(volley_cutter *cutter, volley_query *query, volley_plan *plan)
{
    *cutter = (volley_cutter){.plan = plan};
    for (int i = 0; i < 2; i++)
        cutter->cursors[i] = (volley_cursor){.query = query, .input = &plan->inputs[i]};
}

void volley_cutter_close(volley_cutter *cutter)
{
    for (int i = 0; i < 2; i++) volley_cursor_reset(&cutter->cursors[i]);
}

/* Counts the group that `cursor` has just passed. */
static volley_status count_group(volley_cutter *cutter, const volley_cursor *cursor, int64_t rows,
                                 int64_t bytes, volley_error *err)
{
    volley_group_sizes *groups = &cutter->groups;
    bool refused = volley_needs_whole_groups(cutter->plan) && bytes > cutter->plan->group_bytes;
    volley_key key = volley_cursor_last_key(cursor);
    struct ArrowArray copy = {0};
    if (rows > groups->largest_rows || refused) {
        volley_status status =
            volley_array_take(&cursor->input->key_type.layout, key.keys, &key.row, 1, &copy, err);
        if (status) return status;
        pthread_mutex_lock(&cursor->query->lock);
        struct ArrowArray old = groups->largest_key;
        *groups = (volley_group_sizes){groups->count, rows, bytes, copy, refused};
        pthread_mutex_unlock(&cursor->query->lock);
        volley_array_reset(&old);
    }
    if (!refused) return VOLLEY_OK;
    return volley_fail(
        err, VOLLEY_NO_MEMORY,
        "%s: a group of %lld rows and %.1f MiB is too large to pass whole; the limit is %.1f MiB",
        cutter->plan->name, (long long)rows, (double)bytes / (1 << 20),
        (double)cutter->plan->group_bytes / (1 << 20));
}

/* Passes one batch, which stays within one group. */
static volley_status pass_batch(volley_cutter *cutter, int64_t most_calls, volley_cut *cut, volley_error *err)
{
    const volley_plan *plan = cutter->plan;
    volley_cursor *cursor = &cutter->cursors[0];
    bool keyed = volley_call_continues(plan, &cut->task), *ended = &cut->task.ends_call;
    volley_status status = VOLLEY_OK;
    int64_t most = plan->by_row && most_calls < plan->most_rows ? most_calls : plan->most_rows;
    int64_t fewest = plan->fewest_rows < most ? plan->fewest_rows : most;
    while (!status && !*ended && cursor->rows < fewest && cursor->bytes < plan->batch_bytes) {
        volley_key next;
        status = volley_cursor_peek(cursor, &next, err);
        if (status || !next.keys) break;
        status = volley_cursor_advance(cursor, most, plan->batch_bytes, err);
        if (!status && keyed) status = volley_cursor_ends_group(cursor, ended, err);
    }
    cut->calls = plan->by_row ? cursor->rows : cursor->rows > 0;
    if (status || !keyed || !cut->calls) return status;

    if (plan->shape != VOLLEY_SHAPE_STREAMED_GROUPS) {
        const struct ArrowArray *partitions = cursor->keys.children[0];
        cut->task.partition =
            ((const int32_t *)partitions->buffers[1])[partitions->offset + cursor->position - 1];
        return VOLLEY_OK;
    }
    cutter->group_rows += cursor->rows;
    cutter->group_bytes += cursor->bytes;
    if (!*ended) return VOLLEY_OK;
    status = count_group(cutter, cursor, cutter->group_rows, cutter->group_bytes, err);
    cutter->group_rows = cutter->group_bytes = 0;
    return status;
}

/* Passes one whole group, and adds to its size. Past the limit it only measures, for the error's sake. */
static volley_status pass_group(const volley_plan *plan, volley_cursor *cursor, int64_t *rows, int64_t *bytes,
                                volley_error *err)
{
    int64_t rows_before = cursor->rows, bytes_before = cursor->bytes;
    volley_status status = VOLLEY_OK;
    for (bool ended = false; !status && !ended;) {
        status = volley_cursor_advance(cursor, INT64_MAX, INT64_MAX, err);
        if (*bytes + cursor->bytes - bytes_before > plan->group_bytes) volley_cursor_forget(cursor);
        if (!status) status = volley_cursor_ends_group(cursor, &ended, err);
    }
    *rows += cursor->rows - rows_before;
    *bytes += cursor->bytes - bytes_before;
    return status;
}

/* A cogroup that met keys out of order would pair the wrong groups. */
static volley_status check_order(const volley_plan *plan, volley_cursor *cursor, volley_key next,
                                 volley_error *err)
{
    volley_key last = volley_cursor_last_key(cursor);
    if (!next.keys || last.row < 0 ||
        volley_compare_rows(&cursor->input->key_type.layout, last.keys, last.row, next.keys, next.row) < 0)
        return VOLLEY_OK;
    return volley_fail(err, VOLLEY_BAD_DATA, "%s: an input is not sorted by its keys", plan->name);
}

/* Finds which of the inputs have rows with the next key. */
static volley_status find_next_group(volley_cutter *cutter, bool present[2], volley_error *err)
{
    const volley_plan *plan = cutter->plan;
    volley_key next[2] = {0};
    for (int i = 0; i < volley_input_count(plan); i++) {
        volley_status status = volley_cursor_peek(&cutter->cursors[i], &next[i], err);
        if (!status && plan->shape == VOLLEY_SHAPE_COGROUP)
            status = check_order(plan, &cutter->cursors[i], next[i], err);
        if (status) return status;
    }
    int order = 0;
    if (next[0].keys && next[1].keys)
        order = volley_compare_rows(&plan->inputs[0].key_type.layout, next[0].keys, next[0].row, next[1].keys,
                                    next[1].row);
    present[0] = next[0].keys && order <= 0;
    present[1] = next[1].keys && order >= 0;
    return VOLLEY_OK;
}

static volley_status add_starts(const volley_cutter *cutter, volley_task *task, volley_error *err)
{
    for (int i = 0; i < volley_input_count(cutter->plan); i++)
        if (!volley_buffer_append(&task->starts[i], &cutter->cursors[i].rows, sizeof(int64_t)))
            return volley_no_memory(err);
    return VOLLEY_OK;
}

static volley_status pass_groups(volley_cutter *cutter, int64_t most_calls, int64_t enough_bytes,
                                 volley_cut *cut, volley_error *err)
{
    volley_cursor *cursors = cutter->cursors;
    volley_status status = add_starts(cutter, &cut->task, err);
    while (!status && cut->calls < most_calls && cursors[0].bytes + cursors[1].bytes < enough_bytes) {
        bool present[2];
        int64_t rows = 0, bytes = 0;
        status = find_next_group(cutter, present, err);
        if (status || !(present[0] || present[1])) break;
        for (int i = 0; !status && i < 2; i++)
            if (present[i]) status = pass_group(cutter->plan, &cursors[i], &rows, &bytes, err);
        if (!status) status = count_group(cutter, &cursors[present[0] ? 0 : 1], rows, bytes, err);
        if (!status) status = add_starts(cutter, &cut->task, err);
        cut->calls++;
    }
    return status;
}

/* An aggregate carries one row for each group. */
static volley_status pick_carried(const volley_plan *plan, struct ArrowArray *rows, volley_cut *cut,
                                  volley_error *err)
{
    volley_status status = volley_array_pick(rows, plan->carried.at, plan->carried.count, &cut->carried, err);
    if (status || plan->shape != VOLLEY_SHAPE_AGGREGATE) return status;
    struct ArrowArray all = volley_array_move(&cut->carried);
    status = volley_array_take(&plan->carried_type.layout, &all, (const int64_t *)cut->task.starts[0].data,
                               cut->calls, &cut->carried, err);
    volley_array_reset(&all);
    return status;
}

volley_status volley_cutter_next(volley_cutter *cutter, int64_t most_calls, int64_t enough_bytes,
                                 volley_cut *out, volley_error *err)
{
    const volley_plan *plan = cutter->plan;
    volley_cut cut = {0};
    volley_status status = volley_needs_whole_groups(plan)
                               ? pass_groups(cutter, most_calls, enough_bytes, &cut, err)
                               : pass_batch(cutter, most_calls, &cut, err);
    for (int i = 0; !status && cut.calls && i < volley_input_count(plan); i++) {
        const volley_columns *arguments = &plan->inputs[i].arguments;
        struct ArrowArray rows = {0};
        cut.rows += cutter->cursors[i].rows;
        cut.bytes += cutter->cursors[i].bytes;
        status = volley_cursor_take(&cutter->cursors[i], &rows, err);
        if (!status)
            status = volley_array_pick(&rows, arguments->at, arguments->count, &cut.task.batches[i], err);
        if (!status && volley_joins_results(plan)) status = pick_carried(plan, &rows, &cut, err);
        volley_array_reset(&rows);
    }
    if (status || !cut.calls) {
        volley_task_reset(&cut.task);
        volley_array_reset(&cut.carried);
    }
    if (!status) *out = cut;
    return status;
}
