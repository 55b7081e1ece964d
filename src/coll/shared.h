/* Blocking collectives that work directly in an arena, with no schedule and no messages. Roots are numbers in the
 * arena's team. */
#pragma once

#include "coll/arena.h"

/* In a flat arena. */
int shared_barrier(struct arena *arena);
int shared_bcast(struct arena *arena, const struct buffer *data, int root);
int shared_allgather(struct arena *arena, const struct collective *call);
int shared_alltoall(struct arena *arena, const struct collective *call);

int shared_reduce(struct arena *arena, const struct buffer *input, const struct buffer *result, struct op *op,
                  int root);
int shared_allreduce(struct arena *arena, const struct collective *call);
int shared_reduce_scatter(struct arena *arena, const struct collective *call);

/* The steps of a schedule, in any arena. Unless it is flat, a reduction must fit a cell and go to rank 0. */
int shared_bcast_step(struct arena *arena, const struct buffer *data, int root);
int shared_reduce_step(struct arena *arena, const struct buffer *input, const struct buffer *result, struct op *op,
                       int root);

/* Whether a call's work within the node can be done here. All ranks of a correct program get the same answer. */
static ALWAYS_INLINE bool shared_suits(const struct collective *call, MPI_Count cell_bytes, bool in_steps)
{
    const struct datatype *type = call->send.first.type;
    const struct blocks *receive = &call->receive;

    switch (call->kind) {
    case COLL_BARRIER:
    case COLL_BCAST: return true;
    case COLL_REDUCE:
    case COLL_ALLREDUCE:
    case COLL_REDUCE_SCATTER:
        return type->dense && !type->true_lb && type->size > 0 && type->size <= LARGEST_SHARED_ITEM;
    case COLL_ALLGATHER: return in_steps || (!receive->spread && buffer_size(&receive->first) <= cell_bytes);
    case COLL_ALLTOALL:
        return !in_steps && !receive->spread && buffer_size(&receive->first) * (call->comm->size - 1) <= cell_bytes;
    default: return false;
    }
}

/* A suitable call, whose communicator is the arena's team. */
static ALWAYS_INLINE int shared_collective(struct arena *arena, const struct collective *call)
{
    switch (call->kind) {
    case COLL_BARRIER: return shared_barrier(arena);
    case COLL_BCAST: return shared_bcast(arena, &call->receive.first, call->root);
    case COLL_REDUCE: return shared_reduce(arena, &call->send.first, &call->receive.first, call->op, call->root);
    case COLL_ALLREDUCE: return shared_allreduce(arena, call);
    case COLL_REDUCE_SCATTER: return shared_reduce_scatter(arena, call);
    case COLL_ALLGATHER: return shared_allgather(arena, call);
    default: return shared_alltoall(arena, call);
    }
}
