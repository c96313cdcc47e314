#include "udf/client.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "runtime/machine.h"

/* Results ride with the next request for tasks, unless they are this old or this large. */
static const double LONGEST_DELAY = 0.05;
enum { MOST_UNSENT_BYTES = 3 << 20 };

void volley_client_reset(volley_client *client)
{
    volley_message_reset(&client->message);
    volley_link_reset(&client->link);
}

/* A signal does not break the wait: the two ends must keep taking turns. */
static volley_status receive(volley_client *client, volley_message *message, volley_error *err)
{
    volley_status status;
    do status = volley_link_receive(&client->link, message, err);
    while (!status && !message->kind);
    client->stopped = message->kind == VOLLEY_MESSAGE_STOP || message->kind == VOLLEY_MESSAGE_HUNG_UP;
    return status;
}

static volley_status check_stopped(const volley_client *client, volley_error *err)
{
    return client->stopped ? volley_fail(err, VOLLEY_CANCELLED, "the step has stopped") : VOLLEY_OK;
}

static volley_status exchange(volley_client *client, volley_message_kind kind, int number,
                              volley_message *reply, volley_error *err)
{
    volley_message_reset(reply);
    volley_status status = volley_link_send(&client->link, kind, number, err);
    if (!status) status = receive(client, reply, err);
    if (client->sent_at != 0) client->sent_at = volley_now();
    return status ? status : check_stopped(client, err);
}

/* For a message whose reply has no payload. */
static volley_status tell(volley_client *client, volley_message_kind kind, int number, volley_error *err)
{
    volley_message reply = {0};
    volley_status status = exchange(client, kind, number, &reply, err);
    volley_message_reset(&reply);
    return status;
}

volley_status volley_client_await_job(volley_client *client, volley_error *err)
{
    client->sent_at = 0;
    client->input_ended = false;
    client->next_task = NULL;
    return receive(client, &client->message, err);
}

volley_status volley_client_accept(volley_client *client, volley_error *err)
{
    volley_message_reset(&client->message);
    return tell(client, VOLLEY_MESSAGE_ACCEPTED, getpid(), err);
}

volley_status volley_client_take(volley_client *client, volley_task *out, volley_error *err)
{
    volley_message *message = &client->message;
    *out = (volley_task){0};
    volley_status status = check_stopped(client, err);
    if (!status && !client->next_task && !client->input_ended) {
        status = exchange(client, VOLLEY_MESSAGE_HUNGRY, 0, message, err);
        client->next_task = message->payload;
        client->input_ended = !message->size;
    }
    if (status || !client->next_task) return status;
    status = volley_task_read(message, &client->next_task, out, err);
    if (client->next_task == message->payload + message->size) client->next_task = NULL;
    return status;
}

volley_status volley_client_give(volley_client *client, const volley_layout *layout,
                                 const struct ArrowArray *results, volley_error *err)
{
    volley_status status = check_stopped(client, err);
    if (!status) status = volley_batch_write(layout, results, &client->link, err);
    double now = volley_now();
    if (status || (now < client->sent_at + LONGEST_DELAY && client->link.written < MOST_UNSENT_BYTES))
        return status;
    client->sent_at = now;
    return tell(client, VOLLEY_MESSAGE_RESULTS, 0, err);
}

static volley_status end_job(volley_client *client, volley_message_kind kind, const void *bytes, size_t size,
                             volley_error *err)
{
    volley_message_reset(&client->message);
    client->link.written = 0;
    volley_status status = volley_link_append(&client->link, bytes, size, err);
    return status ? status : volley_link_send(&client->link, kind, 0, err);
}

volley_status volley_client_refuse(volley_client *client, volley_error *err)
{
    return volley_link_send(&client->link, VOLLEY_MESSAGE_STALE, 0, err);
}

volley_status volley_client_finish(volley_client *client, const volley_costs *costs, volley_error *err)
{
    if (client->link.written && !client->stopped) {
        volley_status status = tell(client, VOLLEY_MESSAGE_RESULTS, 0, err);
        if (status && !client->stopped) return status;
    }
    return end_job(client, VOLLEY_MESSAGE_DONE, costs, sizeof *costs, err);
}

volley_status volley_client_fail(volley_client *client, const char *text, volley_error *err)
{
    return end_job(client, VOLLEY_MESSAGE_FAILED, text, strlen(text) + 1, err);
}
