/* All ranks contend for the same words, in an order drawn from a seed, and no update may be lost. */
#include "flavors.h"

enum { COUNTERS = 96, STEPS = 40, TICKETS = 60, TURNS = 8 };

struct contention {
    struct test_window *window;
    uint64_t seed;
    long *added; /* to each counter of each rank */
};

static MPI_Aint counter_at(const struct contention *contention, int rank, int index)
{
    return contention->window->starts[rank] + index * sizeof(long);
}

static void add_by_swapping(struct contention *contention, int rank, int index, long amount)
{
    long seen = 0, expected;

    do {
        expected = seen;
        MPI_Compare_and_swap(&(long){expected + amount}, &expected, &seen, MPI_LONG, rank,
                             counter_at(contention, rank, index), contention->window->win);
        MPI_Win_flush_local(rank, contention->window->win);
    } while (seen != expected);
}

static void add_to_a_stretch(struct contention *contention, int rank, int index, int count, int stride, long amount)
{
    long amounts[COUNTERS];
    MPI_Datatype place;

    for (int i = 0; i < count; i++) amounts[i] = amount;
    MPI_Type_vector(count, 1, stride, MPI_LONG, &place);
    MPI_Type_commit(&place);
    MPI_Accumulate(amounts, count, MPI_LONG, rank, counter_at(contention, rank, index), 1, place, MPI_SUM,
                   contention->window->win);
    MPI_Win_flush_local(rank, contention->window->win);
    MPI_Type_free(&place);
}

static void add_somehow(struct contention *contention)
{
    uint64_t *seed = &contention->seed;
    int rank = random_below(seed, 2) * (world_size - 1), index = random_below(seed, 8), way = random_below(seed, 4);
    int count = way < 2 ? 1 : 1 + random_below(seed, way == 2 ? 4 : 40), stride = 1 + random_below(seed, 2);
    long amount = 1 + random_below(seed, 1000), old;

    for (int i = 0; i < count; i++) contention->added[rank * COUNTERS + index + i * stride] += amount;
    if (way == 0) {
        MPI_Fetch_and_op(&amount, &old, MPI_LONG, rank, counter_at(contention, rank, index), MPI_SUM,
                         contention->window->win);
        MPI_Win_flush_local(rank, contention->window->win);
    } else if (way == 1) {
        add_by_swapping(contention, rank, index, amount);
    } else {
        add_to_a_stretch(contention, rank, index, count, stride, amount);
    }
}

/* There a step costs far less, and a race needs far more of them to show. */
static bool is_all_shared_memory(struct test_window *window)
{
    MPI_Aint size = 0;
    int unit, shared = true;
    void *base;

    for (int rank = 0; rank < world_size; rank++) {
        if (window->flavor != DYNAMIC) MPI_Win_shared_query(window->win, rank, &size, &unit, &base);
        shared = shared && size;
    }
    return shared;
}

static void add_in_all_ways(struct test_window *window)
{
    struct contention contention = {window, 77 * world_rank + window->flavor,
                                    calloc(world_size * COUNTERS, sizeof(long))};
    int steps = is_all_shared_memory(window) ? 400 * STEPS : STEPS;
    long totals[COUNTERS];

    MPI_Win_lock_all(0, window->win);
    for (int step = 0; step < steps; step++) add_somehow(&contention);
    MPI_Win_unlock_all(window->win);
    MPI_Reduce_scatter_block(contention.added, totals, COUNTERS, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    settle(window);
    for (int i = 0; i < COUNTERS; i++) EXPECT_EQUAL(((long *)window->base)[i], totals[i]);
    free(contention.added);
}

static void overlapping_accumulates_lose_nothing(void)
{
    with_each_flavor(COUNTERS * sizeof(long), add_in_all_ways);
}

static void draw_tickets(struct test_window *window)
{
    int one = 1, tickets[TICKETS], *drawn = calloc(world_size * TICKETS, sizeof(int));

    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->win);
    for (int i = 0; i < TICKETS; i++)
        MPI_Fetch_and_op(&one, &tickets[i], MPI_INT, 0, window->starts[0], MPI_SUM, window->win);
    MPI_Win_unlock(0, window->win);
    for (int i = 0; i < TICKETS; i++) {
        EXPECT(tickets[i] > (i ? tickets[i - 1] : -1) && tickets[i] < world_size * TICKETS);
        drawn[tickets[i]]++;
    }
    MPI_Allreduce(MPI_IN_PLACE, drawn, world_size * TICKETS, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < world_size * TICKETS; i++) EXPECT_EQUAL(drawn[i], 1);
    free(drawn);
}

static void a_counter_gives_each_ticket_once_and_in_order(void)
{
    with_each_flavor(sizeof(int), draw_tickets);
}

/* Writers raise two words one after the other with plain Gets and Puts, and readers must never see them differ. */
static void take_turns(struct test_window *window)
{
    uint64_t seed = 5 * world_rank + window->flavor;
    int writes = 0, words[2];

    for (int turn = 0; turn < TURNS; turn++) {
        bool writing = random_below(&seed, 2);

        MPI_Win_lock(writing ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 1, 0, window->win);
        MPI_Get(words, 2, MPI_INT, 1, window->starts[1], 2, MPI_INT, window->win);
        MPI_Win_flush(1, window->win);
        EXPECT_EQUAL(words[0], words[1]);
        for (int i = 0; writing && i < 2; i++) {
            words[i]++;
            MPI_Put(&words[i], 1, MPI_INT, 1, window->starts[1] + i * sizeof(int), 1, MPI_INT, window->win);
            if (i == 0) MPI_Win_flush(1, window->win);
        }
        MPI_Win_unlock(1, window->win);
        writes += writing;
    }
    MPI_Allreduce(MPI_IN_PLACE, &writes, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    settle(window);
    if (world_rank == 1) EXPECT(((int *)window->base)[0] == writes && ((int *)window->base)[1] == writes);
}

static void locks_keep_writers_apart(void)
{
    with_each_flavor(2 * sizeof(int), take_turns);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(overlapping_accumulates_lose_nothing),
          CASE(a_counter_gives_each_ticket_once_and_in_order), CASE(locks_keep_writers_apart))
