/* Collective cases, over the whole job. */
#include "cases.h"

static void barrier(struct trial *trial, long times)
{
    for (long i = 0; i < times; i++) MPI_Barrier(trial->comm);
}

static int doubles_in(const struct trial *trial)
{
    return trial->bytes / (int)sizeof(double);
}

static void number_terms(struct trial *trial)
{
    for (int i = 0; i < doubles_in(trial); i++) ((double *)trial->out)[i] = i + trial->rank;
}

static void allreduce(struct trial *trial, long times)
{
    for (long i = 0; i < times; i++)
        MPI_Allreduce(trial->out, trial->in, doubles_in(trial), MPI_DOUBLE, MPI_SUM, trial->comm);
}

static bool sums_are_right(struct trial *trial)
{
    for (int i = 0; i < doubles_in(trial); i++)
        if (((double *)trial->in)[i] != trial->ranks * (i + (trial->ranks - 1) / 2.0)) return false;
    return true;
}

static void bcast(struct trial *trial, long times)
{
    for (long i = 0; i < times; i++) MPI_Bcast(trial->out, trial->bytes, MPI_BYTE, 0, trial->comm);
}

static bool root_arrived(struct trial *trial)
{
    return came_from(0, trial->out, trial->bytes);
}

static void alltoall(struct trial *trial, long times)
{
    for (long i = 0; i < times; i++)
        MPI_Alltoall(trial->out, trial->bytes, MPI_BYTE, trial->in, trial->bytes, MPI_BYTE, trial->comm);
}

static bool all_arrived(struct trial *trial)
{
    for (int rank = 0; rank < trial->ranks; rank++)
        if (!came_from(rank, trial->in + (size_t)rank * trial->bytes, trial->bytes)) return false;
    return true;
}

static void dup_and_free(struct trial *trial, long times)
{
    for (long i = 0; i < times; i++) {
        MPI_Comm copy;

        MPI_Comm_dup(trial->comm, &copy);
        MPI_Comm_free(&copy);
    }
}

const struct benchmark collective_cases[] = {
    {"barrier", "MPI_Barrier", barrier, .whole_job = true},
    {"allreduce", "a sum of doubles", allreduce, sums_are_right, number_terms, .whole_job = true},
    {"bcast", "MPI_Bcast from rank 0", bcast, root_arrived, .whole_job = true},
    {"alltoall", "SIZE to each rank", alltoall, all_arrived, .room = ROOM_PER_RANK, .whole_job = true},
    {"dup", "MPI_Comm_dup and MPI_Comm_free", dup_and_free, .whole_job = true},
    {0},
};
