/* Programs with a known cause of slowness, and programs that are cut short. */
#include "../diagnose/scenes.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { DELAY_MICROSECONDS = 300000, LONG_MESSAGE = 1 << 20, SHORT_MESSAGES = 5000, THREADS = 3 };

#define WORLD MPI_COMM_WORLD

static char out[LONG_MESSAGE], in[LONG_MESSAGE];

static void hold_up(int late_rank)
{
    MPI_Barrier(WORLD);
    if (rank == late_rank) usleep(DELAY_MICROSECONDS);
}

/* ---- Causes ---- */

static void late_in_collectives(void)
{
    MPI_Request request;

    for (int i = 0; i < 40; i++) MPI_Barrier(WORLD); /* after which a node's ranks share memory for them */
    hold_up(9);
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD); /* @allreduce */
    hold_up(5);
    MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* @ibarrier */
}

static void late_in_messages(void)
{
    MPI_Request request;

    hold_up(0);
    if (rank) MPI_Recv(in, 8, MPI_CHAR, previous, 0, WORLD, MPI_STATUS_IGNORE); /* @pipeline */
    if (next) MPI_Send(out, 8, MPI_CHAR, next, 0, WORLD);

    /* The rest have separate pairs of ranks, and so share one delay. */
    hold_up(rank % 2 ? rank : -1);
    if (rank == 0) MPI_Recv(in, 8, MPI_CHAR, MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE); /* @wildcard */
    if (rank == 2) MPI_Send(out, LONG_MESSAGE, MPI_CHAR, 3, 1, WORLD);                     /* @long */
    if (rank == 3) MPI_Recv(in, LONG_MESSAGE, MPI_CHAR, 2, 1, WORLD, MPI_STATUS_IGNORE);
    if (rank == 4) {
        MPI_Recv_init(in, 8, MPI_CHAR, 5, 1, WORLD, &request);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE); /* @persistent */
        MPI_Request_free(&request);
    }
    if (rank == 6) MPI_Probe(MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE); /* @probe */
    if (rank == 6) MPI_Recv(in, 8, MPI_CHAR, 7, 1, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1 || rank == 5 || rank == 7) MPI_Send(out, 8, MPI_CHAR, previous, 1, WORLD);
    if (rank == 8) MPI_Sendrecv_replace(in, 8, MPI_CHAR, 9, 1, 9, 1, WORLD, MPI_STATUS_IGNORE); /* @exchange */
    if (rank == 9) MPI_Sendrecv_replace(in, 8, MPI_CHAR, 8, 1, 8, 1, WORLD, MPI_STATUS_IGNORE);
}

static void lateness(void)
{
    late_in_collectives();
    late_in_messages();
}

static void *exchange_often(void *comm)
{
    for (int i = 0; i < SHORT_MESSAGES; i++) {
        int64_t word = 0, room[4];
        MPI_Send(&word, 1, MPI_INT64_T, next, 0, *(MPI_Comm *)comm);                       /* @short */
        MPI_Recv(room, 4, MPI_INT64_T, previous, 0, *(MPI_Comm *)comm, MPI_STATUS_IGNORE); /* @roomy */
    }
    return NULL;
}

static void traffic(void)
{
    MPI_Comm comm;
    MPI_Request requests[2];
    MPI_Win window;
    char *memory;

    MPI_Comm_split(WORLD, 0, rank, &comm);
    MPI_Comm_set_name(comm, "<script>\"halo\" & co");
    exchange_often(&comm);
    MPI_Comm_free(&comm);

    MPI_Irecv(in, LONG_MESSAGE, MPI_CHAR, previous, 0, WORLD, &requests[0]); /* @posted */
    MPI_Send_init(out, rank ? 1000 : LONG_MESSAGE, MPI_CHAR, next, 0, WORLD, &requests[1]);
    MPI_Start(&requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[1]);

    MPI_Win_allocate(LONG_MESSAGE, 1, MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_fence(0, window);
    if (rank == 1) MPI_Put(out, LONG_MESSAGE / 2, MPI_CHAR, 3, 0, LONG_MESSAGE / 2, MPI_CHAR, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_Bcast(out, 100, MPI_CHAR, 0, WORLD);
}

static void threads(void)
{
    pthread_t ids[THREADS];
    MPI_Comm comms[THREADS];

    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(WORLD, &comms[i]);
    for (int i = 0; i < THREADS; i++) pthread_create(&ids[i], NULL, exchange_often, &comms[i]);
    for (int i = 0; i < THREADS; i++) pthread_join(ids[i], NULL);
    for (int i = 0; i < THREADS; i++) MPI_Comm_free(&comms[i]);
}

/* Calls that are too quick for each to be timed. Prints how long they took. */
static void quick_calls(void)
{
    double start = MPI_Wtime();

    for (int i = 0; i < 200000; i++) MPI_Pack(out, 4096, MPI_CHAR, in, 4096, &(int){0}, WORLD); /* @pack */
    printf("%f\n", MPI_Wtime() - start);
}

/* ---- Endings ---- */

static void *hang(void *unused)
{
    MPI_Recv(in, 1, MPI_CHAR, next, 99, WORLD, MPI_STATUS_IGNORE); /* @hang */
    return NULL;
}

/* Only the last rank returns. Rank 0 stays outside MPI, and the others wait for ever. */
static void take_places(void)
{
    MPI_Request request;

    MPI_Irecv(in, 1, MPI_CHAR, next, 98, WORLD, &request);
    MPI_Barrier(WORLD);
    if (rank == 0)
        for (;;) pause();
    if (next) hang(NULL);
    usleep(DELAY_MICROSECONDS);
}

static void deadlock(void)
{
    MPI_Barrier(WORLD);
    if (rank) hang(NULL);
}

static void threaded_deadlock(void)
{
    MPI_Barrier(WORLD);
    pthread_create(&(pthread_t){0}, NULL, hang, NULL);
    hang(NULL);
}

static void aborting(void)
{
    take_places();
    MPI_Abort(WORLD, 7);
}

static void *abort_job(void *unused)
{
    usleep(DELAY_MICROSECONDS);
    MPI_Abort(WORLD, 7);
    return NULL;
}

static void aborting_thread(void)
{
    take_places();
    pthread_create(&(pthread_t){0}, NULL, abort_job, NULL);
    hang(NULL);
}

static void erring(void)
{
    take_places();
    MPI_Send(out, 1, MPI_CHAR, size, 0, WORLD);
}

static void exiting(void)
{
    take_places();
    exit(3);
}

static void endless(void)
{
    take_places();
    puts("ready");
    fflush(stdout);
    hang(NULL);
}

static void frozen(void)
{
    MPI_Barrier(WORLD);
    if (rank == 1) raise(SIGSTOP);
    if (rank) hang(NULL);
    abort_job(NULL);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {SCENE(lateness),        SCENE(traffic),  THREADED_SCENE(threads),
                                          SCENE(quick_calls),     SCENE(deadlock), SCENE(aborting),
                                          SCENE(aborting_thread), SCENE(erring),   SCENE(exiting),
                                          SCENE(endless),         SCENE(frozen),   THREADED_SCENE(threaded_deadlock)};

    return play_scene(argv[1], scenes, sizeof scenes / sizeof *scenes);
}
