/* The peer table, and the way of packets to a peer. A process never spoken to costs one null pointer. */
#pragma once

#include "core/device.h"
#include "core/protocol.h"
#include "ofi/ofi.h"
#include "shm/link.h"

/* What a process tells others of itself. */
struct card {
    uint64_t identity;
    uint64_t node;  /* the same for processes that can share memory */
    int64_t credit; /* what each sender starts with */
    uint32_t uses_shm;
    struct segment_name mailbox;
    struct ofi_address fabric;
};

struct peer {
    /* What a short send touches */
    struct shm_link shm;
    int64_t eager_limit; /* the longest message that may leave at once, or -1 while none may */
    int64_t credit;
    uint32_t messages_sent, messages_received;
    bool near, connected, has_card;

    uint32_t controls_sent, controls_received; /* the packets that are not messages */
    int64_t credit_owed;
    int64_t eager_limit_when_clear;
    uint32_t packet_limit; /* the longest payload */
    int process, node;
    int error; /* once it is lost */
    struct list backlog;
    struct list backlogged; /* its place among the peers with a backlog */
    struct task mourning;   /* fails its operations once it is lost */
    struct ofi_link fabric;
    struct card card;
};

void peers_open(void);
void peers_close(void);

/* The entry for a process, made if need be. It may not be connected. */
struct peer *peer_of(int process);

/* NULL for an identity that no process can have. */
struct peer *peer_of_identity(uint64_t identity);

int peer_fetch_card(struct peer *peer);

/* The entry for a process, ready to be sent to. On failure the peer is lost, and the result is its error. */
int peer_reach(int process, struct peer **peer);

/* device_lose, with the peer named in the error. */
COLD void peer_lose(struct peer *peer, int error);

/* Loses a peer that has sent what the protocol does not allow. */
COLD void peer_violates(struct peer *peer, const char *what);

/* Where to write a payload, and then to send it. Either may find no room, and nothing is sent. */
static ALWAYS_INLINE void *peer_reserve(struct peer *peer, size_t length)
{
    return likely(peer->near) ? link_reserve(&peer->shm, length) : ofi_reserve(&peer->fabric);
}

/* The bytes that a packet carries: a prefix, then a part of a buffer. Either may be empty. */
struct payload {
    const void *prefix;
    size_t prefix_length;
    const struct buffer *data;
    MPI_Count offset;
    size_t bytes;
};

#define PAYLOAD_OF(value) ((struct payload){.prefix = &(value), .prefix_length = sizeof(value)})

/* Sends a packet to a connected peer if that can be done now, and in order. */
bool peer_try_send(struct peer *peer, struct packet_head head, const struct payload *payload);

/* Sends a packet now or from the backlog. With a `request`, the data is that request's and is read when the packet
 * leaves, which finishes the send; otherwise it is copied. */
void peer_send(struct peer *peer, struct packet_head head, struct payload payload, struct request *request);

bool backlogs_flush(void);
void backlog_fail(struct peer *peer);
