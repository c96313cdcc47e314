/* A task is what a function is given at one time: a batch, or some whole groups. */
#ifndef VOLLEY_UDF_TASK_H
#define VOLLEY_UDF_TASK_H

#include "base/buffer.h"
#include "runtime/link.h"
#include "udf/plan.h"

/* All zeroes means none. */
typedef struct {
    struct ArrowArray batches[2]; /* the arguments from each input */
    volley_buffer starts[2];      /* whole groups: the first row of each as an int64, then the length */
    int partition;                /* the value of the partition column; without one, the lane */
    bool ends_call;               /* the last piece of a partition, or of a streamed group */
} volley_task;

void volley_task_reset(volley_task *task);

static inline int64_t volley_task_groups(const volley_task *task)
{
    return (int64_t)(task->starts[0].size / sizeof(int64_t)) - 1;
}

/* Adds the task to the link's next message. */
volley_status volley_task_write(const volley_task *task, const volley_plan *plan, volley_link *link,
                                volley_error *err);

/* Reads the task at `*cursor` in a message's payload, and moves the cursor past it. */
volley_status volley_task_read(const volley_message *message, const uint8_t **cursor, volley_task *out,
                               volley_error *err);

/* Adds a batch to the link's next message, for volley_flat_view to read. */
volley_status volley_batch_write(const volley_layout *layout, const struct ArrowArray *batch,
                                 volley_link *link, volley_error *err);

/* What running a function cost one lane. */
typedef struct {
    double setup_seconds, function_seconds, conversion_seconds;
    int64_t peak_bytes;   /* of the worker */
    int64_t reread_bytes; /* what it read from files once its first task was done */
} volley_costs;

#endif
