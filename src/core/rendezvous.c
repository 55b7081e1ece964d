/* Messages that move only once they are matched. protocol.h tells the story. */
#include "base/memory.h"
#include "core/events.h"
#include "core/transfer.h"
#include "runtime/runtime.h"
#include "shm/single_copy.h"

struct transfer *transfer_new(struct request *request, struct peer *peer, MPI_Count bytes)
{
    struct transfer *transfer = memory_allocate(sizeof *transfer);

    *transfer = (struct transfer){.request = request, .peer = peer, .bytes = bytes};
    list_init(&transfer->link);
    transfer->number = slots_add(&peer->lane->transfers, transfer);
    list_append(&peer->transfers, &transfer->of_peer);
    return transfer;
}

void transfer_finish(struct transfer *transfer, int err)
{
    struct request *request = transfer->request;

    list_remove(&transfer->link);
    request->lane->long_sends -= transfer->is_long_send;
    if (transfer->region) ofi_deregister(transfer->region);
    slots_remove(&request->lane->transfers, transfer->number);
    list_remove(&transfer->of_peer);
    free(transfer);
    if (request->class == &send_class)
        send_finish(request, err);
    else
        request_complete(request, err);
}

static void finish_in_fabric(struct tally *tally)
{
    transfer_finish(CONTAINER_OF(tally, struct transfer, tally), tally->error);
}

void transfer_enter_fabric(struct transfer *transfer)
{
    transfer->state = TRANSFER_IN_FABRIC;
    transfer->tally = (struct tally){.pending = 1, .drained = finish_in_fabric};
}

void transfer_say_done(struct peer *peer, uint32_t peers_number, uint32_t serial)
{
    peer_send(peer, (struct packet_head){PACKET_DONE, peers_number, .tag = (int32_t)serial}, (struct payload){0}, NULL);
}

/* ---- The sender ---- */

/* Memory that cannot be registered goes in packets, like data that is scattered or short. */
static enum offer_kind choose_offer(struct transfer *transfer, struct remote_address *place)
{
    const struct buffer *data = &transfer->request->data;
    const struct peer *peer = transfer->peer;

    if (!buffer_is_one_run(data)) return OFFER_PLAIN;
    if (peer->near) {
        place->address = (uintptr_t)buffer_start(data);
        return OFFER_READABLE;
    }
    if (transfer->bytes <= peer->eager_limit_when_clear) return OFFER_PLAIN;
    if (!ofi_abilities(peer->lane->fabric)->bulk_by_read) return OFFER_CONTIGUOUS;
    return ofi_register(peer->lane->fabric, buffer_start(data), transfer->bytes, REGION_OFFERED, &transfer->region,
                        place)
               ? OFFER_PLAIN
               : OFFER_READABLE;
}

struct offer rendezvous_begin(struct request *send, struct peer *peer, bool enclose)
{
    const struct partner *to = &send->partner;
    struct transfer *transfer = transfer_new(send, peer, buffer_size(&send->data));
    struct offer offer = {.bytes = transfer->bytes, .transfer = transfer->number, .serial = send->number};

    transfer->serial = offer.serial;
    transfer->is_long_send = peer->near && transfer->bytes > LONG_TRANSFER;
    peer->lane->long_sends += transfer->is_long_send;
    offer.kind = enclose ? OFFER_ENCLOSED : choose_offer(transfer, &offer.place);
    EVENT(EVENT_RENDEZVOUS_OFFERED, to->comm, to->channel, to->rank, to->tag, offer.bytes);
    return offer;
}

bool rendezvous_needs_sender(struct peer *peer, const struct buffer *data)
{
    if (peer->process == job.rank) return false;
    if (!buffer_is_one_run(data)) return true;
    if (peer->near) return !single_copy_works(&peer->shm);

    const struct ofi_abilities *abilities = ofi_abilities(peer->lane->fabric);
    return !abilities->bulk_by_read || !abilities->works_unattended ||
           buffer_size(data) <= peer->eager_limit_when_clear;
}

static bool take_acceptance(struct transfer *transfer, const struct acceptance *acceptance, size_t length)
{
    const struct buffer *data = &transfer->request->data;
    struct peer *peer = transfer->peer;

    if (length != sizeof *acceptance || acceptance->bytes <= 0 || acceptance->bytes > transfer->bytes) return false;
    transfer->bytes = acceptance->bytes;
    transfer->peers_number = acceptance->transfer;
    if (acceptance->kind == ACCEPT_PACKETS) {
        transfer->state = TRANSFER_STREAMING_OUT;
        list_append(&peer->lane->streams, &transfer->link);
        return true;
    }
    if (peer->near || !buffer_is_one_run(data)) return false;
    transfer_enter_fabric(transfer);
    ofi_send_bulk(&peer->fabric, buffer_start(data), transfer->bytes, acceptance->tag, &transfer->tally);
    peer->lane->counters.fabric_bytes_sent += transfer->bytes;
    tally_count_off(&transfer->tally, MPI_SUCCESS);
    return true;
}

/* ---- The receiver ---- */

void transfer_ask_for_data(struct transfer *transfer, enum acceptance_kind kind, uint64_t tag)
{
    struct acceptance acceptance = {transfer->bytes, transfer->number, kind, tag};
    struct packet_head head = {PACKET_ACCEPT, transfer->peers_number, .tag = (int32_t)transfer->serial};

    if (kind == ACCEPT_PACKETS) transfer->state = TRANSFER_STREAMING_IN;
    peer_send(transfer->peer, head, PAYLOAD_OF(acceptance), NULL);
}

/* A read fails when this end's buffer cannot be registered, and then packets still work. */
static void finish_reading(struct tally *tally)
{
    struct transfer *transfer = CONTAINER_OF(tally, struct transfer, tally);

    if (tally->error) {
        transfer_ask_for_data(transfer, ACCEPT_PACKETS, 0);
        return;
    }
    transfer_say_done(transfer->peer, transfer->peers_number, transfer->serial);
    transfer_finish(transfer, MPI_SUCCESS);
}

static void fetch(struct transfer *transfer, const struct offer *offer)
{
    const struct buffer *data = &transfer->request->data;
    struct ofi_link *link = &transfer->peer->fabric;
    bool zero_copy = !transfer->peer->near && offer->kind != OFFER_PLAIN && buffer_is_one_run(data);
    uint64_t tag;

    transfer_enter_fabric(transfer);
    if (offer->kind == OFFER_READABLE) transfer->tally.drained = finish_reading;
    if (zero_copy && offer->kind == OFFER_READABLE)
        ofi_read(link, buffer_start(data), transfer->bytes, offer->place, &transfer->tally);
    else if (zero_copy && ofi_receive_bulk(link, buffer_start(data), transfer->bytes, &tag, &transfer->tally))
        transfer_ask_for_data(transfer, ACCEPT_TAGGED, tag);
    else
        transfer_ask_for_data(transfer, ACCEPT_PACKETS, 0);
    if (transfer->state == TRANSFER_IN_FABRIC) tally_count_off(&transfer->tally, MPI_SUCCESS);
}

static struct transfer *find(const struct peer *peer, uint32_t number)
{
    struct transfer *transfer = slots_find(&peer->lane->transfers, number);

    return transfer && transfer->peer == peer ? transfer : NULL;
}

void rendezvous_answer(struct request *receive, struct peer *peer, const struct offer *offer)
{
    const struct transfer *own = peer->process == job.rank ? find(peer, offer->transfer) : NULL;
    int err = peer_reach(peer);

    if (offer->kind == OFFER_ENCLOSED) {
        buffer_unpack(&receive->data, 0, offer + 1, receive->bytes);
    } else if (err) {
        request_complete(receive, err);
        return;
    } else if (own && own->bytes == offer->bytes) {
        buffer_copy(&receive->data, &own->request->data, receive->bytes);
    } else if (receive->bytes) {
        struct transfer *transfer = transfer_new(receive, peer, receive->bytes);
        transfer->peers_number = offer->transfer;
        transfer->serial = offer->serial;
        if (peer->near && offer->kind == OFFER_READABLE)
            stream_receive(transfer, offer->place.address);
        else
            fetch(transfer, offer);
        if (offer->kind == OFFER_CONTIGUOUS) ahead_invite(peer, offer->bytes);
        return;
    }
    transfer_say_done(peer, offer->transfer, offer->serial);
    request_complete(receive, MPI_SUCCESS);
}

/* ---- Both ---- */

static bool advance(struct transfer *transfer, uint32_t kind, const void *payload, size_t length)
{
    if (kind == PACKET_DATA) return transfer->state == TRANSFER_STREAMING_IN && stream_take(transfer, payload, length);
    if (transfer->state != TRANSFER_OFFERED && (kind != PACKET_DONE || transfer->state != TRANSFER_STREAMING_OUT))
        return false;
    if (kind == PACKET_ACCEPT) return take_acceptance(transfer, payload, length);
    transfer_finish(transfer, MPI_SUCCESS);
    return true;
}

void rendezvous_continue(struct peer *peer, struct packet_head head, const void *payload, size_t length)
{
    struct transfer *transfer = find(peer, head.context);

    if (transfer && transfer->serial == (uint32_t)head.tag && advance(transfer, head.kind, payload, length)) return;
    if (!peer->near || head.kind == PACKET_ACCEPT) peer_violates(peer, "a packet that fits no transfer");
}

void rendezvous_withdraw(struct peer *peer, uint32_t number)
{
    struct transfer *transfer = find(peer, number);

    if (transfer && transfer->state == TRANSFER_OFFERED) transfer_finish(transfer, MPI_SUCCESS);
}

void rendezvous_fail(struct peer *peer)
{
    while (!list_is_empty(&peer->transfers))
        transfer_finish(CONTAINER_OF(peer->transfers.next, struct transfer, of_peer), peer->error);
}

/* ---- Inspection ---- */

void rendezvous_visit_offers(struct lane *lane, request_visitor *visit, void *context)
{
    for (uint32_t number = 0; number < lane->transfers.used; number++) {
        struct transfer *transfer = slots_find(&lane->transfers, number);
        if (transfer && transfer->state == TRANSFER_OFFERED) visit(transfer->request, context);
    }
}

bool rendezvous_is_moving_data(const struct peer *peer)
{
    list_for_each(link, &peer->transfers)
        if (CONTAINER_OF(link, struct transfer, of_peer)->state != TRANSFER_OFFERED) return true;
    return peer->landings;
}

/* The data went with the offer, so all that is left is for a stand-in to wait for the receiver's answer. */
static void release_held_sends(struct lane *lane)
{
    struct buffer nothing = buffer_of_bytes(NULL, 0);

    for (uint32_t number = 0; number < lane->transfers.used; number++) {
        struct transfer *transfer = slots_find(&lane->transfers, number);
        if (!transfer || transfer->request->stage != STAGE_HELD) continue;

        struct request *send = transfer->request;
        transfer->request = request_for_message(&send_class, &send->partner, &nothing);
        transfer->request->number = send->number;
        request_free(transfer->request);
        send_finish(send, MPI_SUCCESS);
    }
}

void inspect_release_held_sends(void)
{
    for_each_lane(lane) release_held_sends(lane);
}
