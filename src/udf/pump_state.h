/* What pump.c, the reader's side, and lane.c, the writers' side, share. The query's lock guards it all, but
 * for what is marked as a lane's own. */
#ifndef VOLLEY_UDF_PUMP_STATE_H
#define VOLLEY_UDF_PUMP_STATE_H

#include "udf/pump.h"

typedef struct volley_finished {
    volley_parcel rows;
    int64_t bytes;
    struct volley_finished *next;
} volley_finished;

/* The place of one bundle's results in the order of the output. */
typedef struct volley_slot {
    volley_lane *lane;
    volley_finished *first, *last;
    bool done;
    struct volley_slot *next;
} volley_slot;

/* A task from when it is cut until it is answered. */
typedef struct volley_ticket {
    volley_task task;
    volley_parcel arguments; /* the task's first batch, until it is taken */
    volley_parcel carried;
    int64_t bytes, rows_answered;
    volley_slot *slot;
    bool ends_bundle;
    struct volley_ticket *next;
} volley_ticket;

typedef struct {
    volley_ticket *first, *last;
} volley_tickets;

struct volley_lane {
    volley_pump *pump;
    pthread_t thread;
    volley_tickets inbox;
    int64_t open_slots, queued_bytes; /* taken by the lane, and not yet read */
    /* The lane's own */
    volley_tickets bundle, unanswered;
    volley_slot *slot; /* where results go that are not joined */
    int64_t unanswered_bytes, calls_per_bundle, calls_taken;
    double bundle_began;
    bool in_call, saw_end;
};

struct volley_pump {
    volley_step step;
    volley_plan plan;
    volley_callee callee;
    volley_cutter cutter; /* belongs to the lane that set `cutting` */
    volley_store store;
    volley_profile profile;
    volley_slot *head, *tail;
    volley_lane *in_call; /* the lane that must get the next task */
    bool cutting, input_ended, runs_here;
    int started, running;
    int64_t queued_bytes;
    volley_lane lanes[];
};

/* Starts one more lane, if the plan allows. Needs the lock. Returns 0 or an errno. */
int volley_lane_start(volley_pump *pump);

/* Serves the lane, which was counted as running and has entered the step, and then leaves. */
void volley_lane_run(volley_lane *lane, volley_callee callee);

/* Drops the lane's tickets, once it has ended. */
void volley_lane_reset(volley_lane *lane);

#endif
