/* Of four ranks, rank 1 dies in the middle of a long accumulate on its neighbour, rank 0. Later accumulates there fail,
 * from the node and from beyond it, and those on other ranks work. */
#include "support/expect.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

enum { SPOILT, VICTIM, SOUND, WORDS = 1 << 16 };

static void die(int signal_number)
{
    raise(SIGKILL);
}

static int add(MPI_Win win, const long *amounts, int count, int rank)
{
    int err = MPI_Accumulate(amounts, count, MPI_LONG, rank, 0, count, MPI_LONG, MPI_SUM, win);

    return err ? err : MPI_Win_flush(rank, win);
}

int main(int argc, char **argv)
{
    long *amounts = mmap(NULL, sizeof(long[WORDS]), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *own;
    MPI_Comm survivors;
    MPI_Win win;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Win_allocate(sizeof(long[WORDS]), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, win);
    *own = 0;
    *amounts = 1;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank == VICTIM, 0, &survivors);
    if (world_rank == VICTIM) {
        signal(SIGSEGV, die);
        mprotect(amounts + WORDS / 2, sizeof(long[WORDS / 2]), PROT_NONE);
        add(win, amounts, WORDS, SPOILT);
    }

    EXPECT_ERROR(MPI_Recv(NULL, 0, MPI_INT, VICTIM, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPI_ERR_PROC_ABORTED);
    for (int count = 1; count <= WORDS; count *= 1000) {
        EXPECT_ERROR(add(win, amounts, count, SPOILT), MPI_ERR_PROC_ABORTED);
        EXPECT_ERROR(add(win, amounts, count, SOUND), MPI_SUCCESS);
    }
    MPI_Barrier(survivors);
    if (world_rank == SOUND) EXPECT_EQUAL(*own, 6);
    EXPECT_ERROR(MPI_Win_free(&win), MPI_ERR_PROC_ABORTED);
    MPI_Comm_free(&survivors);
    MPI_Finalize();
    puts("survived");
    return 0;
}
