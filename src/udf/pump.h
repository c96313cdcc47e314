/* The operator behind every UDF shape. It deals tasks to lanes, each a thread that serves one callee, and
 * gives their results back in the order of the input. */
#ifndef VOLLEY_UDF_PUMP_H
#define VOLLEY_UDF_PUMP_H

#include "udf/cutter.h"

typedef struct volley_pump volley_pump;
typedef struct volley_lane volley_lane;

/* What runs the function: C in this process, or Python in a worker. */
typedef struct {
    /* Takes the lane's tasks and gives their results, until there are no more. There is at least one. */
    volley_status (*serve)(void *state, volley_lane *lane, volley_error *err);
    void (*free)(void *state); /* or NULL */
    void *state;
} volley_callee;

typedef struct {
    int64_t rows_in, rows_out, batches, lanes;
    int64_t peak_queued_bytes;
    volley_costs costs; /* sums over the lanes, but for the peak */
    volley_group_sizes groups;
} volley_profile;

/* Consumes a prepared `plan`, and `callee`, even on failure. Nothing runs until `out` is first read.
 * Releasing `out` stops the step without waiting; closing the query waits. `*pump` lives as long as `out`, or
 * longer if it is kept through volley_pump_owner. */
volley_status volley_pump_new(volley_query *query, volley_plan *plan, volley_callee callee,
                              volley_pump **pump, struct ArrowArrayStream *out, volley_error *err);

static inline volley_owner *volley_pump_owner(volley_pump *pump)
{
    return (volley_owner *)pump;
}

/* Whether, within `seconds`, a read of the stream would no longer block. */
bool volley_pump_wait(volley_pump *pump, double seconds);

/* Serves the whole input on the calling thread, into the step's store. A failure fails the query. */
void volley_pump_run_here(volley_pump *pump, volley_callee callee);

/* The counts so far. The caller releases `out->groups.largest_key`. */
volley_status volley_pump_profile(volley_pump *pump, volley_profile *out, volley_error *err);

const volley_plan *volley_pump_plan(const volley_pump *pump);

/* ---- For callees. Once the step has stopped, taking and giving fail. ---- */

const volley_plan *volley_lane_plan(const volley_lane *lane);
volley_step *volley_lane_step(volley_lane *lane);

/* The caller resets `out`, which has no batch at the end of the input. */
volley_status volley_lane_take(volley_lane *lane, volley_task *out, volley_error *err);

/* Tasks come in bundles that take some milliseconds to run. Whether this one has more. */
bool volley_lane_has_task(const volley_lane *lane);

/* Consumes `results`, a struct array. They may stay unseen until the next bundle is taken, or a flush. */
volley_status volley_lane_give(volley_lane *lane, struct ArrowArray *results, volley_error *err);
void volley_lane_flush(volley_lane *lane);

void volley_lane_add_costs(volley_lane *lane, const volley_costs *costs);

#endif
