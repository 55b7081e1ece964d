/* dying_windows SCENE SEED: one rank dies at a random moment while all go through the rounds of a scene, on a window of
 * a random flavour. Each call must return, and where it returns MPI_SUCCESS the data must be right. */
#include "survival.h"

enum { WORDS = 1 << 14 };
enum flavor { ALLOCATED, CREATED, DYNAMIC, SHARED, HINTED, FLAVORS };

static MPI_Win win;
static enum flavor flavor;
static long *own, data[WORDS], fetched[WORDS];
static MPI_Aint *starts;

static MPI_Aint word_of(int rank, int index)
{
    return starts[rank] + index * sizeof(long);
}

static bool make_window(void)
{
    static long memory[WORDS];
    MPI_Info info;
    int err;

    own = memory;
    MPI_Info_create(&info);
    MPI_Info_set(info, "acc_single_intrinsic", flavor == HINTED ? "true" : "false");
    if (flavor == CREATED)
        err = MPI_Win_create(own, sizeof memory, 1, info, MPI_COMM_WORLD, &win);
    else if (flavor == DYNAMIC)
        err = MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &win);
    else if (flavor == SHARED)
        err = MPI_Win_allocate_shared(sizeof memory, 1, info, MPI_COMM_WORLD, &own, &win);
    else
        err = MPI_Win_allocate(sizeof memory, 1, info, MPI_COMM_WORLD, &own, &win);
    MPI_Info_free(&info);
    EXPECT((win == MPI_WIN_NULL) == (err != MPI_SUCCESS));
    TRY(err);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    if (flavor == DYNAMIC) MPI_Win_attach(win, own, sizeof memory);
    return true;
}

static bool free_window(void)
{
    bool passed = win == MPI_WIN_NULL || passes(MPI_Win_free(&win));

    EXPECT(win == MPI_WIN_NULL);
    return passed;
}

static int draw_count(uint64_t *from)
{
    return (int[]){1, 3, 200, WORDS}[random_below(from, 4)];
}

static void fill(int count, long value)
{
    for (int i = 0; i < count; i++) data[i] = value;
}

static void expect_all(const long *words, int count, long value)
{
    for (int i = 0; i < count; i++) EXPECT_EQUAL(words[i], value);
}

static bool put_to_next(int count, int round)
{
    int next = (world_rank + 1) % world_size;

    fill(count, round);
    return passes(MPI_Put(data, count, MPI_LONG, next, word_of(next, 0), count, MPI_LONG, win));
}

static bool fences(int round)
{
    int count = draw_count(&seed), third = (world_rank + 2) % world_size;

    TRY(MPI_Win_fence(0, win));
    if (!put_to_next(count, round)) return false;
    TRY(MPI_Win_fence(0, win));
    expect_all(own, count, round);
    TRY(MPI_Get(fetched, count, MPI_LONG, third, word_of(third, 0), count, MPI_LONG, win));
    TRY(MPI_Win_fence(0, win));
    expect_all(fetched, count, round);
    return true;
}

/* A survivor may have the window, and use it, where another has failed to make it. */
static bool making(int round)
{
    return free_window() && make_window() && fences(round);
}

static bool neighbours(int round)
{
    MPI_Group world, previous, next;
    int count = draw_count(&seed), done = false;

    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, (int[]){(world_rank + world_size - 1) % world_size}, &previous);
    MPI_Group_incl(world, 1, (int[]){(world_rank + 1) % world_size}, &next);

    bool has_started = passes(MPI_Win_post(previous, 0, win)) && passes(MPI_Win_start(next, 0, win));
    MPI_Group_free(&world);
    MPI_Group_free(&previous);
    MPI_Group_free(&next);
    if (!has_started || !put_to_next(count, round)) return false;
    TRY(MPI_Win_complete(win));
    while (!done) TRY(round % 2 ? MPI_Win_test(win, &done) : (done = true, MPI_Win_wait(win)));
    expect_all(own, count, round);
    return true;
}

/* A writer raises two words one after the other. Whoever gets the lock must find them equal. */
static bool use_pair(int rank, bool writes)
{
    TRY(MPI_Get(fetched, 2, MPI_LONG, rank, word_of(rank, 0), 2, MPI_LONG, win));
    TRY(MPI_Win_flush(rank, win));
    EXPECT_EQUAL(fetched[0], fetched[1]);
    data[0] = fetched[0] + 1;
    for (int i = 0; writes && i < 2; i++) {
        TRY(MPI_Put(data, 1, MPI_LONG, rank, word_of(rank, i), 1, MPI_LONG, win));
        TRY(MPI_Win_flush(rank, win));
    }
    return true;
}

/* Survivors go on after a failure, and meet locks that the dead rank holds or has queued for. */
static bool locks(int round)
{
    int rank = random_below(&own_seed, 2) * (world_size - 1), sort = random_below(&own_seed, 4);
    bool is_all = sort == 0, writes = sort > 1;

    TRY(is_all ? MPI_Win_lock_all(0, win) : MPI_Win_lock(writes ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, rank, 0, win));

    bool passed = use_pair(rank, writes);
    return passes(is_all ? MPI_Win_unlock_all(win) : MPI_Win_unlock(rank, win)) && passed;
}

/* Every accumulate adds one to the first word, and some to all. So no word ever falls, and each gets this rank's. */
static bool add(int rank, int count, bool by_request)
{
    static long least[2][2];
    long *known = least[rank > 0];
    MPI_Request request;

    fill(count, 1);
    if (by_request) {
        TRY(MPI_Rget_accumulate(data, count, MPI_LONG, fetched, count, MPI_LONG, rank, word_of(rank, 0), count,
                                MPI_LONG, MPI_SUM, win, &request));
        TRY(MPI_Wait(&request, MPI_STATUS_IGNORE));
    } else {
        TRY(MPI_Get_accumulate(data, count, MPI_LONG, fetched, count, MPI_LONG, rank, word_of(rank, 0), count, MPI_LONG,
                               MPI_SUM, win));
        TRY(MPI_Win_flush_all(win));
    }
    EXPECT(fetched[0] >= known[0]);
    known[0] = fetched[0] + 1;
    if (count < WORDS) return true;
    EXPECT(fetched[WORDS - 1] >= known[1]);
    known[1] = fetched[WORDS - 1] + 1;
    return true;
}

static bool accumulates(int round)
{
    int rank = random_below(&own_seed, 2) * (world_size - 1), count = draw_count(&own_seed);

    memset(fetched, -1, sizeof fetched);
    TRY(MPI_Win_lock_all(MPI_MODE_NOCHECK, win));

    bool passed = add(rank, count, random_below(&own_seed, 2));
    return passes(MPI_Win_unlock_all(win)) && passed;
}

/* Each rank has the memory of the next to itself. The epoch stays open, for MPI_Win_free to find. */
static bool requests(int round)
{
    static bool is_locked;
    int next = (world_rank + 1) % world_size, count = draw_count(&own_seed);
    MPI_Request request;

    if (!is_locked) TRY(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, win));
    is_locked = true;
    fill(count, round);
    TRY(MPI_Rput(data, count, MPI_LONG, next, word_of(next, 0), count, MPI_LONG, win, &request));
    TRY(MPI_Wait(&request, MPI_STATUS_IGNORE));
    TRY(MPI_Win_flush(next, win));
    TRY(MPI_Rget(fetched, count, MPI_LONG, next, word_of(next, 0), count, MPI_LONG, win, &request));
    TRY(MPI_Wait(&request, MPI_STATUS_IGNORE));
    expect_all(fetched, count, round);
    return true;
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"making", making, true},
                                          {"fences", fences, true},
                                          {"neighbours", neighbours, true},
                                          {"locks", locks, false},
                                          {"accumulates", accumulates, false},
                                          {"requests", requests, false},
                                          {NULL, NULL, false}};
    const struct scene *scene = begin(argc, argv, scenes);
    MPI_Aint start = 0;

    flavor = random_below(&seed, FLAVORS);
    if (flavor == SHARED && getenv("WEFT_NODE_SIZE")) flavor = ALLOCATED;
    EXPECT(make_window());
    memset(own, 0, WORDS * sizeof *own);
    if (flavor == DYNAMIC) MPI_Get_address(own, &start);
    starts = calloc(world_size, sizeof *starts);
    MPI_Allgather(&start, 1, MPI_AINT, starts, 1, MPI_AINT, MPI_COMM_WORLD);
    play(scene);
    free_window();
    free(starts);
    return end();
}
