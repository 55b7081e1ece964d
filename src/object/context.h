/* Context ids, which keep the messages of different communicators apart. All the ranks of a communicator have the same.
 *
 * They get it in one step. Each communicator has a lineage, a hash of where it descends from, and a lineage gives a few
 * candidates out of 2^28 ids. Every rank bids those that it has free, and they take the first that all have bid. */
#pragma once

#include "base/hash.h"

enum {
    /* Every process has these from the start. */
    CONTEXT_WORLD,
    CONTEXT_SELF,
    CONTEXT_JOB,

    CONTEXT_FORGOTTEN, /* no communicator has this */

    CONTEXT_TURNS = 16,         /* the ids of a parent's children go round modulo this */
    CONTEXT_WITHIN = 1 << 28,   /* added to an intercommunicator's, for its local group */
    CONTEXT_MEETINGS = 1 << 29, /* from here up they serve processes that are making a communicator without a parent */
    CANDIDATES = 4,
};

/* An id that this process has given to a communicator, or bid for one. */
struct context_entry {
    struct context_entry *next;
    struct comm *comm;
    uint32_t context;
};

void context_enter(struct context_entry *entry);
void context_remove(struct context_entry *entry);

/* The live communicator with this id, or NULL. */
struct comm *comm_of_context(uint32_t context);

/* `visit` may neither make nor free a communicator. */
void comms_visit(void (*visit)(struct comm *, void *), void *argument);

struct bid {
    uint64_t lineage;
    int held; /* a bit for each candidate that was free, and above those the process's lanes, less one */
    struct context_entry entries[CANDIDATES];
};

/* A power of two. Ranks may differ, and the bits that all have in their bids give the fewest. */
void bids_offer_lanes(int count);

/* An open bid may not be moved. */
void bid_open(struct bid *bid, uint64_t lineage);
void bid_close(struct bid *bid);

static inline int candidates_among(int held)
{
    return held & ((1 << CANDIDATES) - 1);
}
