/* What a communicator says of itself. */
#include "api/results.h"
#include "comm/hints.h"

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

int api_comm_group(MPI_Comm handle, MPI_Group *group)
{
    struct comm *comm;
    int err = check_comm(handle, &comm);

    if (!err) *group = group_handle(object_retain(comm->local));
    return err;
}

int api_comm_test_inter(MPI_Comm handle, int *flag)
{
    struct comm *comm;
    int err = check_comm(handle, &comm);

    if (!err) *flag = comm_is_inter(comm);
    return err;
}

int api_comm_remote_size(MPI_Comm handle, int *size)
{
    struct comm *comm;
    int err = check_intercomm(handle, &comm);

    if (!err) *size = comm->remote_size;
    return err;
}

int api_comm_remote_group(MPI_Comm handle, MPI_Group *group)
{
    struct comm *comm;
    int err = check_intercomm(handle, &comm);

    if (!err) *group = group_handle(object_retain(comm->remote));
    return err;
}

static int compare(struct comm *first, struct comm *second)
{
    int local = group_compare(first->local, second->local), remote = group_compare(first->remote, second->remote);

    if (first == second) return MPI_IDENT;
    if (local == MPI_UNEQUAL || remote == MPI_UNEQUAL) return MPI_UNEQUAL;
    return local == MPI_IDENT && remote == MPI_IDENT ? MPI_CONGRUENT : MPI_SIMILAR;
}

int api_comm_compare(MPI_Comm comm1, MPI_Comm comm2, int *result)
{
    struct comm *first, *second;
    int err = check_handle(comm1, OBJECT_COMM, "comm1", &first);

    if (!err) err = check_handle(comm2, OBJECT_COMM, "comm2", &second);
    if (!err) *result = compare(first, second);
    return err;
}

int api_comm_set_name(MPI_Comm handle, const char *name)
{
    struct comm *comm;
    int err = check_comm(handle, &comm);

    if (!err) name_assign(comm->holder.name, name);
    return err;
}

int api_comm_get_name(MPI_Comm handle, char *name, int *length)
{
    struct comm *comm;
    bool is_null = handle == MPI_COMM_NULL;
    int err = is_null ? MPI_SUCCESS : check_comm(handle, &comm);

    if (!err) *length = (int)(stpcpy(name, is_null ? "MPI_COMM_NULL" : comm->holder.name) - name);
    return err;
}

int api_comm_set_info(MPI_Comm handle, MPI_Info info)
{
    struct comm *comm;
    struct info *hints;
    int err = check_comm(handle, &comm);

    if (!err) err = check_hints(info, &hints);
    if (!err) comm_take_hints(comm, hints);
    return err;
}

int api_comm_get_info(MPI_Comm handle, MPI_Info *info)
{
    struct comm *comm;
    int err = check_comm(handle, &comm);

    if (!err) *info = info_handle(comm_report_hints(comm));
    return err;
}
