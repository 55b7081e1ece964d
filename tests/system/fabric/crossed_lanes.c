/* Two ranks with one thread each, whose first messages are on different lanes. */
#include "mpi/pt2pt/pattern.h"

enum { LANES = 4 };

static void each_sends_first(void)
{
    MPI_Comm comms[LANES];
    MPI_Request send;
    int got = -1;

    for (int i = 0; i < LANES; i++) MPI_Comm_dup(WORLD, &comms[i]);
    for (int i = 0; i < LANES; i += 2) {
        MPI_Isend(&i, 1, MPI_INT, !world_rank, 0, comms[i + world_rank], &send);
        MPI_Recv(&got, 1, MPI_INT, !world_rank, 0, comms[i + !world_rank], MPI_STATUS_IGNORE);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(got, i);
    }
    for (int i = 0; i < LANES; i++) MPI_Comm_free(&comms[i]);
}

TEST_MAIN(MPI_THREAD_MULTIPLE, CASE(each_sends_first))
