/* Memory that the ranks of one communicator share on a node, for its blocking collectives.
 *
 * They go through numbered turns together. In a turn a rank may post some bytes, which any of the others may read until
 * they finish that turn. Each rank writes only its own part of the arena. */
#pragma once

#include "coll/run.h"
#include "core/device.h"

#include <stdatomic.h>

enum {
    ARENA_NOTES = 16, /* how many turns a rank may be ahead with short posts, */
    ARENA_CELLS = 4,  /* and with long ones */
    NOTE_BYTES = 48,
    CELL_BYTES = 64 * 1024,
    ARENA_MOST_RANKS = 1024,
};

/* Processors fetch cache lines in pairs, so what different ranks wait for is two lines apart. */
struct note {
    alignas(2 * CACHE_LINE) _Atomic uint64_t turn;
    MPI_Count label; /* the size that the poster believes the collective to have */
    char bytes[NOTE_BYTES];
};

struct desk {
    alignas(2 * CACHE_LINE) _Atomic uint64_t finished;
    struct note notes[ARENA_NOTES];
    char cells[ARENA_CELLS][CELL_BYTES];
};

struct arena {
    struct desk *desks, *own;
    int rank, size;
    uint64_t turn;         /* the last that this rank has begun */
    uint64_t all_finished; /* one that every rank is known to have finished */
    int error;             /* the first in this collective */
    struct comm *comm;     /* which owns the arena */
    const struct team *team;
    char *spare; /* private room for partial results: one cell */
    int processes[];
};

/* Collective over the node's team, and all get the same outcome: an arena, or NULL. `*hopeless` says that there is no
 * use in trying again. */
int arena_open(const struct team *node, const struct routes *routes, struct arena **arena, bool *hopeless);
void arena_close(struct arena *arena);

/* Blocks until a counter of `rank` reaches `turn`, or that rank is lost. */
void arena_block(struct arena *arena, int rank, const _Atomic uint64_t *counter, uint64_t turn);
void arena_wait_until_finished(struct arena *arena, uint64_t turn);

static inline struct note *desk_note(struct desk *desk, uint64_t turn)
{
    return &desk->notes[turn % ARENA_NOTES];
}

/* Where a post of this length is. A short one shares the cache line that announces it. */
static inline char *desk_post(struct desk *desk, uint64_t turn, size_t bytes)
{
    return bytes <= NOTE_BYTES ? desk_note(desk, turn)->bytes : desk->cells[turn % ARENA_CELLS];
}

/* Where to write this turn's post, once nobody reads what was there. */
static inline char *arena_claim(struct arena *arena, size_t bytes)
{
    uint64_t lead = bytes <= NOTE_BYTES ? ARENA_NOTES : ARENA_CELLS;

    if (unlikely(arena->turn > arena->all_finished + lead)) arena_wait_until_finished(arena, arena->turn - lead);
    return desk_post(arena->own, arena->turn, bytes);
}

static inline void arena_wake_all(const struct arena *arena)
{
    for (int rank = 0; rank < arena->size; rank++)
        if (rank != arena->rank) device_wake(arena->processes[rank]);
}

static inline void arena_post(struct arena *arena, MPI_Count label)
{
    struct note *note = desk_note(arena->own, arena->turn);

    note->label = label;
    atomic_store_explicit(&note->turn, arena->turn, memory_order_release);
    arena_wake_all(arena);
}

/* Waits for a rank's post, and returns its label. */
static inline MPI_Count arena_await(struct arena *arena, int rank, uint64_t turn)
{
    struct note *note = desk_note(&arena->desks[rank], turn);

    if (atomic_load_explicit(&note->turn, memory_order_acquire) < turn) arena_block(arena, rank, &note->turn, turn);
    return note->label;
}

static inline void arena_finish(struct arena *arena, uint64_t turn)
{
    atomic_store_explicit(&arena->own->finished, turn, memory_order_release);
}
