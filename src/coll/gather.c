/* Gather and scatter. */
#include "coll/build.h"

/* The most messages that a root has going at once. */
enum { ROOT_WINDOW = 64 };

static void transfer_each(transfer_adder *add, struct schedule *schedule, const struct team *team,
                          const struct blocks *all)
{
    for (int peer = 0; peer < team->size; peer++) {
        if (peer != team->rank || team->remote) add(schedule, team, peer, blocks_at(all, peer));
        if ((peer + 1) % ROOT_WINDOW == 0) schedule_wait(schedule);
    }
    schedule_wait(schedule);
}

void build_receive_from_each(struct schedule *schedule, const struct team *team, const struct blocks *all)
{
    transfer_each(schedule_receive, schedule, team, all);
}

void build_send_to_each(struct schedule *schedule, const struct team *team, const struct blocks *all)
{
    transfer_each(schedule_send, schedule, team, all);
}

/* One rank's part of a binomial tree, with room for the packed blocks of its subtree, its own first. */
struct subtree {
    const struct team *team;
    const struct blocks *all;
    MPI_Count block_bytes; /* unless `all` has a spread */
    int span, count;
    struct buffer packed;
};

/* The bytes in the blocks of the `count` ranks from this one on, round the circle. */
static MPI_Count bytes_of_first(const struct subtree *subtree, int count)
{
    int rank = subtree->team->rank, before_end = MIN(count, subtree->team->size - rank);
    const struct blocks *all = subtree->all;

    if (!all->spread) return count * subtree->block_bytes;
    return (blocks_range(all, rank, rank + before_end).count + blocks_range(all, 0, count - before_end).count) *
           all->first.type->size;
}

static struct buffer packed_range(const struct subtree *subtree, int begin, int end)
{
    MPI_Count offset = bytes_of_first(subtree, begin);

    if (subtree->count == 1) return begin < end ? subtree->packed : buffer_of_bytes(NULL, 0);
    return buffer_slice(&subtree->packed, offset, bytes_of_first(subtree, end) - offset);
}

static struct subtree subtree_of(struct schedule *schedule, const struct team *team, int root, struct buffer own,
                                 const struct blocks *all)
{
    int place = around(team->rank, -root, team->size), span = binomial_span(place, team->size);
    struct subtree subtree = {team, all, buffer_size(place ? &own : &all->first), span, MIN(span, team->size - place),
                              own};

    if (subtree.count > 1) subtree.packed = schedule_scratch_bytes(schedule, bytes_of_first(&subtree, subtree.count));
    return subtree;
}

static void transfer_children(transfer_adder *add, struct schedule *schedule, const struct subtree *subtree)
{
    const struct team *team = subtree->team;

    for (int distance = subtree->span / 2; distance; distance /= 2)
        if (distance < subtree->count)
            add(schedule, team, around(team->rank, distance, team->size),
                packed_range(subtree, distance, MIN(2 * distance, subtree->count)));
    schedule_wait(schedule);
}

static void transfer_parent(transfer_adder *add, struct schedule *schedule, const struct subtree *subtree)
{
    const struct team *team = subtree->team;

    add(schedule, team, around(team->rank, -subtree->span, team->size), subtree->packed);
    schedule_wait(schedule);
}

static NOINLINE void binomial_gather(struct schedule *schedule, const struct team *team, struct buffer own,
                                     const struct blocks *all, int root)
{
    int size = team->size;
    struct subtree subtree = subtree_of(schedule, team, root, own, all);

    if (team->rank != root) schedule_copy(schedule, packed_range(&subtree, 0, 1), own);
    transfer_children(schedule_receive, schedule, &subtree);
    if (team->rank != root) {
        transfer_parent(schedule_send, schedule, &subtree);
        return;
    }
    schedule_copy(schedule, blocks_range(all, root + 1, size), packed_range(&subtree, 1, size - root));
    schedule_copy(schedule, blocks_range(all, 0, root), packed_range(&subtree, size - root, size));
}

static NOINLINE void binomial_scatter(struct schedule *schedule, const struct team *team, const struct blocks *all,
                                      struct buffer own, int root)
{
    int size = team->size;
    struct subtree subtree = subtree_of(schedule, team, root, own, all);

    if (team->rank == root) {
        schedule_copy(schedule, packed_range(&subtree, 1, size - root), blocks_range(all, root + 1, size));
        schedule_copy(schedule, packed_range(&subtree, size - root, size), blocks_range(all, 0, root));
    } else {
        transfer_parent(schedule_receive, schedule, &subtree);
    }
    transfer_children(schedule_send, schedule, &subtree);
    if (team->rank != root) schedule_copy(schedule, own, packed_range(&subtree, 0, 1));
}

void build_scatter_in_place(struct schedule *schedule, const struct team *team, const struct blocks *all, int root)
{
    int rank = team->rank, size = team->size, place = around(rank, -root, size), span = binomial_span(place, size);
    int count = MIN(span, size - place);

    if (place) transfer_around(schedule_receive, schedule, team, around(rank, -span, size), all, rank, count);
    schedule_wait(schedule);
    for (int distance = span / 2; distance; distance /= 2) {
        if (distance >= count) continue;

        int child = around(rank, distance, size);
        transfer_around(schedule_send, schedule, team, child, all, child, MIN(distance, count - distance));
    }
    schedule_wait(schedule);
}

enum algorithm choose_rooted(enum collective_kind kind, int size, MPI_Count block_bytes)
{
    if (kind == COLL_GATHERV || kind == COLL_SCATTERV) return ALGORITHM_LINEAR;
    return algorithm_for(kind, size > 8 && block_bytes <= 2 * KIB ? ALGORITHM_BINOMIAL : ALGORITHM_LINEAR);
}

void build_gather(struct schedule *schedule, const struct team *team, struct buffer own, const struct blocks *all,
                  int root, enum algorithm algorithm)
{
    if (team->rank == root) schedule_copy(schedule, blocks_at(all, root), own);
    if (algorithm == ALGORITHM_BINOMIAL)
        binomial_gather(schedule, team, own, all, root);
    else if (team->rank == root)
        build_receive_from_each(schedule, team, all);
    else
        schedule_send(schedule, team, root, own);
    schedule_wait(schedule);
}

void build_scatter(struct schedule *schedule, const struct team *team, const struct blocks *all, struct buffer own,
                   int root, enum algorithm algorithm)
{
    if (algorithm == ALGORITHM_BINOMIAL)
        binomial_scatter(schedule, team, all, own, root);
    else if (team->rank == root)
        build_send_to_each(schedule, team, all);
    else
        schedule_receive(schedule, team, root, own);
    schedule_wait(schedule);
    if (team->rank == root) schedule_copy(schedule, own, blocks_at(all, root));
}
