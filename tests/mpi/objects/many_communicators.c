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

static MPI_Comm from_world_group(void)
{
    MPI_Group group;
    MPI_Comm comm;

    MPI_Comm_group(MPI_COMM_WORLD, &group);
    MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &comm);
    MPI_Group_free(&group);
    return comm;
}

/* One that is made of the same group and tag takes over the context id. */
static void a_successor_gets_no_old_messages(void)
{
    MPI_Comm comm = from_world_group();
    int arrived;

    if (world_rank == 0) MPI_Send(NULL, 0, MPI_INT, 1, 0, comm);
    if (world_rank == 1) MPI_Probe(0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    comm = from_world_group();
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &arrived, MPI_STATUS_IGNORE);
    EXPECT(!arrived);
    MPI_Comm_free(&comm);
}

/* They have the same first candidates for a context id. */
static void many_of_one_group_and_tag_stay_apart(void)
{
    enum { SAME = 20 };
    MPI_Comm comms[SAME];

    for (int i = 0; i < SAME; i++) comms[i] = from_world_group();
    for (int i = 0; i < SAME && world_rank == 0; i++) MPI_Send(&i, 1, MPI_INT, 1, 0, comms[i]);
    for (int i = SAME - 1, got; i >= 0 && world_rank == 1; i--) {
        MPI_Recv(&got, 1, MPI_INT, 0, 0, comms[i], MPI_STATUS_IGNORE);
        EXPECT_EQUAL(got, i);
    }
    for (int i = 0; i < SAME; i++) MPI_Comm_free(&comms[i]);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(all_live_at_once), CASE(a_successor_gets_no_old_messages),
          CASE(many_of_one_group_and_tag_stay_apart))
