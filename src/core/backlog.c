/* Sending packets. One that finds no room waits in its peer's backlog, and nothing overtakes it. */
#include "base/memory.h"
#include "core/engine.h"

struct waiting_packet {
    struct list link;
    struct packet_head head;
    struct payload payload;
    struct request *request;
    char copy[];
};

static void write_payload(char *to, const struct payload *payload)
{
    copy_bytes(to, payload->prefix, payload->prefix_length);
    if (payload->bytes) buffer_pack(payload->data, payload->offset, to + payload->prefix_length, payload->bytes);
}

static bool transmit(struct peer *peer, struct packet_head head, const struct payload *payload)
{
    size_t length = payload->prefix_length + payload->bytes;
    char *room = unlikely(peer->error) ? NULL : peer_reserve(peer, length);

    if (!room) return false;
    write_payload(room, payload);
    if (!peer_commit(peer, head, length)) return false;
    peer->controls_sent += head.kind > PACKET_OFFER;
    if (unlikely(engine.observer)) observe_packet(peer, true, head, length);
    return true;
}

bool peer_try_send(struct peer *peer, struct packet_head head, const struct payload *payload)
{
    return list_is_empty(&peer->backlog) && transmit(peer, head, payload);
}

static void enqueue(struct peer *peer, struct packet_head head, const struct payload *payload, struct request *request)
{
    size_t copied = request ? 0 : payload->prefix_length + payload->bytes;
    struct waiting_packet *packet = memory_allocate(sizeof *packet + copied);

    packet->head = head;
    packet->request = request;
    packet->payload = request ? *payload : (struct payload){.prefix = packet->copy, .prefix_length = copied};
    if (!request) write_payload(packet->copy, payload);
    if (list_is_empty(&peer->backlog)) list_append(&engine.backlogged_peers, &peer->backlogged);
    list_append(&peer->backlog, &packet->link);
    peer->eager_limit = -1;
    engine.counters.backlogged_packets++;
}

void peer_send(struct peer *peer, struct packet_head head, struct payload payload, struct request *request)
{
    int err = peer_reach(peer->process, &peer);

    if (!err && !peer_try_send(peer, head, &payload))
        enqueue(peer, head, &payload, request);
    else if (request)
        send_finish(request, err);
}

static void retire_first(struct peer *peer, int err)
{
    struct waiting_packet *packet = CONTAINER_OF(list_pop(&peer->backlog), struct waiting_packet, link);

    if (packet->request) send_finish(packet->request, err);
    free(packet);
    engine.counters.backlogged_packets--;
    if (!list_is_empty(&peer->backlog)) return;
    list_remove(&peer->backlogged);
    peer_allow_fast_sends(peer);
}

bool backlogs_flush(void)
{
    bool moved = false;

    list_for_each_safe(link, &engine.backlogged_peers) {
        struct peer *peer = CONTAINER_OF(link, struct peer, backlogged);
        while (!list_is_empty(&peer->backlog)) {
            struct waiting_packet *packet = CONTAINER_OF(peer->backlog.next, struct waiting_packet, link);
            if (!transmit(peer, packet->head, &packet->payload)) break;
            retire_first(peer, MPI_SUCCESS);
            moved = true;
        }
    }
    return moved;
}

void backlog_fail(struct peer *peer)
{
    while (!list_is_empty(&peer->backlog)) retire_first(peer, peer->error);
}

bool device_is_backlogged(int process)
{
    const struct peer *peer = engine.peers[process];

    return peer && (!list_is_empty(&peer->backlog) || ofi_is_backlogged(&peer->fabric));
}

size_t device_notice_limit(int process)
{
    struct peer *peer;

    return peer_reach(process, &peer) ? NOTICE_MINIMUM : MAX(peer->eager_limit_when_clear, NOTICE_MINIMUM);
}

int device_notify(int process, enum service service, const void *head, size_t head_length, const struct buffer *data,
                  MPI_Count offset, size_t bytes)
{
    struct peer *peer = peer_of(process);

    peer_send(peer, (struct packet_head){.kind = PACKET_NOTICE, .context = service},
              (struct payload){head, head_length, data, offset, bytes}, NULL);
    return peer->error;
}
