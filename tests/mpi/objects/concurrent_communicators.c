#include "membership.h"

#include <pthread.h>

enum { THREADS = 3, ROUNDS = 20 };

static MPI_Comm parents[THREADS];

static MPI_Comm make(int method, int thread)
{
    MPI_Request request;
    MPI_Group group;
    MPI_Comm comm;

    MPI_Comm_group(parents[thread], &group);
    switch (method) {
    case 0: MPI_Comm_dup(parents[thread], &comm); break;
    case 1: MPI_Comm_split(parents[thread], 0, 0, &comm); break;
    case 2: MPI_Comm_create_group(MPI_COMM_WORLD, group, thread, &comm); break;
    default: MPI_Comm_idup(parents[thread], &comm, &request); MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Group_free(&group);
    return comm;
}

static void *make_many(void *argument)
{
    int thread = (int)(intptr_t)argument;

    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm comm = make(round % 4, thread);
        expect_range(comm, world_rank * THREADS + thread, thread, THREADS, world_size);
        MPI_Comm_free(&comm);
    }
    return NULL;
}

static void threads_make_their_own(void)
{
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(MPI_COMM_WORLD, &parents[i]);
    for (intptr_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, make_many, (void *)i);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) MPI_Comm_free(&parents[i]);
}

TEST_MAIN(MPI_THREAD_MULTIPLE, CASE(threads_make_their_own))
