/* Who commits the pages of an allocated window. The kernel takes them from that process's NUMA node, which a machine
 * with one node cannot show, so this program stands between the library and fallocate. Needs at least two ranks. */
#include "flavors.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { UNIT = 300000, BOARDS = 70000 };

static long committed;
static int refusal;

int fallocate(int fd, int mode, off_t offset, off_t len)
{
    if (refusal) {
        errno = refusal;
        if (refusal == EINTR) refusal = 0;
        return -1;
    }
    committed += len;
    return (int)syscall(SYS_fallocate, fd, mode, offset, len);
}

static void commit_own_part(MPI_Comm comm, __typeof__(MPI_Win_allocate) *allocate)
{
    long bytes = (world_size - 1L - world_rank) * UNIT;
    char *base;
    MPI_Win win;

    committed = 0;
    refusal = EINTR;
    allocate(bytes, 1, MPI_INFO_NULL, comm, &base, &win);
    refusal = 0;
    if (committed < bytes || committed > bytes + BOARDS) FAIL("%ld bytes were committed for %ld", committed, bytes);
    for (long i = 0; i < bytes; i++) EXPECT_EQUAL(base[i]++, 0);
    MPI_Win_free(&win);
}

/* The second time, a limit on the size of files makes parts span several. */
static void each_rank_commits_its_own_part(void)
{
    struct rlimit usual;
    MPI_Comm node;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    commit_own_part(MPI_COMM_WORLD, MPI_Win_allocate);
    commit_own_part(node, MPI_Win_allocate_shared);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){UNIT, usual.rlim_max});
    commit_own_part(MPI_COMM_WORLD, MPI_Win_allocate);
    setrlimit(RLIMIT_FSIZE, &usual);
    MPI_Comm_free(&node);
}

static void one_rank_without_pages_fails_the_window_for_all(void)
{
    MPI_Comm comm;
    MPI_Win win;
    void *base;

    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int poor = 0; poor < world_size; poor++) {
        refusal = world_rank == poor ? ENOMEM : 0;
        EXPECT_ERROR(MPI_Win_allocate(UNIT, 1, MPI_INFO_NULL, comm, &base, &win), MPI_ERR_NO_MEM);
    }
    refusal = 0;
    SUCCEEDS(MPI_Win_allocate(UNIT, 1, MPI_INFO_NULL, comm, &base, &win));
    MPI_Win_free(&win);
    MPI_Comm_free(&comm);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(each_rank_commits_its_own_part),
          CASE(one_rank_without_pages_fails_the_window_for_all))
