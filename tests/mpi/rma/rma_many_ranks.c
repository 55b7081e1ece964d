/* Windows of many ranks. Each node must have an even number of them. */
#include "flavors.h"

#include <malloc.h>

static void exchange_in_every_epoch(struct test_window *window)
{
    int *own = window->base, far = (world_rank + world_size / 2) % world_size, one = 1, seen;
    MPI_Group origins = group_of(1, (int[]){previous_rank()}), targets = group_of(1, (int[]){next_rank()});
    MPI_Win win = window->win;

    MPI_Win_fence(0, win);
    MPI_Put(&world_rank, 1, MPI_INT, far, window->starts[far], 1, MPI_INT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    EXPECT_EQUAL((own[0] + world_size / 2) % world_size, world_rank);

    MPI_Win_post(origins, 0, win);
    MPI_Win_start(targets, 0, win);
    MPI_Put(&world_rank, 1, MPI_INT, next_rank(), window->starts[next_rank()] + sizeof(int), 1, MPI_INT, win);
    MPI_Win_complete(win);
    MPI_Win_wait(win);
    EXPECT_EQUAL(own[1], previous_rank());
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    MPI_Get(&seen, 1, MPI_INT, 0, window->starts[0] + 2 * sizeof(int), 1, MPI_INT, win);
    MPI_Win_flush(0, win);
    seen++;
    MPI_Put(&seen, 1, MPI_INT, 0, window->starts[0] + 2 * sizeof(int), 1, MPI_INT, win);
    MPI_Win_unlock(0, win);

    MPI_Win_lock_all(0, win);
    for (int distance = 1; distance < world_size; distance *= 4) {
        int rank = (world_rank + distance) % world_size;

        MPI_Accumulate(&one, 1, MPI_INT, rank, window->starts[rank] + 3 * sizeof(int), 1, MPI_INT, MPI_SUM, win);
    }
    MPI_Win_unlock_all(win);
    settle(window);
    EXPECT_EQUAL(own[2], world_rank == 0 ? world_size : 0);
    EXPECT(1 << 2 * own[3] >= world_size && 1 << 2 * own[3] < 4 * world_size);
    MPI_Group_free(&origins);
    MPI_Group_free(&targets);
}

static void every_kind_of_epoch_works(void)
{
    for (enum flavor flavor = ALLOCATED; flavor <= DYNAMIC; flavor++) {
        struct test_window window = open_window(flavor, 4 * sizeof(int));

        exchange_in_every_epoch(&window);
        close_window(&window);
    }
}

/* The least that one of several windows adds to the heap, with an epoch in which it uses one target. The others may
 * have paid for a connection. */
static long cost_of_a_window(MPI_Comm comm)
{
    MPI_Win windows[5];
    int rank;
    long least = 1L << 40, *base, word;

    MPI_Comm_rank(comm, &rank);
    for (int i = 0; i < COUNT_OF(windows); i++) {
        long before = (long)mallinfo2().uordblks;

        MPI_Win_allocate(sizeof *base, 1, MPI_INFO_NULL, comm, &base, &windows[i]);
        MPI_Win_lock_all(0, windows[i]);
        MPI_Get(&word, 1, MPI_LONG, rank ^ 1, 0, 1, MPI_LONG, windows[i]);
        MPI_Win_unlock_all(windows[i]);

        long cost = (long)mallinfo2().uordblks - before;
        if (cost < least) least = cost;
    }
    for (int i = 0; i < COUNT_OF(windows); i++) MPI_Win_free(&windows[i]);
    return least;
}

/* Messages that come early blur the count. */
static void a_window_keeps_nothing_for_ranks_that_it_does_not_use(void)
{
    MPI_Comm pair;

    MPI_Comm_split(MPI_COMM_WORLD, world_rank / 2, 0, &pair);

    long of_all = cost_of_a_window(MPI_COMM_WORLD), of_pair = cost_of_a_window(pair);
    if (of_all > of_pair + 2048) FAIL("a window of all ranks takes %ld bytes, and one of two %ld", of_all, of_pair);
    MPI_Comm_free(&pair);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(every_kind_of_epoch_works),
          CASE(a_window_keeps_nothing_for_ranks_that_it_does_not_use))
