/* The state of the engine, and what its files ask of one another. Nothing outside src/core includes this. */
#pragma once

#include "base/copy.h"
#include "base/slots.h"
#include "core/inspect.h"
#include "core/match.h"
#include "core/peer.h"

struct engine {
    struct peer **peers;
    int peer_count;
    struct peer **callers; /* the peers that have a ring in this process's mailbox */
    int caller_count, last_caller;
    struct fabric *fabric; /* NULL until libfabric is open */
    bool any_peer_lost, any_rank_died, closing;
    int loss_in_job; /* the error with which a rank of this job was last lost */
    unsigned direct_receives, turns;

    struct matcher matcher;
    struct list backlogged_peers;
    struct list streams;   /* transfers with DATA packets to send */
    struct list completed; /* requests whose `then` is due */
    struct list tasks;
    struct slots transfers, cancellations;
    struct request *spare_requests;
    int nappers; /* threads that are in a nap */
    int workers; /* threads that are in deferred work, which may have let go of the lock */

    const struct message_observer *observer;
    struct device_counters counters;
    struct card card;
    char card_key[32]; /* what the cards are published as */
};

extern struct engine engine;

/* A message as the engine holds it. */
struct arrival {
    struct message message;
    struct peer *peer;
    uint32_t number; /* which of the peer's messages it is */
    uint32_t kind;   /* PACKET_EAGER or PACKET_OFFER */
    size_t length;
    uint64_t payload[];
};

/* Whether the progress loop has something to do besides looking for packets. */
static inline bool engine_has_work(void)
{
    return engine.counters.backlogged_packets || !list_is_empty(&engine.streams) || !list_is_empty(&engine.completed) ||
           !list_is_empty(&engine.tasks);
}

/* Lets short messages to the peer leave at once, unless something has to see them. */
static inline void peer_allow_fast_sends(struct peer *peer)
{
    peer->eager_limit = peer->error || engine.observer ? -1 : peer->eager_limit_when_clear;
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

void return_credit(struct peer *peer);

static ALWAYS_INLINE void owe_credit(struct peer *peer, size_t bytes)
{
    peer->credit_owed += (int64_t)bytes + EAGER_OVERHEAD;
    if (unlikely(peer->credit_owed > engine.card.credit / 4)) return_credit(peer);
}

static ALWAYS_INLINE bool peer_commit(struct peer *peer, struct packet_head head, size_t length)
{
    if (likely(peer->near)) {
        link_commit(&peer->shm, head, length);
        engine.counters.shm_packets_sent++;
        engine.counters.shm_bytes_sent += length;
        return true;
    }
    if (!ofi_commit(&peer->fabric, head, length)) return false;
    engine.counters.fabric_packets_sent++;
    engine.counters.fabric_bytes_sent += length;
    return true;
}

/* As BUFFER_COPY. */
#define PARTNER_COPY(p) ((struct partner){(p)->comm, (p)->rank, (p)->tag, (p)->channel})

/* request.c */
extern const struct request_class send_class, receive_class;
struct request *request_for_message(const struct request_class *class, const struct partner *partner,
                                    const struct buffer *data);
bool requests_run_continuations(void);
void requests_free_spares(void);

/* send.c: the buffer is free again. */
void send_finish(struct request *request, int error);

/* receive.c */
void receive_packet(struct peer *peer, struct packet_head head, const void *payload, size_t length);
void receive_discard(struct arrival *arrival);
void receives_fail(struct peer *peer);
void receives_forget_all(void);

/* rendezvous.c */
void rendezvous_offer(struct request *send, struct peer *peer, struct packet_head head, bool enclose);
void rendezvous_answer(struct request *receive, struct peer *peer, const struct offer *offer);
void rendezvous_continue(struct peer *peer, struct packet_head head, const void *payload, size_t length);
void rendezvous_withdraw(struct peer *peer, uint32_t message);
bool rendezvous_send_streams(void);
void rendezvous_fail(struct peer *peer);
void rendezvous_visit_offers(request_visitor *visit, void *context);
bool rendezvous_is_moving_data(void);

/* cancel.c */
int cancel_send(struct request *request);
int cancel_receive(struct request *request);
void cancel_continue(struct peer *peer, struct packet_head head);
void cancellations_fail(struct peer *peer);

/* progress.c */
bool progress_poll_rings(void);
void progress_deliver(struct peer *peer, struct packet_head head, const void *payload, size_t length);

/* inspect.c: these tell the observer, when there is one. */
COLD void observe_packet(const struct peer *peer, bool outgoing, struct packet_head head, size_t length);
COLD void observe_arrival(const struct peer *peer, struct packet_head head, size_t length, MPI_Count bytes,
                          const struct match_entry *receive);
COLD void observe_match(const struct request *receive, const struct arrival *arrival);

/* wait.c */
void progress_thread_stop(void);
