/* The state of the progress engine, and what its files ask of one another. Nothing outside src/core includes this. */
#pragma once

#include "base/copy.h"
#include "base/lock.h"
#include "base/slots.h"
#include "core/inspect.h"
#include "core/match.h"
#include "core/peer.h"

/* One instance of the engine. It talks to the lanes of the same number in other processes. */
struct lane {
    _Alignas(2 * CACHE_LINE) struct peer **peers; /* by process */
    struct fabric *fabric;                        /* NULL until libfabric is open */
    struct request *spare_requests;
    bool any_peer_lost;
    unsigned direct_receives, turns;
    int last_sender;
    int nappers; /* threads that are in a nap */
    int workers; /* threads that are in deferred work, which may have let go of the lock */

    struct list backlogged_peers;
    struct list streams;   /* transfers with DATA packets to send, or that may have to fetch them */
    struct list completed; /* requests whose `then` is due */
    struct list tasks;
    struct device_counters counters;
    struct matcher matcher;

    int number;
    int peer_capacity;
    struct list peers_in_use;
    struct slots transfers, cancellations;
    int long_sends; /* among the transfers, to ranks on the node */
    struct list failed_landings;
    struct budget budget;
    struct card card;
    struct mailbox mailbox;

    /* On lines of their own, since the threads of other lanes read them. */
    struct rounds {
        _Alignas(2 * CACHE_LINE) atomic_uint polls; /* by threads that have come for this lane */
        unsigned polls_seen[MOST_LANES];
        int64_t next, pause;
    } rounds;
};

/* What a process's lanes have in common. */
struct device {
    struct lane *lanes; /* the first carries all that belongs to no communicator */
    int lane_count;
    const struct message_observer *observer, *receive_observer; /* the second may be a bystander */
    int opening;                                                /* only an exit handler can bring about a second */
    int card_edition; /* a published card cannot change, so one that gains a fabric is published anew */
    bool job_has_met; /* every rank has published its cards, or is sure to */
    bool job_is_one_realm;
    bool any_rank_died, is_closing;
    atomic_int loss_in_job; /* the error with which a rank of this job was last lost */
};

extern struct device device;

#define for_each_lane(lane) for (struct lane *lane = device.lanes; lane < device.lanes + device.lane_count; lane++)

#define for_each_peer(peer, lane)                                                          \
    for (struct peer *peer = CONTAINER_OF((lane)->peers_in_use.next, struct peer, in_use); \
         &peer->in_use != &(lane)->peers_in_use; peer = CONTAINER_OF(peer->in_use.next, struct peer, in_use))

/* A message as the engine holds it. */
struct arrival {
    struct message message;
    struct peer *peer;
    uint32_t kind; /* PACKET_EAGER or PACKET_OFFER */
    uint32_t length;
    uint64_t payload[];
};

/* Whether the progress loop has something to do besides looking for packets. */
static inline bool lane_has_work(const struct lane *lane)
{
    return lane->counters.backlogged_packets || !list_is_empty(&lane->streams) || !list_is_empty(&lane->completed) ||
           !list_is_empty(&lane->tasks);
}

/* Lets short messages to the peer leave at once, unless something has to see them. */
static inline void peer_allow_fast_sends(struct peer *peer)
{
    peer->eager_limit = peer->error || !peer->connected || device.observer ? -1 : peer->eager_limit_when_clear;
}

static inline int partner_process(const struct partner *partner)
{
    return group_process(partner->comm->remote, partner->rank);
}

static inline uint32_t wire_context(uint32_t context, enum channel channel)
{
    return context * CHANNELS + channel;
}

static ALWAYS_INLINE struct envelope pattern_of(const struct partner *from)
{
    return (struct envelope){wire_context(from->comm->context, from->channel), from->rank, from->tag};
}

static ALWAYS_INLINE struct envelope envelope_of(struct packet_head head)
{
    return (struct envelope){head.context, head.source, head.tag};
}

static ALWAYS_INLINE void owe_credit(struct peer *peer, size_t bytes)
{
    peer->account.owed += (int64_t)bytes + EAGER_OVERHEAD;
    if (unlikely(peer->account.owed > peer->account.owed_at_most)) credit_return(peer);
}

static ALWAYS_INLINE bool peer_commit(struct lane *lane, struct peer *peer, struct packet_head head, size_t length)
{
    if (likely(peer->near)) {
        link_commit(&peer->shm, head, length);
        lane->counters.shm_packets_sent++;
        lane->counters.shm_bytes_sent += length;
        return true;
    }
    if (!ofi_commit(&peer->fabric, head, length)) return false;
    lane->counters.fabric_packets_sent++;
    lane->counters.fabric_bytes_sent += length;
    return true;
}

/* As BUFFER_COPY. */
#define PARTNER_COPY(p) ((struct partner){(p)->comm, (p)->rank, (p)->tag, (p)->channel})

/* device.c. After uniting, all calls take the whole lock, and new communicators the first lane. */
void lanes_unite(void);
int lane_open_fabric(struct lane *lane);

/* request.c */
struct request *request_for_message(const struct request_class *class, const struct partner *partner,
                                    const struct buffer *data);
bool requests_run_continuations(struct lane *lane);
void requests_free_spares(struct lane *lane);

/* send.c: the buffer is free again. */
void send_finish(struct request *request, int error);

/* receive.c */
void receive_packet(struct peer *peer, struct packet_head head, const void *payload, size_t length);
void receive_discard(struct arrival *arrival);
bool receive_owes_answer(const struct arrival *arrival);
void receive_fail(struct request *posted, int error);
void receives_fail(struct peer *peer);
bool receives_are_abandoned(struct peer *peer);
void receives_forget_all(struct lane *lane);

/* rendezvous.c */
struct offer rendezvous_begin(struct request *send, struct peer *peer, bool enclose);
void rendezvous_answer(struct request *receive, struct peer *peer, const struct offer *offer);
void rendezvous_continue(struct peer *peer, struct packet_head head, const void *payload, size_t length);
void rendezvous_withdraw(struct peer *peer, uint32_t number);
bool rendezvous_needs_sender(struct peer *peer, const struct buffer *data);
void rendezvous_fail(struct peer *peer);
void rendezvous_visit_offers(struct lane *lane, request_visitor *visit, void *context);
bool rendezvous_is_moving_data(const struct peer *peer);

/* ahead.c */
bool ahead_send(struct request *send, struct peer *peer, struct packet_head head);
void ahead_invite(struct peer *peer, MPI_Count bytes); /* gives it the credit to send such messages ahead */
bool ahead_is_sound(const struct peer *peer, const struct offer *offer);
void ahead_hold(struct peer *peer, struct offer *offer);
void ahead_let_go(const struct offer *offer);
void ahead_receive(struct request *receive, struct peer *peer, const struct offer *offer);
void ahead_free_failed(struct lane *lane);

/* stream.c */
bool streams_tend(struct lane *lane);

/* cancel.c */
int cancel_send(struct request *request);
int cancel_receive(struct request *request);
void cancel_continue(struct peer *peer, struct packet_head head);
void cancellations_fail(struct peer *peer);

/* cut.c */
void request_fail_interrupted(struct request *request);

/* progress.c */
bool lane_poll(struct lane *lane);
bool progress_poll_rings(struct lane *lane);
void progress_drain_ring(struct peer *peer);
void progress_deliver(struct peer *peer, struct packet_head head, const void *payload, size_t length);

/* rounds.c: device_poll for several lanes. A caller that has time looks at the others more readily. */
bool lanes_poll(bool has_time);

/* muster.c */
void muster_open(void);

/* farewell.c */
void farewell_hear(struct peer *peer, struct packet_head head);
bool farewell_was_heard_from(const struct peer *peer);
void farewells_say(bool before_a_fence);
void farewells_say_for_good(bool within_job);

/* inspect.c: these tell the observer, when there is one. */
COLD void observe_packet(const struct peer *peer, bool outgoing, struct packet_head head, size_t length);
COLD void observe_arrival(const struct peer *peer, struct packet_head head, size_t length, MPI_Count bytes,
                          const struct match_entry *receive);
COLD void observe_match(const struct request *receive, const struct arrival *arrival);
