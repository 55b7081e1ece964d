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
    struct session *session; /* the one that it derives from (a reference), or NULL in the world model */
    struct member *members;  /* `processes` in ascending order, made for the first search */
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

/* The members of `group` with these ranks, which are distinct. It derives from the same session. */
struct group *group_include(const struct group *group, const int *ranks, int count);

struct group *group_union(struct group *first, struct group *second);
struct group *group_intersection(struct group *first, struct group *second);
struct group *group_difference(struct group *first, struct group *second);

/* How many members the two have in common. */
int group_overlap(struct group *first, struct group *second);

/* MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL. */
int group_compare(struct group *first, struct group *second);
