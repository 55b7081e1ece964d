#include "coll/build.h"

/* Each round doubles the run of blocks that a rank has, which starts at its own. */
static void bruck(struct schedule *schedule, const struct team *team, const struct blocks *all, int complete)
{
    int rank = team->rank, size = team->size;

    for (int held = 1; held < size; held *= 2) {
        int count = MIN(held, size - held), to = around(rank, -held, size), from = around(rank, held, size);

        if (to != complete) transfer_around(schedule_send, schedule, team, to, all, rank, count);
        if (rank != complete) transfer_around(schedule_receive, schedule, team, from, all, from, count);
        schedule_wait(schedule);
    }
}

/* Only neighbours talk, so most messages stay on a node. */
static void ring(struct schedule *schedule, const struct team *team, const struct blocks *all, int complete)
{
    int rank = team->rank, size = team->size, to = around(rank, 1, size), from = around(rank, -1, size);

    for (int round = 0; round < size - 1; round++) {
        if (to != complete) schedule_send(schedule, team, to, blocks_at(all, around(rank, -round, size)));
        if (rank != complete) schedule_receive(schedule, team, from, blocks_at(all, around(from, -round, size)));
        schedule_wait(schedule);
    }
}

enum algorithm choose_allgather(int size, MPI_Count total_bytes)
{
    return algorithm_for(COLL_ALLGATHER, total_bytes / size >= 32 * KIB ? ALGORITHM_RING : ALGORITHM_BRUCK);
}

void build_allgather(struct schedule *schedule, const struct team *team, const struct blocks *all, int complete,
                     enum algorithm algorithm)
{
    (algorithm == ALGORITHM_RING ? ring : bruck)(schedule, team, all, complete);
}
