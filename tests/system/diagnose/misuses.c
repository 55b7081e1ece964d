/* Buffers, requests and threads for WEFT_CHECK, on two ranks. No wrong call here goes beyond its memory in fact. */
#include "scenes.h"

#include <complex.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int table[8];
static double *grid;

struct particle {
    int kind;
    double position[3];
};

/* For a receive, which is then given an empty message. */
static int self(void)
{
    MPI_Request request;

    MPI_Isend(NULL, 0, MPI_BYTE, rank, 0, WORLD, &request);
    MPI_Request_free(&request);
    return rank;
}

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Aint displacement, int length, MPI_Datatype second)
{
    MPI_Datatype type;

    MPI_Type_create_struct(2, (int[]){1, length}, (MPI_Aint[]){0, displacement}, (MPI_Datatype[]){first, second},
                           &type);
    MPI_Type_commit(&type);
    return type;
}

/* ---- Memory ---- */

static void receive_into(void *buffer, int count)
{
    MPI_Recv(buffer, count, MPI_INT, self(), 0, WORLD, IGNORE); /* @wrapped */
}

static void short_buffers(void)
{
    int local[4], outer[6], *small = malloc(10 * sizeof *small), *large = malloc(64 << 20);

    MPI_Recv(local, 5, MPI_INT, self(), 0, WORLD, IGNORE); /* @stack */
    receive_into(outer + 2, 5);
    MPI_Recv(table, 9, MPI_INT, self(), 0, WORLD, IGNORE);                 /* @static */
    MPI_Recv(small + 1, 10, MPI_INT, self(), 0, WORLD, IGNORE);            /* @heap */
    MPI_Recv(large, (16 << 20) + 2048, MPI_INT, self(), 0, WORLD, IGNORE); /* @large */
    free(small);
    free(large);
}

static void other_types(void)
{
    struct particle particles[2], *one = malloc(sizeof *one);
    float *reals = malloc(4 * sizeof *reals);
    MPI_Datatype packed = pair_of(MPI_INT, sizeof(int), 3, MPI_DOUBLE), stuck;

    grid = malloc(4 * sizeof *grid);
    MPI_Recv(table, 8, MPI_UNSIGNED, self(), 0, WORLD, IGNORE);             /* @sign */
    MPI_Recv(particles[1].position, 3, MPI_LONG, self(), 0, WORLD, IGNORE); /* @member */
    MPI_Recv(one, 1, packed, self(), 0, WORLD, IGNORE);                     /* @padding */
    MPI_Recv(reals, 2, MPI_DOUBLE, self(), 0, WORLD, IGNORE);               /* @pointer */
    MPI_Recv(grid, 4, MPI_FLOAT, self(), 0, WORLD, IGNORE);                 /* @global */
    MPI_Type_vector(2, 3, 2, MPI_INT, &stuck);
    MPI_Type_commit(&stuck);
    MPI_Recv(table, 1, stuck, self(), 0, WORLD, IGNORE); /* @itself */
    MPI_Type_free(&stuck);
    MPI_Type_free(&packed);
    free(grid);
    free(reals);
    free(one);
}

static void wrong_buffers(void)
{
    int few[3];
    float reals[2] = {0};
    MPI_Request request;
    MPI_Win window;

    MPI_Gather_init(table, 2, MPI_INT, few, 2, MPI_INT, 0, WORLD, MPI_INFO_NULL, &request); /* @gather */
    MPI_Request_free(&request);
    MPI_Win_create(table, sizeof table, sizeof *table, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    if (rank == 0) MPI_Put(reals, 1, MPI_FLOAT, 1, 0, 1, MPI_FLOAT, window);   /* @window */
    if (rank == 0) MPI_Get(reals + 1, 1, MPI_FLOAT, 1, 4, 1, MPI_INT, window); /* @origin */
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    if (rank != 0) return;
    short_buffers();
    other_types();
}

/* What comes close to those, and is right. */
static void right_buffers(void)
{
    _Alignas(double) char storage[64];
    union {
        int number;
        double real;
    } either;
    struct particle particles[3];
    double complex waves[2];
    enum { RED } colour;
    int count;
    double weight;
    MPI_Aint first, second;
    MPI_Datatype particle = pair_of(MPI_INT, offsetof(struct particle, position), 3, MPI_DOUBLE);

    MPI_Get_address(&count, &first);
    MPI_Get_address(&weight, &second);

    MPI_Datatype apart = pair_of(MPI_INT, second - first, 1, MPI_DOUBLE);
    MPI_Recv(&count, 1, apart, self(), 0, WORLD, IGNORE);
    MPI_Recv(particles, 3, particle, self(), 0, WORLD, IGNORE);
    MPI_Recv(particles, sizeof particles, MPI_CHAR, self(), 0, WORLD, IGNORE);
    MPI_Recv(storage, 8, MPI_DOUBLE, self(), 0, WORLD, IGNORE);
    MPI_Recv(&either, 1, MPI_DOUBLE, self(), 0, WORLD, IGNORE);
    MPI_Recv(waves, 4, MPI_DOUBLE, self(), 0, WORLD, IGNORE);
    MPI_Recv(&colour, 1, MPI_INT, self(), 0, WORLD, IGNORE);
    MPI_Recv(table, 4, MPI_2INT, self(), 0, WORLD, IGNORE);
    MPI_Recv(table, 99, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD, IGNORE);
    MPI_Gather(table, 4, MPI_INT, rank ? (void *)&count : storage, 4, MPI_INT, 0, WORLD);
    MPI_Type_free(&particle);
    MPI_Type_free(&apart);

    void *block = malloc(32);
    float *stale = block;
    MPI_Recv(block, 4, MPI_DOUBLE, self(), 0, WORLD, IGNORE);
    MPI_Recv((double *)stale, 4, MPI_DOUBLE, self(), 0, WORLD, IGNORE);
    free(block);
}

/* ---- Requests ---- */

static void misused_requests(void)
{
    MPI_Request request;

    if (rank == 0) MPI_Irecv(table, 2, MPI_INT, 1, 1, WORLD, &request); /* @early */
    if (rank == 0) table[1]++;
    MPI_Barrier(WORLD);
    if (rank == 1) MPI_Send(table, 2, MPI_INT, 0, 1, WORLD);
    if (rank == 0) MPI_Wait(&request, IGNORE);

    if (rank == 0) MPI_Irecv(table, 2, MPI_INT, 1, 2, WORLD, &request); /* @late */
    if (rank == 1) MPI_Send(table, 2, MPI_INT, 0, 2, WORLD);
    MPI_Barrier(WORLD);
    if (rank == 0) table[0]++;
    if (rank == 0) MPI_Wait(&request, IGNORE);

    MPI_Ibcast(table, 2, MPI_INT, 0, WORLD, &request); /* @root */
    if (rank == 0) table[0]++;
    MPI_Wait(&request, IGNORE);

    MPI_Iallreduce(MPI_IN_PLACE, table, 2, MPI_INT, MPI_SUM, MPI_COMM_SELF, &request); /* @result */
    if (rank == 0) table[0]++;
    MPI_Wait(&request, IGNORE);

    if (rank == 0) MPI_Ibarrier(MPI_COMM_SELF, &request); /* @barrier */
    if (rank == 0) MPI_Request_free(&request);

    if (rank == 1) MPI_Send(table, 1, MPI_INT, 0, 3, WORLD);
    if (rank == 0) MPI_Irecv(table, 1, MPI_INT, 1, 3, WORLD, &request); /* @forsaken */
    if (rank == 0) MPI_Request_free(&request);
}

/* It finishes only with buffering, but no cycle of sends shows that. */
static void tags_out_of_order(void)
{
    for (int tag = 0; tag < 2; tag++) {
        if (rank == 0) MPI_Send(table, 1, MPI_INT, 1, tag, WORLD); /* @order */
        if (rank == 1) MPI_Recv(table, 1, MPI_INT, 0, 1 - tag, WORLD, IGNORE);
    }
}

static void wrong_tag(void)
{
    if (rank == 0) MPI_Send(table, 1, MPI_INT, 1, 7, WORLD);
    if (rank == 1) MPI_Recv(table, 1, MPI_INT, 0, 8, WORLD, IGNORE);
}

static void no_receive(void)
{
    if (rank == 0) MPI_Send(table, 1, MPI_INT, 1, 7, WORLD); /* @lost */
}

static void revoke_unreceived(void)
{
    MPI_Comm twin;

    MPI_Comm_dup(WORLD, &twin);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    if (rank == 0) MPI_Bsend(table, 1, MPI_INT, 1, 7, twin);
    MPI_Barrier(WORLD);
    if (rank == 0) MPIX_Comm_revoke(twin);
    MPI_Comm_free(&twin);
}

static void leak_only(void)
{
    static MPI_Comm twin;

    MPI_Comm_dup(WORLD, &twin);
}

/* ---- Threads ---- */

static void *ask_rank(void *unused)
{
    int flag;

    MPI_Is_thread_main(&flag);
    MPI_Initialized(&flag);
    MPI_Comm_rank(WORLD, &flag); /* @thread */
    return NULL;
}

static void call_from_thread(void)
{
    pthread_t thread;

    if (rank != 0) return;
    pthread_create(&thread, NULL, ask_rank, NULL);
    pthread_join(thread, NULL);
}

static void call_from_thread_meanwhile(void *in, void *inout, int *count, MPI_Datatype *type)
{
    call_from_thread();
}

static void overlap_calls(void)
{
    MPI_Op op;

    MPI_Op_create(call_from_thread_meanwhile, 1, &op);
    MPI_Reduce_local(table, table + 1, 1, MPI_INT, op);
    MPI_Op_free(&op);
}

static const struct scene scenes[] = {
    SCENE(wrong_buffers),
    SCENE(right_buffers),
    SCENE(misused_requests),
    SCENE(tags_out_of_order),
    SCENE(wrong_tag),
    SCENE(no_receive),
    SCENE(revoke_unreceived),
    SCENE(leak_only),
    {"funneled", call_from_thread, MPI_THREAD_FUNNELED},
    {"in_turn", call_from_thread, MPI_THREAD_SERIALIZED},
    {"at_once", overlap_calls, MPI_THREAD_SERIALIZED},
};

int main(int argc, char **argv)
{
    return play_scene(argv[1], scenes, sizeof scenes / sizeof *scenes);
}
