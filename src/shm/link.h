/* Packets over a link on the node. A payload is in its cell, in the ring's circle, or in the sender's outbox. */
#pragma once

#include "shm/mailbox.h"

#include <string.h>

enum { SHORTEST_PARCEL = 512 };

/* Where to write the payload, or NULL while there is no room. */
static ALWAYS_INLINE void *link_reserve(struct shm_link *link, uint32_t length)
{
    return likely(length < SHORTEST_PARCEL) ? ring_reserve(&link->out, length) : mailbox_reserve_long(link, length);
}

static ALWAYS_INLINE void link_commit(struct shm_link *link, struct packet_head head, uint32_t length)
{
    if (likely(length < SHORTEST_PARCEL) || !link->parcel.length) {
        ring_commit(&link->out, head, length, 0);
    } else {
        memcpy(ring_payload(&link->out, sizeof link->parcel), &link->parcel, sizeof link->parcel);
        ring_commit(&link->out, head, sizeof link->parcel, CELL_HOLDS_PARCEL);
    }
    mailbox_wake(link->mailbox);
}

struct link_packet {
    const char *payload; /* NULL when the cell points outside the sender's memory */
    uint32_t length, length_in_ring;
};

/* Finds the payload of the cell that ring_peek has given. */
static ALWAYS_INLINE struct link_packet link_open(const struct shm_link *link, const struct cell *cell)
{
    uint32_t length = cell->length;
    struct parcel parcel;

    if (likely(length <= CELL_PAYLOAD)) return (struct link_packet){cell->payload, length, length};
    if (length <= ring_longest_payload(link->in.capacity))
        return (struct link_packet){ring_payload(&link->in, length), length, length};
    memcpy(&parcel, cell->payload, sizeof parcel);

    bool sound = length == (sizeof parcel | CELL_HOLDS_PARCEL) && link->mailbox &&
                 (uint64_t)parcel.offset + parcel.length <= OUTBOX_BYTES;
    return (struct link_packet){sound ? link->mailbox->outbox + parcel.offset : NULL, parcel.length, sizeof parcel};
}
