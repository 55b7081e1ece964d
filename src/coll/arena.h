/* Memory that the ranks of one communicator share on a node, for its blocking collectives.
 *
 * They go through numbered turns together. In a turn a rank may post some bytes, which any of its mates may read until
 * they finish that turn. Each rank writes only its own desk. In a flat arena all are mates; in a bigger one, only those
 * that are neighbours in the trees of branches.h.
 *
 * A rank that misses some data, because a process was lost, gives up for good. It posts nothing that depends on that
 * data and begins no other collective there, and a mate that waits for it gives up too. So does one whose
 * communicator's collectives are cut. */
#pragma once

#include "coll/run.h"
#include "core/device.h"

#include <sched.h>
#include <stdatomic.h>

enum {
    ARENA_NOTES = 16, /* how many turns a rank may be ahead with short posts, */
    ARENA_CELLS = 8,  /* and with long ones, which need a lap longer than a core's cache: see shm/outbox.h */
    NOTE_BYTES = 48,
    CELL_BYTES = 128 * 1024,
    SMALL_CELL_BYTES = 16 * 1024, /* on a host with more ranks than a flat arena has */
    PREFETCH_BYTES = 4096,
    FLAT_MOST_RANKS = 32,
    ARENA_MOST_RANKS = 1024,
    LARGEST_SHARED_ITEM = 128,
};

/* Processors fetch cache lines in pairs, so what different ranks wait for is two lines apart. */
struct note {
    alignas(2 * CACHE_LINE) _Atomic uint64_t turn;
    MPI_Count label; /* the size that the poster believes the collective to have */
    char bytes[NOTE_BYTES];
};

struct desk {
    alignas(2 * CACHE_LINE) _Atomic uint64_t finished;
    atomic_bool gave_up;
    struct note notes[ARENA_NOTES];
    cpu_set_t binding;
    alignas(PREFETCH_BYTES) char cells[];
};

struct mate {
    struct desk *desk;
    int rank, process;
    bool gives_operand; /* it is a child in the tree by rank */
};

struct arena {
    struct desk *own;   /* private memory once it has given up with posts that a mate may still read */
    struct desk *first; /* of all */
    int rank, size;
    size_t cell_bytes, desk_bytes;
    uint64_t turn;         /* the last that this rank has begun */
    uint64_t all_finished; /* one that every mate is known to have finished */
    int error;             /* the first in this collective */
    int lost;              /* the error with which this rank gave up */
    int spins;             /* how often to look for a post before serving messages too */
    bool polls;            /* messages of the same collective are on their way, so serve them in every turn */
    struct comm *comm;     /* which owns the arena */
    const struct team *team;
    char *spare; /* private room for partial results */

    /* NULL in a flat arena */
    const int16_t *parents; /* by hardware */
    int16_t *operand_ends;

    struct mate *mates_end, mates[];
};

#define for_each_mate(mate, arena) for (const struct mate *mate = (arena)->mates; mate < (arena)->mates_end; mate++)

/* Collective over the node's team. All get the same outcome, an arena or NULL, even if some die meanwhile. */
struct arena *arena_open(const struct team *node, const struct routes *routes);
void arena_close(struct arena *arena);

COLD void arena_give_up(struct arena *arena, int err);

/* Blocks until a counter of the mate's reaches `turn`, or gives up because it never will. */
void arena_block(struct arena *arena, const struct mate *mate, const _Atomic uint64_t *counter, uint64_t turn);
void arena_wait_until_finished(struct arena *arena, uint64_t turn);

COLD void arena_note_mismatch(struct arena *arena, int rank, MPI_Count sent, MPI_Count expected);

static inline bool arena_is_flat(const struct arena *arena)
{
    return !arena->parents;
}

/* Whether an edge of the tree by hardware joins this rank and another. */
static inline bool arena_is_branch(const struct arena *arena, int rank)
{
    return arena->parents[rank] == arena->rank || arena->parents[arena->rank] == rank;
}

static inline struct desk *arena_desk(const struct arena *arena, int rank)
{
    return (struct desk *)((char *)arena->first + rank * arena->desk_bytes);
}

static ALWAYS_INLINE void arena_wake_mates(const struct arena *arena)
{
    for_each_mate(mate, arena) device_wake(arena->comm->lane, mate->process);
}

static inline struct note *desk_note(struct desk *desk, uint64_t turn)
{
    return &desk->notes[turn % ARENA_NOTES];
}

/* Where a post of this length is. A short one shares the cache line that announces it. */
static inline char *desk_post(const struct arena *arena, struct desk *desk, uint64_t turn, size_t bytes)
{
    return bytes <= NOTE_BYTES ? desk_note(desk, turn)->bytes : desk->cells + turn % ARENA_CELLS * arena->cell_bytes;
}

/* Begins a turn, and returns where to write its post, once nobody reads what was there. */
static ALWAYS_INLINE char *arena_begin(struct arena *arena, size_t bytes)
{
    uint64_t turn = ++arena->turn, lead = bytes <= NOTE_BYTES ? ARENA_NOTES : ARENA_CELLS;

    if (unlikely(turn > arena->all_finished + lead)) arena_wait_until_finished(arena, turn - lead);
    return desk_post(arena, arena->own, turn, bytes);
}

static ALWAYS_INLINE void arena_post(struct arena *arena, MPI_Count label)
{
    struct note *note = desk_note(arena->own, arena->turn);

    note->label = label;
    atomic_store_explicit(&note->turn, arena->turn, memory_order_release);
    arena_wake_mates(arena);
}

/* Takes the cache lines of the next post back from their last readers, while this rank would only be waiting. That post
 * then costs one crossing between cores in place of two. */
static ALWAYS_INLINE void arena_expect_another(struct arena *arena, size_t bytes)
{
    prefetch_to_write(desk_note(arena->own, arena->turn + 1));
    if (bytes <= NOTE_BYTES || bytes > PREFETCH_BYTES) return;

    const char *cell = desk_post(arena, arena->own, arena->turn + 1, bytes);
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE) prefetch_to_write(cell + offset);
}

/* The last looks for a post, by when it is late anyway. */
enum { PAUSED_SPINS = 50 };

/* Waits for a mate's post, and returns its label. */
static ALWAYS_INLINE MPI_Count arena_await(struct arena *arena, const struct mate *mate, uint64_t turn)
{
    struct note *note = desk_note(mate->desk, turn);

    for (int spins = arena->spins; atomic_load_explicit(&note->turn, memory_order_acquire) < turn;) {
        if (unlikely(spins < PAUSED_SPINS)) cpu_relax();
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
