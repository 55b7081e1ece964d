/* Long messages whose data goes ahead of the receiver's answer. Where a receiver cannot read a sender that computes,
 * this is what lets the two overlap. The sender pays with credit, as for an eager message. */
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "core/transfer.h"
#include "runtime/runtime.h"

/* A socket's buffers take no more. */
enum { LONGEST_AHEAD = 2 << 20 };

/* Where the data arrives: in its receive's buffer if that is ready for it, and otherwise in `copy`. */
struct landing {
    struct tally tally;
    struct peer *peer;
    struct request *receive;
    bool is_held, has_copy;
    struct list link; /* among the lane's failed ones */
    char copy[];
};

static bool could_go_ahead(const struct peer *peer, MPI_Count bytes)
{
    return !peer->near && bytes > peer->packet_limit && bytes <= LONGEST_AHEAD && !settings.eager_limit &&
           !is_stranger(peer->process) && ofi_can_send_ahead(&peer->fabric, bytes);
}

bool ahead_send(struct request *send, struct peer *peer, struct packet_head head)
{
    struct offer offer = {buffer_size(&send->data), UINT32_MAX, OFFER_AHEAD, .serial = send->number};

    if (!could_go_ahead(peer, offer.bytes) || offer.bytes + EAGER_OVERHEAD > peer->credit ||
        !buffer_is_one_run(&send->data) || !peer_try_send(peer, head, &PAYLOAD_OF(offer)))
        return false;
    peer->credit -= offer.bytes + EAGER_OVERHEAD;
    peer->lane->counters.fabric_bytes_sent += offer.bytes;

    struct transfer *transfer = transfer_new(send, peer, offer.bytes);
    transfer_enter_fabric(transfer);
    ofi_send_ahead(&peer->fabric, buffer_start(&send->data), offer.bytes,
                   ofi_tag_ahead(peer->card.fabric.secret, job.rank, offer.serial), &transfer->tally);
    tally_count_off(&transfer->tally, MPI_SUCCESS);
    return true;
}

void ahead_invite(struct peer *peer, MPI_Count bytes)
{
    if (could_go_ahead(peer, bytes)) credit_widen_to(peer, 2 * (bytes + EAGER_OVERHEAD));
}

bool ahead_is_sound(const struct peer *peer, const struct offer *offer)
{
    return offer->bytes > 0 && offer->bytes <= LONGEST_AHEAD && !offer->place.address && !is_stranger(peer->process);
}

/* ---- The receiver ---- */

static void settle(struct landing *landing)
{
    struct request *receive = landing->receive;
    int err = landing->tally.error;

    if (landing->tally.pending) return;
    landing->receive = NULL;
    if (receive && landing->has_copy && !err) buffer_unpack(&receive->data, 0, landing->copy, receive->bytes);
    if (receive) request_complete(receive, err);
    if (landing->is_held) return;

    /* The provider may still write what it has of a lost peer's. */
    if (err && landing->has_copy)
        list_append(&landing->peer->lane->failed_landings, &landing->link);
    else
        free(landing);
}

static void finish_landing(struct tally *tally)
{
    struct landing *landing = CONTAINER_OF(tally, struct landing, tally);

    landing->peer->landings--;
    settle(landing);
}

static struct landing *land(struct peer *peer, const struct offer *offer, struct request *receive)
{
    bool has_copy = !receive || receive->bytes < offer->bytes || !buffer_is_one_run(&receive->data);
    struct landing *landing = memory_allocate(sizeof *landing + (has_copy ? offer->bytes : 0));

    if (!peer_reach(peer) && peer->near) peer_violates(peer, "data ahead, though it is on this node");
    *landing = (struct landing){
        {.pending = 1, .drained = finish_landing}, peer, receive, .is_held = !receive, .has_copy = has_copy};
    peer->landings++;
    if (!peer->error)
        ofi_receive_ahead(&peer->fabric, has_copy ? landing->copy : buffer_start(&receive->data), offer->bytes,
                          ofi_tag_ahead(peer->lane->card.fabric.secret, peer->process, offer->serial), &landing->tally);
    return landing;
}

static struct landing *landing_of(const struct offer *offer)
{
    return (struct landing *)(uintptr_t)offer->place.address;
}

void ahead_hold(struct peer *peer, struct offer *offer)
{
    struct landing *landing = land(peer, offer, NULL);

    offer->place.address = (uintptr_t)landing;
    tally_count_off(&landing->tally, peer->error);
}

void ahead_let_go(const struct offer *offer)
{
    landing_of(offer)->is_held = false;
    settle(landing_of(offer));
}

void ahead_receive(struct request *receive, struct peer *peer, const struct offer *offer)
{
    struct landing *landing = landing_of(offer);

    if (landing) {
        landing->receive = receive;
        settle(landing);
    } else {
        landing = land(peer, offer, receive);
        tally_count_off(&landing->tally, peer->error);
    }
}

void ahead_free_failed(struct lane *lane)
{
    while (!list_is_empty(&lane->failed_landings))
        free(CONTAINER_OF(list_pop(&lane->failed_landings), struct landing, link));
}
