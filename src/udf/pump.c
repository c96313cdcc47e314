#include <stdlib.h>
#include <string.h>

#include "arrow/array.h"
#include "arrow/stream.h"
#include "base/error.h"
#include "udf/pump_state.h"

/* Few enough that slow calls spread over the workers, but a handful of rows needs only one. */
enum { FIRST_ROWS = 8 };

/* Rows wait in a step only when a function reads far ahead of its results, or a partition ahead of its turn.
 * Past this they wait on disk, so that memory stays flat. */
enum { PARKED_IN_MEMORY = 32 << 20 };

static void close_pump(volley_step *step)
{
    volley_pump *pump = (volley_pump *)step;
    for (int i = 0; i < pump->started; i++) {
        if (!pump->runs_here) pthread_join(pump->lanes[i].thread, NULL);
        volley_lane_reset(&pump->lanes[i]);
    }
    for (volley_slot *slot; (slot = pump->head); free(slot)) {
        for (volley_finished *output; (output = slot->first); free(output)) {
            volley_store_discard(&pump->store, &output->rows);
            slot->first = output->next;
        }
        pump->head = slot->next;
    }
    volley_cutter_close(&pump->cutter);
    volley_store_reset(&pump->store);
    if (pump->callee.free) pump->callee.free(pump->callee.state);
}

static void free_pump(volley_owner *owner)
{
    volley_pump *pump = (volley_pump *)owner;
    volley_array_reset(&pump->cutter.groups.largest_key);
    volley_plan_reset(&pump->plan);
    volley_step_reset(&pump->step);
    free(pump);
}

/* Drops the slots that have been read, and says whether a read can now go on. Needs the lock. */
static bool is_readable(volley_pump *pump)
{
    if (pump->step.stopped) return true;
    for (volley_slot *slot; (slot = pump->head) && slot->done && !slot->first; free(slot)) {
        pump->head = slot->next;
        slot->lane->open_slots--;
        pthread_cond_broadcast(&pump->step.for_writers);
    }
    return pump->head ? pump->head->first != NULL : pump->running == 0;
}

/* Takes the lock, and starts the first lane if none has run. */
static void lock_and_start(volley_pump *pump)
{
    volley_query *query = pump->step.query;
    pthread_mutex_lock(&query->lock);
    int code = pump->started ? 0 : volley_lane_start(pump);
    if (!code) return;
    pthread_mutex_unlock(&query->lock);
    volley_error err;
    volley_error_set(&err, "%s: cannot start a thread: %s", pump->plan.name, strerror(code));
    volley_query_fail(query, VOLLEY_SYSTEM, err.message);
    pthread_mutex_lock(&query->lock);
}

bool volley_pump_wait(volley_pump *pump, double seconds)
{
    lock_and_start(pump);
    bool readable = is_readable(pump);
    if (!readable && volley_wait(&pump->step.for_readers, &pump->step.query->lock, seconds))
        readable = is_readable(pump);
    pthread_mutex_unlock(&pump->step.query->lock);
    return readable;
}

static volley_status next_batch(void *state, struct ArrowArray *out, volley_error *err)
{
    volley_pump *pump = state;
    pthread_mutex_t *lock = &pump->step.query->lock;
    lock_and_start(pump);
    while (!is_readable(pump)) pthread_cond_wait(&pump->step.for_readers, lock);
    if (!volley_step_enter(&pump->step)) {
        pthread_mutex_unlock(lock);
        return volley_step_stop_reason(&pump->step, err);
    }
    volley_status status = VOLLEY_OK;
    if (pump->head) {
        volley_finished *output = pump->head->first;
        pump->head->first = output->next;
        pump->head->lane->queued_bytes -= output->bytes;
        pump->queued_bytes -= output->bytes;
        if (!output->next && !pump->head->done) pthread_cond_broadcast(&pump->step.for_writers);
        is_readable(pump);
        pthread_mutex_unlock(lock);
        status = volley_store_fetch(&pump->store, &output->rows, err);
        if (status) volley_query_fail(pump->step.query, status, err->message);
        *out = output->rows.batch;
        free(output);
        pthread_mutex_lock(lock);
    }
    volley_step_leave(&pump->step);
    pthread_mutex_unlock(lock);
    return status;
}

static void stop_reading(void *state)
{
    volley_pump *pump = state;
    pthread_mutex_lock(&pump->step.query->lock);
    volley_step_stop(&pump->step);
    pthread_mutex_unlock(&pump->step.query->lock);
    volley_owner_drop(&pump->step.owner);
}

volley_status volley_pump_new(volley_query *query, volley_plan *plan, volley_callee callee,
                              volley_pump **pump, struct ArrowArrayStream *out, volley_error *err)
{
    volley_pump *made = calloc(1, sizeof *made + (size_t)plan->lanes * sizeof *made->lanes);
    if (!made) {
        volley_plan_reset(plan);
        if (callee.free) callee.free(callee.state);
        return volley_no_memory(err);
    }
    made->plan = *plan;
    *plan = (volley_plan){0};
    made->callee = callee;
    for (int i = 0; i < made->plan.lanes; i++)
        made->lanes[i] = (volley_lane){.pump = made, .calls_per_bundle = made->plan.by_row ? FIRST_ROWS : 1};
    volley_cutter_init(&made->cutter, query, &made->plan);
    volley_store_init(&made->store, query->budget, PARKED_IN_MEMORY);
    volley_step_init(&made->step, query, close_pump, free_pump);
    volley_source source = {next_batch, stop_reading, made};
    volley_status status = volley_stream_init(out, &made->plan.output_type.schema, source, err);
    if (!status) *pump = made;
    return status;
}

void volley_pump_run_here(volley_pump *pump, volley_callee callee)
{
    pthread_mutex_lock(&pump->step.query->lock);
    bool entered = !pump->started && volley_step_enter(&pump->step);
    if (entered) {
        pump->runs_here = true;
        pump->started = pump->running = 1;
    }
    pthread_mutex_unlock(&pump->step.query->lock);
    if (entered) volley_lane_run(&pump->lanes[0], callee);
}

volley_status volley_pump_profile(volley_pump *pump, volley_profile *out, volley_error *err)
{
    pthread_mutex_lock(&pump->step.query->lock);
    volley_profile profile = pump->profile;
    profile.groups = pump->cutter.groups;
    profile.groups.largest_key.release = NULL;
    struct ArrowArray *key = &pump->cutter.groups.largest_key;
    volley_status status =
        key->release ? volley_array_slice(key, 0, 1, &profile.groups.largest_key, err) : VOLLEY_OK;
    pthread_mutex_unlock(&pump->step.query->lock);
    if (!status) *out = profile;
    return status;
}

const volley_plan *volley_pump_plan(const volley_pump *pump)
{
    return &pump->plan;
}
