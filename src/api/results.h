/* Checks and results that the calls on groups, communicators and topologies share. */
#pragma once

#include "api/check.h"

static inline int check_intracomm(MPI_Comm handle, struct comm **comm)
{
    int err = check_comm(handle, comm);

    if (err || !comm_is_inter(*comm)) return err;
    return error_new(MPI_ERR_COMM, "comm is an intercommunicator, and this call needs an intracommunicator");
}

static inline int check_intercomm(MPI_Comm handle, struct comm **comm)
{
    int err = check_comm(handle, comm);

    if (err || comm_is_inter(*comm)) return err;
    return error_new(MPI_ERR_COMM, "comm is an intracommunicator, and this call needs an intercommunicator");
}

static inline int check_member(const struct group *group, int rank, const char *argument)
{
    if (rank >= 0 && rank < group->size) return MPI_SUCCESS;
    if (!group->size) return error_new(MPI_ERR_RANK, "%s is %d, but the group is empty", argument, rank);
    return error_new(MPI_ERR_RANK, "%s is %d, but the ranks are 0 to %d", argument, rank, group->size - 1);
}

/* These hand a reference to the user. */
static inline MPI_Comm comm_handle(struct comm *comm)
{
    return comm ? object_handle(&comm->holder.object) : MPI_COMM_NULL;
}

static inline MPI_Group group_handle(struct group *group)
{
    if (group->size) return object_hand_out(&group->object);
    object_release(group);
    return MPI_GROUP_EMPTY;
}

static inline MPI_Info info_handle(struct info *info)
{
    return object_handle(&info->object);
}

/* For a string of any length: writes what fits in `*capacity` bytes, and then sets that to what all of it needs. */
static inline void string_deliver(const char *text, char *room, int *capacity)
{
    size_t length = strlen(text);

    if (*capacity > 0) *(char *)mempcpy(room, text, MIN(length, (size_t)*capacity - 1)) = '\0';
    *capacity = (int)length + 1;
}
