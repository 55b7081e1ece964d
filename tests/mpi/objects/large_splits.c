/* Splits of more ranks than hear from each other one by one. */
#include "support/expect.h"

#include <stdlib.h>

enum { MOST_RANKS = 128, SHAPES = 9 };

static int colour_of(int shape, int rank)
{
    switch (shape) {
    case 0: return rank % 7;
    case 1: return rank / 9;
    case 2: return rank / 3 % 5;
    case 3: return rank < 20 ? 0 : MPI_UNDEFINED;
    case 4: return rank % 8 ? MPI_UNDEFINED : INT32_MAX;
    case 5: return MPI_UNDEFINED;
    case 6: return rank == 3 || rank == 10 || rank == 31; /* few moves, at uneven intervals */
    case 7: return rank * rank % 23;
    default: return 0;
    }
}

static int key_of(int shape, int rank)
{
    return shape % 3 == 0 ? 0 : shape % 3 == 1 ? -rank : (rank + 5) % world_size;
}

static void expect_world_ranks(MPI_Comm comm, const int *expected, int count)
{
    int actual[MOST_RANKS], size;

    MPI_Comm_size(comm, &size);
    EXPECT_EQUAL(size, count);
    MPI_Allgather(&world_rank, 1, MPI_INT, actual, 1, MPI_INT, comm);
    for (int i = 0; i < count; i++) EXPECT_EQUAL(actual[i], expected[i]);
}

static void splits_follow_the_model(void)
{
    for (int shape = 0; shape < SHAPES; shape++) {
        int colour = colour_of(shape, world_rank), expected[MOST_RANKS], count = 0;
        MPI_Comm part;

        for (int key = -world_size; key < world_size; key++)
            for (int rank = 0; rank < world_size; rank++)
                if (colour_of(shape, rank) == colour && key_of(shape, rank) == key) expected[count++] = rank;
        MPI_Comm_split(MPI_COMM_WORLD, colour, key_of(shape, world_rank), &part);
        EXPECT_EQUAL(part == MPI_COMM_NULL, colour == MPI_UNDEFINED);
        if (part == MPI_COMM_NULL) continue;
        expect_world_ranks(part, expected, count);
        MPI_Comm_free(&part);
    }
}

static void a_group_becomes_a_communicator(void)
{
    int expected[MOST_RANKS], count = 0;
    MPI_Group world, group;
    MPI_Comm comm;

    for (int rank = world_size - 2; rank > 5; rank -= 3) expected[count++] = rank;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, count, expected, &group);
    MPI_Comm_create(MPI_COMM_WORLD, group, &comm);
    EXPECT_EQUAL(comm != MPI_COMM_NULL, world_rank > 5 && (world_size - world_rank) % 3 == 2);
    if (comm != MPI_COMM_NULL) {
        expect_world_ranks(comm, expected, count);
        MPI_Comm_free(&comm);
    }
    MPI_Group_free(&group);
    MPI_Group_free(&world);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(splits_follow_the_model), CASE(a_group_becomes_a_communicator))
