/* The 8-byte calls whose instructions bench/instructions counts on rank 0. It runs with two ranks. */
#include <mpi.h>
#include <stdbool.h>
#include <time.h>

enum { ROUNDS = 40 };

static double word;

/* Counting slows rank 0 down, so it lets each answer arrive first. */
static void await_answer(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
}

static void ping(MPI_Comm comm)
{
    static const double sent;
    MPI_Request request;

    MPI_Send(&word, 1, MPI_DOUBLE, 1, 0, comm);
    await_answer();
    MPI_Recv(&word, 1, MPI_DOUBLE, 1, 0, comm, MPI_STATUS_IGNORE);

    MPI_Isend(&sent, 1, MPI_DOUBLE, 1, 0, comm, &request);
    MPI_Request_free(&request);
    MPI_Irecv(&word, 1, MPI_DOUBLE, 1, 0, comm, &request);
    await_answer();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void pong(MPI_Comm comm)
{
    for (int i = 0; i < 2; i++) {
        MPI_Recv(&word, 1, MPI_DOUBLE, 0, 0, comm, MPI_STATUS_IGNORE);
        MPI_Send(&word, 1, MPI_DOUBLE, 0, 0, comm);
    }
}

static void put(MPI_Win window, bool flush)
{
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Put(&word, 1, MPI_DOUBLE, 1, round, 1, MPI_DOUBLE, window);
        if (flush) MPI_Win_flush(1, window);
    }
}

int main(int argc, char **argv)
{
    int rank;
    double *exposed;
    MPI_Win window;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < ROUNDS; round++) (rank ? pong : ping)(MPI_COMM_WORLD);

    MPI_Win_allocate(ROUNDS * sizeof word, sizeof word, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    if (rank == 0) put(window, false);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_lock_all(0, window);
    if (rank == 0) put(window, true);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}
