/* Packets over a link on the node. A payload is in its cell, in the ring's circle, or in the sender's outbox. */
#pragma once

#include "shm/mailbox.h"

#include <string.h>

enum { SHORTEST_PARCEL = 512 };

/* Where to write the payload, or NULL while there is no room. */
static ALWAYS_INLINE void *link_reserve(struct shm_link *link, uint32_t length)
{
    return likely(length < SHORTEST_PARCEL) ? ring_reserve(&link->out.ring.end, length)
                                            : mailbox_reserve_long(link, length);
}

static ALWAYS_INLINE void link_commit(struct shm_link *link, struct packet_head head, uint32_t length)
{
    struct ring_end *end = &link->out.ring.end;
    const struct parcel *parcel = &link->out.parcel;

    if (likely(length < SHORTEST_PARCEL) || !parcel->length) {
        ring_commit(end, head, length, 0);
    } else {
        memcpy(ring_payload(end, sizeof *parcel), parcel, sizeof *parcel);
        ring_commit(end, head, sizeof *parcel, CELL_HOLDS_PARCEL);
    }
    if (unlikely(!atomic_load_explicit(&end->ring->is_watched, memory_order_relaxed))) mailbox_ring_bell(link);
}

/* The next packet's cell, or NULL. */
static ALWAYS_INLINE const struct cell *link_peek(const struct shm_link *link)
{
    return ring_peek(&link->in.ring);
}

struct link_packet {
    const char *payload; /* NULL when the cell points outside the sender's memory */
    uint32_t length, length_in_ring;
};

/* Finds the payload of the cell that link_peek has given. */
static ALWAYS_INLINE struct link_packet link_open(const struct shm_link *link, const struct cell *cell)
{
    const struct way_in *in = &link->in;
    uint32_t length = cell->length;
    struct parcel parcel;

    if (likely(length <= CELL_PAYLOAD)) return (struct link_packet){cell->payload, length, length};
    if (length <= ring_longest_payload(in->ring.capacity))
        return (struct link_packet){ring_payload(&in->ring, length), length, length};
    memcpy(&parcel, cell->payload, sizeof parcel);

    bool sound =
        length == (sizeof parcel | CELL_HOLDS_PARCEL) && (uint64_t)parcel.offset + parcel.length <= in->outbox_bytes;
    return (struct link_packet){sound ? in->theirs->outbox + parcel.offset : NULL, parcel.length, sizeof parcel};
}

static ALWAYS_INLINE void link_release(struct shm_link *link, const struct link_packet *packet)
{
    ring_release(&link->in.ring, packet->length_in_ring);
}

/* In a burst, short packets are given back together, by link_end_burst. A writer whose ring is full keeps reading the
 * count, and would take its cache line from the reader at every packet. */
static ALWAYS_INLINE void link_release_in_burst(struct shm_link *link, const struct link_packet *packet)
{
    ring_advance(&link->in.ring, packet->length_in_ring);
    if (packet->length >= SHORTEST_PARCEL) ring_report(&link->in.ring);
}

static ALWAYS_INLINE void link_end_burst(const struct shm_link *link)
{
    ring_report(&link->in.ring);
}
