/* Groups: immutable sequences of processes. A process is an index in the device's peer table, and for the processes of
 * this job that is their rank in it. */
#pragma once

#include "base/object.h"

#include <mpi.h>

struct group {
    struct object object;
    int size;
    int rank; /* of this process, or MPI_UNDEFINED */
    int first, stride;
    int *processes;          /* NULL when first and stride describe them */
    struct session *session; /* the one that it derives from, or NULL in the world model */
};

static inline int group_process(const struct group *group, int rank)
{
    return likely(!group->processes) ? group->first + rank * group->stride : group->processes[rank];
}

/* Both return a reference. group_of_processes copies the array, unless a stride describes it. */
struct group *group_of_range(int first, int stride, int size);
struct group *group_of_processes(const int *processes, int size);

/* The rank of `process`, or MPI_UNDEFINED. */
int group_rank_of(struct group *group, int process);
