/* Traffic between all the ranks of a full node, whose rings are then small and mostly not watched. */
#include "pattern.h"

static void exchange(int bytes)
{
    unsigned char *out = pattern_new(bytes, world_rank), *in = malloc((size_t)bytes * world_size);
    MPI_Request *requests = calloc(world_size, 2 * sizeof(MPI_Request));

    for (int i = 0; i < world_size; i++) {
        int other = (world_rank + i) % world_size;

        MPI_Isend(out, bytes, MPI_BYTE, other, bytes, WORLD, &requests[i]);
        MPI_Irecv(in + (size_t)other * bytes, bytes, MPI_BYTE, other, bytes, WORLD, &requests[world_size + i]);
    }
    MPI_Waitall(2 * world_size, requests, MPI_STATUSES_IGNORE);
    for (int other = 0; other < world_size; other++) expect_pattern(in + (size_t)other * bytes, bytes, other);
    free(requests);
    free(in);
    free(out);
}

static void every_pair_talks(void)
{
    exchange(8);
    exchange(300);
    exchange(5000);
}

static void a_wildcard_hears_everyone(void)
{
    enum { BYTES = 100000 };
    unsigned char *data = pattern_new(BYTES, world_rank);
    MPI_Status status;

    if (world_rank) MPI_Send(data, BYTES, MPI_BYTE, 0, 0, WORLD);
    for (int i = 1; i < world_size && !world_rank; i++) {
        MPI_Recv(data, BYTES, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &status);
        expect_pattern(data, BYTES, status.MPI_SOURCE);
    }
    free(data);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(every_pair_talks), CASE(a_wildcard_hears_everyone))
