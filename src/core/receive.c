/* Receiving messages: posted receives, unexpected messages and probes. */
#include "base/error.h"
#include "base/memory.h"
#include "core/events.h"
#include "core/lane.h"

#include <inttypes.h>

static bool has_gone_ahead(uint32_t kind, const void *payload)
{
    return kind == PACKET_OFFER && ((const struct offer *)payload)->kind == OFFER_AHEAD;
}

static void owe_credit_for_offer(struct peer *peer, const struct offer *offer)
{
    if (offer->kind == OFFER_ENCLOSED || offer->kind == OFFER_AHEAD) owe_credit(peer, offer->bytes);
}

/* ---- A receive meets its message ---- */

static COLD int truncation(const struct request *request, MPI_Count bytes)
{
    return error_new(MPI_ERR_TRUNCATE,
                     "the message from rank %d with tag %d has %" PRId64 " bytes, but the receive has room for %" PRId64
                     "\nReceive a larger count, or ask MPI_Probe for the size first.",
                     request->source, request->tag, bytes, request->bytes);
}

static ALWAYS_INLINE MPI_Count message_size(uint32_t kind, const void *payload, size_t length)
{
    return likely(kind == PACKET_EAGER) ? (MPI_Count)length : ((const struct offer *)payload)->bytes;
}

static ALWAYS_INLINE void fulfil(struct request *request, struct peer *peer, uint32_t kind, struct envelope envelope,
                                 const void *payload, size_t length)
{
    MPI_Count bytes = message_size(kind, payload, length), room = buffer_size(&request->data);

    request->stage = STAGE_NONE;
    request->source = envelope.source;
    request->tag = envelope.tag;
    request->bytes = MIN(bytes, room);
    if (unlikely(bytes > room)) request->error = truncation(request, bytes);
    if (likely(kind == PACKET_EAGER)) {
        buffer_unpack(&request->data, 0, payload, request->bytes);
        request_complete(request, MPI_SUCCESS);
        owe_credit(peer, length);
    } else {
        (has_gone_ahead(kind, payload) ? ahead_receive : rendezvous_answer)(request, peer, payload);
        owe_credit_for_offer(peer, payload);
    }
}

/* ---- Unexpected messages ---- */

static size_t data_in(const struct arrival *arrival)
{
    if (has_gone_ahead(arrival->kind, arrival->payload)) return arrival->message.bytes;
    return arrival->length - (arrival->kind == PACKET_OFFER ? sizeof(struct offer) : 0);
}

static int64_t cost_of(const struct arrival *arrival)
{
    return (int64_t)MAX(data_in(arrival), arrival->length) + EAGER_OVERHEAD;
}

static void free_arrival(struct object *object)
{
    struct arrival *arrival = (struct arrival *)object;
    struct lane *lane = arrival->peer->lane;

    lane->counters.unexpected_bytes -= data_in(arrival);
    lane->budget.held -= cost_of(arrival);
    if (has_gone_ahead(arrival->kind, arrival->payload)) ahead_let_go((const struct offer *)arrival->payload);
    arrival->peer->unreceived--;
    object_release(arrival->message.comm);
    free(arrival);
}

static NOINLINE void hold(struct peer *peer, struct packet_head head, const void *payload, size_t length)
{
    struct arrival *arrival = memory_allocate(sizeof *arrival + length);
    struct lane *lane = peer->lane;
    struct device_counters *counters = &lane->counters;

    object_init(&arrival->message.object, OBJECT_MESSAGE, free_arrival);
    arrival->message.match.envelope = envelope_of(head);
    arrival->message.bytes = message_size(head.kind, payload, length);
    arrival->message.comm = NULL;
    arrival->peer = peer;
    arrival->message.process = peer->process;
    arrival->message.number = peer->messages_received - 1;
    arrival->kind = head.kind;
    arrival->length = length;
    copy_bytes((char *)arrival->payload, payload, length);
    if (has_gone_ahead(head.kind, payload)) ahead_hold(peer, (struct offer *)arrival->payload);
    match_hold(&lane->matcher, &arrival->message);
    EVENT(EVENT_UNEXPECTED_MESSAGE, comm_of_context(head.context / CHANNELS), head.context % CHANNELS, head.source,
          head.tag, arrival->message.bytes);
    peer->unreceived++;
    lane->budget.held += cost_of(arrival);
    counters->unexpected_bytes += data_in(arrival);
    counters->unexpected_bytes_peak = MAX(counters->unexpected_bytes_peak, counters->unexpected_bytes);
}

static void consume(struct request *request, struct message *message)
{
    struct arrival *arrival = (struct arrival *)message;

    if (unlikely(device.receive_observer)) observe_match(request, arrival);
    fulfil(request, arrival->peer, arrival->kind, message->match.envelope, arrival->payload, arrival->length);
    object_release(message);
}

void receive_discard(struct arrival *arrival)
{
    match_unhold(&arrival->peer->lane->matcher, &arrival->message);
    if (arrival->kind == PACKET_EAGER)
        owe_credit(arrival->peer, arrival->length);
    else
        owe_credit_for_offer(arrival->peer, (const struct offer *)arrival->payload);
    object_release(arrival);
}

bool receive_owes_answer(const struct arrival *arrival)
{
    return arrival->kind == PACKET_OFFER && !has_gone_ahead(arrival->kind, arrival->payload);
}

/* An offer is kept under a context that nothing matches, since its sender may yet want to withdraw it. */
static void forget(struct lane *lane, struct arrival *arrival)
{
    if (!receive_owes_answer(arrival)) {
        receive_discard(arrival);
        return;
    }
    match_unhold(&lane->matcher, &arrival->message);
    arrival->message.match.envelope.context = wire_context(CONTEXT_FORGOTTEN, CHANNEL_INTERNAL);
    match_hold(&lane->matcher, &arrival->message);
}

void device_forget_context(uint32_t context)
{
    for_each_lane(lane)
    {
        for (int channel = 0; channel < CHANNELS && lane->matcher.unexpected.count; channel++) {
            struct envelope any = {wire_context(context, channel), MPI_ANY_SOURCE, MPI_ANY_TAG};
            for (struct message *message; (message = match_find_unexpected(&lane->matcher, any));)
                forget(lane, (struct arrival *)message);
        }
    }
}

static bool is_sound_offer(const struct peer *peer, const struct offer *offer, size_t length)
{
    if (length < sizeof *offer || offer->bytes < 0) return false;
    if (offer->kind == OFFER_AHEAD && !ahead_is_sound(peer, offer)) return false;
    return length - sizeof *offer == (offer->kind == OFFER_ENCLOSED ? (size_t)offer->bytes : 0);
}

void receive_packet(struct peer *peer, struct packet_head head, const void *payload, size_t length)
{
    if (unlikely(head.kind == PACKET_OFFER && !is_sound_offer(peer, payload, length))) {
        peer_violates(peer, "a malformed offer");
        return;
    }
    peer->messages_received++;

    struct match_entry *posted = match_take_posted(&peer->lane->matcher, envelope_of(head));
    if (unlikely(device.receive_observer))
        observe_arrival(peer, head, length, message_size(head.kind, payload, length), posted);
    if (likely(posted))
        fulfil(CONTAINER_OF(posted, struct request, match), peer, head.kind, envelope_of(head), payload, length);
    else
        hold(peer, head, payload, length);
}

/* ---- Receives ---- */

static int loss_of_source(const struct lane *lane, const struct partner *from)
{
    const struct peer *peer = from->rank == MPI_ANY_SOURCE ? NULL : lane->peers[partner_process(from)];

    return peer && !peer->mourning.link.next ? peer->error : MPI_SUCCESS;
}

struct request *device_ireceive(const struct partner *from, const struct buffer *data)
{
    struct request *request = request_for_message(&receive_class, from, data);
    struct lane *lane = request->lane;

    if (unlikely(from->rank == MPI_PROC_NULL || partner_cut(from))) {
        request->error = partner_cut(from);
        request->source = MPI_PROC_NULL;
        request->state = REQUEST_COMPLETE;
        return request;
    }
    request->match.envelope = pattern_of(from);
    if (unlikely(device.receive_observer)) device.receive_observer->receiving(request);

    struct message *message = match_find_unexpected(&lane->matcher, request->match.envelope);
    if (message) {
        match_unhold(&lane->matcher, message);
        consume(request, message);
    } else if (unlikely(lane->any_peer_lost) && loss_of_source(lane, from)) {
        request_complete(request, loss_of_source(lane, from));
    } else {
        request->stage = STAGE_POSTED;
        match_post(&lane->matcher, &request->match);
        EVENT(EVENT_RECEIVE_POSTED, from->comm, from->channel, from->rank, from->tag, buffer_size(data));
    }
    return request;
}

struct message *device_probe(const struct partner *from)
{
    return match_find_unexpected(&from->comm->lane->matcher, pattern_of(from));
}

void device_claim(struct message *message, struct comm *comm)
{
    match_unhold(&comm->lane->matcher, message);
    message->comm = object_retain(comm);
}

struct request *device_ireceive_claimed(struct message *message, const struct buffer *data)
{
    struct envelope envelope = message->match.envelope;
    struct partner from = {message->comm, envelope.source, envelope.tag, CHANNEL_USER};
    struct request *request = request_for_message(&receive_class, &from, data);

    if (unlikely(device.receive_observer)) device.receive_observer->receiving(request);
    consume(request, message);
    return request;
}

/* ---- Endings ---- */

static bool may_be_from(const struct request *receive, const struct peer *peer)
{
    const struct partner *from = &receive->partner;

    if (!from->comm) return false; /* the observer's decoy */
    if (from->rank != MPI_ANY_SOURCE) return partner_process(from) == peer->process;
    return group_rank_of(from->comm->remote, peer->process) != MPI_UNDEFINED;
}

void receive_fail(struct request *posted, int error)
{
    match_unpost(&posted->lane->matcher, &posted->match);
    posted->stage = STAGE_NONE;
    request_complete(posted, error);
}

/* A wildcard receive may have been waiting for this very peer, unless that left in good order. One that is posted later
 * works as usual. But a death only interrupts the program's. */
static void fail_if_from(struct match_entry *entry, void *lost)
{
    struct request *request = CONTAINER_OF(entry, struct request, match);
    struct peer *peer = lost;

    if (!may_be_from(request, peer) || (request->partner.rank == MPI_ANY_SOURCE && farewell_was_heard_from(peer)))
        return;
    if (!partner_is_programs_wildcard(&request->partner) || !peer_has_died(peer) || !device_expects_acknowledgements())
        receive_fail(request, peer->error);
}

void receives_fail(struct peer *peer)
{
    match_visit(&peer->lane->matcher.posted, fail_if_from, peer);
}

struct search {
    const struct peer *peer;
    bool found;
};

static void note_if_abandoned(struct match_entry *entry, void *context)
{
    const struct request *request = CONTAINER_OF(entry, struct request, match);
    struct search *search = context;

    search->found |= request->abandoned && may_be_from(request, search->peer);
}

bool receives_are_abandoned(struct peer *peer)
{
    struct search search = {peer, false};

    match_visit(&peer->lane->matcher.posted, note_if_abandoned, &search);
    return search.found;
}

void receives_forget_all(struct lane *lane)
{
    list_for_each_safe(link, &lane->matcher.held) {
        struct message *message = CONTAINER_OF(link, struct message, by_age);
        match_unhold(&lane->matcher, message);
        object_release(message);
    }
}
