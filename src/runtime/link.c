#include "runtime/link.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"

enum {
    SMALLEST_BLOCK = 4 << 20,       /* pages that are never touched cost nothing */
    LARGEST_KEPT_BLOCK = 128 << 20, /* a larger one serves one message */
    LARGEST_COPIED = 16 << 10       /* a payload this small is not worth holding a block for */
};

typedef struct {
    int32_t kind, number, block;
    uint32_t held;
    size_t size, capacity;
} packet;

typedef union {
    char bytes[CMSG_SPACE(2 * sizeof(int))];
    struct cmsghdr header;
} file_list;

static volley_status system_failure(const char *action, int code, volley_error *err)
{
    return volley_fail(err, VOLLEY_SYSTEM, "cannot %s: %s", action, strerror(code));
}

static void unmap_block(volley_owner *owner)
{
    volley_block *block = (volley_block *)owner;
    munmap(block->bytes, block->size);
    free(block);
}

static volley_status map_block(int file, size_t size, volley_block **out, volley_error *err)
{
    volley_block *block = malloc(sizeof *block);
    if (!block) return volley_no_memory(err);
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED) {
        volley_status status = system_failure("map shared memory", errno, err);
        free(block);
        return status;
    }
    *block = (volley_block){{1, unmap_block}, bytes, size};
    *out = block;
    return VOLLEY_OK;
}

static void replace_block(volley_block **place, volley_block *block)
{
    if (*place) volley_owner_drop(&(*place)->owner);
    *place = block;
}

static void replace_unsent_file(volley_link *link, int file)
{
    if (link->unsent_file >= 0) close(link->unsent_file);
    link->unsent_file = file;
}

void volley_link_init(volley_link *link, int socket)
{
    *link = (volley_link){.socket = socket, .unsent_file = -1};
}

void volley_link_reset(volley_link *link)
{
    for (int i = 0; i < VOLLEY_LINK_BLOCKS; i++) {
        replace_block(&link->outgoing[i], NULL);
        replace_block(&link->incoming[i], NULL);
    }
    replace_unsent_file(link, -1);
    if (link->socket >= 0) close(link->socket);
    link->socket = -1;
}

static volley_status grow_block(volley_link *link, size_t size, volley_error *err)
{
    size_t capacity = SMALLEST_BLOCK;
    while (capacity < size) capacity *= 2;
    volley_block *block, *old = link->outgoing[link->writing];
    int file = memfd_create("volley", MFD_CLOEXEC);
    volley_status status = file < 0 || ftruncate(file, (off_t)capacity)
                               ? system_failure("make shared memory", errno, err)
                               : map_block(file, capacity, &block, err);
    if (status) {
        if (file >= 0) close(file);
        return status;
    }
    if (old) memcpy(block->bytes, old->bytes, link->written);
    replace_block(&link->outgoing[link->writing], block);
    replace_unsent_file(link, file);
    return VOLLEY_OK;
}

volley_status volley_link_extend(volley_link *link, size_t size, uint8_t **out, volley_error *err)
{
    /* The lowest free block is the likeliest to be in the cache. The peer never holds them all. */
    if (!link->written && link->unsent_file < 0) link->writing = __builtin_ctz(~link->held_by_peer);
    const volley_block *block = link->outgoing[link->writing];
    if (!block || link->written + size > block->size) {
        volley_status status = grow_block(link, link->written + size, err);
        if (status) return status;
    }
    *out = link->outgoing[link->writing]->bytes + link->written;
    link->written += size;
    return VOLLEY_OK;
}

volley_status volley_link_append(volley_link *link, const void *bytes, size_t size, volley_error *err)
{
    uint8_t *end;
    volley_status status = volley_link_extend(link, size, &end, err);
    if (!status) memcpy(end, bytes, size);
    return status;
}

static unsigned held_blocks(const volley_link *link)
{
    unsigned held = 0;
    for (int i = 0; i < VOLLEY_LINK_BLOCKS; i++)
        if (link->incoming[i] && link->incoming[i]->owner.references > 1) held |= 1U << i;
    return held;
}

int volley_send_packet(int socket, const void *bytes, size_t size, const int *files, int n_files)
{
    struct iovec body = {(void *)bytes, size};
    struct msghdr header = {.msg_iov = &body, .msg_iovlen = 1};
    file_list list = {0};
    if (n_files) {
        size_t length = (size_t)n_files * sizeof *files;
        list.header.cmsg_len = CMSG_LEN(length);
        list.header.cmsg_level = SOL_SOCKET;
        list.header.cmsg_type = SCM_RIGHTS;
        memcpy(list.bytes + CMSG_LEN(0), files, length);
        header.msg_control = &list;
        header.msg_controllen = CMSG_SPACE(length);
    }
    while (sendmsg(socket, &header, MSG_NOSIGNAL) < 0)
        if (errno != EINTR) return errno;
    return 0;
}

volley_status volley_link_send(volley_link *link, volley_message_kind kind, int number, volley_error *err)
{
    volley_block **block = &link->outgoing[link->writing];
    packet head = {
        kind, number, link->writing, held_blocks(link), link->written, *block ? (*block)->size : 0};
    int code =
        volley_send_packet(link->socket, &head, sizeof head, &link->unsent_file, link->unsent_file >= 0);
    replace_unsent_file(link, -1);
    if (head.capacity > LARGEST_KEPT_BLOCK) replace_block(block, NULL);
    link->written = 0;
    if (!code || code == EPIPE || code == ECONNRESET) return VOLLEY_OK;
    return system_failure("pass a message between the driver and a worker", code, err);
}

/* Lends the block itself while others remain for the peer to write to; past that, hands out a copy. */
static volley_status take_payload(volley_link *link, const packet *head, volley_message *message,
                                  volley_error *err)
{
    volley_block *block = link->incoming[head->block];
    bool single_use = block->size > LARGEST_KEPT_BLOCK;
    bool last_free = __builtin_popcount(held_blocks(link)) >= VOLLEY_LINK_BLOCKS - 1;
    if (!single_use && (last_free || head->size <= LARGEST_COPIED)) {
        volley_block *copy = volley_block_new(head->size);
        if (!copy) return volley_no_memory(err);
        memcpy(copy->bytes, block->bytes, head->size);
        block = copy;
    } else if (single_use) {
        link->incoming[head->block] = NULL;
    } else {
        volley_owner_keep(&block->owner);
    }
    message->owner = &block->owner;
    message->payload = block->bytes;
    message->size = head->size;
    return VOLLEY_OK;
}

volley_status volley_link_receive(volley_link *link, volley_message *message, volley_error *err)
{
    volley_message_reset(message);
    packet head;
    file_list list;
    struct iovec body = {&head, sizeof head};
    struct msghdr header = {
        .msg_iov = &body, .msg_iovlen = 1, .msg_control = &list, .msg_controllen = sizeof list};
    ssize_t size = recvmsg(link->socket, &header, MSG_CMSG_CLOEXEC);
    /* A reset only says that the peer left a packet unread: what it sent is still to come. */
    if (size < 0 && (errno == EINTR || errno == EAGAIN || errno == ECONNRESET)) return VOLLEY_OK;
    if (size != sizeof head) {
        message->kind = VOLLEY_MESSAGE_HUNG_UP;
        return VOLLEY_OK;
    }
    if (header.msg_flags & MSG_CTRUNC) return system_failure("receive shared memory", EMFILE, err);
    if (header.msg_controllen) {
        int file;
        volley_block *block;
        memcpy(&file, list.bytes + CMSG_LEN(0), sizeof file);
        volley_status status = map_block(file, head.capacity, &block, err);
        close(file);
        if (status) return status;
        replace_block(&link->incoming[head.block], block);
    }
    link->held_by_peer = head.held;
    message->kind = (volley_message_kind)head.kind;
    message->number = head.number;
    return head.size ? take_payload(link, &head, message, err) : VOLLEY_OK;
}

void volley_message_reset(volley_message *message)
{
    volley_owner_drop(message->owner);
    *message = (volley_message){0};
}
