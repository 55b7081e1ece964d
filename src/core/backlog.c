/* Sending packets. One that finds no room, or no credit, waits in its peer's backlog, and only credit overtakes it. */
#include "base/memory.h"
#include "core/lane.h"

struct waiting_packet {
    struct list link;
    struct packet_head head;
    struct payload payload;
    struct request *request;
    char copy[];
};

static void write_payload(char *to, const struct payload *payload, bool is_shared)
{
    copy_bytes(to, payload->prefix, payload->prefix_length);
    if (payload->bytes)
        buffer_publish(payload->data, payload->offset, to + payload->prefix_length, payload->bytes, is_shared);
}

static int64_t cost_of(struct packet_head head, const struct payload *payload)
{
    return head.kind == PACKET_EAGER ? (int64_t)payload->bytes + EAGER_OVERHEAD : 0;
}

static bool transmit(struct peer *peer, struct packet_head head, const struct payload *payload)
{
    size_t length = payload->prefix_length + payload->bytes;
    int64_t cost = cost_of(head, payload);
    char *room = unlikely(peer->error || cost > peer->credit) ? NULL : peer_reserve(peer, length);

    if (!room) return false;
    write_payload(room, payload, peer->near);
    if (!peer_commit(peer->lane, peer, head, length)) return false;
    peer->credit -= cost;
    peer->controls_sent += head.kind > PACKET_OFFER;
    if (unlikely(device.observer)) observe_packet(peer, true, head, length);
    return true;
}

bool peer_try_send(struct peer *peer, struct packet_head head, const struct payload *payload)
{
    return list_is_empty(&peer->backlog) && transmit(peer, head, payload);
}

/* An eager message has room to become an offer. */
static void enqueue(struct peer *peer, struct list *before, struct packet_head head, const struct payload *payload,
                    struct request *request)
{
    size_t copied = request ? sizeof(struct offer) : payload->prefix_length + payload->bytes;
    struct waiting_packet *packet = memory_allocate(sizeof *packet + copied);

    packet->head = head;
    packet->request = request;
    packet->payload = request ? *payload : (struct payload){.prefix = packet->copy, .prefix_length = copied};
    if (!request) write_payload(packet->copy, payload, false);
    if (list_is_empty(&peer->backlog)) list_append(&peer->lane->backlogged_peers, &peer->backlogged);
    list_append(before, &packet->link);
    peer->eager_limit = -1;
    peer->lane->counters.backlogged_packets++;
}

void peer_send(struct peer *peer, struct packet_head head, struct payload payload, struct request *request)
{
    int err = peer_reach(peer);

    if (!err && !peer_try_send(peer, head, &payload))
        enqueue(peer, &peer->backlog, head, &payload, request);
    else if (request)
        send_finish(request, err);
}

void peer_send_first(struct peer *peer, struct packet_head head, struct payload payload)
{
    if (!peer_reach(peer) && !transmit(peer, head, &payload)) enqueue(peer, peer->backlog.next, head, &payload, NULL);
}

void backlog_do_without_credit(struct peer *peer)
{
    int64_t credit = peer->credit;

    list_for_each(link, &peer->backlog) {
        struct waiting_packet *packet = CONTAINER_OF(link, struct waiting_packet, link);
        if (!packet->request || (credit -= cost_of(packet->head, &packet->payload)) >= 0) continue;

        struct offer offer = rendezvous_begin(packet->request, peer, false);
        packet->head.kind = PACKET_OFFER;
        packet->payload = (struct payload){.prefix = memcpy(packet->copy, &offer, sizeof offer), sizeof offer};
        if (partner_cut(&packet->request->partner)) cancel_send(packet->request);
        packet->request = NULL;
    }
}

bool backlog_matters(const struct peer *peer)
{
    list_for_each(link, &peer->backlog) {
        struct packet_head head = CONTAINER_OF(link, struct waiting_packet, link)->head;
        if (head.kind != PACKET_NOTICE || head.context != SERVICE_DIAGNOSIS) return true;
    }
    return false;
}

static void retire_first(struct peer *peer, int err)
{
    struct waiting_packet *packet = CONTAINER_OF(list_pop(&peer->backlog), struct waiting_packet, link);

    if (packet->request) send_finish(packet->request, err);
    free(packet);
    peer->lane->counters.backlogged_packets--;
    if (!list_is_empty(&peer->backlog)) return;
    list_remove(&peer->backlogged);
    peer_allow_fast_sends(peer);
}

static bool flush(struct peer *peer)
{
    bool moved = false;

    while (!list_is_empty(&peer->backlog)) {
        struct waiting_packet *packet = CONTAINER_OF(peer->backlog.next, struct waiting_packet, link);
        int64_t cost = cost_of(packet->head, &packet->payload);

        if (cost > peer->credit) credit_wish(peer, cost);
        if (!transmit(peer, packet->head, &packet->payload)) break;
        retire_first(peer, MPI_SUCCESS);
        moved = true;
    }
    return moved;
}

bool backlogs_flush(struct lane *lane)
{
    bool moved = false;

    list_for_each_safe(link, &lane->backlogged_peers) moved |= flush(CONTAINER_OF(link, struct peer, backlogged));
    return moved;
}

void backlog_fail(struct peer *peer)
{
    while (!list_is_empty(&peer->backlog)) retire_first(peer, peer->error);
}

bool device_is_backlogged(struct lane *lane, int process)
{
    const struct peer *peer = lane->peers[process];

    return peer && (!list_is_empty(&peer->backlog) || ofi_is_backlogged(&peer->fabric));
}

size_t device_notice_limit(struct lane *lane, int process)
{
    struct peer *peer = peer_of(lane, process);

    return peer_reach(peer) ? NOTICE_MINIMUM : MAX(peer->eager_limit_when_clear, NOTICE_MINIMUM);
}

int device_notify(struct lane *lane, int process, enum service service, const void *head, size_t head_length,
                  const struct buffer *data, MPI_Count offset, size_t bytes)
{
    struct peer *peer = peer_of(lane, process);

    peer_send(peer, (struct packet_head){.kind = PACKET_NOTICE, .context = service},
              (struct payload){head, head_length, data, offset, bytes}, NULL);
    return peer->error;
}
