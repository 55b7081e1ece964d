/* The last of four ranks dies while it holds the lock of rank 0, and waits for that of rank 1. The first stays held and
 * the second is had again, on every route, and a survivor that has freed the window refuses the others. */
#include "support/expect.h"

#include <stdio.h>
#include <unistd.h>

enum { HELD, WANTED, WITNESS, VICTIM };

static int add_one(MPI_Win win, int rank)
{
    int old, err = MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);

    if (err) return err;
    MPI_Fetch_and_op(&(int){1}, &old, MPI_INT, rank, 0, MPI_SUM, win);
    return MPI_Win_unlock(rank, win);
}

int main(int argc, char **argv)
{
    static int counter;
    MPI_Comm survivors;
    MPI_Win win;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_split(MPI_COMM_WORLD, world_rank == VICTIM, 0, &survivors);
    MPI_Win_create(&counter, sizeof counter, sizeof counter, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    if (world_rank == VICTIM) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, HELD, 0, win);
    if (world_rank == WITNESS) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, WANTED, 0, win);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == VICTIM) {
        alarm(1);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, WANTED, 0, win);
        pause();
    }

    EXPECT_ERROR(MPI_Recv(NULL, 0, MPI_INT, VICTIM, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPI_ERR_PROC_ABORTED);
    if (world_rank != WITNESS) EXPECT_ERROR(add_one(win, HELD), MPI_ERR_PROC_ABORTED);
    EXPECT_ERROR(add_one(win, VICTIM), MPI_ERR_PROC_ABORTED);
    MPI_Barrier(survivors);
    if (world_rank == WITNESS) EXPECT_ERROR(MPI_Win_unlock(WANTED, win), MPI_SUCCESS);
    MPI_Barrier(survivors);
    if (world_rank == WITNESS) EXPECT_ERROR(add_one(win, HELD), MPI_ERR_PROC_ABORTED);
    for (int turn = 0; turn < 10; turn++) EXPECT_ERROR(add_one(win, WITNESS), MPI_SUCCESS);
    if (world_rank == WITNESS) EXPECT_ERROR(add_one(win, WANTED), MPI_SUCCESS);
    EXPECT_ERROR(MPI_Win_fence(0, win), MPI_ERR_PROC_ABORTED);
    MPI_Barrier(survivors);
    EXPECT_EQUAL(counter, world_rank == WITNESS ? 30 : world_rank == WANTED);

    if (world_rank == WITNESS) EXPECT_ERROR(MPI_Win_free(&win), MPI_ERR_PROC_ABORTED);
    MPI_Barrier(survivors);
    if (world_rank != WITNESS) EXPECT_ERROR(add_one(win, WITNESS), MPI_ERR_PROC_ABORTED);
    if (world_rank != WITNESS) EXPECT_ERROR(MPI_Win_free(&win), MPI_ERR_PROC_ABORTED);
    EXPECT(win == MPI_WIN_NULL);
    MPI_Comm_free(&survivors);
    MPI_Finalize();
    puts("survived");
    return 0;
}
