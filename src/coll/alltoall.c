#include "coll/build.h"

/* The most ranks that one exchanges with at once. */
enum { PAIRWISE_WINDOW = 16 };

/* At distance d a rank sends to the one d after it, so that no rank is everybody's target at once. */
void build_pairwise(struct schedule *schedule, const struct team *team, int circle, const struct blocks *send,
                    bool same_to_all, const struct blocks *receive)
{
    for (int begin = !team->remote; begin < circle; begin += PAIRWISE_WINDOW) {
        int end = MIN(begin + PAIRWISE_WINDOW, circle);

        for (int distance = begin; distance < end; distance++) {
            int to = around(team->rank, distance, circle);

            if (to < team->size) schedule_send(schedule, team, to, same_to_all ? send->first : blocks_at(send, to));
        }
        for (int distance = begin; distance < end; distance++) {
            int from = around(team->rank, -distance, circle);

            if (from < team->size) schedule_receive(schedule, team, from, blocks_at(receive, from));
        }
        schedule_wait(schedule);
    }
}

/* In each round the ranks whose numbers add up to it swap, which needs room for only one block. */
static void swap_in_place(struct schedule *schedule, const struct team *team, const struct blocks *blocks)
{
    MPI_Count largest = 0;

    for (int peer = 0; peer < team->size; peer++) largest = MAX(largest, blocks_size(blocks, peer));

    struct buffer leaving = schedule_scratch_bytes(schedule, largest);
    for (int round = 0; round < team->size; round++) {
        int peer = around(round, -team->rank, team->size);

        if (peer == team->rank) continue;
        leaving.count = blocks_size(blocks, peer);
        schedule_copy(schedule, leaving, blocks_at(blocks, peer));
        schedule_send(schedule, team, peer, leaving);
        schedule_receive(schedule, team, peer, blocks_at(blocks, peer));
        schedule_wait(schedule);
    }
}

/* Copies between the blocks of `all` whose numbers have the bit `distance`, and `picked`. Returns that part of it. */
static struct buffer pick(struct schedule *schedule, const struct blocks *all, int size, int distance,
                          const struct blocks *picked, bool put_back)
{
    int count = 0;

    for (int64_t begin = distance; begin < size; begin += 2 * (int64_t)distance) {
        int length = MIN(distance, size - begin);
        struct buffer there = blocks_range(all, begin, begin + length),
                      here = blocks_range(picked, count, count + length);

        schedule_copy(schedule, put_back ? there : here, put_back ? here : there);
        count += length;
    }
    return blocks_range(picked, 0, count);
}

/* Block i of `moving` has i ranks to travel, and covers each bit of that distance in one round. */
static void bruck(struct schedule *schedule, const struct team *team, const struct blocks *send,
                  const struct blocks *receive)
{
    int rank = team->rank, size = team->size;
    MPI_Count bytes = buffer_size(&receive->first);
    struct blocks moving = schedule_scratch_blocks(schedule, size, bytes);
    struct blocks leaving = schedule_scratch_blocks(schedule, size / 2, bytes),
                  arriving = schedule_scratch_blocks(schedule, size / 2, bytes);

    schedule_copy(schedule, blocks_range(&moving, 0, size - rank), blocks_range(send, rank, size));
    schedule_copy(schedule, blocks_range(&moving, size - rank, size), blocks_range(send, 0, rank));
    for (int distance = 1; distance < size; distance *= 2) {
        struct buffer picked = pick(schedule, &moving, size, distance, &leaving, false);

        schedule_send(schedule, team, around(rank, distance, size), picked);
        schedule_receive(schedule, team, around(rank, -distance, size), buffer_slice(&arriving.first, 0, picked.count));
        schedule_wait(schedule);
        pick(schedule, &moving, size, distance, &arriving, true);
    }
    for (int i = 0; i < size; i++)
        schedule_copy(schedule, blocks_at(receive, around(rank, -i, size)), blocks_at(&moving, i));
}

void build_alltoall(struct schedule *schedule, const struct team *team, const struct blocks *send,
                    const struct blocks *receive)
{
    bool in_place = blocks_are_in_place(send), is_uniform = !receive->spread;
    bool is_short = is_uniform && team->size > 8 && buffer_size(&receive->first) <= 256;

    if (is_uniform &&
        algorithm_for(COLL_ALLTOALL, is_short ? ALGORITHM_BRUCK : ALGORITHM_PAIRWISE) == ALGORITHM_BRUCK) {
        bruck(schedule, team, in_place ? receive : send, receive);
    } else if (in_place) {
        swap_in_place(schedule, team, receive);
    } else {
        schedule_copy(schedule, blocks_at(receive, team->rank), blocks_at(send, team->rank));
        build_pairwise(schedule, team, team->size, send, false, receive);
    }
}
