#include "membership.h"

enum { COUNT = 100000 };

static void all_live_at_once(void)
{
    static MPI_Comm comms[COUNT];

    for (int i = 0; i < COUNT; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < COUNT; i += 1000) MPI_Comm_free(&comms[i]);
    for (int i = 0; i < COUNT; i += 1000) MPI_Comm_dup(comms[i + 1], &comms[i]);
    for (int i = 0; i < COUNT; i += 500) expect_range(comms[i], world_rank, 0, 1, world_size);
    for (int i = 0; i < COUNT; i++) MPI_Comm_free(&comms[i]);
}

/* The successor of a freed communicator takes over its context id. */
static void a_successor_gets_no_old_messages(void)
{
    MPI_Comm comm;
    int arrived;

    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (world_rank == 0) MPI_Send(NULL, 0, MPI_INT, 1, 0, comm);
    if (world_rank == 1) MPI_Probe(0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &arrived, MPI_STATUS_IGNORE);
    EXPECT(!arrived);
    MPI_Comm_free(&comm);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(all_live_at_once), CASE(a_successor_gets_no_old_messages))
