/* The algorithms. Each only adds steps to a schedule, as a pure function of its arguments and the settings, and leaves
 * no round open. A `root` is a number in the team. */
#pragma once

#include "coll/algorithm.h"
#include "coll/schedule.h"

/* build.c */
void build_collective(struct schedule *schedule, const struct collective *call, const struct placement *placement);

/* The input of a reduce-scatter, which has only counts, as blocks that follow one another. */
struct blocks build_shares(struct schedule *schedule, const struct blocks *input, int size);

/* tiers.c: whole collectives, in tiers where the ranks are on several nodes */
void build_tiered_barrier(struct schedule *schedule, const struct placement *placement);
void build_tiered_bcast(struct schedule *schedule, const struct placement *placement, struct buffer data, int root);
void build_tiered_reduce(struct schedule *schedule, const struct placement *placement, struct buffer input,
                         const struct buffer *result, int root);
void build_tiered_allreduce(struct schedule *schedule, const struct placement *placement, struct buffer input,
                            struct buffer result);
bool reduces_by_node(const struct schedule *schedule, const struct placement *placement);

/* Their steps within a node. The second returns where the root has the result, which is `result` if there is one. */
void build_bcast_on_node(struct schedule *schedule, const struct team *node, struct buffer data, int root);
struct buffer build_reduce_on_node(struct schedule *schedule, const struct team *node, struct buffer input,
                                   const struct buffer *result, int root);

/* bundles.c. The blocks are equal, but for those of the last two, which only follow one another. The allgather needs
 * each node's ranks to do so too, and each rank's block in its place. */
void build_bundled_gather(struct schedule *schedule, const struct placement *placement, struct buffer own,
                          const struct blocks *all, int root);
void build_bundled_scatter(struct schedule *schedule, const struct placement *placement, const struct blocks *all,
                           struct buffer own, int root);
void build_bundled_alltoall(struct schedule *schedule, const struct placement *placement, const struct blocks *send,
                            const struct blocks *receive);
void build_bundled_allgather(struct schedule *schedule, const struct placement *placement, const struct blocks *all);
void build_bundled_reduce_scatter(struct schedule *schedule, const struct placement *placement, struct blocks shares,
                                  struct buffer result);

/* inter.c */
void build_intercollective(struct schedule *schedule, const struct collective *call, const struct placement *placement,
                           int remote_size);

/* bcast.c */
void build_barrier(struct schedule *schedule, const struct team *team);
void build_bcast(struct schedule *schedule, const struct team *team, struct buffer data, int root);

/* The packed form of `data`: its own bytes, or else scratch, which is filled if `is_source`. */
struct buffer build_packed(struct schedule *schedule, struct buffer data, bool is_source);
void build_unpack(struct schedule *schedule, struct buffer data, struct buffer packed);

/* reduce.c. The result may have the address of the input. A reduce's result is NULL except at the root. */
void build_reduce(struct schedule *schedule, const struct team *team, struct buffer input, const struct buffer *result,
                  int root);
void build_allreduce(struct schedule *schedule, const struct team *team, struct buffer input, struct buffer result,
                     enum algorithm algorithm);
void build_reduce_scatter(struct schedule *schedule, const struct team *team, const struct blocks *input,
                          struct buffer result, enum algorithm algorithm);
enum algorithm choose_reduction(enum collective_kind kind, int size, const struct buffer *input);

/* scan.c */
void build_scan(struct schedule *schedule, const struct team *team, struct buffer input, struct buffer result);
void build_exscan(struct schedule *schedule, const struct team *team, struct buffer input, struct buffer result);

/* gather.c. At the root `own` may be its block in `all`. Elsewhere `all` counts only for the binomial algorithm, and
 * only if it has a spread: that gives the sizes of the blocks, which follow one another. */
void build_gather(struct schedule *schedule, const struct team *team, struct buffer own, const struct blocks *all,
                  int root, enum algorithm algorithm);
void build_scatter(struct schedule *schedule, const struct team *team, const struct blocks *all, struct buffer own,
                   int root, enum algorithm algorithm);
enum algorithm choose_rooted(enum collective_kind kind, int size, MPI_Count block_bytes);

/* The two halves of the linear algorithms, for a root. It skips its own block, unless the team is remote. */
void build_receive_from_each(struct schedule *schedule, const struct team *team, const struct blocks *all);
void build_send_to_each(struct schedule *schedule, const struct team *team, const struct blocks *all);

/* The binomial scatter of blocks that follow one another, in a buffer that every rank has. */
void build_scatter_in_place(struct schedule *schedule, const struct team *team, const struct blocks *all, int root);

/* allgather.c. Each rank's block is in its place at the start. Bruck's needs blocks that follow one another. The rank
 * `complete` has them all already and is sent nothing; NOBODY is no such rank. */
enum { NOBODY = -1 };
void build_allgather(struct schedule *schedule, const struct team *team, const struct blocks *all, int complete,
                     enum algorithm algorithm);
enum algorithm choose_allgather(int size, MPI_Count total_bytes);

/* alltoall.c */
void build_alltoall(struct schedule *schedule, const struct team *team, const struct blocks *send,
                    const struct blocks *receive);

/* A message each way with every other rank of the team. With `same_to_all`, each gets the first block of `send`.
 * `circle` is the size of the larger group. */
void build_pairwise(struct schedule *schedule, const struct team *team, int circle, const struct blocks *send,
                    bool same_to_all, const struct blocks *receive);

/* neighbour.c */
void build_neighbourhood(struct schedule *schedule, const struct collective *call, const struct team *team);

/* The rank that is `distance` after `rank` on a circle of `size`. The distance is less than the size either way. */
static inline int around(int rank, int distance, int size)
{
    int64_t place = (int64_t)rank + distance;

    return (int)(place < 0 ? place + size : place >= size ? place - size : place);
}

/* In a binomial tree rooted at 0, the subtree of `place` has the places up to `place + binomial_span`, where they
 * exist. Its parent is that far before it, and its children are each smaller power of two after it. */
static inline int binomial_span(int place, int size)
{
    return place ? place & -place : size > 1 ? 2 << (31 - __builtin_clz(size - 1)) : 1;
}

/* Sends or receives `count` blocks from `first` on a circle: one message, or two where the run passes the end. */
typedef void transfer_adder(struct schedule *, const struct team *, int peer, struct buffer);
static inline void transfer_around(transfer_adder *add, struct schedule *schedule, const struct team *team, int peer,
                                   const struct blocks *blocks, int first, int count)
{
    int before_end = MIN(count, team->size - first);

    add(schedule, team, peer, blocks_range(blocks, first, first + before_end));
    if (count > before_end) add(schedule, team, peer, blocks_range(blocks, 0, count - before_end));
}
