/* Sending messages: the choice between an eager packet and a rendezvous. */
#include "core/deputy.h"
#include "core/lane.h"

static ALWAYS_INLINE struct packet_head head_of(const struct partner *to, enum packet_kind kind)
{
    return (struct packet_head){kind, wire_context(to->comm->context, to->channel), to->comm->rank, to->tag};
}

/* The fast path. Returns the peer if the message has left. */
static ALWAYS_INLINE struct peer *send_at_once(const struct partner *to, const struct buffer *data)
{
    if (unlikely(to->rank == MPI_PROC_NULL || partner_cut(to))) return NULL;

    struct lane *lane = to->comm->lane;
    struct peer *peer = lane->peers[partner_process(to)];
    MPI_Count bytes = buffer_size(data);
    if (unlikely(!peer || bytes > peer->eager_limit || bytes + EAGER_OVERHEAD > peer->credit)) return NULL;

    struct packet_head head = head_of(to, PACKET_EAGER);
    void *room = peer_reserve(peer, bytes);
    if (unlikely(!room)) return NULL;
    buffer_publish(data, 0, room, bytes, peer->near);
    if (unlikely(!peer_commit(lane, peer, head, bytes))) return NULL;
    peer->credit -= bytes + EAGER_OVERHEAD;
    peer->messages_sent++;
    return peer;
}

void send_finish(struct request *request, int error)
{
    if (request->is_duty) deputy_count_duty(-1);
    request->is_duty = false;
    request->stage = STAGE_SENT;
    request->error = error;
    if (likely(!request->cancelling)) request_complete(request, error);
}

/* Data that has gone ahead of its receive is copied once more, which only pays when the sender `may_compute` next. */
static NOINLINE void send_by_request(struct request *request, enum send_mode mode, bool may_compute)
{
    const struct partner *to = &request->partner;
    struct peer *peer =
        to->rank == MPI_PROC_NULL || partner_cut(to) ? NULL : peer_of(request->lane, partner_process(to));
    MPI_Count bytes = buffer_size(&request->data);

    if (!peer || peer_reach(peer)) {
        request_complete(request, peer ? peer->error : partner_cut(to));
        return;
    }
    request->stage = STAGE_SENDING;
    request->number = peer->messages_sent++;

    bool wants_to_hold = unlikely(device.observer) && device.observer->sending(request, peer->process);
    bool enclose = bytes + EAGER_OVERHEAD <= peer->credit &&
                   bytes + (MPI_Count)sizeof(struct offer) <= peer->eager_limit_when_clear;
    if (mode == SEND_STANDARD && wants_to_hold && enclose) {
        request->stage = STAGE_HELD;
    } else if (mode == SEND_STANDARD && bytes <= peer->eager_limit_when_clear) {
        peer_send(peer, head_of(to, PACKET_EAGER), (struct payload){.data = &request->data, .bytes = bytes}, request);
        return;
    } else if (mode == SEND_STANDARD && may_compute && !wants_to_hold &&
               ahead_send(request, peer, head_of(to, PACKET_OFFER))) {
        return;
    }
    if (enclose) peer->credit -= bytes + EAGER_OVERHEAD;

    struct offer offer = rendezvous_begin(request, peer, enclose);
    peer_send(peer, head_of(to, PACKET_OFFER),
              (struct payload){&offer, sizeof offer, &request->data, 0, enclose ? bytes : 0}, NULL);
}

static NOINLINE void send_in_background(struct request *request, enum send_mode mode)
{
    send_by_request(request, mode, request->partner.channel == CHANNEL_USER);
    if (!request_is_pending(request)) return;

    struct peer *peer = request->lane->peers[partner_process(&request->partner)];
    request->is_duty = !list_is_empty(&peer->backlog) || rendezvous_needs_sender(peer, &request->data);
    if (request->is_duty) deputy_count_duty(1);
}

bool device_try_send(const struct partner *to, const struct buffer *data)
{
    return send_at_once(to, data);
}

FAST_PATH struct request *device_isend(const struct partner *to, const struct buffer *data, enum send_mode mode)
{
    struct peer *peer = mode == SEND_STANDARD ? send_at_once(to, data) : NULL;
    struct request *request = request_for_message(&send_class, to, data);

    if (likely(peer)) {
        request->state = REQUEST_COMPLETE;
        request->stage = STAGE_SENT;
        request->number = peer->messages_sent - 1;
    } else {
        send_in_background(request, mode);
    }
    return request;
}

static NOINLINE int send_and_wait(const struct partner *to, const struct buffer *data, enum send_mode mode)
{
    struct request *request = request_for_message(&send_class, to, data);

    send_by_request(request, mode, false);
    int err = device_wait(request);
    request_free(request);
    return err;
}

FAST_PATH int device_send(const struct partner *to, const struct buffer *data, enum send_mode mode)
{
    if (likely(mode == SEND_STANDARD && send_at_once(to, data))) return MPI_SUCCESS;
    return send_and_wait(&PARTNER_COPY(to), &BUFFER_COPY(data), mode);
}
