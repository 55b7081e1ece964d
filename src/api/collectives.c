/* Barrier and broadcast, and the checks that all collectives share. */
#include "api/collectives.h"

static int check_block(const struct half *half, const struct blocks *blocks, int index)
{
    MPI_Count count = blocks_count(blocks, index);
    MPI_Datatype type = half->typed ? half->spread->types[index] : half->type;
    uintptr_t offset = (uintptr_t)blocks_start(blocks, index) * (uintptr_t)blocks->first.type->extent;
    struct buffer block;

    if (count < 0) return error_new(MPI_ERR_COUNT, "count %d is %" PRId64 ", and may not be negative", index, count);
    if (count == 0) return MPI_SUCCESS;
    if (half->address == MPI_IN_PLACE) return check_buffer(MPI_IN_PLACE, count, type, &block);
    return check_buffer((void *)((uintptr_t)half->address + offset), count, type, &block);
}

int check_spread(const struct half *half, int count, struct blocks *blocks)
{
    const struct spread *spread = blocks->spread = half->spread;
    int err = check_buffer(half->address, 0, half->type, &blocks->first);

    if (!err) err = check_array(spread->counts.values, count, "the array of counts");
    if (!err) err = check_array(spread->displacements.values, count, "the array of displacements");
    if (!err && half->typed) err = check_array(spread->types, count, "the array of datatypes");
    for (int i = 0; !err && i < count; i++) err = check_block(half, blocks, i);
    return err;
}

int refuse_alias(void)
{
    return error_new(MPI_ERR_BUFFER, "sendbuf and recvbuf are the same memory\nTo work in place, pass MPI_IN_PLACE.");
}

static ALWAYS_INLINE int barrier(MPI_Comm comm, struct form form)
{
    struct collective call;
    int err = begin_collective(COLL_BARRIER, comm, form, &call);

    return err ? err : start_collective(&call, form);
}

static ALWAYS_INLINE int bcast(void *buffer, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm,
                               struct form form)
{
    struct collective call;
    struct role role;
    int err = begin_collective(COLL_BCAST, comm, form, &call);

    if (!err) err = check_root(root, &call, &role);
    if (!err && root != MPI_PROC_NULL) err = check_buffer(buffer, count, type, &call.receive.first);
    return err ? err : start_collective(&call, form);
}

int api_barrier(MPI_Comm comm)
{
    return barrier(comm, BLOCKING);
}

int api_ibarrier(MPI_Comm comm, MPI_Request *request)
{
    return barrier(comm, NONBLOCKING(request));
}

int api_barrier_init(MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return barrier(comm, PERSISTENT(info, request));
}

int api_bcast(void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
    return bcast(buffer, count, datatype, root, comm, BLOCKING);
}

int api_ibcast(void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm, MPI_Request *request)
{
    return bcast(buffer, count, datatype, root, comm, NONBLOCKING(request));
}

int api_bcast_init(void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request)
{
    return bcast(buffer, count, datatype, root, comm, PERSISTENT(info, request));
}
