/* Traffic from rank 0 to rank 1 that finds the enforcing layer's personalities at their most particular. */
#include "mpi/pt2pt/pattern.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

enum { WINDOW_BYTES = 1 << 20 };

static size_t registrations(void)
{
    size_t (*count)(void) = dlsym(dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD), "enforcer_registrations");

    EXPECT(count);
    return count();
}

/* Rank 0 does `access` in an epoch on rank 1's memory. */
static void with_window(void (*access)(MPI_Win))
{
    MPI_Info hints;
    MPI_Win window;
    char *memory;

    MPI_Info_create(&hints);
    MPI_Info_set(hints, "acc_single_intrinsic", "true");
    MPI_Info_set(hints, "accumulate_ops", "same_op_no_op");
    MPI_Win_allocate(world_rank ? WINDOW_BYTES : 64, 1, hints, WORLD, &memory, &window);
    MPI_Info_free(&hints);
    if (world_rank == 0) {
        MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
        access(window);
        MPI_Win_unlock_all(window);
    }
    MPI_Win_free(&window);
}

static void round_trips(MPI_Win window, int protection)
{
    unsigned char *source = mmap(NULL, WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    unsigned char *result = malloc(WINDOW_BYTES);

    for (int bytes = 1; bytes <= WINDOW_BYTES; bytes = 3 * bytes + 1) {
        mprotect(source, WINDOW_BYTES, PROT_READ | PROT_WRITE);
        for (int i = 0; i < bytes; i++) source[i] = pattern_at(i, bytes);
        mprotect(source, WINDOW_BYTES, protection);
        MPI_Put(source, bytes, MPI_BYTE, 1, 3, bytes, MPI_BYTE, window);
        MPI_Win_flush(1, window);
        MPI_Get(result, bytes, MPI_BYTE, 1, 3, bytes, MPI_BYTE, window);
        MPI_Win_flush(1, window);
        expect_pattern(result, bytes, bytes);
    }
    free(result);
    munmap(source, WINDOW_BYTES);
}

static void from_variables(MPI_Win window)
{
    round_trips(window, PROT_READ | PROT_WRITE);
}

static void from_constants(MPI_Win window)
{
    round_trips(window, PROT_READ);
}

static void puts_and_gets(void)
{
    with_window(from_variables);
}

static void put_from_constant_data(void)
{
    with_window(from_constants);
}

static void window_on_constant_data(void)
{
    static const int table[8192] = {1, 2, 3, [8191] = 4};
    static int copy[8192];
    MPI_Win window;

    MPI_Win_create((void *)table, sizeof table, sizeof *table, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Get(copy, 8192, MPI_INT, !world_rank, 0, 8192, MPI_INT, window);
    MPI_Win_fence(0, window);
    EXPECT(!memcmp(copy, table, sizeof table));
    MPI_Win_free(&window);
}

static void many_short_transfers(MPI_Win window)
{
    enum { COUNT = 10000 };
    static long sources[COUNT], results[COUNT];
    size_t before = registrations();

    for (MPI_Aint i = 0; i < COUNT; i++) {
        sources[i] = 7 * i + 1;
        MPI_Put(&sources[i], 1, MPI_LONG, 1, i * (MPI_Aint)sizeof(long), 1, MPI_LONG, window);
    }
    MPI_Win_flush(1, window);
    for (MPI_Aint i = 0; i < COUNT; i++)
        MPI_Get(&results[i], 1, MPI_LONG, 1, i * (MPI_Aint)sizeof(long), 1, MPI_LONG, window);
    MPI_Win_flush(1, window);
    EXPECT(!memcmp(sources, results, sizeof sources));
    EXPECT(registrations() - before <= 10);
}

static void short_transfers_are_not_registered(void)
{
    with_window(many_short_transfers);
}

static void count_up(MPI_Win window)
{
    MPI_T_pvar_session session;
    MPI_T_pvar_handle atomics;
    long long counted;
    long one = 1, old;
    int index, ignored;

    MPI_T_init_thread(MPI_THREAD_SINGLE, &ignored);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_get_index("fabric_atomics", MPI_T_PVAR_CLASS_COUNTER, &index);
    MPI_T_pvar_handle_alloc(session, index, NULL, &atomics, &ignored);
    MPI_T_pvar_start(session, atomics);
    for (long i = 0; i < 10; i++) {
        MPI_Fetch_and_op(&one, &old, MPI_LONG, 1, 0, i ? MPI_SUM : MPI_REPLACE, window);
        MPI_Win_flush(1, window);
        if (i) EXPECT_EQUAL(old, i);
    }
    MPI_T_pvar_read(session, atomics, &counted);
    EXPECT_EQUAL(counted, 10);
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
}

static void atomics_are_the_providers(void)
{
    with_window(count_up);
}

static void long_messages(void)
{
    enum { BYTES = 700000 };
    unsigned char *data = pattern_new(BYTES, world_rank);

    for (int round = 0; round < 6; round++) {
        if (world_rank == round % 2) {
            MPI_Send(data, BYTES, MPI_BYTE, !world_rank, 0, WORLD);
            memset(data, 0, BYTES);
        } else {
            MPI_Recv(data, BYTES, MPI_BYTE, !world_rank, 0, WORLD, MPI_STATUS_IGNORE);
            expect_pattern(data, BYTES, 0);
        }
    }
    free(data);
}

static void long_messages_are_left_to_the_cache(void)
{
    long_messages();
    EXPECT_EQUAL(registrations(), 0);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(puts_and_gets), CASE(put_from_constant_data), CASE(window_on_constant_data),
          CASE(short_transfers_are_not_registered), CASE(atomics_are_the_providers), CASE(long_messages),
          CASE(long_messages_are_left_to_the_cache))
