/* Programs for WEFT_CHECK, on four ranks: wrong ones that happen to run, and right ones that come close. */
#include "scenes.h"

#include <stddef.h>

static int numbers[16], results[16];
static float reals[2];

/* ---- Collectives, in which rank 2 differs ---- */

static void other_call(void)
{
    if (rank == 2)
        MPI_Allreduce(numbers, results, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    else
        MPI_Barrier(MPI_COMM_WORLD);
}

static void other_root(void)
{
    MPI_Bcast(numbers, 1, MPI_INT, rank == 2, MPI_COMM_WORLD); /* @bcast */
}

static void other_operation(void)
{
    MPI_Request request;

    MPI_Iallreduce(numbers, results, 1, MPI_INT, rank == 2 ? MPI_MAX : MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void other_size(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Bcast(numbers, rank == 2 ? 3 : 2, MPI_INT, 0, MPI_COMM_WORLD);
}

static void other_type(void)
{
    MPI_Gatherv(rank == 2 ? (void *)reals : numbers, 1, rank == 2 ? MPI_FLOAT : MPI_INT, results, (int[]){1, 1, 1, 1},
                (int[]){0, 1, 2, 3}, MPI_INT, 0, MPI_COMM_WORLD);
}

/* ---- Mistakes after which the job goes on ---- */

static void mismatch_types(void)
{
    if (rank == 0) MPI_Send(numbers, 2, MPI_INT, 3, 1, MPI_COMM_WORLD);
    if (rank == 3) MPI_Recv(reals, 2, MPI_FLOAT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* @floats */
}

static void change_send_buffer(void)
{
    MPI_Request request;

    if (rank == 2) MPI_Recv(results, 4, MPI_INT, 1, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank != 1) return;
    MPI_Isend(numbers, 4, MPI_INT, 2, 2, MPI_COMM_WORLD, &request); /* @changed */
    numbers[3]++;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void overlap_receives(void)
{
    MPI_Request requests[2];

    for (int i = 0; i < 2 && rank == 0; i++) MPI_Send(numbers, 4, MPI_INT, 2, 3, MPI_COMM_WORLD);
    if (rank != 2) return;
    MPI_Irecv(results, 4, MPI_INT, 0, 3, MPI_COMM_WORLD, &requests[0]);     /* @first */
    MPI_Irecv(results + 3, 4, MPI_INT, 0, 3, MPI_COMM_WORLD, &requests[1]); /* @second */
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void rely_on_buffering(void)
{
    for (int i = 0; i < 100; i++) {
        MPI_Send(numbers, 1, MPI_INT, next, 4, MPI_COMM_WORLD); /* @unsafe */
        MPI_Recv(results, 1, MPI_INT, previous, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void leak(void)
{
    static MPI_Datatype types[2];
    static MPI_Comm twin;
    static MPI_Request request;
    static void *memory;

    MPI_Comm_dup(MPI_COMM_WORLD, &twin); /* @dup */
    for (int i = 0; i < 2; i++) MPI_Type_contiguous(2, MPI_INT, &types[i]);
    if (rank % 2) MPI_Alloc_mem(64, MPI_INFO_NULL, &memory);
    if (rank == 2) MPI_Irecv(results, 1, MPI_INT, 0, 99, MPI_COMM_WORLD, &request);
    if (rank == 1) MPI_Send(numbers, 3, MPI_INT, 3, 7, MPI_COMM_WORLD);
}

/* ---- No mistakes ---- */

struct pair {
    int number;
    double weight;
};

static MPI_Datatype committed(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}

static void regroup_types(void)
{
    struct pair out[4] = {0}, in[5];
    MPI_Datatype pair, two;

    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(struct pair, weight)},
                           (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &pair);
    MPI_Type_contiguous(2, committed(pair), &two);
    MPI_Sendrecv(out, 2, committed(two), next, 1, in, 5, pair, previous, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, 3, pair, next, 1, in, 2, two, previous, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(numbers, 1, MPI_INT, next, 1, in, 1, two, previous, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(numbers, 2, MPI_INT, next, 1, in, 8, MPI_PACKED, previous, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(out, rank ? 4 : 2, rank ? pair : two, 0, MPI_COMM_WORLD);
    MPI_Type_free(&pair);
    MPI_Type_free(&two);
}

static void interleave_receives(void)
{
    MPI_Request requests[5];
    MPI_Datatype comb;

    MPI_Type_vector(4, 1, 2, MPI_INT, &comb);
    for (int i = 0; i < 2; i++) {
        MPI_Recv_init(results + i, 1, committed(comb), previous, i, MPI_COMM_WORLD, &requests[i]);
        MPI_Send_init(numbers, 4, MPI_INT, next, i, MPI_COMM_WORLD, &requests[2 + i]);
    }
    MPI_Recv_init(results, 8, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[4]);
    MPI_Type_free(&comb);
    for (int round = 0; round < 3; round++, numbers[0]++) {
        MPI_Startall(5, requests);
        MPI_Waitall(5, requests, MPI_STATUSES_IGNORE);
    }
    for (int i = 0; i < 5; i++) MPI_Request_free(&requests[i]);
}

static void buffer_and_cancel(void)
{
    MPI_Request request;
    void *attached;

    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(numbers, 1, MPI_INT, next, 5, MPI_COMM_WORLD);
    MPI_Recv(results, 1, MPI_INT, previous, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Buffer_detach(&attached, &(int){0});
    MPI_Isend(numbers, 1, MPI_INT, next, 6, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Isendrecv_replace(numbers, 4, MPI_INT, next, 7, previous, 7, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The right parts come first, while sends are still held. */
static void survivable(void)
{
    numbers[1] = rank;
    regroup_types();
    interleave_receives();
    buffer_and_cancel();

    mismatch_types();
    change_send_buffer();
    overlap_receives();
    rely_on_buffering();
    leak();
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {SCENE(other_call), SCENE(other_root), SCENE(other_operation),
                                          SCENE(other_size), SCENE(other_type), SCENE(survivable)};

    return play_scene(argv[1], scenes, sizeof scenes / sizeof *scenes);
}
