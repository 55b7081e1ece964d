/* A lane's table of peers, and the way of packets to one. A process never spoken to costs no memory. */
#pragma once

#include "core/credit.h"
#include "core/device.h"
#include "core/protocol.h"
#include "ofi/ofi.h"
#include "shm/link.h"

/* What a process tells others of one of its lanes. */
struct card {
    uint64_t identity;
    uint64_t node;
    uint64_t realm; /* equal on a node for processes that can share memory, and 0 for one that cannot */
    int64_t credit; /* what each sender starts with */
    uint32_t uses_shm;
    struct segment_name mailbox;
    struct ofi_address fabric;
};

/* Each count is a value of peer_messages. A farewell holds until that changes. */
struct farewells {
    uint32_t settled_at, said_at, heard_at;
    enum farewell said, heard;
    uint32_t number, number_answered; /* of those said */
};

struct peer {
    /* What a short send touches */
    int64_t eager_limit; /* the longest message that may leave at once, or -1 while none may */
    int64_t credit;
    uint32_t messages_sent, messages_received;
    bool near, connected, has_card, is_wishing;
    struct shm_link shm;

    struct lane *lane;
    struct account account;
    uint32_t controls_sent, controls_received; /* the packets that are not messages */
    int64_t eager_limit_when_clear;
    uint32_t packet_limit; /* the longest payload; 0 until it is first connected */
    int process;
    int error;          /* once it is lost */
    bool is_dead;       /* and known to be dead */
    int64_t unreceived; /* its messages that are held */
    int landings;       /* those whose data has gone ahead, and is still arriving */
    struct list backlog, transfers;
    struct list backlogged, in_use; /* its places among the lane's peers */
    struct task mourning;           /* fails its transfers once it is lost */
    struct farewells farewells;
    int node, holds; /* of a stranger */
    struct ofi_link fabric;
    struct card card;
};

static inline struct peer *peer_of_link(struct shm_link *link)
{
    return CONTAINER_OF(link, struct peer, shm);
}

static inline uint32_t peer_messages(const struct peer *peer)
{
    return peer->messages_sent + peer->messages_received;
}

/* ---- peer.c ---- */

void peers_open(struct lane *lane);
void peers_close(struct lane *lane);

struct peer *peer_new(struct lane *lane, int process, uint64_t identity);
void peer_free(struct peer *peer);

/* The entry for a process, made if need be. It may not be connected. */
struct peer *peer_of(struct lane *lane, int process);

/* NULL for an identity that no process can have. */
struct peer *peer_of_identity(struct lane *lane, uint64_t identity);

/* Publishes this process's cards, in the device's edition. */
int cards_publish(void);

/* Waits for as long as the peer takes to publish it. */
int peer_fetch_card(struct peer *peer);

/* False for a stranger that has spoken before it is introduced. */
bool peer_can_be_addressed(const struct peer *peer);

/* Makes the peer ready to be sent to. On failure it is lost, and the result is its error. */
int peer_connect(struct peer *peer);

static inline int peer_reach(struct peer *peer)
{
    return likely(peer->connected) ? peer->error : peer_connect(peer);
}

/* Frees the way to a peer on this node, if nothing would be lost. The next packet opens it again. */
void peer_hang_up(struct peer *peer);

/* Ends every pending and future transfer with the peer in `error`; peer_lose puts its name before that. */
COLD void peer_give_up(struct peer *peer, int error);
COLD void peer_lose(struct peer *peer, int error);

/* Whether its loss is, or is about to be, known as a death. */
bool peer_has_died(const struct peer *peer);

/* Loses a peer that has sent what the protocol does not allow. */
COLD void peer_violates(struct peer *peer, const char *what);

/* ---- strangers.c: the processes of other jobs, which only the first lane talks to ---- */

bool is_stranger(int process);
struct peer *stranger_of_identity(uint64_t identity);

/* Frees a stranger that nothing refers to, unless it may speak again. */
void stranger_forget_if_done(struct peer *peer);
void strangers_forget_all(void);

/* ---- backlog.c ---- */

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

/* Sends a packet now or from the backlog. An eager message has a `request`: its data is read and paid for when it
 * leaves, which finishes the send. Any other payload is copied. */
void peer_send(struct peer *peer, struct packet_head head, struct payload payload, struct request *request);

/* The same ahead of the backlog, for what the backlog may be waiting for. */
void peer_send_first(struct peer *peer, struct packet_head head, struct payload payload);

/* Turns the eager messages that wait for credit into offers. */
void backlog_do_without_credit(struct peer *peer);

/* Whether it has more than diagnosis's notices, which go unasked, and so also to a process that has just ended. */
bool backlog_matters(const struct peer *peer);

bool backlogs_flush(struct lane *lane);
void backlog_fail(struct peer *peer);
