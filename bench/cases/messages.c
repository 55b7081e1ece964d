/* Point-to-point cases. A ping-pong's time is one way. */
#include "cases.h"

#include <stdint.h>
#include <string.h>

enum { STREAM_WINDOW = 64, QUEUE_DEPTH = 4096, STRIDE = 4 };

static MPI_Request requests[QUEUE_DEPTH];

/* Through a pointer, because some compilers take MPICH's constant for an array that is too short. */
static MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE;

static void bounce(struct trial *trial, long times, int count, MPI_Datatype type, int source, int tag)
{
    for (long i = 0; i < times; i++) {
        if (trial->rank == 0) MPI_Send(trial->out, count, type, 1, 0, trial->comm);
        MPI_Recv(trial->in, count, type, source, tag, trial->comm, MPI_STATUS_IGNORE);
        if (trial->rank == 1) MPI_Send(trial->out, count, type, 0, 0, trial->comm);
    }
}

static void pingpong(struct trial *trial, long times)
{
    bounce(trial, times, trial->bytes, MPI_BYTE, !trial->rank, 0);
}

static void pingpong_wildcards(struct trial *trial, long times)
{
    bounce(trial, times, trial->bytes, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG);
}

static void pingpong_typed(struct trial *trial, long times)
{
    bounce(trial, times, 1, trial->type, !trial->rank, 0);
}

static bool partner_arrived(struct trial *trial)
{
    return came_from(!trial->rank, trial->in, trial->bytes);
}

/* As in a real program, the data is fresh in the sender's cache and ends up in the receiver's. */
static void pingpong_touched(struct trial *trial, long times)
{
    for (long i = 0; i < 2 * times; i++) {
        if (i % 2 == trial->rank) {
            memset(trial->out, pattern_of(trial->rank), trial->bytes);
            MPI_Send(trial->out, trial->bytes, MPI_BYTE, !trial->rank, 0, trial->comm);
        } else {
            MPI_Recv(trial->in, trial->bytes, MPI_BYTE, !trial->rank, 0, trial->comm, MPI_STATUS_IGNORE);
            if (!partner_arrived(trial)) give_up("the data is wrong", "touched");
        }
    }
}

static void make_vector(struct trial *trial)
{
    MPI_Type_vector(trial->bytes / (int)sizeof(double), 1, STRIDE, MPI_DOUBLE, &trial->type);
    MPI_Type_commit(&trial->type);
}

static void make_structs(struct trial *trial)
{
    struct particle {
        double position[3], unsent;
        int32_t id;
    };
    MPI_Datatype particle;

    MPI_Type_create_struct(2, (int[]){3, 1}, (MPI_Aint[]){0, offsetof(struct particle, id)},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_INT32_T}, &particle);
    MPI_Type_contiguous(trial->bytes / (int)(3 * sizeof(double) + sizeof(int32_t)), particle, &trial->type);
    MPI_Type_commit(&trial->type);
    MPI_Type_free(&particle);
}

static bool typed_arrived(struct trial *trial)
{
    int position = 0;

    MPI_Pack(trial->in, 1, trial->type, trial->out, trial->bytes, &position, trial->comm);
    return came_from(!trial->rank, trial->out, position);
}

static void stream(struct trial *trial, long times)
{
    for (long i = 0; i < times; i++) {
        for (size_t slot = 0; slot < STREAM_WINDOW; slot++) {
            if (trial->rank == 0)
                MPI_Isend(trial->out, trial->bytes, MPI_BYTE, 1, 0, trial->comm, &requests[slot]);
            else
                MPI_Irecv(trial->in, trial->bytes, MPI_BYTE, 0, 0, trial->comm, &requests[slot]);
        }
        MPI_Waitall(STREAM_WINDOW, requests, no_statuses);
        if (trial->rank == 0)
            MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, trial->comm, MPI_STATUS_IGNORE);
        else
            MPI_Send(NULL, 0, MPI_BYTE, 0, 1, trial->comm);
    }
}

static bool stream_arrived(struct trial *trial)
{
    return trial->rank == 0 || partner_arrived(trial);
}

static void match_in_reverse(struct trial *trial, long times)
{
    for (long i = 0; i < times; i++) {
        if (trial->rank == 0) {
            MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, trial->comm, MPI_STATUS_IGNORE);
            for (int tag = QUEUE_DEPTH - 1; tag >= 0; tag--)
                MPI_Send(trial->out, trial->bytes, MPI_BYTE, 1, tag, trial->comm);
            continue;
        }
        for (int tag = 0; tag < QUEUE_DEPTH; tag++)
            MPI_Irecv(trial->in + (size_t)tag * trial->bytes, trial->bytes, MPI_BYTE, 0, tag, trial->comm,
                      &requests[tag]);
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, trial->comm);
        MPI_Waitall(QUEUE_DEPTH, requests, no_statuses);
    }
}

const struct benchmark message_cases[] = {
    {"pingpong", "ping-pong", pingpong, partner_arrived, .operations = 2},
    {"touched", "ping-pong, written before and read after", pingpong_touched, .operations = 2},
    {"wildcard", "ping-pong, received from any source with any tag", pingpong_wildcards, partner_arrived,
     .operations = 2},
    {"vector", "ping-pong of doubles at stride 4", pingpong_typed, typed_arrived, make_vector, .operations = 2,
     .room = STRIDE},
    {"structs", "ping-pong of 28 bytes from each 40-byte struct", pingpong_typed, typed_arrived, make_structs,
     .operations = 2, .room = 2},
    {"stream", "64 nonblocking messages at a time, per message", stream, stream_arrived, .operations = STREAM_WINDOW},
    {"reverse", "4,096 posted receives matched in reverse, per message", match_in_reverse, stream_arrived,
     .operations = QUEUE_DEPTH, .room = QUEUE_DEPTH},
    {0},
};
