/* ULFM in a job where nobody dies. */
#include "support/expect.h"

#include <mpi-ext.h>

enum { LONG = 300000 };

static int outgoing[LONG], incoming[LONG];

static MPI_Comm new_comm(void)
{
    MPI_Comm comm;

    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return comm;
}

static void pending_operations_end(void)
{
    MPI_Comm comm = new_comm();
    MPI_Request requests[6];
    MPI_Status statuses[6];
    int next = (world_rank + 1) % world_size, count = 0, flag;

    MPIX_Comm_is_revoked(comm, &flag);
    EXPECT(!flag);
    MPI_Isend(outgoing, LONG, MPI_INT, next, 1, comm, &requests[count++]);
    MPI_Issend(outgoing, 1, MPI_INT, next, 2, comm, &requests[count++]);
    MPI_Irecv(incoming, 1, MPI_INT, MPI_ANY_SOURCE, 3, comm, &requests[count++]);
    MPI_Recv_init(incoming + 1, 1, MPI_INT, next, 4, comm, &requests[count]);
    MPI_Start(&requests[count++]);
    if (world_rank) MPI_Iallreduce(outgoing, incoming + 2, LONG - 2, MPI_INT, MPI_SUM, comm, &requests[count++]);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank)
        EXPECT_EQUAL(MPI_Probe(0, 5, comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    else
        MPIX_Comm_revoke(comm);
    EXPECT_EQUAL(MPI_Waitall(count, requests, statuses), MPI_ERR_IN_STATUS);
    for (int i = 0; i < count; i++) EXPECT_EQUAL(statuses[i].MPI_ERROR, MPIX_ERR_REVOKED);
    MPI_Request_free(&requests[3]);
    MPI_Comm_free(&comm);
}

static void later_operations_are_refused(void)
{
    MPI_Comm comm = new_comm(), other;
    MPI_Request request;
    int next = (world_rank + 1) % world_size, flag = 0;

    for (int i = 0; i < 40; i++) MPI_Barrier(comm); /* which opens the node's arena */
    MPI_Send(outgoing, 1, MPI_INT, next, 0, comm);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 1)
        MPIX_Comm_revoke(comm);
    else
        EXPECT_EQUAL(MPI_Barrier(comm), MPIX_ERR_REVOKED);
    MPIX_Comm_is_revoked(comm, &flag);
    EXPECT(flag);
    EXPECT_EQUAL(MPI_Send(outgoing, 1, MPI_INT, next, 0, comm), MPIX_ERR_REVOKED);
    EXPECT_EQUAL(MPI_Send(outgoing, 1, MPI_INT, MPI_PROC_NULL, 0, comm), MPIX_ERR_REVOKED);
    EXPECT_EQUAL(MPI_Recv(incoming, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    EXPECT_EQUAL(MPI_Bcast(incoming, 1, MPI_INT, 0, comm), MPIX_ERR_REVOKED);
    EXPECT_EQUAL(MPI_Comm_dup(comm, &other), MPIX_ERR_REVOKED);
    EXPECT_EQUAL(MPI_Ibarrier(comm, &request), MPI_SUCCESS);
    EXPECT_EQUAL(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);

    EXPECT_EQUAL(MPIX_Comm_shrink(comm, &other), MPI_SUCCESS);
    MPI_Comm_compare(comm, other, &flag);
    EXPECT_EQUAL(flag, MPI_CONGRUENT);
    EXPECT_EQUAL(MPI_Barrier(other), MPI_SUCCESS);
    MPI_Comm_free(&other);
    MPI_Comm_free(&comm);
}

/* The last rank is not among the neighbours of the first. */
static void it_passes_ranks_that_have_freed_the_communicator(void)
{
    MPI_Comm comm = new_comm();
    MPI_Request request = MPI_REQUEST_NULL;
    int last = world_size - 1;

    if (world_rank == last) MPI_Issend(outgoing, LONG, MPI_INT, 1, 0, comm, &request);
    if (world_rank == 1) MPI_Probe(last, 0, comm, MPI_STATUS_IGNORE);
    if (world_rank && world_rank != last) MPI_Comm_free(&comm);
    MPI_Barrier(MPI_COMM_WORLD);
    if (!world_rank) MPIX_Comm_revoke(comm);
    if (world_rank == last) EXPECT_EQUAL(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
}

static void it_may_come_before_the_communicator_is_made(void)
{
    MPI_Comm comm = new_comm();

    for (int i = 0; i < 20; i++) {
        MPI_Comm next;

        MPIX_Comm_shrink(comm, &next);
        if (world_rank == i % world_size) MPIX_Comm_revoke(next);
        EXPECT_EQUAL(MPI_Recv(incoming, 1, MPI_INT, MPI_ANY_SOURCE, 0, next, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
        MPI_Comm_free(&comm);
        comm = next;
    }
    MPI_Comm_free(&comm);
}

/* A root that is many broadcasts ahead must not write over what a late rank has yet to read. */
static void a_late_rank_gets_right_data_or_an_error(void)
{
    MPI_Comm comm = new_comm();
    int err = MPI_SUCCESS;

    for (int i = 0; i < 40; i++) MPI_Barrier(comm);
    if (world_rank == 1) {
        for (double start = MPI_Wtime(); MPI_Wtime() < start + 0.02;) continue;
        MPIX_Comm_revoke(comm);
    }
    for (double start = MPI_Wtime(); world_rank == 2 && MPI_Wtime() < start + 0.05;) continue;
    for (int turn = 0; !err; turn++) {
        int value = world_rank ? -1 : turn;

        err = MPI_Bcast(&value, 1, MPI_INT, 0, comm);
        if (!err) EXPECT_EQUAL(value, turn);
    }
    EXPECT_EQUAL(err, MPIX_ERR_REVOKED);
    MPI_Comm_free(&comm);
}

static void agreements_overlap(void)
{
    MPI_Comm shrunk;
    MPI_Request requests[3];
    MPI_Group failed;
    int flags[2] = {~(1 << world_rank), world_rank ? 6 : 3}, count;

    MPIX_Comm_iagree(MPI_COMM_WORLD, &flags[0], &requests[0]);
    MPIX_Comm_ishrink(MPI_COMM_WORLD, &shrunk, &requests[1]);
    MPIX_Comm_iagree(MPI_COMM_WORLD, &flags[1], &requests[2]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    EXPECT_EQUAL(flags[0], ~((1 << world_size) - 1));
    EXPECT_EQUAL(flags[1], 2);
    MPIX_Comm_get_failed(shrunk, &failed);
    EXPECT(failed == MPI_GROUP_EMPTY);
    MPIX_Comm_ack_failed(shrunk, 5, &count);
    EXPECT_EQUAL(count, 0);
    MPI_Comm_set_errhandler(shrunk, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPIX_Comm_ack_failed(shrunk, -1, &count), MPI_ERR_ARG);
    MPI_Comm_free(&shrunk);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(pending_operations_end), CASE(later_operations_are_refused),
          CASE(it_passes_ranks_that_have_freed_the_communicator), CASE(it_may_come_before_the_communicator_is_made),
          CASE(a_late_rank_gets_right_data_or_an_error), CASE(agreements_overlap))
