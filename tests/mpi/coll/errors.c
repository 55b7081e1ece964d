#include "cases.h"
#include "trial.h"

#include <string.h>

static MPI_Comm forgiving_duplicate(MPI_Comm comm)
{
    MPI_Comm duplicate;

    MPI_Comm_dup(comm, &duplicate);
    MPI_Comm_set_errhandler(duplicate, MPI_ERRORS_RETURN);
    return duplicate;
}

void bad_arguments_are_refused(void)
{
    MPI_Comm comm = forgiving_duplicate(MPI_COMM_WORLD), self = forgiving_duplicate(MPI_COMM_SELF);
    int in[MOST_BLOCKS] = {0}, out[MOST_BLOCKS], counts[MOST_BLOCKS] = {0}, length;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Request request;

    EXPECT_ERROR(MPI_Bcast(in, 1, MPI_INT, world_size, comm), MPI_ERR_ROOT);
    EXPECT_ERROR(MPI_Bcast(in, 1, MPI_INT, MPI_ROOT, comm), MPI_ERR_ROOT);
    EXPECT_ERROR(MPI_Ibcast(in, -1, MPI_INT, 0, comm, &request), MPI_ERR_COUNT);
    EXPECT_ERROR(MPI_Bcast(MPI_IN_PLACE, 1, MPI_INT, 0, comm), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Barrier_init(comm, (MPI_Info)MPI_INT, &request), MPI_ERR_INFO);
    EXPECT_ERROR(MPI_Allreduce(in, in, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Exscan(in, in, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Allreduce(in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Allreduce(in, out, 1, MPI_INT, MPI_REPLACE, comm), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Allreduce(in, out, 1, MPI_FLOAT, MPI_BAND, comm), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Scan(in, out, 1, MPI_INT, MPI_OP_NULL, comm), MPI_ERR_OP);
    EXPECT_ERROR(MPI_Reduce_scatter(in, out, NULL, MPI_INT, MPI_SUM, comm), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Alltoall(in, 1, MPI_INT, in, 1, MPI_INT, comm), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Allgather(in + world_rank, 1, MPI_INT, in, 1, MPI_INT, comm), MPI_ERR_BUFFER);
    EXPECT_ERROR(MPI_Allgatherv(in, 0, MPI_INT, out, counts, NULL, MPI_INT, comm), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Neighbor_allgather(in, 1, MPI_INT, out, 1, MPI_INT, comm), MPI_ERR_TOPOLOGY);
    EXPECT_ERROR(MPI_Gather(in, 1, MPI_INT, out, 1, MPI_DATATYPE_NULL, 0, self), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Gather(in, 2, MPI_INT, out, 1, MPI_INT, 0, self), MPI_ERR_TRUNCATE);

    counts[world_size - 1] = -7;
    MPI_Error_string(MPI_Alltoallv(in, in, in, MPI_INT, out, counts, in, MPI_INT, comm), text, &length);
    EXPECT(strstr(text, "recvbuf") && strstr(text, "-7"));

    /* None of those counted as a collective. */
    EXPECT_EQUAL(MPI_Allreduce(&world_rank, out, 1, MPI_INT, MPI_MAX, comm), MPI_SUCCESS);
    EXPECT_EQUAL(out[0], world_size - 1);
    MPI_Comm_free(&comm);
    MPI_Comm_free(&self);
}

/* Both by messages and, later, in an arena. Nothing is written past the buffer, and the ranks stay in step. */
void sizes_that_differ_are_errors(void)
{
    MPI_Comm two;

    MPI_Comm_split(MPI_COMM_WORLD, world_rank < 2 ? 0 : MPI_UNDEFINED, 0, &two);
    if (two == MPI_COMM_NULL) return;
    MPI_Comm_set_errhandler(two, MPI_ERRORS_RETURN);
    for (int i = 0; i < 30; i++) {
        int values[100];

        for (int k = 0; k < 100; k++) values[k] = world_rank ? -1 : i;
        EXPECT_ERROR(MPI_Bcast(values, world_rank ? 2 : 100, MPI_INT, 0, two),
                     world_rank ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        EXPECT(values[1] == i && values[2] == (world_rank ? -1 : i));
        EXPECT_ERROR(MPI_Bcast(values, world_rank ? 100 : 2, MPI_INT, 0, two),
                     world_rank ? MPI_ERR_NOT_SAME : MPI_SUCCESS);
    }
    MPI_Comm_free(&two);
}
