/* The on-node transport. A mailbox is a segment with its owner's doorbell and outbox. A sender that has something to
 * say makes a ring, and brings it to the owner's porter.
 *
 * The owner watches only the rings that have spoken lately. The senders of the others ring the bell. */
#pragma once

#include "base/packet.h"
#include "shm/outbox.h"
#include "shm/segment.h"

struct mailbox_memory {
    _Atomic uint32_t asleep; /* a futex */
    _Atomic uint64_t bells;  /* senders share its bits, by their identities */
    _Alignas(OUTBOX_BLOCK) char outbox[];
};

/* What a cell holds in place of a payload that is in the outbox. */
struct parcel {
    uint32_t offset, length;
};

/* This process's way to one other, and back. Each direction is all zeros until it is needed. */
struct shm_link {
    struct way_out {
        struct borrower ring;
        struct parcel parcel; /* of the long packet being written, or of length 0 */
        struct mailbox *own;
        struct mailbox_memory *theirs; /* without its outbox */
        int pid;                       /* for copies by the kernel, or 0 where they cannot be made */
        bool has_tried_copying;
    } out;
    struct way_in {
        struct ring_end ring;
        struct mailbox_memory *theirs;
        uint32_t outbox_bytes;
        uint32_t cells_at_last_round;
        uint64_t bell;
    } in;
};

/* A sender that the porter has let in, or could not. */
struct newcomer {
    struct newcomer *next;
    uint64_t identity;
    int error;
    struct way_in in;
};

struct links {
    struct shm_link **items;
    int count;
};

struct mailbox {
    struct mailbox_memory *memory;
    struct links watched;
    uint8_t polls; /* it makes a round of its rings whenever this wraps */

    struct links senders;
    unsigned rounds;
    struct newcomer *_Atomic newcomers;
    uint64_t identity;
    uint32_t ring_capacity, longest_payload;
    struct segment segment;
    struct segment_name name; /* zeros if it cannot be shared */
    bool outbox_is_backed;
    struct outbox outbox;
};

/* The rings of `neighbours` senders fit a fixed budget. One that cannot be shared still serves its owner's packets to
 * itself, and the result is the reason. */
int mailbox_open(struct mailbox *mailbox, uint64_t identity, int neighbours, uint32_t longest_payload);
void mailbox_close(struct mailbox *mailbox);

/* ---- Sending ---- */

/* Opens the way out to the mailbox `name`, which may be this one. */
int mailbox_call(struct mailbox *mailbox, struct shm_link *link, const struct segment_name *name);

/* Whether the way out can be closed with no packet lost. */
bool mailbox_may_hang_up(struct shm_link *link);
void mailbox_hang_up(struct shm_link *link);

/* Room for a long payload: in the outbox if that can be, and otherwise in the ring. */
void *mailbox_reserve_long(struct shm_link *link, uint32_t length);

/* Tells the other of a packet in a ring that it does not watch. */
void mailbox_ring_bell(struct shm_link *link);

/* ---- Receiving ---- */

static inline bool mailbox_is_ringing(const struct mailbox *mailbox)
{
    return atomic_load_explicit(&mailbox->memory->bells, memory_order_relaxed);
}

/* Each poll asks this, and if so calls mailbox_tend before it looks at the watched rings. */
static inline bool mailbox_needs_tending(struct mailbox *mailbox)
{
    return !++mailbox->polls || mailbox_is_ringing(mailbox);
}

/* Brings the watched rings up to date, and returns the newcomers, oldest first. The caller frees them. */
struct newcomer *mailbox_tend(struct mailbox *mailbox);

/* Makes a newcomer's ring the link's way in, or with NULL for the link drops it. */
void mailbox_admit(struct mailbox *mailbox, struct shm_link *link, struct newcomer *newcomer);
void mailbox_dismiss(struct mailbox *mailbox, struct shm_link *link);

/* ---- Napping ---- */

/* A nap takes these steps, with a poll after the first so that a packet written meanwhile either is seen or rings.
 * Senders use no fence, which would cost each message a cache miss; a ring missed for that reason costs one nap. Only
 * the second step may be taken without the lock. */
void mailbox_prepare_to_nap(struct mailbox *mailbox);
void mailbox_nap(struct mailbox *mailbox, int64_t nanoseconds);
void mailbox_end_nap(struct mailbox *mailbox);

void mailbox_rouse(struct mailbox_memory *memory);

static inline void mailbox_wake(struct mailbox_memory *memory)
{
    if (unlikely(atomic_load_explicit(&memory->asleep, memory_order_relaxed))) mailbox_rouse(memory);
}
