/* The slow ways of an arena: long waits, and failures. */
#include "coll/arena.h"

#include "base/error.h"
#include "base/memory.h"
#include "coll/coll.h"
#include "coll/state.h"

void arena_give_up(struct arena *arena, int err)
{
    if (!arena->error) arena->error = err;
    if (arena->lost) return;
    arena->lost = err;
    memset(arena->comm->coll->is_direct, 0, sizeof arena->comm->coll->is_direct);
    coll_note_failure(arena->comm, err);
    if (error_class_of(err) == MPIX_ERR_REVOKED) return; /* the mates will hear of that, and not take it for a death */
    atomic_store_explicit(&arena->own->gave_up, true, memory_order_release);
    arena_wake_mates(arena);
}

void arena_block(struct arena *arena, const struct mate *mate, const _Atomic uint64_t *counter, uint64_t turn)
{
    struct waiter waiter = {.purpose = "its part of a collective",
                            .comm = arena->comm,
                            .rank = team_member(arena->team, mate->rank),
                            .is_collective = true};

    for (;;) {
        device_block(&waiter);

        /* What a mate did before it stopped still counts, so the counter is read last. */
        bool gave_up = atomic_load_explicit(&mate->desk->gave_up, memory_order_acquire);
        int cut = arena->comm->cuts[CHANNEL_COLLECTIVE],
            err = cut ? cut : device_lost(arena->comm->lane, mate->process);
        if (atomic_load_explicit(counter, memory_order_acquire) >= turn) return;
        if (unlikely(err || gave_up)) {
            arena_give_up(arena, err ? err : error_passed_on(waiter.rank));
            return;
        }
    }
}

/* The rest of the collective writes where nobody reads. */
static COLD void leave_desk(struct arena *arena)
{
    if (arena->own != arena_desk(arena, arena->rank)) return;
    arena->own = memory_resize_sparse(NULL, 0, arena->desk_bytes);
}

void arena_wait_until_finished(struct arena *arena, uint64_t turn)
{
    uint64_t least = arena->turn - 1;

    for_each_mate(mate, arena) {
        const _Atomic uint64_t *finished = &mate->desk->finished;

        if (atomic_load_explicit(finished, memory_order_acquire) < turn) arena_block(arena, mate, finished, turn);

        uint64_t reached = atomic_load_explicit(finished, memory_order_acquire);
        least = MIN(least, reached);
    }
    arena->all_finished = least;
    if (unlikely(arena->lost)) leave_desk(arena);
}

void arena_note_mismatch(struct arena *arena, int rank, MPI_Count sent, MPI_Count expected)
{
    if (!arena->error) arena->error = refuse_size(team_member(arena->team, rank), sent, expected);
}
