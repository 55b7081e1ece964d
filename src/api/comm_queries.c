/* What a communicator says of itself. */
#include "api/check.h"

int api_comm_rank(MPI_Comm handle, int *rank)
{
    struct comm *comm;
    int err = check_comm(handle, &comm);

    if (!err) *rank = comm->rank;
    return err;
}

int api_comm_size(MPI_Comm handle, int *size)
{
    struct comm *comm;
    int err = check_comm(handle, &comm);

    if (!err) *size = comm->size;
    return err;
}
