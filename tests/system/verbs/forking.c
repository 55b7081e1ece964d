/* A rank forks while its memory is registered. If a write then moved it to a copy of a page, the adapter would go on
 * using the child's. */
#include "mpi/pt2pt/pattern.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = 300000 };

struct child {
    pid_t pid;
    int lifeline;
};

static void fill(unsigned char *data, int seed)
{
    for (size_t i = 0; i < BYTES; i++) data[i] = pattern_at(i, seed);
}

/* The child lives until it is let go. Then it checks that it still has what `data` held, and writes over that. It ends
 * by exit, so that the handlers of every library run in it. */
static struct child fork_with(unsigned char *data, int seed)
{
    int ends[2];

    EXPECT(!pipe(ends));
    fflush(NULL);

    pid_t pid = fork();
    EXPECT(pid >= 0);
    close(ends[!pid]);
    if (pid) return (struct child){pid, ends[1]};

    bool is_right = read(ends[0], &(char){0}, 1) == 0;
    for (size_t i = 0; data && i < BYTES; i++) is_right &= data[i]++ == pattern_at(i, seed);
#ifdef __SANITIZE_ADDRESS__
    _exit(!is_right); /* what the parent's other threads hold would count as leaked */
#endif
    exit(!is_right);
}

static void let_go(struct child child)
{
    int status;

    close(child.lifeline);
    EXPECT_EQUAL(waitpid(child.pid, &status, 0), child.pid);
    EXPECT_EQUAL(status, 0);
}

static void use_window(MPI_Win window, unsigned char *exposed, int seed)
{
    unsigned char *local = malloc(BYTES);

    fill(exposed, seed + world_rank);
    MPI_Win_fence(0, window);
    MPI_Get(local, BYTES, MPI_BYTE, next_rank(), 0, BYTES, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    expect_pattern(local, BYTES, seed + next_rank());
    fill(local, seed + 5 + next_rank());
    MPI_Put(local, BYTES, MPI_BYTE, next_rank(), 0, BYTES, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    expect_pattern(exposed, BYTES, seed + 5 + world_rank);
    free(local);
}

/* Memory that Weft allocates may be shared, and then a child has no copy of its own. */
static void fork_around(MPI_Win window, unsigned char *exposed, bool is_private)
{
    use_window(window, exposed, 10);

    struct child child = fork_with(is_private ? exposed : NULL, 15 + world_rank);
    use_window(window, exposed, 20);
    let_go(child);
    expect_pattern(exposed, BYTES, 25 + world_rank);
    EXPECT_EQUAL(system("exit 3"), 3 << 8);
    use_window(window, exposed, 30);
    MPI_Win_free(&window);
}

static void windows_stay_with_the_parent(void)
{
    unsigned char *memory = malloc(BYTES), *allocated;
    MPI_Win window;

    MPI_Win_create(memory, BYTES, 1, MPI_INFO_NULL, WORLD, &window);
    fork_around(window, memory, true);
    MPI_Win_allocate(BYTES, 1, MPI_INFO_NULL, WORLD, &allocated, &window);
    fork_around(window, allocated, false);
    free(memory);
}

/* The first round leaves both buffers in the provider's cache of registrations. */
static void messages_in_flight_and_after(void)
{
    unsigned char *out = malloc(BYTES), *in = malloc(BYTES);
    struct child child = {0};

    for (int round = 0; round < 5; round++) {
        MPI_Request requests[2];

        fill(out, round + world_rank);
        MPI_Irecv(in, BYTES, MPI_BYTE, previous_rank(), 0, WORLD, &requests[0]);
        MPI_Isend(out, BYTES, MPI_BYTE, next_rank(), 0, WORLD, &requests[1]);
        if (round == 1) child = fork_with(out, round + world_rank);
        if (round == 3) let_go(child);
        if (round == 4) EXPECT_EQUAL(system("true"), 0);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        expect_pattern(in, BYTES, round + previous_rank());
    }
    free(out);
    free(in);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(windows_stay_with_the_parent), CASE(messages_in_flight_and_after))
