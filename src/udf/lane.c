#include <stdlib.h>

#include "arrow/array.h"
#include "base/error.h"
#include "runtime/machine.h"
#include "runtime/threads.h"
#include "udf/pump_state.h"

/* A bundle grows until it takes this long, which hides the cost of a trip to a worker and still spreads slow
 * calls over the lanes. */
static const double BUNDLE_SECONDS = 0.04;

enum {
    BUNDLE_BYTES = 2 << 20,
    BUNDLE_GROWTH = 4,
    MOST_OPEN_SLOTS = 3,         /* how far a lane may run ahead of the reader, */
    MOST_QUEUED_BYTES = 8 << 20, /* by either measure */
    BYTES_PER_BATCH = 1024       /* so that tiny batches count too */
};

static void push_ticket(volley_tickets *tickets, volley_ticket *ticket)
{
    ticket->next = NULL;
    *(tickets->first ? &tickets->last->next : &tickets->first) = ticket;
    tickets->last = ticket;
}

static volley_ticket *pop_ticket(volley_tickets *tickets)
{
    volley_ticket *ticket = tickets->first;
    if (ticket) tickets->first = ticket->next;
    return ticket;
}

static void free_ticket(volley_pump *pump, volley_ticket *ticket)
{
    volley_task_reset(&ticket->task);
    volley_store_discard(&pump->store, &ticket->arguments);
    volley_store_discard(&pump->store, &ticket->carried);
    free(ticket);
}

static void free_tickets(volley_pump *pump, volley_tickets *tickets)
{
    for (volley_ticket *ticket; (ticket = pop_ticket(tickets));) free_ticket(pump, ticket);
}

void volley_lane_reset(volley_lane *lane)
{
    free_tickets(lane->pump, &lane->inbox);
    free_tickets(lane->pump, &lane->bundle);
    free_tickets(lane->pump, &lane->unanswered);
}

static void lock(volley_pump *pump)
{
    pthread_mutex_lock(&pump->step.query->lock);
}

static void unlock(volley_pump *pump)
{
    pthread_mutex_unlock(&pump->step.query->lock);
}

/* ---- Back-pressure. These need the lock. ---- */

static void wake_reader(volley_pump *pump)
{
    if (!pump->head || pump->head->first || pump->head->done) pthread_cond_signal(&pump->step.for_readers);
}

static void wait_for_room(volley_pump *pump)
{
    wake_reader(pump);
    pthread_cond_wait(&pump->step.for_writers, &pump->step.query->lock);
}

/* Partitions could not run side by side if each had to wait for the reader to reach it. */
static bool parks_results(const volley_lane *lane)
{
    const volley_pump *pump = lane->pump;
    return pump->runs_here || (lane->in_call && pump->head && pump->head->lane != lane);
}

static bool may_take(const volley_lane *lane)
{
    /* The lane that the reader waits on is never refused, since its function may need all the input to
     * answer. */
    const volley_slot *head = lane->pump->head;
    if (parks_results(lane) || (head && head->lane == lane && !head->done)) return true;
    return lane->open_slots < MOST_OPEN_SLOTS && lane->queued_bytes < MOST_QUEUED_BYTES;
}

static void add_slot(volley_pump *pump, volley_slot *slot, volley_lane *lane)
{
    *slot = (volley_slot){.lane = lane};
    *(pump->head ? &pump->tail->next : &pump->head) = slot;
    pump->tail = slot;
}

static void finish_slot(volley_lane *lane)
{
    if (lane->slot) lane->slot->done = true;
    lane->slot = NULL;
}

/* ---- Taking tasks ---- */

typedef struct {
    volley_tickets tickets;
    int64_t calls, groups, rows, bytes;
    bool call_continues, input_ended;
} bundle;

static volley_status add_ticket(volley_pump *pump, bundle *made, volley_cut *cut, bool park,
                                volley_error *err)
{
    const volley_plan *plan = &pump->plan;
    volley_ticket *ticket = calloc(1, sizeof *ticket);
    if (!ticket) {
        volley_task_reset(&cut->task);
        volley_array_reset(&cut->carried);
        return volley_no_memory(err);
    }
    ticket->arguments.batch = volley_array_move(&cut->task.batches[0]);
    ticket->carried.batch = cut->carried;
    ticket->task = cut->task;
    ticket->bytes = cut->bytes + BYTES_PER_BATCH;
    push_ticket(&made->tickets, ticket);
    made->calls += cut->calls;
    made->groups += volley_needs_whole_groups(plan)
                        ? cut->calls
                        : plan->shape == VOLLEY_SHAPE_STREAMED_GROUPS && cut->task.ends_call;
    made->rows += cut->rows;
    made->bytes += ticket->bytes;
    made->call_continues = volley_call_continues(plan, &ticket->task);
    if (!park) return VOLLEY_OK;
    volley_status status =
        volley_store_park(&pump->store, &plan->inputs[0].argument_type.layout, &ticket->arguments, err);
    return status ? status
                  : volley_store_park(&pump->store, &plan->carried_type.layout, &ticket->carried, err);
}

/* `in_call` is the lane whose call the next rows belong to, if any. The bundle then stops where that call
 * does. */
static volley_status cut_bundle(volley_lane *lane, const volley_lane *in_call, bundle *made,
                                volley_error *err)
{
    volley_pump *pump = lane->pump;
    while (made->calls < lane->calls_per_bundle && made->bytes < BUNDLE_BYTES) {
        volley_cut cut;
        volley_status status = volley_cutter_next(&pump->cutter, lane->calls_per_bundle - made->calls,
                                                  BUNDLE_BYTES - made->bytes, &cut, err);
        if (status) return status;
        made->input_ended = cut.calls == 0;
        if (made->input_ended) break;
        status = add_ticket(pump, made, &cut, in_call && in_call != lane, err);
        if (status) return status;
        if (in_call && !made->call_continues) break;
    }
    return VOLLEY_OK;
}

/* Cuts a bundle into the inbox of the lane that must run it. Needs the lock, and lets it go meanwhile. */
static volley_status deal(volley_lane *lane, volley_error *err)
{
    volley_pump *pump = lane->pump;
    volley_lane *in_call = pump->in_call, *owner = in_call ? in_call : lane;
    pump->cutting = true;
    unlock(pump);
    bundle made = {0};
    volley_slot *slot = malloc(sizeof *slot);
    volley_status status = slot ? cut_bundle(lane, in_call, &made, err) : volley_no_memory(err);
    if (status || made.input_ended) volley_cutter_close(&pump->cutter);
    if (status) free_tickets(pump, &made.tickets);
    lock(pump);

    if (slot && made.tickets.first) {
        add_slot(pump, slot, owner);
        made.tickets.last->ends_bundle = true;
        for (volley_ticket *ticket; (ticket = pop_ticket(&made.tickets)); pump->profile.batches++) {
            ticket->slot = slot;
            push_ticket(&owner->inbox, ticket);
        }
    } else {
        free(slot);
    }
    pump->profile.rows_in += made.rows;
    pump->cutter.groups.count += made.groups;
    pump->in_call = made.call_continues ? owner : NULL;
    pump->input_ended = made.input_ended;
    /* After a failure the cutter stays taken, so that no other lane mistakes its state for the end. */
    pump->cutting = status != VOLLEY_OK;
    pthread_cond_broadcast(&pump->step.for_writers);
    return status;
}

static void open_bundle(volley_lane *lane)
{
    lane->open_slots++;
    if (!volley_joins_results(&lane->pump->plan)) lane->slot = lane->inbox.first->slot;
    for (volley_ticket *ticket; (ticket = pop_ticket(&lane->inbox));) {
        push_ticket(&lane->bundle, ticket);
        if (ticket->ends_bundle) break;
    }
}

static void adjust_pace(volley_lane *lane)
{
    if (lane->bundle_began == 0 || lane->pump->plan.eager) return;
    double growth = BUNDLE_SECONDS / (volley_now() - lane->bundle_began + 1e-9);
    double calls = (double)lane->calls_taken * (growth < BUNDLE_GROWTH ? growth : BUNDLE_GROWTH);
    lane->calls_per_bundle = calls < 1 ? 1 : (int64_t)calls;
    lane->calls_taken = 0;
}

/* Fills the lane's bundle, unless the input has ended. */
static volley_status refill(volley_lane *lane, volley_error *err)
{
    volley_pump *pump = lane->pump;
    volley_status status = VOLLEY_OK;
    adjust_pace(lane);
    lock(pump);
    finish_slot(lane);
    wake_reader(pump);
    lane->bundle_began = volley_now();
    while (!status && !lane->bundle.first && !lane->saw_end) {
        if (pump->step.stopped) {
            status = volley_step_stop_reason(&pump->step, err);
        } else if (!lane->inbox.first && pump->input_ended) {
            lane->saw_end = true;
        } else if (!may_take(lane) || (!lane->inbox.first && pump->cutting)) {
            wait_for_room(pump);
            lane->bundle_began = volley_now();
        } else if (lane->inbox.first) {
            open_bundle(lane);
        } else {
            status = deal(lane, err);
        }
    }
    unlock(pump);
    return status;
}

volley_status volley_lane_take(volley_lane *lane, volley_task *out, volley_error *err)
{
    volley_pump *pump = lane->pump;
    const volley_plan *plan = &pump->plan;
    *out = (volley_task){0};
    if (pump->step.stopped) return volley_step_stop_reason(&pump->step, err);
    volley_status status = lane->bundle.first ? VOLLEY_OK : refill(lane, err);
    if (status || !lane->bundle.first) return status;

    volley_ticket *ticket = lane->bundle.first;
    status = volley_store_fetch(&pump->store, &ticket->arguments, err);
    if (!status && lane->unanswered_bytes > MOST_QUEUED_BYTES)
        status = volley_store_park(&pump->store, &plan->carried_type.layout, &ticket->carried, err);
    if (status) return status;
    pop_ticket(&lane->bundle);
    *out = ticket->task;
    ticket->task = (volley_task){0};
    out->batches[0] = volley_array_move(&ticket->arguments.batch);
    if (plan->shape > VOLLEY_SHAPE_MAP || !plan->inputs[0].keys.count)
        out->partition = (int)(lane - pump->lanes);
    lane->in_call = volley_call_continues(plan, out);
    lane->calls_taken += volley_needs_whole_groups(plan) ? volley_task_groups(out)
                         : plan->by_row                  ? out->batches[0].length
                                                         : 1;
    if (volley_joins_results(plan)) {
        lane->unanswered_bytes += ticket->bytes;
        push_ticket(&lane->unanswered, ticket);
    } else {
        free_ticket(pump, ticket);
    }
    return VOLLEY_OK;
}

bool volley_lane_has_task(const volley_lane *lane)
{
    return lane->bundle.first != NULL;
}

/* ---- Giving results ---- */

/* Consumes `rows`. */
static volley_status queue_output(volley_lane *lane, volley_slot *slot, struct ArrowArray *rows,
                                  bool ends_slot, volley_error *err)
{
    volley_pump *pump = lane->pump;
    const volley_layout *layout = &pump->plan.output_type.layout;
    volley_finished *output = calloc(1, sizeof *output);
    if (!output) {
        volley_array_reset(rows);
        return volley_no_memory(err);
    }
    int64_t length = rows->length;
    output->bytes = volley_array_bytes(layout, rows, 0, length) + BYTES_PER_BATCH;
    output->rows.batch = volley_array_move(rows);

    volley_status status = VOLLEY_OK;
    lock(pump);
    while (!pump->step.stopped && lane->queued_bytes >= MOST_QUEUED_BYTES && !parks_results(lane))
        wait_for_room(pump);
    if (pump->step.stopped) {
        status = volley_step_stop_reason(&pump->step, err);
    } else if (lane->queued_bytes >= MOST_QUEUED_BYTES) {
        unlock(pump);
        status = volley_store_park(&pump->store, layout, &output->rows, err);
        lock(pump);
    }
    if (!status) {
        *(slot->first ? &slot->last->next : &slot->first) = output;
        slot->last = output;
        slot->done = ends_slot;
        lane->queued_bytes += output->bytes;
        pump->queued_bytes += output->bytes;
        pump->profile.rows_out += length;
        if (pump->queued_bytes > pump->profile.peak_queued_bytes)
            pump->profile.peak_queued_bytes = pump->queued_bytes;
    }
    unlock(pump);
    if (status) {
        volley_store_discard(&pump->store, &output->rows);
        free(output);
    }
    return status;
}

/* Puts `length` rows of each side together, as the plan's outputs number them. */
static volley_status join(const volley_plan *plan, struct ArrowArray *carried, int64_t carried_start,
                          struct ArrowArray *results, int64_t result_start, int64_t length,
                          struct ArrowArray *out, volley_error *err)
{
    volley_status status = volley_array_share(carried, err);
    if (!status) status = volley_array_share(results, err);
    if (!status) status = volley_view_init(out, NULL, length, 1, plan->outputs.count, err);
    for (int64_t i = 0; !status && i < plan->outputs.count; i++) {
        int64_t column = plan->outputs.at[i], result = column - plan->carried.count;
        struct ArrowArray *source = result < 0 ? carried->children[column] : results->children[result];
        int64_t start = result < 0 ? carried->offset + carried_start : results->offset + result_start;
        status = volley_array_slice(source, start, length, out->children[i], err);
    }
    if (status) volley_array_reset(out);
    return status;
}

/* Results need not end where tasks do: an iterator may yield batches of other sizes than it read. */
static volley_status answer_tickets(volley_lane *lane, struct ArrowArray *results, volley_error *err)
{
    volley_pump *pump = lane->pump;
    for (int64_t used = 0, length; used < results->length; used += length) {
        volley_ticket *ticket = lane->unanswered.first;
        if (!ticket)
            return volley_fail(err, VOLLEY_FUNCTION_FAILED, "%s returned more rows than it was given",
                               pump->plan.name);
        volley_status status = volley_store_fetch(&pump->store, &ticket->carried, err);
        if (status) return status;
        struct ArrowArray *carried = &ticket->carried.batch, joined = {0};
        int64_t left = carried->length - ticket->rows_answered;
        length = left < results->length - used ? left : results->length - used;
        status = join(&pump->plan, carried, ticket->rows_answered, results, used, length, &joined, err);
        if (!status)
            status = queue_output(lane, ticket->slot, &joined, length == left && ticket->ends_bundle, err);
        if (status) return status;
        ticket->rows_answered += length;
        if (length < left) continue;
        lane->unanswered_bytes -= ticket->bytes;
        free_ticket(pump, pop_ticket(&lane->unanswered));
    }
    return VOLLEY_OK;
}

/* What a function yields after its input has ended goes last. */
static volley_status open_last_slot(volley_lane *lane, volley_error *err)
{
    lane->slot = malloc(sizeof *lane->slot);
    if (!lane->slot) return volley_no_memory(err);
    lock(lane->pump);
    add_slot(lane->pump, lane->slot, lane);
    lane->open_slots++;
    unlock(lane->pump);
    return VOLLEY_OK;
}

volley_status volley_lane_give(volley_lane *lane, struct ArrowArray *results, volley_error *err)
{
    volley_status status = VOLLEY_OK;
    if (volley_joins_results(&lane->pump->plan)) {
        status = answer_tickets(lane, results, err);
    } else if (results->length) {
        if (!lane->slot) status = open_last_slot(lane, err);
        if (!status) status = queue_output(lane, lane->slot, results, false, err);
    }
    volley_array_reset(results);
    return status;
}

void volley_lane_flush(volley_lane *lane)
{
    lock(lane->pump);
    wake_reader(lane->pump);
    unlock(lane->pump);
}

/* ---- A lane's life ---- */

static volley_status serve(volley_lane *lane, volley_callee callee, volley_error *err)
{
    volley_pump *pump = lane->pump;
    volley_status status = refill(lane, err);
    if (status || !lane->bundle.first) return status;
    lock(pump);
    pump->profile.lanes++;
    /* If no more threads can be had, those that there are do the work. */
    if (!pump->runs_here && !pump->input_ended) volley_lane_start(pump);
    unlock(pump);

    status = callee.serve(callee.state, lane, err);
    if (!status && volley_joins_results(&pump->plan) && (lane->unanswered.first || !lane->saw_end))
        return volley_fail(err, VOLLEY_FUNCTION_FAILED, "%s returned fewer rows than it was given",
                           pump->plan.name);
    return status;
}

void volley_lane_run(volley_lane *lane, volley_callee callee)
{
    volley_pump *pump = lane->pump;
    volley_error err;
    volley_status status = serve(lane, callee, &err);
    if (status && !pump->step.stopped) volley_query_fail(pump->step.query, status, err.message);

    lock(pump);
    finish_slot(lane);
    bool last = --pump->running == 0;
    pthread_cond_broadcast(&pump->step.for_readers);
    unlock(pump);
    if (last) volley_cutter_close(&pump->cutter); /* which stops the steps before this one */
    lock(pump);
    volley_step_leave(&pump->step);
    unlock(pump);
}

static void *run_thread(void *argument)
{
    volley_lane *lane = argument;
    volley_lane_run(lane, lane->pump->callee);
    return NULL;
}

int volley_lane_start(volley_pump *pump)
{
    if (pump->started == pump->plan.lanes || !volley_step_enter(&pump->step)) return 0;
    volley_lane *lane = &pump->lanes[pump->started];
    int code = volley_thread_start(&lane->thread, run_thread, lane);
    if (code) {
        volley_step_leave(&pump->step);
    } else {
        pump->started++;
        pump->running++;
    }
    return code;
}

const volley_plan *volley_lane_plan(const volley_lane *lane)
{
    return &lane->pump->plan;
}

volley_step *volley_lane_step(volley_lane *lane)
{
    return &lane->pump->step;
}

void volley_lane_add_costs(volley_lane *lane, const volley_costs *costs)
{
    volley_costs *total = &lane->pump->profile.costs;
    lock(lane->pump);
    total->setup_seconds += costs->setup_seconds;
    total->function_seconds += costs->function_seconds;
    total->conversion_seconds += costs->conversion_seconds;
    total->reread_bytes += costs->reread_bytes;
    if (costs->peak_bytes > total->peak_bytes) total->peak_bytes = costs->peak_bytes;
    unlock(lane->pump);
}
