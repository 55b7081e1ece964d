/* Windows under several threads, and with WEFT_PROGRESS_THREAD=1. Needs two ranks. */
#include "flavors.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { THREADS = 3, STEPS = 50 };

static void *count_and_copy(void *argument)
{
    static atomic_int started;
    struct test_window *window = argument;
    int rank = next_rank(), one = 1, old, last = -1, fetched;
    MPI_Aint own_word = window->starts[rank] + (1 + started++ % THREADS) * sizeof(int);
    MPI_Request request;

    for (int step = 0; step < STEPS; step++) {
        MPI_Fetch_and_op(&one, &old, MPI_INT, rank, window->starts[rank], MPI_SUM, window->win);
        MPI_Put(&step, 1, MPI_INT, rank, own_word, 1, MPI_INT, window->win);
        step % 2 ? MPI_Win_flush(rank, window->win) : MPI_Win_flush_all(window->win);
        MPI_Rget(&fetched, 1, MPI_INT, rank, own_word, 1, MPI_INT, window->win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT(old > last && fetched == step);
        last = old;
    }
    return NULL;
}

static void share_an_epoch(struct test_window *window)
{
    pthread_t threads[THREADS];

    MPI_Win_lock_all(0, window->win);
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, count_and_copy, window);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    MPI_Win_unlock_all(window->win);
    settle(window);
    EXPECT_EQUAL(*(int *)window->base, THREADS * STEPS);
}

static void threads_share_an_epoch(void)
{
    with_each_flavor((1 + THREADS) * sizeof(int), share_an_epoch);
}

/* The unified model lets a program watch a word of its window, though to the sanitizer that is a race. */
__attribute__((no_sanitize("thread"))) static bool has_arrived(const volatile int *word)
{
    return *word;
}

/* The target stays outside MPI until the update has arrived. */
static void update_a_target_that_computes(struct test_window *window)
{
    int value = 1;

    if (world_rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window->win);
        MPI_Put(&value, 1, MPI_INT, 1, window->starts[1] + sizeof(int), 1, MPI_INT, window->win);
        MPI_Win_flush(1, window->win);
        MPI_Accumulate(&value, 1, MPI_INT, 1, window->starts[1], 1, MPI_INT, MPI_SUM, window->win);
        MPI_Win_unlock(1, window->win);
    }
    while (world_rank == 1 && !has_arrived(window->base)) usleep(100);
    settle(window);
    EXPECT_EQUAL(((int *)window->base)[1], world_rank == 1);
}

static void the_progress_thread_serves_a_target_that_computes(void)
{
    with_each_flavor(2 * sizeof(int), update_a_target_that_computes);
}

TEST_MAIN(MPI_THREAD_MULTIPLE, CASE(threads_share_an_epoch), CASE(the_progress_thread_serves_a_target_that_computes))
