/* A worker's side of what remote.c does: it asks the driver for tasks, and sends results back. */
#ifndef VOLLEY_UDF_CLIENT_H
#define VOLLEY_UDF_CLIENT_H

#include "udf/task.h"

/* Zero it, then start `link`. Once the driver has said to stop, taking and giving fail with VOLLEY_CANCELLED.
 */
typedef struct {
    volley_link link;
    volley_message message;
    const uint8_t *next_task; /* in `message` */
    double sent_at;           /* when results were last due; 0 before the first */
    bool input_ended, stopped;
} volley_client;

void volley_client_reset(volley_client *client);

/* Waits for a job, which is then the payload of `message`. There is none if the driver has hung up. */
volley_status volley_client_await_job(volley_client *client, volley_error *err);
volley_status volley_client_accept(volley_client *client, volley_error *err);

/* As volley_lane_take and volley_lane_give, except that `results` is copied at once, and only borrowed. */
volley_status volley_client_take(volley_client *client, volley_task *out, volley_error *err);
volley_status volley_client_give(volley_client *client, const volley_layout *layout,
                                 const struct ArrowArray *results, volley_error *err);

/* Each of these ends the job. */
volley_status volley_client_refuse(volley_client *client, volley_error *err);
volley_status volley_client_finish(volley_client *client, const volley_costs *costs, volley_error *err);
volley_status volley_client_fail(volley_client *client, const char *text, volley_error *err);

#endif
