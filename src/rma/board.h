/* What the ranks of a node share of a window. It is one segment: a lobby, a board for each rank, the window's
 * directory if it has one, and then the ranks' memory if the window allocates it. */
#pragma once

#include "base/compiler.h"
#include "base/packet.h"

#include <mpi.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { LOBBY_SEATS = CACHE_LINE / sizeof(uint32_t), WAITER_WORDS = CACHE_LINE / sizeof(uint64_t) };

/* See claim.h. */
struct lock {
    _Atomic uint32_t holders;
    struct line {
        _Atomic uint32_t joined, left;
    } line;
};

struct lobby {
    /* How many fences each rank has reached. They share a cache line, so that one hand-over shows them all. */
    alignas(CACHE_LINE) _Atomic uint32_t fences[LOBBY_SEATS];

    alignas(CACHE_LINE) struct lock lock; /* MPI_Win_lock_all's */
    atomic_bool has_had_exclusive;

    /* A bit for each seat that waits for a lock. See lock.c. */
    alignas(CACHE_LINE) _Atomic uint64_t waiters[WAITER_WORDS];
};

/* The numbers of the last epoch that a target posted to an origin, and that the origin completed. */
struct signals {
    _Atomic uint8_t posted, completed;
};

/* What a board keeps for each seat. */
struct dealings {
    struct signals signals; /* with that seat as the origin */
    atomic_bool has_locked; /* the board's owner holds that seat's lock, or is trying to take it just now */
};

struct extent {
    MPI_Aint size, unit;
};

/* The address of memory that only messages reach. */
#define UNREGISTERED UINT64_MAX

/* Displacements in bytes, from `first` to before `end`. */
struct span {
    MPI_Aint first, end;
};

enum { POSTED_REGIONS = 16 };

struct board {
    alignas(CACHE_LINE) struct lock lock;
    atomic_bool lock_is_stuck; /* a rank without a board may hold it for ever */

    /* These two hold a rank plus one. See atomics.h. */
    alignas(CACHE_LINE) atomic_int bulk_updater;
    alignas(CACHE_LINE) atomic_int word_target;

    alignas(CACHE_LINE) _Atomic uint64_t awaited_turn; /* before which its owner need not be woken. See claim.h. */
    alignas(CACHE_LINE) atomic_bool has_locked_all;

    /* Its owner writes these when the window is made. */
    alignas(CACHE_LINE) int rank;
    struct extent extent;
    struct remote_address remote;
    uintptr_t base;             /* in the owner's process */
    size_t offset;              /* of allocated memory in the segment */
    atomic_bool refuses_copies; /* and this when the window breaks */

    /* Some of what is attached to a dynamic window. See attached.h. */
    struct posted_region {
        _Atomic MPI_Aint first, end; /* an unused one ends at 0 */
    } regions[POSTED_REGIONS];

    alignas(CACHE_LINE) struct dealings with[];
};

/* A process's view of the segment. A seat is a rank's number among those that share it, in the order of their ranks. */
struct segment {
    struct lobby *lobby; /* its start */
    size_t bytes;        /* or 0 when this process is alone, and it is ordinary memory */
    size_t board_bytes;
    int seats;
};

static inline struct board *board_at(const struct segment *segment, int seat)
{
    return (struct board *)((char *)(segment->lobby + 1) + seat * segment->board_bytes);
}

static inline int seat_of(const struct segment *segment, const struct board *board)
{
    return (int)(((const char *)board - (const char *)board_at(segment, 0)) / segment->board_bytes);
}

static inline int rank_at(const struct segment *segment, int seat)
{
    return board_at(segment, seat)->rank;
}
