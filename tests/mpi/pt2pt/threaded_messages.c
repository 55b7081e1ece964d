/* Threads that send and receive at once, and that wake one another. */
#include "pattern.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 40 };

static void in_threads(void *(*work)(void *))
{
    pthread_t threads[THREADS];

    for (intptr_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, (void *)i);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

static void *exchange(void *argument)
{
    int tag = (int)(intptr_t)argument;

    for (int round = 0; round < ROUNDS; round++) {
        int bytes = 1 << round % 19;
        unsigned char *data = pattern_new(bytes, tag + world_rank);
        MPI_Sendrecv_replace(data, bytes, MPI_BYTE, next_rank(), tag, previous_rank(), tag, WORLD, MPI_STATUS_IGNORE);
        expect_pattern(data, bytes, tag + previous_rank());
        free(data);
    }
    return NULL;
}

static void *talk_within_the_rank(void *argument)
{
    int thread = (int)(intptr_t)argument;

    for (int round = 0; round < ROUNDS; round++) {
        MPI_Message message;
        int value = -1;
        if (thread % 2) {
            MPI_Ssend(&round, 1, MPI_INT, world_rank, thread - 1, WORLD);
            continue;
        }
        MPI_Mprobe(world_rank, thread, WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(value, round);
    }
    return NULL;
}

static void threads_exchange_with_other_ranks(void)
{
    in_threads(exchange);
}

static void a_blocked_thread_lets_the_others_in(void)
{
    in_threads(talk_within_the_rank);
}

TEST_MAIN(MPI_THREAD_MULTIPLE, CASE(threads_exchange_with_other_ranks), CASE(a_blocked_thread_lets_the_others_in))
