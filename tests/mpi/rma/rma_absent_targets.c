/* What a rank can do to a neighbour that makes no MPI call. Ranks 0 and 1 must share a node, and others need not. */
#include "flavors.h"

#include <unistd.h>

enum { WORDS = 4096 };

/* Rank 1 stays outside MPI until rank 0 has stored a flag in memory that they share. */
static void while_rank_1_is_away(void (*work)(struct test_window *), enum flavor flavor)
{
    struct test_window window = open_window(flavor, WORDS * sizeof(long));
    struct test_window flag = open_window(ALLOCATED, sizeof(int));
    MPI_Aint size;
    int unit, *is_over = NULL;

    ((long *)window.base)[1] = 100 + world_rank;
    settle(&window);
    if (world_rank < 2) MPI_Win_shared_query(flag.win, 1, &size, &unit, &is_over);
    if (world_rank == 0) {
        usleep(10000);
        work(&window);
        __atomic_store_n(is_over, true, __ATOMIC_SEQ_CST);
    }
    while (world_rank == 1 && !__atomic_load_n(is_over, __ATOMIC_SEQ_CST)) usleep(100);
    settle(&window);
    if (world_rank == 1) EXPECT_EQUAL(*(long *)window.base, 101);
    close_window(&flag);
    close_window(&window);
}

static void copy_a_word(struct test_window *window)
{
    long value;

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window->win);
    MPI_Get(&value, 1, MPI_LONG, 1, window->starts[1] + sizeof(long), 1, MPI_LONG, window->win);
    MPI_Win_flush(1, window->win);
    MPI_Put(&value, 1, MPI_LONG, 1, window->starts[1], 1, MPI_LONG, window->win);
    MPI_Win_unlock(1, window->win);
}

static void locks_gets_and_puts_need_no_help(void)
{
    for (enum flavor flavor = ALLOCATED; flavor <= DYNAMIC; flavor++) while_rank_1_is_away(copy_a_word, flavor);
}

static void add_up_to_101(struct test_window *window)
{
    static const long amounts[WORDS] = {100};
    long old;

    MPI_Win_lock_all(0, window->win);
    MPI_Accumulate(amounts, WORDS, MPI_LONG, 1, 0, WORDS, MPI_LONG, MPI_SUM, window->win);
    MPI_Fetch_and_op(&(long){1}, &old, MPI_LONG, 1, 0, MPI_SUM, window->win);
    MPI_Win_unlock_all(window->win);
    EXPECT_EQUAL(old, 100);
}

static void accumulates_on_allocated_memory_need_no_help(void)
{
    while_rank_1_is_away(add_up_to_101, ALLOCATED);
}

/* Rank 1's neighbour updates its memory directly, while rank 1 does that for the ranks of other nodes. */
static void direct_accumulates_and_messages_lose_nothing(void)
{
    enum { MANY = 1 << 16, STEPS = 60 };
    static long ones[MANY];
    struct test_window window = open_window(ALLOCATED, sizeof ones);
    long old, steps = 0, total;
    MPI_Request others;

    for (int i = 0; i < MANY; i++) ones[i] = 1;
    MPI_Win_lock_all(0, window.win);
    if (world_rank == 0) MPI_Ibarrier(MPI_COMM_WORLD, &others);
    for (int done = false; !done; steps++) {
        MPI_Accumulate(ones, MANY, MPI_LONG, 1, 0, MANY, MPI_LONG, MPI_SUM, window.win);
        for (int i = 0; i < 100; i++) MPI_Fetch_and_op(ones, &old, MPI_LONG, 1, 0, MPI_SUM, window.win);
        MPI_Win_flush(1, window.win);
        done = steps + 1 == STEPS;
        if (world_rank == 0) MPI_Test(&others, &done, MPI_STATUS_IGNORE);
    }
    if (world_rank != 0) MPI_Ibarrier(MPI_COMM_WORLD, &others);
    MPI_Wait(&others, MPI_STATUS_IGNORE);
    MPI_Win_unlock_all(window.win);
    MPI_Allreduce(&steps, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    settle(&window);
    for (int i = 0; world_rank == 1 && i < MANY; i++) EXPECT_EQUAL(((long *)window.base)[i], i ? total : 101 * total);
    close_window(&window);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(locks_gets_and_puts_need_no_help), CASE(accumulates_on_allocated_memory_need_no_help),
          CASE(direct_accumulates_and_messages_lose_nothing))
