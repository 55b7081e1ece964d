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
    int place, span, count;
    struct blocks packed;
};

static struct subtree subtree_of(struct schedule *schedule, const struct team *team, int root, struct buffer own)
{
    int place = around(team->rank, -root, team->size), span = binomial_span(place, team->size);
    struct subtree subtree = {place, span, MIN(span, team->size - place), {own, NULL}};

    if (subtree.count > 1) {
        subtree.packed.first = schedule_scratch_bytes(schedule, subtree.count * buffer_size(&own));
        subtree.packed.first.count = buffer_size(&own);
    }
    return subtree;
}

static void transfer_children(transfer_adder *add, struct schedule *schedule, const struct team *team,
                              const struct subtree *subtree)
{
    for (int distance = subtree->span / 2; distance; distance /= 2)
        if (distance < subtree->count)
            add(schedule, team, around(team->rank, distance, team->size),
                blocks_range(&subtree->packed, distance, MIN(2 * distance, subtree->count)));
    schedule_wait(schedule);
}

static void transfer_parent(transfer_adder *add, struct schedule *schedule, const struct team *team,
                            const struct subtree *subtree)
{
    add(schedule, team, around(team->rank, -subtree->span, team->size),
        blocks_range(&subtree->packed, 0, subtree->count));
    schedule_wait(schedule);
}

static void binomial_gather(struct schedule *schedule, const struct team *team, struct buffer own,
                            const struct blocks *all, int root)
{
    int size = team->size;
    struct subtree subtree = subtree_of(schedule, team, root, team->rank == root ? all->first : own);

    if (team->rank != root) schedule_copy(schedule, subtree.packed.first, own);
    transfer_children(schedule_receive, schedule, team, &subtree);
    if (team->rank != root) {
        transfer_parent(schedule_send, schedule, team, &subtree);
        return;
    }
    schedule_copy(schedule, blocks_range(all, root + 1, size), blocks_range(&subtree.packed, 1, size - root));
    schedule_copy(schedule, blocks_range(all, 0, root), blocks_range(&subtree.packed, size - root, size));
}

static void binomial_scatter(struct schedule *schedule, const struct team *team, const struct blocks *all,
                             struct buffer own, int root)
{
    int size = team->size;
    struct subtree subtree = subtree_of(schedule, team, root, team->rank == root ? all->first : own);

    if (team->rank == root) {
        schedule_copy(schedule, blocks_range(&subtree.packed, 1, size - root), blocks_range(all, root + 1, size));
        schedule_copy(schedule, blocks_range(&subtree.packed, size - root, size), blocks_range(all, 0, root));
    } else {
        transfer_parent(schedule_receive, schedule, team, &subtree);
    }
    transfer_children(schedule_send, schedule, team, &subtree);
    if (team->rank != root) schedule_copy(schedule, own, subtree.packed.first);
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
