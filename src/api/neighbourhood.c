/* The neighbourhood collectives. */
#include "api/collectives.h"

#include "object/topology.h"

static int with_neighbours(enum collective_kind kind, const struct half *send, const struct half *receive,
                           MPI_Comm comm, struct form form)
{
    struct collective call;
    int err = begin_collective(kind, comm, form, &call);

    if (err) return err;

    const struct topology *topology = call.comm->topology;
    if (!topology)
        return error_new(MPI_ERR_TOPOLOGY, "comm has no topology, and so no neighbours\n"
                                           "Make it with MPI_Cart_create, MPI_Graph_create or MPI_Dist_graph_create.");
    if (topology->out.count) err = check_send(send, topology->out.count, &call);
    if (!err && topology->in.count) err = check_receive(receive, topology->in.count, &call);
    return err ? err : start_collective(&call, form);
}

int api_neighbor_allgather(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                           MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    return with_neighbours(COLL_NEIGHBOR_ALLGATHER, EVEN(sendbuf, sendcount, sendtype),
                           EVEN(recvbuf, recvcount, recvtype), comm, BLOCKING);
}

int api_ineighbor_allgather(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                            MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    return with_neighbours(COLL_NEIGHBOR_ALLGATHER, EVEN(sendbuf, sendcount, sendtype),
                           EVEN(recvbuf, recvcount, recvtype), comm, NONBLOCKING(request));
}

int api_neighbor_allgather_init(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                                MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                                MPI_Request *request)
{
    return with_neighbours(COLL_NEIGHBOR_ALLGATHER, EVEN(sendbuf, sendcount, sendtype),
                           EVEN(recvbuf, recvcount, recvtype), comm, PERSISTENT(info, request));
}

int api_neighbor_allgatherv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                            struct integers recvcounts, struct integers displs, MPI_Datatype recvtype, MPI_Comm comm)
{
    return with_neighbours(COLL_NEIGHBOR_ALLGATHER, EVEN(sendbuf, sendcount, sendtype),
                           UNEVEN(recvbuf, recvcounts, displs, recvtype), comm, BLOCKING);
}

int api_ineighbor_allgatherv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                             struct integers recvcounts, struct integers displs, MPI_Datatype recvtype, MPI_Comm comm,
                             MPI_Request *request)
{
    return with_neighbours(COLL_NEIGHBOR_ALLGATHER, EVEN(sendbuf, sendcount, sendtype),
                           UNEVEN(recvbuf, recvcounts, displs, recvtype), comm, NONBLOCKING(request));
}

int api_neighbor_allgatherv_init(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                                 struct integers recvcounts, struct integers displs, MPI_Datatype recvtype,
                                 MPI_Comm comm, MPI_Info info, MPI_Request *request)
{
    return with_neighbours(COLL_NEIGHBOR_ALLGATHER, EVEN(sendbuf, sendcount, sendtype),
                           UNEVEN(recvbuf, recvcounts, displs, recvtype), comm, PERSISTENT(info, request));
}

int api_neighbor_alltoall(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                          MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    return with_neighbours(COLL_NEIGHBOR_ALLTOALL, EVEN(sendbuf, sendcount, sendtype),
                           EVEN(recvbuf, recvcount, recvtype), comm, BLOCKING);
}

int api_ineighbor_alltoall(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                           MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    return with_neighbours(COLL_NEIGHBOR_ALLTOALL, EVEN(sendbuf, sendcount, sendtype),
                           EVEN(recvbuf, recvcount, recvtype), comm, NONBLOCKING(request));
}

int api_neighbor_alltoall_init(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                               MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                               MPI_Request *request)
{
    return with_neighbours(COLL_NEIGHBOR_ALLTOALL, EVEN(sendbuf, sendcount, sendtype),
                           EVEN(recvbuf, recvcount, recvtype), comm, PERSISTENT(info, request));
}

int api_neighbor_alltoallv(const void *sendbuf, struct integers sendcounts, struct integers sdispls,
                           MPI_Datatype sendtype, void *recvbuf, struct integers recvcounts, struct integers rdispls,
                           MPI_Datatype recvtype, MPI_Comm comm)
{
    return with_neighbours(COLL_NEIGHBOR_ALLTOALL, UNEVEN(sendbuf, sendcounts, sdispls, sendtype),
                           UNEVEN(recvbuf, recvcounts, rdispls, recvtype), comm, BLOCKING);
}

int api_ineighbor_alltoallv(const void *sendbuf, struct integers sendcounts, struct integers sdispls,
                            MPI_Datatype sendtype, void *recvbuf, struct integers recvcounts, struct integers rdispls,
                            MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    return with_neighbours(COLL_NEIGHBOR_ALLTOALL, UNEVEN(sendbuf, sendcounts, sdispls, sendtype),
                           UNEVEN(recvbuf, recvcounts, rdispls, recvtype), comm, NONBLOCKING(request));
}

int api_neighbor_alltoallv_init(const void *sendbuf, struct integers sendcounts, struct integers sdispls,
                                MPI_Datatype sendtype, void *recvbuf, struct integers recvcounts,
                                struct integers rdispls, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                                MPI_Request *request)
{
    return with_neighbours(COLL_NEIGHBOR_ALLTOALL, UNEVEN(sendbuf, sendcounts, sdispls, sendtype),
                           UNEVEN(recvbuf, recvcounts, rdispls, recvtype), comm, PERSISTENT(info, request));
}

int api_neighbor_alltoallw(const void *sendbuf, struct integers sendcounts, const MPI_Aint sdispls[],
                           const MPI_Datatype sendtypes[], void *recvbuf, struct integers recvcounts,
                           const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm)
{
    return with_neighbours(COLL_NEIGHBOR_ALLTOALL, TYPED(sendbuf, sendcounts, INTEGERS(sdispls), sendtypes),
                           TYPED(recvbuf, recvcounts, INTEGERS(rdispls), recvtypes), comm, BLOCKING);
}

int api_ineighbor_alltoallw(const void *sendbuf, struct integers sendcounts, const MPI_Aint sdispls[],
                            const MPI_Datatype sendtypes[], void *recvbuf, struct integers recvcounts,
                            const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                            MPI_Request *request)
{
    return with_neighbours(COLL_NEIGHBOR_ALLTOALL, TYPED(sendbuf, sendcounts, INTEGERS(sdispls), sendtypes),
                           TYPED(recvbuf, recvcounts, INTEGERS(rdispls), recvtypes), comm, NONBLOCKING(request));
}

int api_neighbor_alltoallw_init(const void *sendbuf, struct integers sendcounts, const MPI_Aint sdispls[],
                                const MPI_Datatype sendtypes[], void *recvbuf, struct integers recvcounts,
                                const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm, MPI_Info info,
                                MPI_Request *request)
{
    return with_neighbours(COLL_NEIGHBOR_ALLTOALL, TYPED(sendbuf, sendcounts, INTEGERS(sdispls), sendtypes),
                           TYPED(recvbuf, recvcounts, INTEGERS(rdispls), recvtypes), comm, PERSISTENT(info, request));
}
