#include "support/expect.h"

#include <limits.h>
#include <mpe.h>
#include <string.h>
#include <unistd.h>

static int count_up(MPI_Win counter)
{
    int before;

    MPI_Fetch_and_op(&(int){1}, &before, MPI_INT, 0, 0, MPI_SUM, counter);
    MPI_Win_flush(0, counter);
    return before;
}

/* The higher ranks come first, and the lower ones dawdle inside. */
static void sections_run_in_order(void)
{
    MPI_Request stranger;
    MPI_Win counter;
    int *base;

    MPI_Win_allocate(sizeof *base, sizeof *base, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &counter);
    *base = 0;
    MPI_Win_lock_all(0, counter);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &stranger);
    for (int round = 0; round < 3; round++) {
        MPE_Seq_begin(MPI_COMM_WORLD, 1);
        usleep(1000 * (world_size - world_rank));
        EXPECT_EQUAL(count_up(counter), round * world_size + world_rank);
        MPE_Seq_end(MPI_COMM_WORLD, 1);
    }

    MPI_Status status;
    int is_cancelled;
    MPI_Cancel(&stranger);
    MPI_Wait(&stranger, &status);
    MPI_Test_cancelled(&status, &is_cancelled);
    EXPECT(is_cancelled);
    MPI_Win_unlock_all(counter);
    MPI_Win_free(&counter);
}

/* A barrier among its members ends only if all are inside together. */
static void a_group_enters_together(void)
{
    for (int ng = 2; ng <= world_size + 1; ng++) {
        MPI_Comm comm, group;

        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_split(comm, world_rank / ng, 0, &group);
        MPE_Seq_begin(comm, ng);
        EXPECT_EQUAL(MPI_Barrier(group), MPI_SUCCESS);
        MPE_Seq_end(comm, ng);
        MPI_Comm_free(&group);
        MPI_Comm_free(&comm);
    }
}

static void tags_are_a_stack(void)
{
    MPI_Comm own, same, other;
    int *bound, found, first, second, third;

    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &found);
    EXPECT_EQUAL(MPE_TagsEnd(), MPI_SUCCESS);
    EXPECT_EQUAL(MPE_ReturnTags(MPI_COMM_WORLD, 0, 1), MPI_ERR_OTHER);
    EXPECT_EQUAL(MPE_GetTags(MPI_COMM_WORLD, -1, &own, &first), MPI_ERR_ARG);

    EXPECT_EQUAL(MPE_GetTags(MPI_COMM_WORLD, 10, &own, &first), MPI_SUCCESS);
    EXPECT(own != MPI_COMM_WORLD && first == *bound - 10);
    MPE_GetTags(own, 5, &same, &second);
    EXPECT(same == own && second == first - 5);
    EXPECT_EQUAL(MPE_GetTags(own, second + 1, &same, &third), MPI_ERR_INTERN);

    EXPECT_EQUAL(MPE_ReturnTags(own, first, 10), MPI_SUCCESS); /* not the lowest, so it stays out */
    EXPECT_EQUAL(MPE_ReturnTags(own, second, 16), MPI_ERR_ARG);
    EXPECT_EQUAL(MPE_ReturnTags(own, second, 5), MPI_SUCCESS);
    MPE_GetTags(own, 1, &same, &third);
    EXPECT_EQUAL(third, first - 1);

    MPE_GetTags(MPI_COMM_WORLD, 10, &other, &third);
    EXPECT(other != own && third == first);
    MPI_Comm_free(&other);
    EXPECT_EQUAL(MPE_TagsEnd(), MPI_SUCCESS);

    MPE_GetTags(own, 10, &other, &third);
    EXPECT(other != own && third == first);
    MPI_Comm_free(&other);
    MPI_Comm_free(&own);
    MPE_TagsEnd();
}

static void shares_cover_the_range(void)
{
    static const int lengths[] = {0, 2, 10, 64, INT_MAX};

    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        for (int size = 1, n = lengths[i]; size <= 7; size++) {
            int first, last = 0;
            for (int rank = 0; rank < size; rank++) {
                int before = last;
                EXPECT_EQUAL(MPE_Decomp1d(n, size, rank, &first, &last), MPI_SUCCESS);
                EXPECT_EQUAL(first, before + 1);
                EXPECT_EQUAL(last - before, n / size + (rank < n % size));
            }
            EXPECT_EQUAL(last, n);
        }
    }
}

static void global_ranks(void)
{
    MPI_Comm reversed;
    int global;

    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &reversed);
    for (int rank = 0; rank < world_size; rank++) {
        MPE_Comm_global_rank(reversed, rank, &global);
        EXPECT_EQUAL(global, world_size - 1 - rank);
    }
    MPI_Comm_free(&reversed);
}

static void the_host_name_is_cut_to_fit(void)
{
    char whole[256] = "", part[] = "???";

    MPE_GetHostName(whole, sizeof whole);
    EXPECT(*whole && !strchr(whole, ' '));
    MPE_GetHostName(part, 0);
    EXPECT(!strcmp(part, "???"));
    MPE_GetHostName(part, 2);
    EXPECT(part[0] == whole[0] && !part[1] && part[2] == '?');
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(sections_run_in_order), CASE(a_group_enters_together), CASE(tags_are_a_stack),
          CASE(shares_cover_the_range), CASE(global_ranks), CASE(the_host_name_is_cut_to_fit))
