/* Cancelling. A send has usually left already, so its receiver is asked to drop the message if it is still unmatched.
 */
#include "core/lane.h"

int cancel_receive(struct request *request)
{
    if (request->stage != STAGE_POSTED) return MPI_SUCCESS;
    request->cancelled = true;
    receive_fail(request, MPI_SUCCESS);
    return MPI_SUCCESS;
}

int cancel_send(struct request *request)
{
    if (request->stage == STAGE_NONE || request->cancelling || request->then_is_due) return MPI_SUCCESS;

    struct peer *peer = peer_of(request->lane, partner_process(&request->partner));
    if (peer_reach(peer)) return MPI_SUCCESS;

    struct packet_head head = {PACKET_CANCEL, slots_add(&peer->lane->cancellations, request),
                               .tag = (int32_t)request->number};
    request->cancelling = true;
    request->state = REQUEST_PENDING;
    peer_send(peer, head, (struct payload){0}, NULL);
    return MPI_SUCCESS;
}

static void conclude(struct peer *peer, uint32_t cancellation, bool worked)
{
    struct request *request = slots_find(&peer->lane->cancellations, cancellation);

    if (!request || partner_process(&request->partner) != peer->process) return;
    slots_remove(&peer->lane->cancellations, cancellation);
    request->cancelling = false;
    request->cancelled = worked;
    if (request->stage != STAGE_SENT) return;

    int cut = worked ? partner_cut(&request->partner) : MPI_SUCCESS;
    request->cancelled &= !cut;
    request->stage = STAGE_NONE;
    request_complete(request, cut);
}

static void take_back(struct peer *peer, struct packet_head head)
{
    struct arrival *arrival = (struct arrival *)match_find_numbered(&peer->lane->matcher, peer->process, head.tag);
    struct packet_head result = {PACKET_CANCEL_RESULT, head.context, .source = -1, .tag = !!arrival};

    if (arrival) {
        if (arrival->kind == PACKET_OFFER) result.source = (int32_t)((const struct offer *)arrival->payload)->transfer;
        if (device.observer) device.observer->withdrawn(peer->process, arrival->message.number);
        receive_discard(arrival);
    }
    peer_send(peer, result, (struct payload){0}, NULL);
}

void cancel_continue(struct peer *peer, struct packet_head head)
{
    if (head.kind == PACKET_CANCEL) {
        take_back(peer, head);
    } else {
        rendezvous_withdraw(peer, head.source);
        conclude(peer, head.context, head.tag);
    }
}

void cancellations_fail(struct peer *peer)
{
    for (uint32_t cancellation = 0; cancellation < peer->lane->cancellations.used; cancellation++)
        conclude(peer, cancellation, false);
}
