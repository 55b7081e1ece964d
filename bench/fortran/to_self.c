/* One rank sends itself 8 bytes in several ways, and never waits. bench/translation counts the instructions of each
 * call of `counted`. */
#include <mpi.h>
#include <stdio.h>

static double sent, received;
static MPI_Comm copy;

void from_fortran(void);

static void plain(void)
{
    MPI_Send(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    MPI_Recv(&received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void with_status(void)
{
    MPI_Status status;

    MPI_Send(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    MPI_Recv(&received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &status);
}

static void with_requests(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];

    MPI_Irecv(&received, 1, MPI_DOUBLE, 0, 0, copy, &requests[0]);
    MPI_Isend(&sent, 1, MPI_DOUBLE, 0, 0, copy, &requests[1]);
    MPI_Waitall(2, requests, statuses);
}

__attribute__((noinline)) void counted(void (*way)(void))
{
    way();
}

static void show(const char *title, void (*way)(void))
{
    for (int i = 0; i < 10; i++) way();
    counted(way);
    puts(title);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    show("MPI_Send, MPI_Recv", plain);
    show("The same, with a status", with_status);
    show("The same, from Fortran", from_fortran);
    show("MPI_Irecv, MPI_Isend, MPI_Waitall with statuses, on a duplicate", with_requests);
    MPI_Comm_free(&copy);
    return MPI_Finalize();
}
