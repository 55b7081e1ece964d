/* The calls of ULFM, with which a program carries on after a death. */
#include "recovery/recovery.h"

#include "api/results.h"
#include "core/device.h"

#include <limits.h>

int api_comm_revoke(MPI_Comm handle)
{
    struct comm *comm;
    int err = check_comm(handle, &comm);

    if (!err) comm_revoke(comm);
    return err;
}

int api_comm_is_revoked(MPI_Comm handle, int *flag)
{
    struct comm *comm;
    int err = check_comm(handle, &comm);

    if (err) return err;
    if (!comm_is_revoked(comm)) device_test(); /* a program may wait for it in a loop */
    *flag = comm_is_revoked(comm);
    return MPI_SUCCESS;
}

/* ---- The dead ---- */

static int list_failed(MPI_Comm handle, bool only_acknowledged, MPI_Group *group)
{
    struct comm *comm;
    int err = check_comm(handle, &comm);

    if (!err) *group = group_handle(comm_failed_group(comm, only_acknowledged));
    return err;
}

int api_comm_get_failed(MPI_Comm handle, MPI_Group *group)
{
    return list_failed(handle, false, group);
}

int api_comm_failure_get_acked(MPI_Comm handle, MPI_Group *group)
{
    return list_failed(handle, true, group);
}

int api_comm_ack_failed(MPI_Comm handle, int num_to_ack, int *num_acked)
{
    struct comm *comm;
    int err = check_comm(handle, &comm);

    if (!err) err = check_not_negative(num_to_ack, MPI_ERR_ARG, "num_to_ack");
    if (!err) *num_acked = comm_acknowledge(comm, num_to_ack);
    return err;
}

int api_comm_failure_ack(MPI_Comm handle)
{
    return api_comm_ack_failed(handle, INT_MAX, &(int){0});
}

/* ---- Agreeing and shrinking ---- */

static int finish(MPI_Request handle)
{
    int err = device_wait((struct request *)handle);

    request_free((struct request *)handle);
    return err;
}

int api_comm_iagree(MPI_Comm handle, int *flag, MPI_Request *request)
{
    struct comm *comm;
    int err = check_comm(handle, &comm);

    *request = err ? MPI_REQUEST_NULL : (MPI_Request)comm_start_agreement(comm, flag);
    return err;
}

int api_comm_agree(MPI_Comm handle, int *flag)
{
    MPI_Request request;
    int err = api_comm_iagree(handle, flag, &request);

    return err ? err : finish(request);
}

int api_comm_ishrink(MPI_Comm handle, MPI_Comm *result, MPI_Request *request)
{
    struct comm *comm, *shrunk = NULL;
    int err = check_comm(handle, &comm);

    *request = err ? MPI_REQUEST_NULL : (MPI_Request)comm_start_shrinking(comm, &shrunk);
    *result = comm_handle(shrunk);
    return err;
}

int api_comm_shrink(MPI_Comm handle, MPI_Comm *result)
{
    MPI_Request request;
    int err = api_comm_ishrink(handle, result, &request);

    if (!err) err = finish(request);
    if (err && *result != MPI_COMM_NULL) api_comm_free(result);
    return err;
}
