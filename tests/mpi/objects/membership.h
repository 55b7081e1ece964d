/* Proves who is in a communicator, and that its messages arrive. */
#pragma once

#include "support/expect.h"

#include <string.h>

enum { MOST_RANKS = 32 };

/* Every process tells its `name` to every rank that it can send to. `expected` has theirs, in the order of rank. */
static inline void expect_members(MPI_Comm comm, int name, const int *expected, int count)
{
    MPI_Request requests[2 * MOST_RANKS];
    int names[MOST_RANKS], inter, size;

    MPI_Comm_test_inter(comm, &inter);
    (inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &size);
    EXPECT_EQUAL(size, count);
    for (int rank = 0; rank < size; rank++) {
        MPI_Irecv(&names[rank], 1, MPI_INT, rank, 0, comm, &requests[rank]);
        MPI_Isend(&name, 1, MPI_INT, rank, 0, comm, &requests[size + rank]);
    }
    MPI_Waitall(2 * size, requests, MPI_STATUSES_IGNORE);
    for (int rank = 0; rank < size; rank++) EXPECT_EQUAL(names[rank], expected[rank]);
    MPI_Allgather(&name, 1, MPI_INT, names, 1, MPI_INT, comm);
    for (int rank = 0; rank < size; rank++) EXPECT_EQUAL(names[rank], expected[rank]);
}

static inline void expect_range(MPI_Comm comm, int name, int first, int stride, int count)
{
    int expected[MOST_RANKS];

    for (int i = 0; i < count; i++) expected[i] = first + i * stride;
    expect_members(comm, name, expected, count);
}

/* How many of the world's ranks have this parity. */
static inline int count_with_parity(int parity)
{
    return (world_size + 1 - parity) / 2;
}

static inline MPI_Info info_with(const char *key, const char *value)
{
    MPI_Info info;

    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

/* The value, or "(unset)". It lasts until the next call. */
static inline const char *value_of(MPI_Info info, const char *key)
{
    static char value[MPI_MAX_INFO_VAL + 1];
    int capacity = sizeof value, found;

    MPI_Info_get_string(info, key, &capacity, value, &found);
    return found ? value : "(unset)";
}

#define EXPECT_TEXT(actual, expected) \
    (strcmp(actual, expected) ? FAIL("%s is \"%s\", not \"%s\"", #actual, actual, expected) : (void)0)
