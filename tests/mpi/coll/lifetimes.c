/* Collectives that overlap, outlive their arguments, or get out of step. */
#include "cases.h"
#include "support/expect.h"
#include "trial.h"

#include <time.h>
#include <unistd.h>

static int sum_of_ranks(void)
{
    return world_size * (world_size - 1) / 2;
}

/* A clock that the processes of one machine share. */
static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void no_rank_leaves_a_barrier_early(void)
{
    MPI_Request persistent, request;

    MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &persistent);
    for (int i = 0; i < 36; i++) {
        if (world_rank == i % world_size) usleep(1000);

        double entered = now();
        if (i % 4 == 1) MPI_Ibarrier(MPI_COMM_WORLD, &request);
        if (i % 4 == 3) MPI_Start(&persistent);
        if (i % 2)
            MPI_Wait(i % 4 == 1 ? &request : &persistent, MPI_STATUS_IGNORE);
        else
            MPI_Barrier(MPI_COMM_WORLD);

        double left = now();
        MPI_Allreduce(MPI_IN_PLACE, &entered, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        EXPECT(left >= entered);
    }
    MPI_Request_free(&persistent);
}

void many_are_pending_at_once(void)
{
    enum { COUNT = 40 };
    MPI_Request requests[COUNT], wildcard;
    int values[COUNT], one = 1, total, token = -1;

    MPI_Irecv(&token, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &wildcard);
    for (int i = 0; i < COUNT; i++) {
        values[i] = world_rank + i;
        if (i % 2)
            MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Ibcast(&values[i], 1, MPI_INT, i % world_size, MPI_COMM_WORLD, &requests[i]);
    }

    /* Half of the ranks wait first, and need the others to make progress inside the blocking call. */
    for (int i = COUNT - 1; i >= 0 && world_rank % 2; i--) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
    EXPECT_EQUAL(total, world_size);
    for (int i = 0; i < COUNT; i++)
        EXPECT_EQUAL(values[i], i % 2 ? sum_of_ranks() + i * world_size : i % world_size + i);

    MPI_Send(&world_size, 1, MPI_INT, world_rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(token, world_size);
}

void persistent_ones_start_in_any_order(void)
{
    enum { COUNT = 3 };
    MPI_Request requests[COUNT];
    int inputs[COUNT], sums[COUNT];

    for (int i = 0; i < COUNT; i++)
        MPI_Allreduce_init(&inputs[i], &sums[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[i]);
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < COUNT; i++) inputs[i] = 10 * round + i;
        for (int i = 0; i < COUNT; i++) MPI_Start(&requests[(i + world_rank + round) % COUNT]);
        MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < COUNT; i++) EXPECT_EQUAL(sums[i], inputs[i] * world_size);
    }
    for (int i = 0; i < COUNT; i++) MPI_Request_free(&requests[i]);
}

static void add_ends(void *in, void *inout, int *count, MPI_Datatype *type)
{
    for (int i = 0; i < 3 * *count; i++)
        if (i % 3 != 1) ((int *)inout)[i] += ((int *)in)[i];
}

void arguments_may_be_freed_while_pending(void)
{
    int values[] = {world_rank, -1, 1};
    MPI_Datatype ends;
    MPI_Request request;
    MPI_Comm comm;
    MPI_Op op;

    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Type_vector(2, 1, 2, MPI_INT, &ends);
    MPI_Type_commit(&ends);
    MPI_Op_create(add_ends, true, &op);
    MPI_Iallreduce(MPI_IN_PLACE, values, 1, ends, op, comm, &request);
    MPI_Op_free(&op);
    MPI_Type_free(&ends);
    MPI_Comm_free(&comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(values[0] == sum_of_ranks() && values[1] == -1 && values[2] == world_size);
}

/* Further than an arena has room for. */
void roots_run_ahead_of_slow_ranks(void)
{
    enum { LONGEST = 40 };

    for (int i = 0; i < 160; i++) {
        int values[LONGEST], count = i % 7 ? 1 : LONGEST, root = i / 40 % world_size;

        if (i % 40 == 0 && world_rank == (i < 80 ? world_size - 1 : root)) usleep(5000);
        for (int k = 0; k < count; k++) values[k] = world_rank + i + k;
        if (i < 80) {
            MPI_Bcast(values, count, MPI_INT, root, MPI_COMM_WORLD);
            EXPECT_EQUAL(values[count - 1], root + i + count - 1);
        } else {
            MPI_Reduce(world_rank == root ? MPI_IN_PLACE : values, values, count, MPI_INT, MPI_MIN, root,
                       MPI_COMM_WORLD);
            if (world_rank == root) EXPECT_EQUAL(values[count - 1], i + count - 1);
        }
    }
}

static void use_heavily(MPI_Comm comm)
{
    static char bytes[512 * 1024]; /* enough to ask for an arena at once */
    int rank, size, total;

    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    bytes[sizeof bytes - 1] = (char)(rank + 1);
    MPI_Bcast(bytes, sizeof bytes, MPI_BYTE, size - 1, comm);
    MPI_Allreduce(&size, &total, 1, MPI_INT, MPI_SUM, comm);
    EXPECT(bytes[sizeof bytes - 1] == size && total == size * size);
}

/* The first two ranks use up their arenas, so the third, which still has room, must do without one together with them.
 */
void more_busy_communicators_than_arenas(void)
{
    enum { COUNT = 36 };
    MPI_Comm two, three, duplicates[COUNT];

    MPI_Comm_split(MPI_COMM_WORLD, world_rank < 2 ? 0 : MPI_UNDEFINED, 0, &two);
    MPI_Comm_split(MPI_COMM_WORLD, world_rank < 3 ? 0 : MPI_UNDEFINED, -world_rank, &three);
    for (int i = 0; i < COUNT && world_rank < 2; i++) {
        MPI_Comm_dup(two, &duplicates[i]);
        use_heavily(duplicates[i]);
    }
    if (world_rank < 3) use_heavily(three);
    for (int i = 0; i < COUNT && world_rank < 2; i++) MPI_Comm_free(&duplicates[i]);
    for (int i = 0; i < 5 && world_rank < 3; i++) use_heavily(three);
    if (world_rank < 2) MPI_Comm_free(&two);
    if (world_rank < 3) MPI_Comm_free(&three);
}

void addresses_may_be_absolute(void)
{
    int value = world_rank;
    MPI_Datatype absolute;
    MPI_Aint address;

    MPI_Get_address(&value, &address);
    MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &absolute);
    MPI_Type_commit(&absolute);
    MPI_Allreduce(MPI_IN_PLACE, MPI_BOTTOM, 1, absolute, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQUAL(value, sum_of_ranks());
    value = world_rank + 5;
    MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, MPI_COMM_WORLD);
    EXPECT_EQUAL(value, 5);
    MPI_Type_free(&absolute);
}

/* The standard wants one order on all ranks, but programs rely on other MPIs' keeping the forms apart. */
void forms_never_match_each_other(void)
{
    for (int i = 0; i < 60; i++) {
        int operands[FORMS] = {1, 10, 100}, sums[FORMS] = {0};
        MPI_Request requests[2];
        int first = (world_rank + i) % FORMS;

        if (first == 2) MPI_Allreduce(&operands[0], &sums[0], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        if (first) MPI_Iallreduce(&operands[1], &sums[1], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[0]);
        MPI_Allreduce_init(&operands[2], &sums[2], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
        MPI_Start(&requests[1]);
        if (!first) MPI_Iallreduce(&operands[1], &sums[1], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[0]);
        if (first != 2) MPI_Allreduce(&operands[0], &sums[0], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Request_free(&requests[1]);
        for (int form = 0; form < FORMS; form++) EXPECT_EQUAL(sums[form], operands[form] * world_size);
    }
}
