/* What each kind of synchronisation promises. Needs at least three ranks. */
#include "flavors.h"

#include <unistd.h>

static void put_int(struct test_window *window, const int *value, int rank, int index)
{
    MPI_Put(value, 1, MPI_INT, rank, window->starts[rank] + index * sizeof(int), 1, MPI_INT, window->win);
}

static void get_int(struct test_window *window, int *value, int rank, int index)
{
    MPI_Get(value, 1, MPI_INT, rank, window->starts[rank] + index * sizeof(int), 1, MPI_INT, window->win);
}

/* There are more rounds than the epochs' 8-bit numbers can count. */
static void pass_round_a_ring(struct test_window *window)
{
    MPI_Group origins = group_of(1, (int[]){previous_rank()}), targets = group_of(1, (int[]){next_rank()});
    int *own = window->base;

    for (int round = 1; round <= 270; round++) {
        int unchecked = round % 16 ? 0 : MPI_MODE_NOCHECK, done = 0;

        *own = -1;
        MPI_Win_post(origins, unchecked, window->win);
        if (unchecked) MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_start(targets, unchecked, window->win);
        put_int(window, &round, next_rank(), 0);
        MPI_Win_complete(window->win);
        if (round % 30)
            MPI_Win_wait(window->win);
        else
            while (!done) MPI_Win_test(window->win, &done);
        EXPECT_EQUAL(*own, round);
    }
    MPI_Group_free(&origins);
    MPI_Group_free(&targets);
}

static void post_and_start_go_round_a_ring(void)
{
    for (enum flavor flavor = ALLOCATED; flavor <= CREATED; flavor++) {
        struct test_window window = open_window(flavor, sizeof(int));

        pass_round_a_ring(&window);
        close_window(&window);
    }
}

/* The ranks between wait in a receive for the epoch to end, so it cannot be involving them. */
static void synchronise_first_and_last(struct test_window *window)
{
    int last = world_size - 1, value = 5, done;
    MPI_Group other = group_of(1, (int[]){last - world_rank});

    if (world_rank == 0) {
        MPI_Win_post(other, MPI_MODE_NOSTORE, window->win);
        MPI_Win_test(window->win, &done);
        EXPECT(!done);
        MPI_Send(NULL, 0, MPI_INT, last, 0, MPI_COMM_WORLD);
        MPI_Win_wait(window->win);
        EXPECT_EQUAL(*(int *)window->base, 5);
        for (int rank = 1; rank < last; rank++) MPI_Send(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    if (world_rank == last) {
        MPI_Win_start(other, 0, window->win);
        put_int(window, &value, 0, 0);
        MPI_Win_complete(window->win);
    }
    MPI_Group_free(&other);

    MPI_Win_post(MPI_GROUP_EMPTY, MPI_MODE_NOPUT, window->win);
    MPI_Win_start(MPI_GROUP_EMPTY, 0, window->win);
    MPI_Win_complete(window->win);
    MPI_Win_test(window->win, &done);
    EXPECT(done);
}

static void only_the_named_groups_take_part(void)
{
    with_each_flavor(sizeof(int), synchronise_first_and_last);
}

/* Each rank reads what its neighbour put into a third rank before the fence. */
static void read_what_others_put(struct test_window *window)
{
    int third = (world_rank + 2) % world_size, seen;

    MPI_Win_fence(MPI_MODE_NOPRECEDE | MPI_MODE_NOSTORE, window->win);
    for (int round = 1; round <= 20; round++) {
        put_int(window, &round, next_rank(), 0);
        MPI_Win_fence(MPI_MODE_NOPUT, window->win);
        EXPECT_EQUAL(*(int *)window->base, round);
        get_int(window, &seen, third, 0);
        MPI_Win_fence(0, window->win);
        EXPECT_EQUAL(seen, round);
    }
}

static void a_fence_completes_operations_for_third_ranks(void)
{
    with_each_flavor(sizeof(int), read_what_others_put);
}

static void tell_a_third_after_a_flush(struct test_window *window)
{
    int last = world_size - 1, seen;

    MPI_Win_lock_all(MPI_MODE_NOCHECK, window->win);
    for (int round = 1; round <= 20 && world_rank < 2; round++) {
        if (world_rank == 0) {
            put_int(window, &round, last, round);
            MPI_Accumulate(&round, 1, MPI_INT, last, window->starts[last], 1, MPI_INT, MPI_MAX, window->win);
            MPI_Win_flush(last, window->win);
            MPI_Ssend(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
            continue;
        }
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        get_int(window, &seen, last, round);
        MPI_Win_flush(last, window->win);
        EXPECT_EQUAL(seen, round);
        MPI_Fetch_and_op(NULL, &seen, MPI_INT, last, window->starts[last], MPI_NO_OP, window->win);
        MPI_Win_flush(last, window->win);
        EXPECT(seen >= round);
    }
    MPI_Win_unlock_all(window->win);
}

static void a_flush_is_remote_completion(void)
{
    with_each_flavor(21 * sizeof(int), tell_a_third_after_a_flush);
}

static void hold_shared_locks_together(struct test_window *window)
{
    int seen;

    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->win);
    get_int(window, &seen, 0, 0);
    MPI_Win_flush(0, window->win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_unlock(0, window->win);
    EXPECT_EQUAL(seen, 0);
}

static void hold_an_exclusive_lock_against_all(struct test_window *window)
{
    int last = world_size - 1, value = 1;

    if (world_rank == last) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == last) {
        usleep(5000);
        put_int(window, &value, 0, 0);
        MPI_Win_unlock(0, window->win);
    } else {
        MPI_Win_lock_all(0, window->win);
        get_int(window, &value, 0, 0);
        MPI_Win_unlock_all(window->win);
        EXPECT_EQUAL(value, 1);
    }
}

static void lock_both_ways(struct test_window *window)
{
    hold_shared_locks_together(window);
    hold_an_exclusive_lock_against_all(window);
}

static void shared_locks_overlap_and_exclusive_ones_do_not(void)
{
    with_each_flavor(sizeof(int), lock_both_ways);
}

/* The readers come back for the lock until the writer has had it, so a lock that favoured them could hang here. */
static void write_among_readers(struct test_window *window)
{
    int value = world_rank == world_size - 1;

    if (value) {
        usleep(2000);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->win);
        put_int(window, &value, 0, 0);
        MPI_Win_unlock(0, window->win);
    }
    while (!value) {
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->win);
        get_int(window, &value, 0, 0);
        usleep(300);
        MPI_Win_unlock(0, window->win);
    }
    EXPECT_EQUAL(value, 1);
}

static void readers_do_not_starve_a_writer(void)
{
    with_each_flavor(sizeof(int), write_among_readers);
}

/* The origin never flushes before the target has seen the update, and the target only ever polls. */
static void serve_from_polling_calls(struct test_window *window)
{
    volatile int *own = window->base;
    int last = world_size - 1, flag;

    MPI_Win_lock_all(0, window->win);
    for (int call = 1; call <= 3; call++) {
        if (world_rank == last)
            MPI_Accumulate(&call, 1, MPI_INT, 0, window->starts[0], 1, MPI_INT, MPI_REPLACE, window->win);
        while (world_rank == 0 && *own != call) {
            if (call == 1) MPI_Win_sync(window->win);
            if (call == 2) MPI_Win_flush(0, window->win);
            if (call == 3) MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_flush_all(window->win);
    }
    MPI_Win_unlock_all(window->win);
    EXPECT_EQUAL(*own, world_rank == 0 ? 3 : 0);
}

static void calls_that_poll_serve_operations(void)
{
    with_each_flavor(sizeof(int), serve_from_polling_calls);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(post_and_start_go_round_a_ring), CASE(only_the_named_groups_take_part),
          CASE(a_fence_completes_operations_for_third_ranks), CASE(a_flush_is_remote_completion),
          CASE(shared_locks_overlap_and_exclusive_ones_do_not), CASE(readers_do_not_starve_a_writer),
          CASE(calls_that_poll_serve_operations))
