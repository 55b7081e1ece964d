/* The data of a rendezvous, in packets. */
#include "base/clock.h"
#include "base/memory.h"
#include "core/transfer.h"
#include "shm/single_copy.h"

/* On a node a stream goes in pieces that both cores' caches hold, so that they copy side by side. */
enum { STREAM_PIECE = 16 << 10 };

/* A sender that is silent for this long has left. Its receiver then fetches the data, from the end, so much in a turn.
 */
#define LONGEST_SILENCE (10 * MICROSECOND)
enum { FETCHED_AT_ONCE = 256 << 10 };

static bool send_stream(struct transfer *transfer)
{
    struct peer *peer = transfer->peer;
    struct packet_head head = {PACKET_DATA, transfer->peers_number, .tag = (int32_t)transfer->serial};
    MPI_Count piece = peer->near ? MIN(STREAM_PIECE, peer->packet_limit / 2) : peer->packet_limit;
    MPI_Count before = transfer->moved;

    while (transfer->moved < transfer->bytes) {
        struct payload payload = {.data = &transfer->request->data,
                                  .offset = transfer->moved,
                                  .bytes = MIN(piece, transfer->bytes - transfer->moved)};
        if (!peer_try_send(peer, head, &payload)) return transfer->moved > before;
        transfer->moved += (MPI_Count)payload.bytes;
    }
    transfer_finish(transfer, MPI_SUCCESS);
    return true;
}

bool stream_take(struct transfer *transfer, const void *payload, size_t length)
{
    if ((MPI_Count)length > transfer->bytes - transfer->moved) return false;
    buffer_unpack(&transfer->request->data, transfer->moved, payload, length);
    transfer->moved += (MPI_Count)length;
    if (transfer->moved == transfer->bytes) transfer_finish(transfer, MPI_SUCCESS);
    return true;
}

/* ---- Fetching from the sender's memory ---- */

void stream_receive(struct transfer *transfer, uintptr_t source)
{
    struct lane *lane = transfer->peer->lane;

    transfer->source = source;
    list_append(&lane->streams, &transfer->link);
    if (lane->long_sends && transfer->bytes > LONG_TRANSFER && buffer_is_one_run(&transfer->request->data))
        transfer->state = TRANSFER_FETCHING;
    else
        transfer_ask_for_data(transfer, ACCEPT_PACKETS, 0);
}

static bool has_sender_left(struct transfer *transfer)
{
    uint32_t packets = transfer->peer->shm.in.ring.cells;

    if (!transfer->silent_since || packets != transfer->packets_heard) {
        transfer->packets_heard = packets;
        transfer->silent_since = clock_now();
        return false;
    }
    return clock_now() - transfer->silent_since > LONGEST_SILENCE;
}

static bool fetch_from_end(struct transfer *transfer)
{
    const struct buffer *data = &transfer->request->data;
    MPI_Count end = transfer->bytes - transfer->fetched, bytes = MIN(end - transfer->moved, FETCHED_AT_ONCE);
    char *scratch = buffer_is_one_run(data) ? NULL : memory_allocate(bytes);
    bool worked = single_copy_read(&transfer->peer->shm, transfer->source + end - bytes,
                                   scratch ? scratch : (char *)buffer_start(data) + end - bytes, bytes);

    if (worked && scratch) buffer_unpack(data, end - bytes, scratch, bytes);
    if (worked) transfer->fetched += bytes;
    free(scratch);
    return worked;
}

/* The sender may have come back, finished and reused its buffer during a fetch. Then all its packets are in the ring,
 * and they overwrite what was fetched. So that counts only once the ring is seen to be empty. */
static bool fetch_if_due(struct transfer *transfer)
{
    struct peer *peer = transfer->peer;
    bool has_asked = transfer->state == TRANSFER_STREAMING_IN;
    bool fetches = transfer->moved + transfer->fetched < transfer->bytes && (!has_asked || has_sender_left(transfer));

    if (fetches && !fetch_from_end(transfer)) {
        list_remove(&transfer->link);
        list_init(&transfer->link);
        if (!has_asked) transfer_ask_for_data(transfer, ACCEPT_PACKETS, 0);
        return !has_asked;
    }
    if (transfer->moved + transfer->fetched < transfer->bytes) return fetches;
    memory_fence();
    if (has_asked && peer->shm.in.ring.ring && link_peek(&peer->shm)) return fetches;
    transfer_say_done(peer, transfer->peers_number, transfer->serial);
    transfer_finish(transfer, MPI_SUCCESS);
    return true;
}

bool streams_tend(struct lane *lane)
{
    bool moved = false;

    list_for_each_safe(link, &lane->streams) {
        struct transfer *transfer = CONTAINER_OF(link, struct transfer, link);
        moved |= transfer->state == TRANSFER_STREAMING_OUT ? send_stream(transfer) : fetch_if_due(transfer);
    }
    return moved;
}
