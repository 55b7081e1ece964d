/* Cancelling. A send has usually left already, so its receiver is asked to drop the message if it is still unmatched.
 */
#include "core/engine.h"

int cancel_receive(struct request *request)
{
    if (request->stage != STAGE_POSTED) return MPI_SUCCESS;
    match_unpost(&engine.matcher, &request->match);
    request->stage = STAGE_NONE;
    request->cancelled = true;
    request_complete(request, MPI_SUCCESS);
    return MPI_SUCCESS;
}

int cancel_send(struct request *request)
{
    struct peer *peer;

    if (request->stage == STAGE_NONE || request->cancelling || request->then_is_due) return MPI_SUCCESS;
    if (peer_reach(partner_process(&request->partner), &peer)) return MPI_SUCCESS;

    struct packet_head head = {PACKET_CANCEL, slots_add(&engine.cancellations, request),
                               .tag = (int32_t)request->number};
    request->cancelling = true;
    request->state = REQUEST_PENDING;
    peer_send(peer, head, (struct payload){0}, NULL);
    return MPI_SUCCESS;
}

struct search {
    struct peer *peer;
    uint32_t number;
    bool found;
};

static void discard_if_sought(struct match_entry *entry, void *context)
{
    struct arrival *arrival = CONTAINER_OF(entry, struct arrival, message.match);
    struct search *search = context;

    if (arrival->peer != search->peer || arrival->number != search->number) return;
    if (engine.observer) engine.observer->withdrawn(arrival->peer->process, arrival->number);
    receive_discard(arrival);
    search->found = true;
}

static void conclude(struct peer *peer, uint32_t cancellation, bool worked)
{
    struct request *request = slots_find(&engine.cancellations, cancellation);

    if (!request || partner_process(&request->partner) != peer->process) return;
    slots_remove(&engine.cancellations, cancellation);
    if (worked) rendezvous_withdraw(peer, request->number);
    request->cancelling = false;
    if (request->stage != STAGE_SENT) return;
    request->cancelled = worked;
    request->stage = STAGE_NONE;
    request_complete(request, MPI_SUCCESS);
}

void cancel_continue(struct peer *peer, struct packet_head head)
{
    if (head.kind == PACKET_CANCEL_RESULT) {
        conclude(peer, head.context, head.tag);
        return;
    }
    struct search search = {peer, (uint32_t)head.tag, false};
    match_visit(&engine.matcher.unexpected, discard_if_sought, &search);
    peer_send(peer, (struct packet_head){PACKET_CANCEL_RESULT, head.context, .tag = search.found}, (struct payload){0},
              NULL);
}

void cancellations_fail(struct peer *peer)
{
    for (uint32_t cancellation = 0; cancellation < engine.cancellations.used; cancellation++)
        conclude(peer, cancellation, false);
}
