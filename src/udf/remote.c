#include "udf/remote.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arrow/flat.h"
#include "base/error.h"
#include "runtime/machine.h"

/* When the query has failed or was cancelled, a function is interrupted at once, and has this long to clean
 * up. */
static const double SECONDS_AFTER_FAILURE = 1;
/* When its results are merely no longer needed, it may finish its batch, which saves the worker and its
 * caches; */
static const double SECONDS_TO_FINISH = 0.5;
/* and it has far longer to clean up. */
static const double SECONDS_AFTER_STOP = 30;

typedef struct {
    volley_workers *workers;
    size_t size;
    uint8_t bytes[];
} remote_job;

typedef struct {
    volley_workers *workers;
    volley_lane *lane;
    volley_step *step;
    volley_worker *worker;
    volley_message reply;
    double stopped_at, failed_at; /* when the lane first saw either; or 0 */
    bool winding_up;              /* the worker knows that no more tasks will come */
    bool interrupted, reusable;
} conversation;

/* Interrupts a worker that is slow to notice a stop. False once it is past waiting for. */
static bool keep_waiting(conversation *talk)
{
    if (!talk->step->stopped) return true;
    if (!talk->worker->pid) return false;
    double now = volley_now();
    if (talk->stopped_at == 0) talk->stopped_at = now;
    if (talk->failed_at == 0 && talk->step->query->status) talk->failed_at = now;
    bool failed = talk->failed_at != 0;
    /* A function that is winding up may be in its `finally`, which an interrupt would cut short. */
    if (!talk->interrupted && !talk->winding_up && (failed || now > talk->stopped_at + SECONDS_TO_FINISH)) {
        kill(talk->worker->pid, SIGINT);
        talk->interrupted = true;
    }
    return now < (failed ? talk->failed_at + SECONDS_AFTER_FAILURE : talk->stopped_at + SECONDS_AFTER_STOP);
}

/* Sends what was written to the link, and waits for the reply. */
static volley_status exchange(conversation *talk, volley_message_kind kind, volley_error *err)
{
    volley_link *link = &talk->worker->link;
    volley_message_reset(&talk->reply);
    bool has_turn = false;
    while (!has_turn && !talk->step->stopped) has_turn = volley_workers_begin_turn(talk->workers);
    if (talk->step->stopped && kind != VOLLEY_MESSAGE_JOB) {
        kind = VOLLEY_MESSAGE_STOP;
        talk->winding_up = true;
    }
    volley_status status = volley_link_send(link, kind, 0, err);
    while (!status && !talk->reply.kind) {
        status = volley_link_receive(link, &talk->reply, err);
        if (!status && !talk->reply.kind && !keep_waiting(talk))
            status = volley_step_stop_reason(talk->step, err);
    }
    if (has_turn) volley_workers_end_turn(talk->workers);
    return status;
}

/* Fails the query with all of `text`, which may be longer than a volley_error. */
static volley_status fail_at_length(conversation *talk, const char *text, volley_error *err)
{
    if (!talk->step->stopped) volley_query_fail(talk->step->query, VOLLEY_FUNCTION_FAILED, text);
    return volley_step_stop_reason(talk->step, err);
}

static volley_status report_death(conversation *talk, volley_error *err)
{
    enum { LONGEST_STACK = 8192 };
    char stack[LONGEST_STACK] = "", cause[160], text[LONGEST_STACK + 1024];
    int code = talk->reply.number;
    if (talk->reply.kind == VOLLEY_MESSAGE_HUNG_UP)
        snprintf(cause, sizeof cause, "was lost, with the process that starts the workers");
    else if (code >= 0)
        snprintf(cause, sizeof cause, "exited with code %d", code);
    else if (-code == SIGKILL)
        snprintf(cause, sizeof cause, "was killed by signal 9 (SIGKILL), as happens when memory runs out");
    else
        snprintf(cause, sizeof cause, "was killed by signal %d (%s)", -code, strsignal(-code));
    bool has_stack = pread(talk->worker->crash_log, stack, sizeof stack - 1, 0) > 0;
    snprintf(text, sizeof text, "The Python worker running %.500s %s.%s%s",
             volley_lane_plan(talk->lane)->name, cause, has_stack ? "\n\n" : "", stack);
    return fail_at_length(talk, text, err);
}

/* Finds a worker that accepts the job. */
static volley_status begin(conversation *talk, const remote_job *job, volley_error *err)
{
    volley_status status;
    do {
        volley_worker_free(talk->worker);
        talk->worker = NULL;
        status = volley_workers_acquire(talk->workers, &talk->worker, err);
        if (!status) status = volley_link_append(&talk->worker->link, job->bytes, job->size, err);
        if (!status) status = exchange(talk, VOLLEY_MESSAGE_JOB, err);
    } while (!status && talk->reply.kind == VOLLEY_MESSAGE_STALE);
    if (!status && talk->reply.kind == VOLLEY_MESSAGE_ACCEPTED) talk->worker->pid = talk->reply.number;
    return status;
}

static volley_status give_results(conversation *talk, volley_error *err)
{
    const volley_message *reply = &talk->reply;
    volley_status status = VOLLEY_OK;
    for (const uint8_t *cursor = reply->payload;
         !status && (size_t)(cursor - reply->payload) < reply->size;) {
        struct ArrowArray results;
        status = volley_flat_view(reply->owner, &cursor, &results, err);
        if (!status) status = volley_lane_give(talk->lane, &results, err);
    }
    return status;
}

static volley_status write_bundle(conversation *talk, volley_error *err)
{
    volley_status status;
    do {
        volley_task task;
        status = volley_lane_take(talk->lane, &task, err);
        talk->winding_up = !task.batches[0].release;
        if (!talk->winding_up)
            status = volley_task_write(&task, volley_lane_plan(talk->lane), &talk->worker->link, err);
        volley_task_reset(&task);
    } while (!status && volley_lane_has_task(talk->lane));
    return status;
}

/* A failure on this side still leaves the worker to be told to stop, so that its function can clean up. */
static volley_status answer(conversation *talk, volley_error *err)
{
    bool hungry = talk->reply.kind == VOLLEY_MESSAGE_HUNGRY;
    volley_status status = give_results(talk, err);
    volley_message_reset(&talk->reply);
    if (!status && hungry)
        status = write_bundle(talk, err);
    else
        volley_lane_flush(talk->lane);
    if (status && !talk->step->stopped) volley_query_fail(talk->step->query, status, err->message);
    return exchange(talk, hungry ? VOLLEY_MESSAGE_TASKS : VOLLEY_MESSAGE_GO_ON, err);
}

static volley_status conclude(conversation *talk, volley_error *err)
{
    const volley_message *reply = &talk->reply;
    if (reply->kind != VOLLEY_MESSAGE_DONE && reply->kind != VOLLEY_MESSAGE_FAILED)
        return report_death(talk, err);
    /* An interrupt can land anywhere, such as halfway through an import. */
    talk->reusable = !talk->interrupted;
    if (reply->kind == VOLLEY_MESSAGE_FAILED) return fail_at_length(talk, (const char *)reply->payload, err);
    volley_lane_add_costs(talk->lane, (const volley_costs *)reply->payload);
    return talk->step->stopped ? volley_step_stop_reason(talk->step, err) : VOLLEY_OK;
}

static bool awaits_answer(volley_message_kind kind)
{
    return kind == VOLLEY_MESSAGE_ACCEPTED || kind == VOLLEY_MESSAGE_HUNGRY || kind == VOLLEY_MESSAGE_RESULTS;
}

static volley_status serve(void *state, volley_lane *lane, volley_error *err)
{
    const remote_job *job = state;
    conversation talk = {.workers = job->workers, .lane = lane, .step = volley_lane_step(lane)};
    volley_status status = begin(&talk, job, err);
    while (!status && awaits_answer(talk.reply.kind)) status = answer(&talk, err);
    if (!status) status = conclude(&talk, err);
    volley_message_reset(&talk.reply);
    if (talk.reusable)
        volley_workers_release(talk.workers, talk.worker);
    else
        volley_worker_free(talk.worker);
    return status;
}

static void free_job(void *state)
{
    remote_job *job = state;
    volley_owner_drop(&job->workers->owner);
    free(job);
}

volley_status volley_remote_callee(volley_workers *workers, const void *job, size_t size, volley_callee *out,
                                   volley_error *err)
{
    remote_job *copy = malloc(sizeof *copy + size);
    if (!copy) return volley_no_memory(err);
    *copy = (remote_job){workers, size};
    memcpy(copy->bytes, job, size);
    volley_owner_keep(&workers->owner);
    *out = (volley_callee){serve, free_job, copy};
    return VOLLEY_OK;
}
