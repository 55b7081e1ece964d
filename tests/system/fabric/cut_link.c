/* cut_link WHEN COMMAND: two ranks whose link COMMAND cuts, `before` or `after` they have first spoken.
 * With WHEN `never` the link stays, and one rank leaves MPI alone for longer than WEFT_PEER_TIMEOUT. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void ping_pong(int rank)
{
    int value = 0;

    if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (!strcmp(argv[1], "after")) ping_pong(rank);
    if (rank == 0 && system(argv[2])) return 3;
    for (int round = 0; round < 2; round++) {
        if (rank == 1 && !strcmp(argv[1], "never")) sleep(2);
        ping_pong(rank);
    }
    MPI_Finalize();
    if (rank == 0) puts("finished");
    return 0;
}
