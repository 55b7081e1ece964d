/* Threads that run collectives at once, each on a communicator of its own. */
#include "support/expect.h"

#include <pthread.h>

enum { THREADS = 3, ROUNDS = 60, LONGEST = 9000 };

static MPI_Comm comms[THREADS];
static MPI_Op users_sum;

/* It runs without the library's lock, so another thread may make progress meanwhile. */
static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    for (int i = 0; i < *count; i++) ((int *)inout)[i] += ((int *)in)[i];
}

static void *reduce_in_turns(void *argument)
{
    int thread = (int)((MPI_Comm *)argument - comms), values[LONGEST];

    for (int round = 0; round < ROUNDS; round++) {
        int count = round % 5 ? 2 : LONGEST;
        MPI_Op op = round % 2 ? users_sum : MPI_SUM;
        MPI_Request request = MPI_REQUEST_NULL;

        for (int i = 0; i < count; i++) values[i] = thread + round + i;
        if (round % 3)
            MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, op, comms[thread]);
        else
            MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT, op, comms[thread], &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int i = 0; i < count; i++) EXPECT_EQUAL(values[i], world_size * (thread + round + i));
        MPI_Barrier(comms[thread]);
    }
    return NULL;
}

static void threads_reduce_at_once(void)
{
    pthread_t threads[THREADS];

    MPI_Op_create(add, true, &users_sum);
    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < THREADS; i++) EXPECT(!pthread_create(&threads[i], NULL, reduce_in_turns, &comms[i]));
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) MPI_Comm_free(&comms[i]);
    MPI_Op_free(&users_sum);
}

TEST_MAIN(MPI_THREAD_MULTIPLE, CASE(threads_reduce_at_once))
