/* Shows from the performance variables what went out through libfabric. Needs two ranks and WEFT_SHM=0. */
#include "flavors.h"

enum { BYTES = 256 * 1024 };

enum counter { WRITES, READS, ATOMICS, PACKETS, COUNTERS };

static MPI_T_pvar_session session;
static MPI_T_pvar_handle handles[COUNTERS];

static bool is_on(const char *provider)
{
    return getenv("FI_PROVIDER") && !strcmp(getenv("FI_PROVIDER"), provider);
}

/* On verbs only a read proves that a write has arrived. */
static int proofs(void)
{
    return is_on("verbs");
}

static void start_counting(void)
{
    static const char *const names[] = {"fabric_writes", "fabric_reads", "fabric_atomics", "fabric_packets_sent"};
    int index, count, provided;

    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_pvar_session_create(&session);
    for (int i = 0; i < COUNTERS; i++) {
        EXPECT_EQUAL(MPI_T_pvar_get_index(names[i], MPI_T_PVAR_CLASS_COUNTER, &index), MPI_SUCCESS);
        MPI_T_pvar_handle_alloc(session, index, NULL, &handles[i], &count);
    }
    MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES);
}

static void stop_counting(long long counts[COUNTERS])
{
    for (int i = 0; i < COUNTERS; i++) {
        EXPECT_EQUAL(MPI_T_pvar_read(session, handles[i], &counts[i]), MPI_SUCCESS);
        MPI_T_pvar_handle_free(session, &handles[i]);
    }
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
}

#define EXPECT_TRAFFIC(writes, reads, packets)  \
    do {                                        \
        long long counts[COUNTERS];             \
        stop_counting(counts);                  \
        EXPECT_EQUAL(counts[WRITES], writes);   \
        EXPECT_EQUAL(counts[READS], reads);     \
        EXPECT_EQUAL(counts[PACKETS], packets); \
    } while (0)

static void expect_rdma(struct test_window *window, int bytes)
{
    static char sent[BYTES], fetched[BYTES];
    int questions = window->flavor == DYNAMIC; /* where the region lies */

    memset(sent, bytes % 101, bytes);
    start_counting();
    MPI_Put(sent, bytes, MPI_CHAR, 1, window->starts[1], bytes, MPI_CHAR, window->win);
    MPI_Win_flush(1, window->win);
    EXPECT_TRAFFIC(1, proofs(), questions);

    start_counting();
    MPI_Get(fetched, bytes, MPI_CHAR, 1, window->starts[1], bytes, MPI_CHAR, window->win);
    MPI_Win_flush(1, window->win);
    EXPECT_TRAFFIC(0, 1, questions);
    EXPECT(!memcmp(sent, fetched, bytes));
}

static void count_transfers(struct test_window *window)
{
    if (world_rank != 0 || window->flavor == SHARED) return;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window->win);
    if (window->flavor != DYNAMIC) expect_rdma(window, 8);
    expect_rdma(window, BYTES);
    MPI_Win_unlock(1, window->win);
}

static void put_and_get_are_one_rma_operation_each(void)
{
    with_each_flavor(BYTES, count_transfers);
}

static void a_put_before_a_fence_is_one_write(void)
{
    struct test_window window = open_window(CREATED, sizeof(int));

    MPI_Win_fence(0, window.win);
    start_counting();
    MPI_Put(&world_size, 1, MPI_INT, next_rank(), 0, 1, MPI_INT, window.win);
    MPI_Win_fence(0, window.win);
    EXPECT_TRAFFIC(1, 0, 1);
    EXPECT_EQUAL(*(int *)window.base, world_size);
    close_window(&window);
}

static void count_accumulates(struct test_window *window)
{
    long one = 1, old;
    long long counts[COUNTERS];

    if (world_rank != 0 || window->flavor == SHARED) return;
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window->win);
    start_counting();
    for (int i = 0; i < 3; i++)
        MPI_Accumulate(&one, 1, MPI_LONG, 1, window->starts[1], 1, MPI_LONG, MPI_SUM, window->win);
    MPI_Fetch_and_op(&one, &old, MPI_LONG, 1, window->starts[1], MPI_SUM, window->win);
    MPI_Win_flush(1, window->win);
    stop_counting(counts);
    EXPECT_EQUAL(old, 3);

    /* Either the provider does all four, or they share one packet. Of the tests' providers, two have atomics. */
    EXPECT_EQUAL(counts[ATOMICS], window->flavor == HINTED && (is_on("shm") || is_on("psm3")) ? 4 : 0);
    EXPECT_EQUAL(counts[PACKETS], !counts[ATOMICS]);
    MPI_Win_unlock(1, window->win);
}

static void accumulates_use_one_mechanism_and_one_round_trip(void)
{
    with_each_flavor(sizeof(long), count_accumulates);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(put_and_get_are_one_rma_operation_each), CASE(a_put_before_a_fence_is_one_write),
          CASE(accumulates_use_one_mechanism_and_one_round_trip))
