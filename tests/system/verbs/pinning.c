/* What Weft has a verbs device register, counted at libibverbs' own door; and what it does when that is refused. */
#include "mpi/pt2pt/pattern.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/resource.h>

enum { SMALL_OPERATIONS = 10000, WORDS = 40000, BYTES = WORDS * sizeof(long) };

static int registrations, refusals;

static void *real(const char *name)
{
    return dlsym(dlopen("libibverbs.so.1", RTLD_LAZY), name);
}

static void *counted(void *region)
{
    registrations++;
    refusals += !region;
    return region;
}

void *ibv_reg_mr(void *domain, void *base, size_t bytes, int access)
{
    return counted(((__typeof__(ibv_reg_mr) *)real("ibv_reg_mr"))(domain, base, bytes, access));
}

void *ibv_reg_mr_iova2(void *domain, void *base, size_t bytes, uint64_t address, unsigned access)
{
    return counted(((__typeof__(ibv_reg_mr_iova2) *)real("ibv_reg_mr_iova2"))(domain, base, bytes, address, access));
}

static void small_operations_share_registrations(void)
{
    static long local[SMALL_OPERATIONS];
    long *exposed;
    MPI_Win window;

    MPI_Win_allocate(sizeof local, sizeof *local, MPI_INFO_NULL, WORLD, &exposed, &window);
    EXPECT(registrations > 0);
    MPI_Win_lock_all(0, window);
    for (int gets = 0; gets < 2 && world_rank == 0; gets++) {
        int before = registrations;
        for (int i = 0; i < SMALL_OPERATIONS; i++) {
            local[i] = gets ? -1 : i;
            if (gets)
                MPI_Get(&local[i], 1, MPI_LONG, 1, i, 1, MPI_LONG, window);
            else
                MPI_Put(&local[i], 1, MPI_LONG, 1, i, 1, MPI_LONG, window);
        }
        MPI_Win_flush(1, window);
        printf("%d %s made %d registrations\n", SMALL_OPERATIONS, gets ? "gets" : "puts", registrations - before);
        EXPECT(registrations - before <= 10);
        for (int i = 0; i < SMALL_OPERATIONS; i++) EXPECT_EQUAL(local[i], i);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

/* Sends, puts and exposes `source`, which is the same on all ranks. */
static void move_in_every_way(const long *source)
{
    long *got = calloc(3, BYTES), *exposed = got + 2 * WORDS;
    MPI_Win writable, readable;

    MPI_Sendrecv(source, WORDS, MPI_LONG, next_rank(), 0, got, WORDS, MPI_LONG, previous_rank(), 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Win_create(exposed, BYTES, sizeof(long), MPI_INFO_NULL, WORLD, &writable);
    MPI_Win_create((void *)source, BYTES, sizeof(long), MPI_INFO_NULL, WORLD, &readable);
    MPI_Win_fence(0, writable);
    MPI_Win_fence(0, readable);
    MPI_Put(source, WORDS, MPI_LONG, next_rank(), 0, WORDS, MPI_LONG, writable);
    MPI_Get(got + WORDS, WORDS, MPI_LONG, next_rank(), 0, WORDS, MPI_LONG, readable);
    MPI_Win_fence(0, writable);
    MPI_Win_fence(0, readable);
    for (int i = 0; i < 3 * WORDS; i++) EXPECT_EQUAL(got[i], source[i % WORDS]);
    MPI_Win_free(&writable);
    MPI_Win_free(&readable);
    free(got);
}

static void constant_data_moves(void)
{
    static const long table[WORDS] = {1, 2, 3, [WORDS - 1] = 7};

    move_in_every_way(table);
}

/* The process must lack CAP_IPC_LOCK. */
static void data_moves_when_no_more_may_be_locked(void)
{
    long *source = malloc(BYTES);
    struct rlimit limit;

    for (int i = 0; i < WORDS; i++) source[i] = 3 * i + 1;
    refusals = 0;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){64 << 10, limit.rlim_max});
    move_in_every_way(source);
    setrlimit(RLIMIT_MEMLOCK, &limit);
    EXPECT(refusals > 0);
    free(source);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(small_operations_share_registrations), CASE(constant_data_moves),
          CASE(data_moves_when_no_more_may_be_locked))
