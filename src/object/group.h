/* Groups: immutable sequences of processes. A process is an index in the device's peer table, and for the processes of
 * this job that is their rank in it. */
#pragma once

#include "base/object.h"

#include <mpi.h>
#include <stdatomic.h>

/* A rank is a number with several digits, each of which moves the process on by a stride of its own. That describes a
 * tile of a grid, or a grid in another order. */
struct digit {
    int radix, stride;
};

/* Only group.c reads how the processes are described. */
struct group {
    struct object object;
    int size;
    int rank;                            /* of this process, or MPI_UNDEFINED */
    int first, stride;                   /* the stride is 0 unless the processes are evenly spaced, */
    struct digit *digits;                /* and then either these are set, from the lowest up to a radix of 0, */
    int *processes;                      /* or this */
    bool has_strangers;                  /* processes of other jobs */
    struct session *session;             /* the one that it derives from (a reference), or NULL in the world model */
    struct member *_Atomic members;      /* `processes` in ascending order, made for the first search */
    struct placement *_Atomic placement; /* src/coll's: NULL, or an object that goes with the group */
};

static inline int group_process(const struct group *group, int rank)
{
    if (likely(group->stride)) return group->first + rank * group->stride;
    if (group->processes) return group->processes[rank];

    int process = group->first;
    for (const struct digit *digit = group->digits; rank; rank /= digit++->radix)
        process += rank % digit->radix * digit->stride;
    return process;
}

/* Whether it has just the processes from `first`, `size` of them, in order. */
static inline bool group_is_range(const struct group *group, int first, int size)
{
    return group->stride == 1 && group->first == first && group->size == size;
}

/* `count` is given 1 for each process of another job in a group that is made, and -1 in one that is destroyed. */
void groups_on_strangers(void (*count)(int process, int change));

/* Both return a reference. group_of_processes copies the array, unless strides describe it. */
struct group *group_of_range(int first, int stride, int size);
struct group *group_of_processes(const int *processes, int size);

/* The highest of its processes, or -1. */
int group_highest(const struct group *group);

/* The rank of `process`, or MPI_UNDEFINED. */
int group_rank_of(struct group *group, int process);

/* The members of `group` with these ranks, which are distinct. It derives from the same session. */
struct group *group_include(const struct group *group, const int *ranks, int count);
struct group *group_include_range(const struct group *group, int first, int stride, int count);

struct group *group_union(struct group *first, struct group *second);
struct group *group_intersection(struct group *first, struct group *second);
struct group *group_difference(struct group *first, struct group *second);

/* How many members the two have in common. */
int group_overlap(struct group *first, struct group *second);

/* MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL. */
int group_compare(struct group *first, struct group *second);
