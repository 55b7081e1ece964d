/* Ranks in containers, and under limits. */
#include "plays.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

static void share_a_window(int sharers)
{
    MPI_Comm node;
    MPI_Win window;
    MPI_Aint bytes;
    int *own, *theirs, rank, size, unit;

    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &rank);
    MPI_Comm_size(node, &size);
    EXPECT_EQUAL(size, sharers);
    MPI_Win_allocate_shared(LONG_MESSAGE, 1, MPI_INFO_NULL, node, &own, &window);
    MPI_Win_fence(0, window);
    *own = 100 + rank;
    MPI_Win_fence(0, window);
    MPI_Win_shared_query(window, (rank + 1) % size, &bytes, &unit, &theirs);
    EXPECT_EQUAL(*theirs, 100 + (rank + 1) % size);
    MPI_Win_free(&window);
    MPI_Comm_free(&node);
}

/* Static memory may be at one address in all ranks, so a copy by the kernel from the wrong process would succeed. */
static void reach_private_memory(void)
{
    static unsigned char memory[LONG_MESSAGE], got[LONG_MESSAGE];
    MPI_Win window;

    for (size_t i = 0; i < sizeof memory; i++) memory[i] = pattern_at(i, world_rank);
    MPI_Win_create(memory, sizeof memory, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Get(got, sizeof got, MPI_BYTE, next_rank(), 0, sizeof got, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    expect_pattern(got, sizeof got, next_rank());
    MPI_Win_free(&window);
}

static void work(int sharers)
{
    talk_to_all(WORLD);
    for (int i = 0, sum; i < 100; i++) {
        MPI_Allreduce(&world_rank, &sum, 1, MPI_INT, MPI_SUM, WORLD);
        EXPECT_EQUAL(sum, world_size * (world_size - 1) / 2);
    }
    reach_private_memory();
    share_a_window(sharers);
    MPI_Finalize();
}

static void sharing(void)
{
    open_world(MPI_THREAD_SINGLE);
    work(world_size);
}

static void not_dumpable(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    sharing();
}

static void one_cannot_share(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    if (world_rank == 1) {
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        EXPECT(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof steps / sizeof *steps, steps}));
    }
    open_world(MPI_THREAD_SINGLE);
    work(world_rank == 1 ? 1 : world_size - 1);
}

static void limit(int resource, rlim_t value)
{
    EXPECT(!setrlimit(resource, &(struct rlimit){value, value}));
}

static void small_files(void)
{
    limit(RLIMIT_FSIZE, 1 << 20);
    sharing();
}

static void window_beyond_the_file_limit(void)
{
    MPI_Win window;
    void *base;

    limit(RLIMIT_FSIZE, 1 << 20);
    open_world(MPI_THREAD_SINGLE);
    MPI_Win_allocate_shared(256 << 20, 1, MPI_INFO_NULL, WORLD, &base, &window);
    FAIL("a window of 256 files was made");
}

static void use_up_address_space(void)
{
    char pages[32] = "";
    FILE *sizes = fopen("/proc/self/statm", "r");

    EXPECT(fgets(pages, sizeof pages, sizes));
    fclose(sizes);
    limit(RLIMIT_AS, strtoul(pages, NULL, 10) * getpagesize() + (64 << 10));
}

static void use_up_descriptors(void)
{
    limit(RLIMIT_NOFILE, 64);
    while (dup(STDERR_FILENO) >= 0) continue;
}

static void first_message(int starved, void (*starve)(void))
{
    open_world(MPI_THREAD_SINGLE);
    if (world_rank == starved) {
        FILE *note = fopen("starved.new", "w");
        starve();
        EXPECT(note && !rename("starved.new", "starved"));
    }
    await_note("starved");
    if (world_rank == 0) MPI_Ssend(NULL, 0, MPI_INT, 1, 0, WORLD);
    if (world_rank == 1) MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
}

static void sender_without_address_space(void)
{
    first_message(0, use_up_address_space);
}

static void receiver_without_address_space(void)
{
    first_message(1, use_up_address_space);
}

static void sender_without_descriptors(void)
{
    first_message(0, use_up_descriptors);
}

static void receiver_without_descriptors(void)
{
    first_message(1, use_up_descriptors);
}

PLAY_MAIN(CASE(sharing), CASE(not_dumpable), CASE(one_cannot_share), CASE(small_files),
          CASE(window_beyond_the_file_limit), CASE(sender_without_address_space), CASE(receiver_without_address_space),
          CASE(sender_without_descriptors), CASE(receiver_without_descriptors))
