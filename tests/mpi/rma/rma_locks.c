/* Contended locks of every sort. Needs six ranks. */
#include "flavors.h"

#include <unistd.h>

enum { TURNS = 40, MOST_LOCKED = 3 };

static int read_word(struct test_window *window, int rank, int index)
{
    int value;

    MPI_Get(&value, 1, MPI_INT, rank, window->starts[rank] + index * sizeof(int), 1, MPI_INT, window->win);
    MPI_Win_flush(rank, window->win);
    return value;
}

static void write_word(struct test_window *window, int rank, int index, int value)
{
    MPI_Put(&value, 1, MPI_INT, rank, window->starts[rank] + index * sizeof(int), 1, MPI_INT, window->win);
    MPI_Win_flush(rank, window->win);
}

/* A writer raises two words one after the other, so that a reader beside it would see them differ. */
static int read_pair(struct test_window *window, int rank)
{
    int first = read_word(window, rank, 0);

    EXPECT_EQUAL(read_word(window, rank, 1), first);
    return first;
}

static void raise_pair(struct test_window *window, int rank)
{
    int value = read_pair(window, rank) + 1;

    write_word(window, rank, 0, value);
    write_word(window, rank, 1, value);
}

static void raise_exclusively(struct test_window *window, int rank)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window->win);
    raise_pair(window, rank);
    MPI_Win_unlock(rank, window->win);
}

static void pause_in_mpi(double seconds)
{
    int flag;

    for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end; usleep(100))
        MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
}

static void begin_reading(struct test_window *window, bool all, int rank)
{
    if (all)
        MPI_Win_lock_all(0, window->win);
    else
        MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window->win);
}

static void end_reading(struct test_window *window, bool all, int rank)
{
    if (all)
        MPI_Win_unlock_all(window->win);
    else
        MPI_Win_unlock(rank, window->win);
}

/* Ranks 0 and 1 read 4 and 5 in opposite orders, and between their two reads, 2 and 3 line up to write one each. */
static void cross_behind_writers(struct test_window *window, bool all)
{
    int first = 4 + world_rank, second = 5 - world_rank;

    if (world_rank < 2) {
        begin_reading(window, all, first);
        read_pair(window, first);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank < 2) {
        pause_in_mpi(0.02);
        if (!all) MPI_Win_lock(MPI_LOCK_SHARED, second, 0, window->win);
        read_pair(window, second);
        if (!all) MPI_Win_unlock(second, window->win);
        end_reading(window, all, first);
    } else if (world_rank < 4) {
        raise_exclusively(window, world_rank + 2);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Rank 0 keeps its lock until rank 1 has had one too, and rank 2 has lined up between them. */
static void hand_on_behind_a_writer(struct test_window *window, bool all)
{
    if (world_rank == 0) {
        begin_reading(window, all, 3);
        read_pair(window, 3);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        end_reading(window, all, 3);
    } else if (world_rank == 1) {
        pause_in_mpi(0.02);
        begin_reading(window, all, 3);
        read_pair(window, 3);
        end_reading(window, all, 3);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    } else if (world_rank == 2) {
        raise_exclusively(window, 3);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void a_lock_that_is_only_wanted_holds_nobody_up_for_ever(void)
{
    struct test_window window = open_window(ALLOCATED, 2 * sizeof(int));

    for (int all = 0; all < 2; all++) {
        cross_behind_writers(&window, all);
        hand_on_behind_a_writer(&window, all);
    }
    settle(&window);
    EXPECT_EQUAL(*(int *)window.base, world_rank < 3 ? 0 : 2);
    close_window(&window);
}

/* The readers hold their locks for longer than a claim is patient at first, and come back until the writer has been. */
static void readers_that_linger_do_not_starve_a_writer(void)
{
    struct test_window window = open_window(ALLOCATED, 2 * sizeof(int));

    for (int all = 0; all < 2; all++) {
        if (world_rank == 1) {
            pause_in_mpi(0.02);
            raise_exclusively(&window, 0);
        }
        for (int seen = all; seen == all;) {
            begin_reading(&window, all, 0);
            seen = read_pair(&window, 0);
            pause_in_mpi(0.005 + 0.001 * world_rank);
            end_reading(&window, all, 0);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    close_window(&window);
}

enum sort { ONE_EXCLUSIVE, MANY_SHARED, ALL, MANY_IN_ORDER };

/* Ranks that hold several locks, of which some are exclusive, must all take them in one order. */
static void take_a_turn(struct test_window *window, uint64_t *seed, enum sort sort, int *raised)
{
    int ranks[MOST_LOCKED], count = sort == ONE_EXCLUSIVE ? 1 : 1 + random_below(seed, MOST_LOCKED);
    int start = random_below(seed, sort == MANY_IN_ORDER ? world_size - count + 1 : world_size);
    int step = sort == MANY_IN_ORDER || random_below(seed, 2) ? 1 : world_size - 1;

    if (sort == ALL) MPI_Win_lock_all(0, window->win);
    for (int i = 0; i < count; i++) {
        bool writes = sort == ONE_EXCLUSIVE || (sort == MANY_IN_ORDER && random_below(seed, 2));

        ranks[i] = (start + i * step) % world_size;
        if (sort != ALL) MPI_Win_lock(writes ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, ranks[i], 0, window->win);
        if (writes) raise_pair(window, ranks[i]);
        read_pair(window, ranks[i]);
        raised[ranks[i]] += writes;
    }
    for (int i = 0; i < count && sort != ALL; i++) MPI_Win_unlock(ranks[i], window->win);
    if (sort == ALL) MPI_Win_unlock_all(window->win);
}

static void contend(struct test_window *window, const enum sort *sorts, int sort_count)
{
    uint64_t seed = 31 * world_rank + window->flavor;
    int *raised = calloc(world_size, sizeof *raised), total;

    for (int turn = 0; turn < TURNS; turn++) take_a_turn(window, &seed, sorts[random_below(&seed, sort_count)], raised);
    MPI_Reduce_scatter_block(raised, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    settle(window);
    EXPECT_EQUAL(((int *)window->base)[1], total);
    memset(window->base, 0, 2 * sizeof(int));
    settle(window);
    free(raised);
}

/* MPI_Win_lock_all has no order between nodes, and so meets ranks that hold several exclusive locks only on one. */
static void contend_in_all_ways(struct test_window *window)
{
    bool shares_memory = is_one_node() && !getenv("WEFT_SHM");

    contend(window, (enum sort[]){ONE_EXCLUSIVE, MANY_SHARED, ALL}, 3);
    contend(window, (enum sort[]){ONE_EXCLUSIVE, MANY_IN_ORDER, ALL}, shares_memory ? 3 : 2);
}

static void locks_drawn_from_a_seed_keep_writers_apart(void)
{
    for (enum flavor flavor = ALLOCATED; flavor <= DYNAMIC; flavor++) {
        struct test_window window = open_window(flavor, 2 * sizeof(int));

        contend_in_all_ways(&window);
        close_window(&window);
    }
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(a_lock_that_is_only_wanted_holds_nobody_up_for_ever),
          CASE(readers_that_linger_do_not_starve_a_writer), CASE(locks_drawn_from_a_seed_keep_writers_apart))
