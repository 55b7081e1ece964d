/* The gather, scatter and allgather families. */
#include "api/collectives.h"

/* A gather or a scatter: each member has its `own` block, and the root has `all` of them. */
static int rooted(enum collective_kind kind, const struct half *own, const struct half *all, int root, MPI_Comm comm,
                  struct form form)
{
    bool gathers = kind == COLL_GATHER || kind == COLL_GATHERV;
    struct collective call;
    struct blocks *own_blocks = gathers ? &call.send : &call.receive,
                  *all_blocks = gathers ? &call.receive : &call.send;
    struct role role;
    int err = begin_collective(kind, comm, form, &call);

    if (!err) err = check_root(root, &call, &role);
    if (!err && role.is_root)
        err = check_half(all, call.comm->remote_size, gathers ? "recvbuf" : "sendbuf", all_blocks);
    if (err) return err;
    if (role.is_root && is_in_place(own->address, &call)) {
        own_blocks->first.address = MPI_IN_PLACE;
    } else if (role.is_member) {
        err = check_half(own, 1, gathers ? "sendbuf" : "recvbuf", own_blocks);
        if (!err && role.is_root) err = check_apart(own_blocks->first, blocks_at(all_blocks, root));
    }
    return err ? err : start_collective(&call, form);
}

static int allgather(const struct half *send, const struct half *receive, MPI_Comm comm, struct form form)
{
    struct collective call;
    int err = begin_collective(COLL_ALLGATHER, comm, form, &call);

    if (!err) err = check_receive(receive, call.comm->remote_size, &call);
    if (err) return err;
    if (is_in_place(send->address, &call)) {
        call.send.first.address = MPI_IN_PLACE;
    } else {
        err = check_send(send, 1, &call);
        if (!err && !comm_is_inter(call.comm))
            err = check_apart(call.send.first, blocks_at(&call.receive, call.comm->rank));
    }
    return err ? err : start_collective(&call, form);
}

int api_gather(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
               MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    return rooted(COLL_GATHER, EVEN(sendbuf, sendcount, sendtype), EVEN(recvbuf, recvcount, recvtype), root, comm,
                  BLOCKING);
}

int api_igather(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request *request)
{
    return rooted(COLL_GATHER, EVEN(sendbuf, sendcount, sendtype), EVEN(recvbuf, recvcount, recvtype), root, comm,
                  NONBLOCKING(request));
}

int api_gather_init(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                    MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return rooted(COLL_GATHER, EVEN(sendbuf, sendcount, sendtype), EVEN(recvbuf, recvcount, recvtype), root, comm,
                  PERSISTENT(info, request));
}

int api_gatherv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                struct integers recvcounts, struct integers displs, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    return rooted(COLL_GATHERV, EVEN(sendbuf, sendcount, sendtype), UNEVEN(recvbuf, recvcounts, displs, recvtype), root,
                  comm, BLOCKING);
}

int api_igatherv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                 struct integers recvcounts, struct integers displs, MPI_Datatype recvtype, int root, MPI_Comm comm,
                 MPI_Request *request)
{
    return rooted(COLL_GATHERV, EVEN(sendbuf, sendcount, sendtype), UNEVEN(recvbuf, recvcounts, displs, recvtype), root,
                  comm, NONBLOCKING(request));
}

int api_gatherv_init(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                     struct integers recvcounts, struct integers displs, MPI_Datatype recvtype, int root, MPI_Comm comm,
                     MPI_Info info, MPI_Request *request)
{
    return rooted(COLL_GATHERV, EVEN(sendbuf, sendcount, sendtype), UNEVEN(recvbuf, recvcounts, displs, recvtype), root,
                  comm, PERSISTENT(info, request));
}

int api_scatter(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    return rooted(COLL_SCATTER, EVEN(recvbuf, recvcount, recvtype), EVEN(sendbuf, sendcount, sendtype), root, comm,
                  BLOCKING);
}

int api_iscatter(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                 MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request *request)
{
    return rooted(COLL_SCATTER, EVEN(recvbuf, recvcount, recvtype), EVEN(sendbuf, sendcount, sendtype), root, comm,
                  NONBLOCKING(request));
}

int api_scatter_init(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                     MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                     MPI_Request *request)
{
    return rooted(COLL_SCATTER, EVEN(recvbuf, recvcount, recvtype), EVEN(sendbuf, sendcount, sendtype), root, comm,
                  PERSISTENT(info, request));
}

int api_scatterv(const void *sendbuf, struct integers sendcounts, struct integers displs, MPI_Datatype sendtype,
                 void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm)
{
    return rooted(COLL_SCATTERV, EVEN(recvbuf, recvcount, recvtype), UNEVEN(sendbuf, sendcounts, displs, sendtype),
                  root, comm, BLOCKING);
}

int api_iscatterv(const void *sendbuf, struct integers sendcounts, struct integers displs, MPI_Datatype sendtype,
                  void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                  MPI_Request *request)
{
    return rooted(COLL_SCATTERV, EVEN(recvbuf, recvcount, recvtype), UNEVEN(sendbuf, sendcounts, displs, sendtype),
                  root, comm, NONBLOCKING(request));
}

int api_scatterv_init(const void *sendbuf, struct integers sendcounts, struct integers displs, MPI_Datatype sendtype,
                      void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                      MPI_Request *request)
{
    return rooted(COLL_SCATTERV, EVEN(recvbuf, recvcount, recvtype), UNEVEN(sendbuf, sendcounts, displs, sendtype),
                  root, comm, PERSISTENT(info, request));
}

int api_allgather(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                  MPI_Datatype recvtype, MPI_Comm comm)
{
    return allgather(EVEN(sendbuf, sendcount, sendtype), EVEN(recvbuf, recvcount, recvtype), comm, BLOCKING);
}

int api_iallgather(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                   MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    return allgather(EVEN(sendbuf, sendcount, sendtype), EVEN(recvbuf, recvcount, recvtype), comm,
                     NONBLOCKING(request));
}

int api_allgather_init(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                       MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return allgather(EVEN(sendbuf, sendcount, sendtype), EVEN(recvbuf, recvcount, recvtype), comm,
                     PERSISTENT(info, request));
}

int api_allgatherv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   struct integers recvcounts, struct integers displs, MPI_Datatype recvtype, MPI_Comm comm)
{
    return allgather(EVEN(sendbuf, sendcount, sendtype), UNEVEN(recvbuf, recvcounts, displs, recvtype), comm, BLOCKING);
}

int api_iallgatherv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                    struct integers recvcounts, struct integers displs, MPI_Datatype recvtype, MPI_Comm comm,
                    MPI_Request *request)
{
    return allgather(EVEN(sendbuf, sendcount, sendtype), UNEVEN(recvbuf, recvcounts, displs, recvtype), comm,
                     NONBLOCKING(request));
}

int api_allgatherv_init(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                        struct integers recvcounts, struct integers displs, MPI_Datatype recvtype, MPI_Comm comm,
                        MPI_Info info, MPI_Request *request)
{
    return allgather(EVEN(sendbuf, sendcount, sendtype), UNEVEN(recvbuf, recvcounts, displs, recvtype), comm,
                     PERSISTENT(info, request));
}
