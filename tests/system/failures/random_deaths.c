/* random_deaths SEED VICTIMS: ranks die at random moments, also during the recovery from another's death and in
 * MPI_Finalize, while all add up a series in many ways. Each survivor prints the sum, and a hash of all that was
 * agreed.
 */
#include "death.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { TERMS = 1000, LONG = 40000, ROUNDS = 48, WARM_ROUNDS = 8 };

static MPI_Comm comm;
static int rank, size;
static uint64_t history;
static long vector[LONG], other_vector[LONG];

static void remember(int value)
{
    history += value;
    history = random_next(&history);
}

static long share_of(int owner, int round)
{
    long share = 0;

    for (int term = owner; term < TERMS; term += size) share += term + round;
    return share;
}

/* ---- Ways for all to get a round's sum ---- */

static int by_allreduce(long own, long *sum)
{
    return MPI_Allreduce(&own, sum, 1, MPI_LONG, MPI_SUM, comm);
}

static int by_long_allreduce(long own, long *sum)
{
    MPI_Request request;

    for (int i = 0; i < LONG; i++) vector[i] = own + i;

    int err = MPI_Iallreduce(MPI_IN_PLACE, vector, LONG, MPI_LONG, MPI_SUM, comm, &request);
    if (!err) err = MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < LONG && !err; i++) EXPECT_EQUAL(vector[i], vector[0] + (long)i * size);
    *sum = vector[0];
    return err;
}

static int round_the_ring(long own, long *sum)
{
    int err = MPI_SUCCESS, count = size > 16 ? 2 : LONG;

    *sum = own;
    for (int hop = 1; hop < size && !err; hop++) {
        vector[0] = vector[count - 1] = own;
        err = MPI_Sendrecv(vector, count, MPI_LONG, (rank + 1) % size, 0, other_vector, count, MPI_LONG,
                           (rank + size - 1) % size, 0, comm, MPI_STATUS_IGNORE);
        if (!err) EXPECT_EQUAL(other_vector[0], other_vector[count - 1]);
        *sum += own = other_vector[0];
    }
    return err;
}

static int by_wildcards(long own, long *sum)
{
    int err = rank ? MPI_Ssend(&own, 1, MPI_LONG, 0, 1, comm) : MPI_SUCCESS;

    vector[LONG - 1] = own;
    for (int i = 1; i < size && !rank && !err; i++) {
        err = MPI_Recv(&own, 1, MPI_LONG, MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE);
        vector[LONG - 1] += own;
    }
    if (!err) err = MPI_Bcast(vector, LONG, MPI_LONG, 0, comm);
    *sum = vector[LONG - 1];
    return err;
}

/* A rank that fails revokes what the others may be waiting in. */
static int in_new_communicator(long own, long *sum)
{
    MPI_Comm shuffled;
    int err = MPI_Comm_split(comm, 0, (int)(own * own % 101), &shuffled);

    if (err) return err;
    for (int i = 0; i < 35 && !err; i++) err = MPI_Allreduce(&own, sum, 1, MPI_LONG, MPI_SUM, shuffled);
    if (err) MPIX_Comm_revoke(shuffled);
    MPI_Comm_free(&shuffled);
    return err;
}

static int by_many_agreements(long own, long *sum)
{
    enum { AGREEMENTS = 6 };
    MPI_Request requests[AGREEMENTS];
    int flags[AGREEMENTS];

    for (int i = 0; i < AGREEMENTS; i++) {
        flags[i] = ~(1 << world_rank % 31);
        MPIX_Comm_iagree(comm, &flags[i], &requests[i]);
    }
    for (int i = 0; i < AGREEMENTS; i++) {
        remember(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
        remember(flags[i]);
        EXPECT(!(flags[i] >> world_rank % 31 & 1));
    }
    return by_allreduce(own, sum);
}

static int (*const ways[])(long, long *) = {by_allreduce, by_long_allreduce,   round_the_ring,
                                            by_wildcards, in_new_communicator, by_many_agreements};

/* ---- Recovering ---- */

static void shrink(void)
{
    MPI_Comm old = comm;
    MPI_Group group, world;
    int original;

    EXPECT_EQUAL(MPIX_Comm_shrink(old, &comm), MPI_SUCCESS);
    if (old != MPI_COMM_WORLD) MPI_Comm_free(&old);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Comm_group(comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int member = 0; member < size; member++) {
        MPI_Group_translate_ranks(group, 1, &member, world, &original);
        remember(original);
    }
    MPI_Group_free(&group);
    MPI_Group_free(&world);
}

static uint64_t own_seed;
static bool dies_in_recovery;

/* Returns 0 if the round must be done again. */
static long try_round(int round, uint64_t seed)
{
    long sum;
    int err = ways[random_below(&seed, sizeof ways / sizeof *ways)](share_of(rank, round), &sum), flag = !err;

    if (!err) EXPECT_EQUAL(sum, TERMS * (TERMS - 1L) / 2 + (long)TERMS * round);
    if (err) EXPECT(err == MPIX_ERR_PROC_FAILED || err == MPIX_ERR_REVOKED);
    if (err) MPIX_Comm_revoke(comm);
    if (err && dies_in_recovery) die_within(&own_seed, 1000);
    dies_in_recovery &= !err;
    remember(err = MPIX_Comm_agree(comm, &flag));
    remember(flag);
    if (!err && flag) return sum;
    if (dies_in_recovery) die_within(&own_seed, 500);
    dies_in_recovery = false;
    shrink();
    return 0;
}

/* Returns which of the victims this rank is, or -1. */
static int draw_victims(uint64_t *seed, int count)
{
    bool *is_drawn = calloc(world_size, sizeof *is_drawn);
    int own = -1;

    for (int i = 0; i < count;) {
        int drawn = random_below(seed, 3) ? random_below(seed, world_size) : random_below(seed, 2);

        if (is_drawn[drawn]) continue;
        is_drawn[drawn] = true;
        if (drawn == world_rank) own = i;
        i++;
    }
    free(is_drawn);
    return own;
}

int main(int argc, char **argv)
{
    uint64_t seed = strtoull(argv[1], NULL, 10);
    int victims = (int)strtol(argv[2], NULL, 10), provided;

    MPI_Init_thread(&argc, &argv, getenv("WEFT_LANES") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Comm_set_errhandler(comm = MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    own_seed = seed * world_size + world_rank;

    /* The first may die before any connection is made, and the last only as the others finalise. */
    int victim = draw_victims(&seed, victims), armed_at = random_below(&seed, 4) ? WARM_ROUNDS : 0;
    bool last_dies_late = victims > 1 && !random_below(&seed, 4), is_late = last_dies_late && victim == victims - 1;
    double start = MPI_Wtime();
    long total = 0;

    dies_in_recovery = victim > 0 && !is_late && random_below(&own_seed, 2);

    bool is_timed = victim >= 0 && !is_late && !dies_in_recovery;
    if (is_timed && !armed_at) die_within(&own_seed, 5000);
    shrink();
    for (int round = 0; round < ROUNDS || size > world_size - victims + last_dies_late;) {
        if (is_timed && armed_at && round == armed_at) die_within(&own_seed, 1 + (int)((MPI_Wtime() - start) * 2e6));
        is_timed &= round != armed_at;

        long sum = try_round(round, random_next(&seed));
        if (round < ROUNDS) total += sum;
        round += sum != 0;

        /* Those that were to die in a recovery may have missed them all. */
        if (round == ROUNDS && dies_in_recovery) die_within(&own_seed, 1000);
        dies_in_recovery &= round < ROUNDS;
    }
    if (is_late) die_within(&own_seed, 1000);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    if (victim >= 0) pause();
    printf("%ld %" PRIx64 "\n", total, history);
    return 0;
}
