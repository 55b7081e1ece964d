#include "diagnose/volume.h"

#include "object/comm.h"
#include "object/topology.h"

static int64_t sum_of(const struct blocks *blocks, int count)
{
    int64_t bytes = 0;

    for (int i = 0; i < count; i++) bytes += blocks_size(blocks, i);
    return bytes;
}

static int64_t sum_for_neighbours(const struct blocks *blocks, const struct neighbours *neighbours)
{
    int64_t bytes = 0;

    for (int i = 0; i < neighbours->count; i++)
        if (neighbours->ranks[i] != MPI_PROC_NULL) bytes += blocks_size(blocks, i);
    return bytes;
}

int64_t volume_of(const struct collective *collective)
{
    const struct comm *comm = collective->comm;
    bool sends = collective->send.first.type && !blocks_are_in_place(&collective->send);
    const struct blocks *blocks = sends ? &collective->send : &collective->receive;

    if (!blocks->first.type) return 0;
    switch (collective->kind) {
    case COLL_REDUCE_SCATTER: return sum_of(blocks, comm->size);
    case COLL_ALLTOALL: return sum_of(blocks, comm->remote_size);
    case COLL_SCATTER:
    case COLL_SCATTERV: return sum_of(blocks, sends ? comm->remote_size : 1);
    case COLL_ALLGATHER:
    case COLL_GATHER:
    case COLL_GATHERV:
        if (sends) return sum_of(blocks, 1);
        return comm_is_inter(comm) ? sum_of(blocks, comm->remote_size) : blocks_size(blocks, comm->rank);
    case COLL_NEIGHBOR_ALLTOALL: return sum_for_neighbours(blocks, sends ? &comm->topology->out : &comm->topology->in);
    default: return sum_of(blocks, 1);
    }
}
