/* Barrier, and the collectives that only move data, in an arena. */
#include "coll/shared.h"

enum { LEAST_FRAGMENT = 8 * 1024 };

int shared_barrier(struct arena *arena)
{
    arena_begin(arena, 0);
    arena_post(arena, 0);
    arena_expect_another(arena, 0);
    arena_await_all(arena, arena->turn, 0);
    return arena_end_together(arena);
}

/* The first fragments are small so that the readers start early, and the later ones large so that turns cost little. */
static MPI_Count fragment_at(const struct arena *arena, MPI_Count total, MPI_Count offset)
{
    if (likely(total <= LEAST_FRAGMENT)) return total;
    return MIN(total - offset, MIN(MAX(offset, LEAST_FRAGMENT), (MPI_Count)arena->cell_bytes));
}

static ALWAYS_INLINE void send_fragments(struct arena *arena, const struct buffer *data)
{
    for (MPI_Count total = buffer_size(data), offset = 0;;) {
        MPI_Count bytes = fragment_at(arena, total, offset);

        buffer_publish(data, offset, arena_begin(arena, bytes), bytes, true);
        arena_post(arena, total);
        if ((offset += bytes) == total) return;
        arena_finish(arena, arena->turn);
        if (arena->polls) device_poll();
    }
}

/* It follows the root's size, so that the ranks stay in step when theirs is wrong. */
static ALWAYS_INLINE void receive_fragments(struct arena *arena, const struct buffer *data, const struct mate *from,
                                            bool relays)
{
    MPI_Count room = buffer_size(data), total, offset = 0;

    do {
        total = arena_await(arena, from, arena->turn + 1);
        if (unlikely(arena->lost)) return;

        MPI_Count bytes = fragment_at(arena, total, offset);
        const char *post = desk_post(arena, from->desk, arena->turn + 1, bytes);
        if (relays) {
            post = memcpy(arena_begin(arena, bytes), post, bytes);
            arena_post(arena, total);
        } else {
            arena->turn++;
        }
        if (offset < room) buffer_unpack(data, offset, post, MIN(bytes, room - offset));
        arena_finish(arena, arena->turn);
        device_wake(arena->comm->lane, from->process);
        offset += bytes;
    } while (offset < total);
    if (unlikely(total != room)) arena_note_mismatch(arena, from->rank, total, room);
}

int shared_bcast(struct arena *arena, const struct buffer *data, int root)
{
    if (arena->rank == root)
        send_fragments(arena, data);
    else
        receive_fragments(arena, data, &arena->mates[root - (root > arena->rank)], false);
    return arena_end(arena);
}

/* The neighbour in the tree by hardware that is nearer to `root`. */
static int towards(const struct arena *arena, int root)
{
    for (int rank = root; rank; rank = arena->parents[rank])
        if (arena->parents[rank] == arena->rank) return rank;
    return arena->parents[arena->rank];
}

/* From any root, the data crosses each edge of the tree once. */
int shared_bcast_step(struct arena *arena, const struct buffer *data, int root)
{
    if (arena_is_flat(arena) || arena->rank == root) return shared_bcast(arena, data, root);

    const struct mate *from = arena->mates;
    int branches = 0;
    for (int nearer = towards(arena, root); from->rank != nearer;) from++;
    for_each_mate(mate, arena) branches += arena_is_branch(arena, mate->rank);
    receive_fragments(arena, data, from, branches > 1);
    return arena_end(arena);
}

static struct buffer block_of(const struct buffer *first, int rank)
{
    return buffer_slice(first, rank * first->count, first->count);
}

/* An allgather posts one block, and an alltoall one for each mate. */
static ALWAYS_INLINE int exchange(struct arena *arena, const struct collective *call, bool is_alltoall)
{
    int rank = arena->rank;
    bool in_place = blocks_are_in_place(&call->send);
    const struct buffer *receive = &call->receive.first, *send = in_place ? receive : &call->send.first;
    MPI_Count bytes = buffer_size(receive), sent = MIN(bytes, buffer_size(send));
    size_t length = is_alltoall ? (arena->size - 1) * bytes : bytes;
    struct buffer own = block_of(send, is_alltoall || in_place ? rank : 0), block;
    char *post = arena_begin(arena, length);

    if (is_alltoall) {
        for_each_mate(mate, arena) {
            block = block_of(send, mate->rank);
            buffer_publish(&block, 0, post, sent, true);
            post += bytes;
        }
    } else {
        buffer_publish(&own, 0, post, sent, true);
    }
    arena_post(arena, bytes);

    if (unlikely(buffer_size(send) != bytes)) arena_note_mismatch(arena, rank, buffer_size(send), bytes);
    block = block_of(receive, rank);
    if (!in_place) buffer_copy(&block, &own, sent);
    arena_expect_another(arena, length);

    for_each_mate(mate, arena) {
        size_t offset = is_alltoall ? (rank - (rank > mate->rank)) * bytes : 0;

        block = block_of(receive, mate->rank);
        arena_await_agreeing(arena, mate, arena->turn, bytes);
        buffer_unpack(&block, 0, desk_post(arena, mate->desk, arena->turn, length) + offset, bytes);
    }
    return arena_end_together(arena);
}

int shared_allgather(struct arena *arena, const struct collective *call)
{
    return exchange(arena, call, false);
}

int shared_alltoall(struct arena *arena, const struct collective *call)
{
    return exchange(arena, call, true);
}
