/* The on-node transport. Each process has a mailbox: a segment in which any sender may claim a ring of its own when it
 * first has something to say, a doorbell to wake the owner, and the owner's outbox. */
#pragma once

#include "shm/outbox.h"

enum { MAILBOX_RINGS = 4000 };

struct mailbox {
    _Alignas(2 * CACHE_LINE) _Atomic uint32_t asleep; /* a futex */
    _Alignas(2 * CACHE_LINE) uint32_t ring_capacity;
    _Atomic uint32_t rings_claimed;
    struct claim {
        uint64_t sender;
        _Atomic bool ready;
    } claims[MAILBOX_RINGS];
    _Alignas(OUTBOX_BLOCK) char outbox[OUTBOX_BYTES];
};

/* What a cell holds in place of a payload that is in the outbox. */
struct parcel {
    uint32_t offset, length;
};

/* This process's way to one other, and back. Each part is NULL until it is needed. */
struct shm_link {
    struct ring_end out;
    struct mailbox *mailbox;
    struct ring_end in;
    struct parcel parcel; /* of the long packet being written, or of length 0 */
};

/* Creates this process's mailbox. `ring_capacity` is a power of two. */
int mailbox_open(uint32_t ring_capacity, struct segment_name *name);
void mailbox_close(void);

/* Maps the other process's doorbell; and then claims a ring there, under the identity `sender`. */
int mailbox_visit(struct shm_link *link, const struct segment_name *name);
int mailbox_connect(struct shm_link *link, const struct segment_name *name, uint64_t sender);
void mailbox_disconnect(struct shm_link *link);

/* Room for a long payload: in the outbox if that can be, and otherwise in the ring. */
void *mailbox_reserve_long(struct shm_link *link, uint32_t length);

/* Whether a sender has claimed a ring that is not accepted yet, and which. */
bool mailbox_has_caller(uint64_t *sender);
int mailbox_accept(struct ring_end *in);

/* A nap takes two steps with a poll between them, so that a packet written meanwhile either is seen or rings. Senders
 * use no fence, which would cost each message a cache miss; a ring missed for that reason costs one nap. */
void mailbox_prepare_to_nap(void);
void mailbox_nap(int64_t nanoseconds);
void mailbox_wake_self(void);

void mailbox_ring(struct mailbox *mailbox);

static inline void mailbox_wake(struct mailbox *mailbox)
{
    if (unlikely(atomic_load_explicit(&mailbox->asleep, memory_order_relaxed))) mailbox_ring(mailbox);
}
