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
    ARENA_CELLS = 8,  /* and with long ones, which need a lap longer than a core's cache: see shm/outbox.h */
    NOTE_BYTES = 48,
    CELL_BYTES = 128 * 1024,
    PREFETCH_BYTES = 4096,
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
    alignas(PREFETCH_BYTES) char cells[ARENA_CELLS][CELL_BYTES];
};

/* Another rank of the arena. */
struct mate {
    struct desk *desk;
    int rank, process;
};

struct arena {
    struct desk *desks, *own;
    int rank, size;
    uint64_t turn;         /* the last that this rank has begun */
    uint64_t all_finished; /* one that every rank is known to have finished */
    int error;             /* the first in this collective */
    int spins;             /* how often to look for a post before serving messages too */
    struct comm *comm;     /* which owns the arena */
    const struct team *team;
    char *spare; /* private room for partial results: one cell */
    struct mate *mates_end, mates[];
};

#define for_each_mate(mate, arena) for (const struct mate *mate = (arena)->mates; mate < (arena)->mates_end; mate++)

/* Collective over the node's team, and all get the same outcome: an arena, or NULL. `*hopeless` says that there is no
 * use in trying again. */
int arena_open(const struct team *node, const struct routes *routes, struct arena **arena, bool *hopeless);
void arena_close(struct arena *arena);

/* Blocks until a counter of the mate's reaches `turn`, or the mate is lost. */
void arena_block(struct arena *arena, const struct mate *mate, const _Atomic uint64_t *counter, uint64_t turn);
void arena_wait_until_finished(struct arena *arena, uint64_t turn);

COLD void arena_note_mismatch(struct arena *arena, int rank, MPI_Count sent, MPI_Count expected);

static inline struct note *desk_note(struct desk *desk, uint64_t turn)
{
    return &desk->notes[turn % ARENA_NOTES];
}

/* Where a post of this length is. A short one shares the cache line that announces it. */
static inline char *desk_post(struct desk *desk, uint64_t turn, size_t bytes)
{
    return bytes <= NOTE_BYTES ? desk_note(desk, turn)->bytes : desk->cells[turn % ARENA_CELLS];
}

/* Begins a turn, and returns where to write its post, once nobody reads what was there. */
static ALWAYS_INLINE char *arena_begin(struct arena *arena, size_t bytes)
{
    uint64_t turn = ++arena->turn, lead = bytes <= NOTE_BYTES ? ARENA_NOTES : ARENA_CELLS;

    if (unlikely(turn > arena->all_finished + lead)) arena_wait_until_finished(arena, turn - lead);
    return desk_post(arena->own, turn, bytes);
}

static ALWAYS_INLINE void arena_post(struct arena *arena, MPI_Count label)
{
    struct note *note = desk_note(arena->own, arena->turn);

    note->label = label;
    atomic_store_explicit(&note->turn, arena->turn, memory_order_release);
    for_each_mate(mate, arena) device_wake(mate->process);
}

/* Takes the cache lines of the next post back from their last readers, while this rank would only be waiting. That post
 * then costs one crossing between cores in place of two. */
static ALWAYS_INLINE void arena_expect_another(struct arena *arena, size_t bytes)
{
    prefetch_to_write(desk_note(arena->own, arena->turn + 1));
    if (bytes <= NOTE_BYTES || bytes > PREFETCH_BYTES) return;

    const char *cell = desk_post(arena->own, arena->turn + 1, bytes);
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE) prefetch_to_write(cell + offset);
}

/* Waits for a mate's post, and returns its label. */
static ALWAYS_INLINE MPI_Count arena_await(struct arena *arena, const struct mate *mate, uint64_t turn)
{
    struct note *note = desk_note(mate->desk, turn);

    for (int spins = arena->spins; atomic_load_explicit(&note->turn, memory_order_acquire) < turn;) {
        if (likely(spins--)) continue;
        arena_block(arena, mate, &note->turn, turn);
        break;
    }
    return note->label;
}

static ALWAYS_INLINE void arena_await_agreeing(struct arena *arena, const struct mate *mate, uint64_t turn,
                                               MPI_Count label)
{
    MPI_Count theirs = arena_await(arena, mate, turn);

    if (unlikely(theirs != label)) arena_note_mismatch(arena, mate->rank, theirs, label);
}

static ALWAYS_INLINE void arena_await_all(struct arena *arena, uint64_t turn, MPI_Count label)
{
    for_each_mate(mate, arena) arena_await_agreeing(arena, mate, turn, label);
}

static inline void arena_finish(struct arena *arena, uint64_t turn)
{
    atomic_store_explicit(&arena->own->finished, turn, memory_order_release);
}

/* Ends a collective, and returns its error. */
static inline int arena_end(struct arena *arena)
{
    int err = arena->error;

    arena_finish(arena, arena->turn);
    if (unlikely(err)) arena->error = MPI_SUCCESS;
    return err;
}

/* The same when every rank's post of the last turn has been seen, which shows that they are done with earlier ones. */
static inline int arena_end_together(struct arena *arena)
{
    arena->all_finished = arena->turn - 1;
    return arena_end(arena);
}
