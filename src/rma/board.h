/* The words in shared memory by which the ranks of a node synchronise. A window has one segment on each node: a lobby,
 * a board for each rank, and then the ranks' memory if the window allocates it. */
#pragma once

#include "base/compiler.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { LOBBY_SEATS = CACHE_LINE / sizeof(uint32_t) };

/* How many fences each rank has reached. They share a line, so that one hand-over shows them all. */
struct lobby {
    alignas(CACHE_LINE) _Atomic uint32_t fences[LOBBY_SEATS];
};

/* The numbers of the last epoch that a target posted to an origin, and that the origin completed. */
struct signals {
    _Atomic uint8_t posted, completed;
};

/* The fair reader-writer lock of Mellor-Crummey and Scott: claims are served in order, and adjacent readers together.
 * Each word counts writers in its low half and readers in its high half. */
struct ticket_lock {
    _Atomic uint64_t claimed, released;
    atomic_int waiting;
};

struct board {
    alignas(CACHE_LINE) struct ticket_lock lock;

    /* These two hold a rank plus one. See atomics.h. */
    alignas(CACHE_LINE) atomic_int bulk_updater;
    alignas(CACHE_LINE) atomic_int word_target;

    alignas(CACHE_LINE) struct signals signals[]; /* with each seat as the origin */
};

struct ticket {
    uint64_t earlier;
    bool exclusive;
};

static inline uint64_t ticket_weight(bool exclusive)
{
    return exclusive ? 1 : UINT64_C(1) << 32;
}

static inline struct ticket ticket_draw(struct ticket_lock *lock, bool exclusive)
{
    return (struct ticket){atomic_fetch_add(&lock->claimed, ticket_weight(exclusive)), exclusive};
}

/* A writer waits for all who came before it, and a reader for the writers among them. */
static inline bool ticket_is_served(struct ticket_lock *lock, struct ticket ticket)
{
    uint64_t released = lock->released;

    return ticket.exclusive ? released == ticket.earlier : (uint32_t)released == (uint32_t)ticket.earlier;
}

static inline void ticket_return(struct ticket_lock *lock, bool exclusive)
{
    lock->released += ticket_weight(exclusive);
}
