/* One end of the line between the driver and a worker. The two take turns to send.
 *
 * A message is a small packet on a socket; its payload lies in a block of anonymous shared memory. Each end
 * has a few blocks, and writes to one again only when the other end says that nothing refers to it. */
#ifndef VOLLEY_RUNTIME_LINK_H
#define VOLLEY_RUNTIME_LINK_H

#include <stdbool.h>

#include "arrow/share.h"

typedef enum {
    VOLLEY_MESSAGE_NONE, /* the wait timed out, or a signal broke it */
    VOLLEY_MESSAGE_HUNG_UP,
    /* From the driver */
    VOLLEY_MESSAGE_JOB,   /* payload: the job */
    VOLLEY_MESSAGE_TASKS, /* payload: tasks; none at the end of the input */
    VOLLEY_MESSAGE_GO_ON,
    VOLLEY_MESSAGE_STOP,
    /* From the worker */
    VOLLEY_MESSAGE_ACCEPTED, /* number: its process id. Answered by GO_ON. */
    VOLLEY_MESSAGE_STALE,    /* it cannot take the job, and must be replaced */
    VOLLEY_MESSAGE_HUNGRY,   /* payload: results. Answered by TASKS. */
    VOLLEY_MESSAGE_RESULTS,  /* payload: results. Answered by GO_ON. */
    VOLLEY_MESSAGE_DONE,     /* payload: volley_costs */
    VOLLEY_MESSAGE_FAILED,   /* payload: the error's text, with its NUL */
    /* From the worker's parent */
    VOLLEY_MESSAGE_DIED /* number: the exit code, or minus the signal */
} volley_message_kind;

typedef struct {
    volley_message_kind kind;
    int number;
    volley_owner *owner; /* of the payload */
    const uint8_t *payload;
    size_t size;
} volley_message;

enum { VOLLEY_LINK_BLOCKS = 8 };

typedef struct {
    int socket;
    volley_block *outgoing[VOLLEY_LINK_BLOCKS], *incoming[VOLLEY_LINK_BLOCKS];
    unsigned held_by_peer; /* a bit for each outgoing block */
    int writing;           /* the block of the payload so far, */
    size_t written;        /* its size, */
    int unsent_file;       /* and its descriptor, if the peer has yet to map it; otherwise -1 */
} volley_link;

/* Takes `socket`, a SOCK_SEQPACKET. */
void volley_link_init(volley_link *link, int socket);
void volley_link_reset(volley_link *link);

/* Adds `size` bytes to the next message's payload, and lends them until the next call. */
volley_status volley_link_extend(volley_link *link, size_t size, uint8_t **out, volley_error *err);
volley_status volley_link_append(volley_link *link, const void *bytes, size_t size, volley_error *err);

/* A peer that is gone is no failure here: the next receive tells of it. */
volley_status volley_link_send(volley_link *link, volley_message_kind kind, int number, volley_error *err);

/* Replaces `message`, which starts zeroed. Waits as long as the socket's receive timeout. */
volley_status volley_link_receive(volley_link *link, volley_message *message, volley_error *err);
void volley_message_reset(volley_message *message);

/* Sends one packet with up to two descriptors. Returns 0 or an errno. */
int volley_send_packet(int socket, const void *bytes, size_t size, const int *files, int n_files);

#endif
