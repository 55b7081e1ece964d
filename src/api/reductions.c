/* The reductions. */
#include "api/collectives.h"

static ALWAYS_INLINE int check_reduction(MPI_Op handle, const struct datatype *type, struct collective *call)
{
    int err = check_handle(handle, OBJECT_OP, "op", &call->op);

    if (err) return err;
    if (unlikely(handle == MPI_REPLACE || handle == MPI_NO_OP))
        return error_new(MPI_ERR_OP, "op is %s, which is only for accumulating into a window",
                         handle == MPI_REPLACE ? "MPI_REPLACE" : "MPI_NO_OP");
    return op_check(call->op, type);
}

/* For a rank that has both an input and a result. */
static ALWAYS_INLINE int check_operands(const struct half *send, const struct half *receive, struct collective *call)
{
    int err = check_receive(receive, 1, call);

    if (err) return err;
    if (is_in_place(send->address, call)) return check_send(EVEN(receive->address, send->count, send->type), 1, call);
    err = check_send(send, 1, call);
    return err ? err : check_apart(call->send.first, call->receive.first);
}

static ALWAYS_INLINE int reduce_for_all(enum collective_kind kind, const void *send, void *receive, MPI_Count count,
                                        MPI_Datatype type, MPI_Op op, MPI_Comm comm, struct form form)
{
    struct collective call;
    int err = begin_collective(kind, comm, form, &call);

    if (err) return err;
    if (kind != COLL_ALLREDUCE && comm_is_inter(call.comm))
        return error_new(MPI_ERR_COMM, "comm is an intercommunicator, on which there is no scan");

    /* The first rank of an exclusive scan gets no result, but refuses one buffer for both as the others do. */
    bool has_result = kind != COLL_EXSCAN || call.comm->rank > 0 || send == MPI_IN_PLACE;
    err = check_operands(EVEN(send, count, type), EVEN(receive, has_result ? count : 0, type), &call);
    if (!err && !has_result) err = check_apart(call.send.first, (struct buffer){receive, count, call.send.first.type});
    if (!err) err = check_reduction(op, call.send.first.type, &call);
    return err ? err : start_collective(&call, form);
}

static int scan(enum collective_kind kind, const void *send, void *receive, MPI_Count count, MPI_Datatype type,
                MPI_Op op, MPI_Comm comm, struct form form)
{
    return reduce_for_all(kind, send, receive, count, type, op, comm, form);
}

static int reduce(const void *send, void *receive, MPI_Count count, MPI_Datatype type, MPI_Op op, int root,
                  MPI_Comm comm, struct form form)
{
    const struct half *input = EVEN(send, count, type), *result = EVEN(receive, count, type);
    struct collective call;
    struct role role;
    int err = begin_collective(COLL_REDUCE, comm, form, &call);

    if (!err) err = check_root(root, &call, &role);
    if (err) return err;
    if (role.is_root && role.is_member)
        err = check_operands(input, result, &call);
    else if (role.is_root)
        err = check_receive(result, 1, &call);
    else if (role.is_member)
        err = check_send(input, 1, &call);
    if (!err && root != MPI_PROC_NULL)
        err = check_reduction(op, (role.is_root ? call.receive : call.send).first.type, &call);
    return err ? err : start_collective(&call, form);
}

static int check_shares(const struct blocks *shares, int size, MPI_Count *total)
{
    int err = shares->spread ? check_not_null(shares->spread->counts.values, "recvcounts") : MPI_SUCCESS;

    *total = 0;
    for (int i = 0; !err && i < size; i++) {
        err = check_not_negative(blocks_count(shares, i), MPI_ERR_COUNT,
                                 shares->spread ? "one of recvcounts" : "recvcount");
        if (!err && __builtin_add_overflow(*total, blocks_count(shares, i), total))
            err = error_new(MPI_ERR_COUNT, "the ranks' counts add up to more than 2^63");
    }
    return err;
}

/* The shares are `counts`, or when that is NULL, `count` each. */
static int reduce_scatter(const void *send, void *receive, MPI_Count count, const struct integers *counts,
                          MPI_Datatype type, MPI_Op op, MPI_Comm comm, struct form form)
{
    struct spread spread = {.counts = counts ? *counts : (struct integers){0}};
    struct blocks shares = {{.count = count}, counts ? &spread : NULL};
    struct collective call;
    MPI_Count total;
    int err = begin_collective(COLL_REDUCE_SCATTER, comm, form, &call);

    if (!err) err = check_shares(&shares, call.comm->size, &total);
    if (!err)
        err =
            check_operands(EVEN(send, total, type), EVEN(receive, blocks_count(&shares, call.comm->rank), type), &call);
    if (!err) err = check_reduction(op, call.send.first.type, &call);
    if (err) return err;
    call.send.first.count = count;
    call.send.spread = shares.spread;
    return start_collective(&call, form);
}

int api_reduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, int root,
               MPI_Comm comm)
{
    return reduce(sendbuf, recvbuf, count, datatype, op, root, comm, BLOCKING);
}

int api_ireduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, int root,
                MPI_Comm comm, MPI_Request *request)
{
    return reduce(sendbuf, recvbuf, count, datatype, op, root, comm, NONBLOCKING(request));
}

int api_reduce_init(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, int root,
                    MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return reduce(sendbuf, recvbuf, count, datatype, op, root, comm, PERSISTENT(info, request));
}

int api_allreduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    return reduce_for_all(COLL_ALLREDUCE, sendbuf, recvbuf, count, datatype, op, comm, BLOCKING);
}

int api_iallreduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                   MPI_Request *request)
{
    return reduce_for_all(COLL_ALLREDUCE, sendbuf, recvbuf, count, datatype, op, comm, NONBLOCKING(request));
}

int api_allreduce_init(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
                       MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return reduce_for_all(COLL_ALLREDUCE, sendbuf, recvbuf, count, datatype, op, comm, PERSISTENT(info, request));
}

int api_scan(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    return scan(COLL_SCAN, sendbuf, recvbuf, count, datatype, op, comm, BLOCKING);
}

int api_iscan(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
              MPI_Request *request)
{
    return scan(COLL_SCAN, sendbuf, recvbuf, count, datatype, op, comm, NONBLOCKING(request));
}

int api_scan_init(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                  MPI_Info info, MPI_Request *request)
{
    return scan(COLL_SCAN, sendbuf, recvbuf, count, datatype, op, comm, PERSISTENT(info, request));
}

int api_exscan(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
    return scan(COLL_EXSCAN, sendbuf, recvbuf, count, datatype, op, comm, BLOCKING);
}

int api_iexscan(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                MPI_Request *request)
{
    return scan(COLL_EXSCAN, sendbuf, recvbuf, count, datatype, op, comm, NONBLOCKING(request));
}

int api_exscan_init(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
                    MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return scan(COLL_EXSCAN, sendbuf, recvbuf, count, datatype, op, comm, PERSISTENT(info, request));
}

int api_reduce_scatter(const void *sendbuf, void *recvbuf, struct integers recvcounts, MPI_Datatype datatype, MPI_Op op,
                       MPI_Comm comm)
{
    return reduce_scatter(sendbuf, recvbuf, 0, &recvcounts, datatype, op, comm, BLOCKING);
}

int api_ireduce_scatter(const void *sendbuf, void *recvbuf, struct integers recvcounts, MPI_Datatype datatype,
                        MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    return reduce_scatter(sendbuf, recvbuf, 0, &recvcounts, datatype, op, comm, NONBLOCKING(request));
}

int api_reduce_scatter_init(const void *sendbuf, void *recvbuf, struct integers recvcounts, MPI_Datatype datatype,
                            MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return reduce_scatter(sendbuf, recvbuf, 0, &recvcounts, datatype, op, comm, PERSISTENT(info, request));
}

int api_reduce_scatter_block(const void *sendbuf, void *recvbuf, MPI_Count recvcount, MPI_Datatype datatype, MPI_Op op,
                             MPI_Comm comm)
{
    return reduce_scatter(sendbuf, recvbuf, recvcount, NULL, datatype, op, comm, BLOCKING);
}

int api_ireduce_scatter_block(const void *sendbuf, void *recvbuf, MPI_Count recvcount, MPI_Datatype datatype, MPI_Op op,
                              MPI_Comm comm, MPI_Request *request)
{
    return reduce_scatter(sendbuf, recvbuf, recvcount, NULL, datatype, op, comm, NONBLOCKING(request));
}

int api_reduce_scatter_block_init(const void *sendbuf, void *recvbuf, MPI_Count recvcount, MPI_Datatype datatype,
                                  MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return reduce_scatter(sendbuf, recvbuf, recvcount, NULL, datatype, op, comm, PERSISTENT(info, request));
}
