/* Barrier, and the collectives that only move data, in an arena. */
#include "coll/shared.h"

enum { LEAST_BCAST_PIECE = 8 * 1024 };

int shared_barrier(struct arena *arena)
{
    arena_begin(arena, 0);
    arena_post(arena, 0);
    arena_expect_another(arena, 0);
    arena_await_all(arena, arena->turn, 0);
    return arena_end_together(arena);
}

/* The first pieces are small so that the readers start early, and the later ones large so that turns cost little. */
static MPI_Count bcast_piece(MPI_Count total, MPI_Count offset)
{
    return MIN(total - offset, MIN(MAX(offset, LEAST_BCAST_PIECE), CELL_BYTES));
}

static void send_pieces(struct arena *arena, const struct buffer *data)
{
    MPI_Count total = buffer_size(data), offset = 0;

    do {
        MPI_Count piece = bcast_piece(total, offset);

        buffer_pack(data, offset, arena_begin(arena, piece), piece);
        arena_post(arena, total);
        offset += piece;
    } while (offset < total);
}

/* It follows the root's size, so that the ranks stay in step when theirs is wrong. */
static void receive_pieces(struct arena *arena, const struct buffer *data, const struct mate *root)
{
    MPI_Count room = buffer_size(data), total, offset = 0;

    do {
        total = arena_await(arena, root, ++arena->turn);
        if (unlikely(arena->error)) return;

        MPI_Count piece = bcast_piece(total, offset);
        if (offset < room)
            buffer_unpack(data, offset, desk_post(root->desk, arena->turn, piece), MIN(piece, room - offset));
        arena_finish(arena, arena->turn);
        device_wake(root->process);
        offset += piece;
    } while (offset < total);
    if (unlikely(total != room)) arena_note_mismatch(arena, root->rank, total, room);
}

int shared_bcast(struct arena *arena, const struct buffer *data, int root)
{
    if (arena->rank == root)
        send_pieces(arena, data);
    else
        receive_pieces(arena, data, &arena->mates[root - (root > arena->rank)]);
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
            buffer_pack(&block, 0, post, sent);
            post += bytes;
        }
    } else {
        buffer_pack(&own, 0, post, sent);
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
        buffer_unpack(&block, 0, desk_post(mate->desk, arena->turn, length) + offset, bytes);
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
