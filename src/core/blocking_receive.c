/* The blocking receive. With nothing else to match, a short message goes from the transport straight to the buffer,
 * past the matcher and without a request. */
#include "base/lock.h"
#include "core/lane.h"
#include "core/status.h"

/* How often it looks at its source alone before it takes the general way. */
enum { RING_LOOKS = 600, FABRIC_LOOKS = 200, RECEIVES_PER_POLL = 256 };

/* The first few hundred nanoseconds go without a pause, which would delay the answer that is likely to come in them. */
enum { PAUSED_LOOKS = RING_LOOKS - 500 };

static ALWAYS_INLINE int patience(const struct lane *lane, int looks)
{
    return device_shares_core() || lane_has_work(lane) ? 1 : looks;
}

static ALWAYS_INLINE bool fits(const struct partner *from, const struct buffer *data, struct packet_head head,
                               size_t length)
{
    return head.kind == PACKET_EAGER && length <= (size_t)buffer_size(data) &&
           match_accepts(pattern_of(from), envelope_of(head));
}

static ALWAYS_INLINE void conclude(struct peer *peer, struct packet_head head, size_t length, MPI_Status *status)
{
    status_set(status, head.source, head.tag, length);
    peer->messages_received++;
    owe_credit(peer, length);
}

static ALWAYS_INLINE bool take_cell(struct peer *peer, const struct cell *cell, const struct partner *from,
                                    const struct buffer *data, MPI_Status *status)
{
    struct packet_head head = cell->head;
    struct link_packet packet = link_open(&peer->shm, cell);

    if (unlikely(!packet.payload || !fits(from, data, head, packet.length))) return false;
    buffer_unpack(data, 0, packet.payload, packet.length);
    link_release(&peer->shm, &packet);
    conclude(peer, head, packet.length, status);
    return true;
}

static ALWAYS_INLINE bool from_ring(struct lane *lane, struct peer *peer, const struct partner *from,
                                    const struct buffer *data, MPI_Status *status)
{
    const struct cell *cell;

    for (int looks = patience(lane, RING_LOOKS); !(cell = link_peek(&peer->shm));) {
        if (!--looks) return false;
        if (looks < PAUSED_LOOKS) cpu_relax();
    }
    return take_cell(peer, cell, from, data, status);
}

/* The rings take turns, so that one busy sender cannot starve the others. */
static ALWAYS_INLINE bool from_any_ring(struct lane *lane, const struct partner *from, const struct buffer *data,
                                        MPI_Status *status)
{
    const struct links *watched = &lane->mailbox.watched;

    if (lane->fabric || !watched->count) return false;
    for (int looks = patience(lane, RING_LOOKS); looks-- && !mailbox_is_ringing(&lane->mailbox);) {
        if (++lane->last_sender >= watched->count) lane->last_sender = 0;

        struct peer *peer = peer_of_link(watched->items[lane->last_sender]);
        const struct cell *cell = link_peek(&peer->shm);
        if (cell) return take_cell(peer, cell, from, data, status);
        if (looks < PAUSED_LOOKS) cpu_relax();
    }
    return false;
}

static ALWAYS_INLINE bool from_fabric(struct lane *lane, struct peer *peer, const struct partner *from,
                                      const struct buffer *data, MPI_Status *status)
{
    struct ofi_packet packet;
    enum ofi_look look;

    for (int looks = patience(lane, FABRIC_LOOKS); (look = ofi_look_for(&peer->fabric, peer->card.identity, &packet));)
        if (look == LOOK_DISTURBED || !--looks || progress_poll_rings(lane) || lock_is_wanted()) return false;
    if (unlikely(!fits(from, data, packet.head, packet.length))) {
        progress_deliver(peer, packet.head, packet.payload, packet.length);
        return false;
    }
    buffer_unpack(data, 0, packet.payload, packet.length);
    conclude(peer, packet.head, packet.length, status);
    return true;
}

static ALWAYS_INLINE bool receive_directly(struct lane *lane, const struct partner *from, const struct buffer *data,
                                           MPI_Status *status)
{
    if (unlikely(lane->matcher.posted.count || lane->matcher.unexpected.count || partner_cut(from))) return false;
    if (unlikely(from->rank < 0)) return from->rank == MPI_ANY_SOURCE && from_any_ring(lane, from, data, status);

    struct peer *peer = lane->peers[partner_process(from)];
    if (unlikely(!peer)) return false;
    if (peer->shm.in.ring.ring) return from_ring(lane, peer, from, data, status);
    return !peer->near && peer->fabric.state == LINK_READY && from_fabric(lane, peer, from, data, status);
}

static NOINLINE int receive_by_request(const struct partner *from, const struct buffer *data, MPI_Status *status)
{
    struct request *request = device_ireceive(from, data);
    int err = device_wait(request);

    status_set(status, request->source, request->tag, request->bytes);
    request_free(request);
    return err;
}

FAST_PATH int device_receive(const struct partner *from, const struct buffer *data, MPI_Status *status)
{
    struct lane *lane = from->comm->lane;

    /* A program whose receives never wait must still serve the other ranks. */
    if (unlikely(++lane->direct_receives % RECEIVES_PER_POLL == 0)) device_poll();
    if (likely(receive_directly(lane, from, data, status))) return MPI_SUCCESS;
    return receive_by_request(&PARTNER_COPY(from), &BUFFER_COPY(data), status);
}
