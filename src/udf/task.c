#include "udf/task.h"

#include <string.h>

#include "arrow/array.h"
#include "arrow/flat.h"
#include "base/error.h"

/* For each input, its starts and then its batch follow. */
typedef struct {
    size_t starts_size;
    int32_t n_inputs, partition, ends_call;
} task_head;

void volley_task_reset(volley_task *task)
{
    for (int i = 0; i < 2; i++) {
        volley_array_reset(&task->batches[i]);
        volley_buffer_reset(&task->starts[i]);
    }
    *task = (volley_task){0};
}

static volley_status write_padded(volley_link *link, const void *bytes, size_t size, volley_error *err)
{
    uint8_t *end;
    volley_status status = volley_link_extend(link, volley_flat_padded(size), &end, err);
    if (!status && size) memcpy(end, bytes, size);
    return status;
}

volley_status volley_batch_write(const volley_layout *layout, const struct ArrowArray *batch,
                                 volley_link *link, volley_error *err)
{
    uint8_t *end;
    volley_status status = volley_link_extend(link, volley_flat_size(layout, batch), &end, err);
    if (!status) volley_flat_write(layout, batch, end);
    return status;
}

volley_status volley_task_write(const volley_task *task, const volley_plan *plan, volley_link *link,
                                volley_error *err)
{
    task_head head = {task->starts[0].size, volley_input_count(plan), task->partition, task->ends_call};
    volley_status status = write_padded(link, &head, sizeof head, err);
    for (int i = 0; !status && i < head.n_inputs; i++) {
        status = write_padded(link, task->starts[i].data, head.starts_size, err);
        if (!status)
            status = volley_batch_write(&plan->inputs[i].argument_type.layout, &task->batches[i], link, err);
    }
    return status;
}

volley_status volley_task_read(const volley_message *message, const uint8_t **cursor, volley_task *out,
                               volley_error *err)
{
    task_head head;
    memcpy(&head, *cursor, sizeof head);
    *cursor += volley_flat_padded(sizeof head);
    volley_task task = {.partition = head.partition, .ends_call = head.ends_call};
    volley_status status = VOLLEY_OK;
    for (int i = 0; !status && i < head.n_inputs; i++) {
        if (head.starts_size && !volley_buffer_append(&task.starts[i], *cursor, head.starts_size))
            status = volley_no_memory(err);
        *cursor += volley_flat_padded(head.starts_size);
        if (!status) status = volley_flat_view(message->owner, cursor, &task.batches[i], err);
    }
    if (status)
        volley_task_reset(&task);
    else
        *out = task;
    return status;
}
