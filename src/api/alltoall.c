/* The all-to-all family. */
#include "api/collectives.h"

static ALWAYS_INLINE int alltoall(const struct half *send, const struct half *receive, MPI_Comm comm, struct form form)
{
    struct collective call;
    int err = begin_collective(COLL_ALLTOALL, comm, form, &call);

    if (!err) err = check_receive(receive, call.comm->remote_size, &call);
    if (err) return err;
    if (is_in_place(send->address, &call)) {
        call.send.first.address = MPI_IN_PLACE;
    } else {
        err = check_send(send, call.comm->remote_size, &call);
        if (!err && unlikely(send->address == receive->address))
            err = check_apart(blocks_at(&call.send, 0), blocks_at(&call.receive, 0));
    }
    return err ? err : start_collective(&call, form);
}

int api_alltoall(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                 MPI_Datatype recvtype, MPI_Comm comm)
{
    return alltoall(EVEN(sendbuf, sendcount, sendtype), EVEN(recvbuf, recvcount, recvtype), comm, BLOCKING);
}

int api_ialltoall(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                  MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    return alltoall(EVEN(sendbuf, sendcount, sendtype), EVEN(recvbuf, recvcount, recvtype), comm, NONBLOCKING(request));
}

int api_alltoall_init(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                      MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return alltoall(EVEN(sendbuf, sendcount, sendtype), EVEN(recvbuf, recvcount, recvtype), comm,
                    PERSISTENT(info, request));
}

int api_alltoallv(const void *sendbuf, struct integers sendcounts, struct integers sdispls, MPI_Datatype sendtype,
                  void *recvbuf, struct integers recvcounts, struct integers rdispls, MPI_Datatype recvtype,
                  MPI_Comm comm)
{
    return alltoall(UNEVEN(sendbuf, sendcounts, sdispls, sendtype), UNEVEN(recvbuf, recvcounts, rdispls, recvtype),
                    comm, BLOCKING);
}

int api_ialltoallv(const void *sendbuf, struct integers sendcounts, struct integers sdispls, MPI_Datatype sendtype,
                   void *recvbuf, struct integers recvcounts, struct integers rdispls, MPI_Datatype recvtype,
                   MPI_Comm comm, MPI_Request *request)
{
    return alltoall(UNEVEN(sendbuf, sendcounts, sdispls, sendtype), UNEVEN(recvbuf, recvcounts, rdispls, recvtype),
                    comm, NONBLOCKING(request));
}

int api_alltoallv_init(const void *sendbuf, struct integers sendcounts, struct integers sdispls, MPI_Datatype sendtype,
                       void *recvbuf, struct integers recvcounts, struct integers rdispls, MPI_Datatype recvtype,
                       MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return alltoall(UNEVEN(sendbuf, sendcounts, sdispls, sendtype), UNEVEN(recvbuf, recvcounts, rdispls, recvtype),
                    comm, PERSISTENT(info, request));
}

int api_alltoallw(const void *sendbuf, struct integers sendcounts, struct integers sdispls,
                  const MPI_Datatype sendtypes[], void *recvbuf, struct integers recvcounts, struct integers rdispls,
                  const MPI_Datatype recvtypes[], MPI_Comm comm)
{
    return alltoall(TYPED(sendbuf, sendcounts, sdispls, sendtypes), TYPED(recvbuf, recvcounts, rdispls, recvtypes),
                    comm, BLOCKING);
}

int api_ialltoallw(const void *sendbuf, struct integers sendcounts, struct integers sdispls,
                   const MPI_Datatype sendtypes[], void *recvbuf, struct integers recvcounts, struct integers rdispls,
                   const MPI_Datatype recvtypes[], MPI_Comm comm, MPI_Request *request)
{
    return alltoall(TYPED(sendbuf, sendcounts, sdispls, sendtypes), TYPED(recvbuf, recvcounts, rdispls, recvtypes),
                    comm, NONBLOCKING(request));
}

int api_alltoallw_init(const void *sendbuf, struct integers sendcounts, struct integers sdispls,
                       const MPI_Datatype sendtypes[], void *recvbuf, struct integers recvcounts,
                       struct integers rdispls, const MPI_Datatype recvtypes[], MPI_Comm comm, MPI_Info info,
                       MPI_Request *request)
{
    return alltoall(TYPED(sendbuf, sendcounts, sdispls, sendtypes), TYPED(recvbuf, recvcounts, rdispls, recvtypes),
                    comm, PERSISTENT(info, request));
}
