/* Two ranks, of which the first runs out of file descriptors. */
#include "support/expect.h"

#include <sys/resource.h>
#include <unistd.h>

enum { LIMIT = 200 };

static int last_spare;

static void use_them_up(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT});
    for (int spare; (spare = dup(STDERR_FILENO)) >= 0;) last_spare = spare;
}

/* The other rank waits until the first has none left. */
static void send_from(int sender, unsigned seconds)
{
    int value = 0;

    if (world_rank == 0)
        use_them_up();
    else
        sleep(seconds);
    if (world_rank == sender)
        MPI_Send(&value, 1, MPI_INT, !sender, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(&value, 1, MPI_INT, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void to_accept(void)
{
    send_from(1, 1);
}

static void to_connect(void)
{
    send_from(0, 0);
}

static void soft_limit_is_raised(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    EXPECT_EQUAL(limit.rlim_cur, limit.rlim_max);
}

/* A wait at the limit is no fault when the ranks are connected already. */
static void none_is_needed(void)
{
    send_from(1, 4);
    if (world_rank == 0)
        for (int spare = last_spare; spare > last_spare - 20; spare--) close(spare);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(to_accept), CASE(to_connect), CASE(soft_limit_is_raised), CASE(none_is_needed))
