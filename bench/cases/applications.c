/* What applications do: they overlap, exchange both ways, and touch their data. */
#define _GNU_SOURCE
#include "cases.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { AWAITED = 1000, DIMENSIONS = 3, FACES = 2 * DIMENSIONS, UPDATES = 16 };

#define COMPUTATION 1e-3

static double processor_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* By the thread's own clock, so that what a progress thread takes of the core counts against it. */
static void compute(void)
{
    for (double end = processor_seconds() + COMPUTATION; processor_seconds() < end;) continue;
}

static void write_out(struct trial *trial, size_t bytes)
{
    memset(trial->out, pattern_of(trial->rank), bytes);
}

static void read_in(const struct trial *trial, int rank, size_t at, size_t bytes)
{
    if (!came_from(rank, trial->in + at, bytes)) give_up("the data is wrong", "a touched case");
}

/* ---- Messages ---- */

static void overlap(struct trial *trial, long times)
{
    MPI_Request request = MPI_REQUEST_NULL;

    for (long i = 0; i < times; i++) {
        if (trial->rank == 0)
            MPI_Isend(trial->out, trial->bytes, MPI_BYTE, 1, 0, trial->comm, &request);
        else
            MPI_Recv(trial->in, trial->bytes, MPI_BYTE, 0, 0, trial->comm, MPI_STATUS_IGNORE);
        compute();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Barrier(trial->comm);
    }
}

static bool receiver_has_it(struct trial *trial)
{
    return trial->rank == 0 || came_from(0, trial->in, trial->bytes);
}

static void exchange(struct trial *trial, long times)
{
    MPI_Request requests[2];

    for (long i = 0; i < times; i++) {
        write_out(trial, trial->bytes);
        MPI_Irecv(trial->in, trial->bytes, MPI_BYTE, !trial->rank, 0, trial->comm, &requests[0]);
        MPI_Isend(trial->out, trial->bytes, MPI_BYTE, !trial->rank, 0, trial->comm, &requests[1]);
        MPI_Waitall(2, requests, (MPI_Status[2]){{0}});
        read_in(trial, !trial->rank, 0, trial->bytes);
    }
}

static int edge_of_block(const struct trial *trial)
{
    int edge = 1;

    while ((edge + 1L) * (edge + 1) * (edge + 1) * (long)sizeof(double) <= trial->bytes) edge++;
    return edge;
}

static void exchange_faces(struct trial *trial, long times)
{
    int edge = edge_of_block(trial);
    MPI_Datatype faces[FACES];
    MPI_Request requests[2 * FACES];

    for (int face = 0; face < FACES; face++) {
        int sizes[] = {edge, edge, edge}, part[] = {edge - 2, edge - 2, edge - 2}, starts[] = {1, 1, 1};

        part[face / 2] = 1;
        starts[face / 2] = face % 2 * (edge - 1);
        MPI_Type_create_subarray(DIMENSIONS, sizes, part, starts, MPI_ORDER_C, MPI_DOUBLE, &faces[face]);
        MPI_Type_commit(&faces[face]);
    }
    for (long i = 0; i < times; i++) {
        for (int face = 0; face < FACES; face++)
            MPI_Irecv(trial->in, 1, faces[face ^ 1], !trial->rank, face, trial->comm, &requests[face]);
        for (int face = 0; face < FACES; face++)
            MPI_Isend(trial->out, 1, faces[face], !trial->rank, face, trial->comm, &requests[FACES + face]);
        MPI_Waitall(2 * FACES, requests, (MPI_Status[2 * FACES]){{0}});
    }
    for (int face = 0; face < FACES; face++) MPI_Type_free(&faces[face]);
}

static bool a_face_arrived(struct trial *trial)
{
    size_t edge = edge_of_block(trial);

    return came_from(!trial->rank, trial->in + (edge + 1) * sizeof(double), (edge - 2) * sizeof(double));
}

static void wait_for_any(struct trial *trial, long times)
{
    static MPI_Request requests[AWAITED];

    for (long i = 0; i < times; i++) {
        for (int tag = 0; tag < AWAITED && trial->rank == 1; tag++)
            MPI_Irecv(trial->in + (size_t)tag * trial->bytes, trial->bytes, MPI_BYTE, 0, tag, trial->comm,
                      &requests[tag]);
        MPI_Barrier(trial->comm);
        for (int step = 0, index; step < AWAITED; step++) {
            if (trial->rank == 0)
                MPI_Send(trial->out, trial->bytes, MPI_BYTE, 1, step * 7 % AWAITED, trial->comm);
            else
                MPI_Waitany(AWAITED, requests, &index, MPI_STATUS_IGNORE);
        }
    }
}

/* ---- Collectives ---- */

static void read_from_each(const struct trial *trial)
{
    for (int rank = 0; rank < trial->ranks; rank++) read_in(trial, rank, (size_t)rank * trial->bytes, trial->bytes);
}

static void alltoall_used(struct trial *trial, long times)
{
    for (long i = 0; i < times; i++) {
        write_out(trial, (size_t)trial->ranks * trial->bytes);
        MPI_Alltoall(trial->out, trial->bytes, MPI_BYTE, trial->in, trial->bytes, MPI_BYTE, trial->comm);
        read_from_each(trial);
    }
}

static void allgather_used(struct trial *trial, long times)
{
    for (long i = 0; i < times; i++) {
        write_out(trial, trial->bytes);
        MPI_Allgather(trial->out, trial->bytes, MPI_BYTE, trial->in, trial->bytes, MPI_BYTE, trial->comm);
        read_from_each(trial);
    }
}

static void alltoallv(struct trial *trial, long times)
{
    int *counts = calloc(trial->ranks, 2 * sizeof(int)), *starts = counts + trial->ranks;

    for (int rank = 0; rank < trial->ranks; rank++) {
        counts[rank] = trial->bytes >> (rank + trial->rank + 1) % 2;
        starts[rank] = rank * trial->bytes;
    }
    for (long i = 0; i < times; i++)
        MPI_Alltoallv(trial->out, counts, starts, MPI_BYTE, trial->in, counts, starts, MPI_BYTE, trial->comm);
    for (int rank = 0; rank < trial->ranks; rank++) read_in(trial, rank, starts[rank], counts[rank]);
    free(counts);
}

static void iallreduce(struct trial *trial, long times)
{
    MPI_Request request;

    for (long i = 0; i < times; i++) {
        MPI_Iallreduce(trial->out, trial->in, trial->bytes, MPI_UNSIGNED_CHAR, MPI_MIN, trial->comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    read_in(trial, 0, 0, trial->bytes);
}

/* ---- Windows ---- */

static void expose_own_memory(struct trial *trial)
{
    MPI_Win_create(trial->in, trial->bytes, 1, MPI_INFO_NULL, trial->comm, &trial->window);
}

static void accumulate(struct trial *trial, long times)
{
    int count = trial->bytes / (int)sizeof(int);

    if (trial->rank != 0) return;
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, trial->window);
    for (long i = 0; i < times; i++) {
        for (int update = 0; update < UPDATES; update++)
            MPI_Accumulate(trial->out, count, MPI_INT, 1, 0, count, MPI_INT, MPI_MAX, trial->window);
        MPI_Win_flush(1, trial->window);
    }
    MPI_Win_unlock(1, trial->window);
}

const struct benchmark application_cases[] = {
    {"overlap", "the sender computes for 1 ms beside its send, and the receiver after its receive", overlap,
     receiver_has_it, .operations = 1},
    {"exchange", "both ranks write, exchange and read", exchange, .operations = 1},
    {"faces", "the 6 faces of a block of SIZE, both ways", exchange_faces, a_face_arrived, .operations = 1},
    {"waitany", "MPI_Waitany over 1,000 receives, per message", wait_for_any, receiver_has_it, .operations = AWAITED,
     .room = AWAITED},
    {"alltoall_used", "SIZE to each rank, written before and read after", alltoall_used, .room = ROOM_PER_RANK,
     .whole_job = true},
    {"allgather_used", "SIZE from each rank, written before and read after", allgather_used, .room = ROOM_PER_RANK,
     .whole_job = true},
    {"alltoallv", "SIZE or half of it to each rank", alltoallv, .room = ROOM_PER_RANK, .whole_job = true},
    {"iallreduce", "MPI_Iallreduce and MPI_Wait", iallreduce, .whole_job = true},
    {"accumulate", "16 into the user's memory and a flush, per accumulate", accumulate, receiver_has_it,
     expose_own_memory, .operations = UPDATES},
    {0},
};
