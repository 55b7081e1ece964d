/* Programs for the trace and the profile, on four ranks whose clocks are minutes apart. */
#include "scenes.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SKEW_SECONDS = 100, LONG_MESSAGE = 1 << 20, WORK_MICROSECONDS = 200000 };

/* The library gets this one too. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    const char *own_rank = getenv("PMIX_RANK");
    int result = (int)syscall(SYS_clock_gettime, clock, now);

    if (clock == CLOCK_MONOTONIC && own_rank) now->tv_sec += (atoi(own_rank) + 1) % 4 * SKEW_SECONDS;
    return result;
}

static void messages(void)
{
    static char out[LONG_MESSAGE], in[LONG_MESSAGE];
    MPI_Request request;

    for (int i = 0; i < 3; i++)
        MPI_Sendrecv(out, 8, MPI_CHAR, next, 1, in, 100, MPI_CHAR, previous, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(in, LONG_MESSAGE, MPI_CHAR, previous, 2, MPI_COMM_WORLD, &request);
    MPI_Send(out, LONG_MESSAGE, MPI_CHAR, next, 2, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void collectives(void)
{
    int out[16] = {0}, in[16];
    MPI_Comm line;

    MPI_Bcast(out, 5, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Reduce_scatter(out, in, (int[]){1, 2, 3, 4}, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &(int){0}, 0, &line);
    MPI_Neighbor_alltoall(out, 2, MPI_INT, in, 2, MPI_INT, line);
    MPI_Comm_free(&line);
}

static void tour(void)
{
    if (rank == 2) usleep(WORK_MICROSECONDS);
    messages();
    collectives();
}

static void flood(void)
{
    for (int i = 0; i < 1000; i++) MPI_Iprobe(next, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {SCENE(tour), SCENE(flood)};

    return play_scene(argv[1], scenes, sizeof scenes / sizeof *scenes);
}
