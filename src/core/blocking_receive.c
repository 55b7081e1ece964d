/* The blocking receive. With nothing else to match, a short message goes from the transport straight to the buffer,
 * past the matcher and without a request. */
#include "base/lock.h"
#include "core/engine.h"
#include "core/status.h"

/* How often it looks at its source alone before it takes the general way. */
enum { RING_LOOKS = 2000, FABRIC_LOOKS = 200, RECEIVES_PER_POLL = 256 };

static ALWAYS_INLINE int patience(int looks)
{
    return device_shares_core() || engine_has_work() ? 1 : looks;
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
    ring_release(&peer->shm.in, packet.length_in_ring);
    conclude(peer, head, packet.length, status);
    return true;
}

static ALWAYS_INLINE bool from_ring(struct peer *peer, const struct partner *from, const struct buffer *data,
                                    MPI_Status *status)
{
    const struct cell *cell;

    for (int looks = patience(RING_LOOKS); !(cell = ring_peek(&peer->shm.in));)
        if (!--looks) return false;
    return take_cell(peer, cell, from, data, status);
}

/* The rings take turns, so that one busy sender cannot starve the others. */
static ALWAYS_INLINE bool from_any_ring(const struct partner *from, const struct buffer *data, MPI_Status *status)
{
    if (engine.fabric || !engine.caller_count) return false;
    for (int looks = patience(RING_LOOKS); looks--;) {
        if (++engine.last_caller >= engine.caller_count) engine.last_caller = 0;

        struct peer *peer = engine.callers[engine.last_caller];
        const struct cell *cell = ring_peek(&peer->shm.in);
        if (cell) return take_cell(peer, cell, from, data, status);
    }
    return false;
}

static ALWAYS_INLINE bool from_fabric(struct peer *peer, const struct partner *from, const struct buffer *data,
                                      MPI_Status *status)
{
    struct ofi_packet packet;
    enum ofi_look look;

    for (int looks = patience(FABRIC_LOOKS); (look = ofi_look_for(&peer->fabric, peer->card.identity, &packet));)
        if (look == LOOK_DISTURBED || !--looks || progress_poll_rings() || lock_is_wanted()) return false;
    if (unlikely(!fits(from, data, packet.head, packet.length))) {
        progress_deliver(peer, packet.head, packet.payload, packet.length);
        return false;
    }
    buffer_unpack(data, 0, packet.payload, packet.length);
    conclude(peer, packet.head, packet.length, status);
    return true;
}

static ALWAYS_INLINE bool receive_directly(const struct partner *from, const struct buffer *data, MPI_Status *status)
{
    if (unlikely(engine.matcher.posted.count || engine.matcher.unexpected.count)) return false;
    if (unlikely(from->rank < 0)) return from->rank == MPI_ANY_SOURCE && from_any_ring(from, data, status);

    struct peer *peer = engine.peers[partner_process(from)];
    if (unlikely(!peer)) return false;
    if (peer->shm.in.ring) return from_ring(peer, from, data, status);
    return !peer->near && peer->fabric.state == LINK_READY && from_fabric(peer, from, data, status);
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
    /* A program whose receives never wait must still serve the other ranks. */
    if (unlikely(++engine.direct_receives % RECEIVES_PER_POLL == 0)) device_poll();
    if (likely(receive_directly(from, data, status))) return MPI_SUCCESS;
    return receive_by_request(&PARTNER_COPY(from), &BUFFER_COPY(data), status);
}
