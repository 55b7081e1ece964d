/* The operations of one origin on the same bytes happen in order, with only local completion between them. MPI promises
 * that of accumulates alone, and Global Arrays counts on the rest. */
#include "flavors.h"

enum { WORDS = 20000, STEPS = 120 };

enum action { ADD, PUT, GET, FETCH, ACTIONS };

static void act(struct test_window *window, uint64_t *seed, long *model)
{
    static long data[WORDS];
    enum action action = random_below(seed, ACTIONS);
    bool is_long = action != ADD && action != FETCH && random_below(seed, 8) == 0;
    int count = is_long ? WORDS / 2 - 8 : 1 + random_below(seed, 4), stride = 1 + random_below(seed, 2);
    int first = random_below(seed, 6), rank = next_rank();
    MPI_Aint at = window->starts[rank] + first * sizeof(long);
    MPI_Datatype place;

    for (int i = 0; i < count; i++) data[i] = random_below(seed, 1000);
    MPI_Type_vector(count, 1, stride, MPI_LONG, &place);
    MPI_Type_commit(&place);

    MPI_Datatype type = stride == 1 ? MPI_LONG : place;
    int items = stride == 1 ? count : 1;
    if (action == ADD) MPI_Accumulate(data, count, MPI_LONG, rank, at, items, type, MPI_SUM, window->win);
    if (action == PUT) MPI_Put(data, count, MPI_LONG, rank, at, items, type, window->win);
    if (action == GET) MPI_Get(data, count, MPI_LONG, rank, at, items, type, window->win);
    if (action == FETCH)
        MPI_Get_accumulate(NULL, 0, MPI_LONG, data, count, MPI_LONG, rank, at, items, type, MPI_NO_OP, window->win);
    MPI_Win_flush_local(rank, window->win);
    MPI_Type_free(&place);

    for (int i = 0; i < count; i++) {
        long *word = &model[first + i * stride];

        if (action == ADD || action == PUT) *word = data[i] + (action == ADD ? *word : 0);
        if (action == GET || action == FETCH) EXPECT_EQUAL(data[i], *word);
    }
}

static void follow_a_model(struct test_window *window)
{
    uint64_t seed = 13 * world_rank + window->flavor;
    long *model = calloc(WORDS, sizeof *model);

    MPI_Win_lock_all(MPI_MODE_NOCHECK, window->win);
    for (int step = 0; step < STEPS; step++) act(window, &seed, model);
    MPI_Win_unlock_all(window->win);
    free(model);
}

static void nothing_overtakes_an_update(void)
{
    with_each_flavor(WORDS * sizeof(long), follow_a_model);
}

static void get_at_once(struct test_window *window)
{
    long one = 1, seen;
    int rank = next_rank();

    MPI_Win_lock_all(0, window->win);
    for (int step = 1; step <= 20; step++) {
        MPI_Accumulate(&one, 1, MPI_LONG, rank, window->starts[rank], 1, MPI_LONG, MPI_SUM, window->win);
        MPI_Get(&seen, 1, MPI_LONG, rank, window->starts[rank], 1, MPI_LONG, window->win);
        MPI_Win_flush(rank, window->win);
        EXPECT_EQUAL(seen, step);
    }
    MPI_Win_unlock_all(window->win);
}

static void a_get_follows_an_accumulate_without_any_flush(void)
{
    with_each_flavor(sizeof(long), get_at_once);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(nothing_overtakes_an_update), CASE(a_get_follows_an_accumulate_without_any_flush))
