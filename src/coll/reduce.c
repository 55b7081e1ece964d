/* Reduce, allreduce and reduce-scatter. Every algorithm here combines in the order of tree.h. */
#include "coll/build.h"
#include "coll/tree.h"

/* One rank's way up the tree. */
struct ascent {
    struct schedule *schedule;
    const struct team *team;
    struct tree tree;
    int root, leaf;
    const struct blocks *shares; /* of a reduce-scatter, which decide where the vector is cut */

    struct buffer partial;     /* what it has combined so far: at first its input, then `work` */
    struct buffer work, spare; /* each has no type until it is needed */
};

static struct ascent ascent_of(struct schedule *schedule, const struct team *team, struct buffer input,
                               const struct buffer *result, int root)
{
    struct tree tree = tree_of(team->size);
    struct buffer none = {0};

    return (struct ascent){
        schedule, team, tree, root, tree_leaf_of(tree, team->rank), NULL, input, result ? *result : none, none};
}

/* Of a pair, the root if it is one of them, and otherwise the first. */
static int speaker_of(const struct ascent *ascent, int leaf)
{
    int first = tree_first_rank(ascent->tree, leaf);

    return leaf < ascent->tree.pairs && ascent->root == first + 1 ? ascent->root : first;
}

static bool is_paired(const struct ascent *ascent)
{
    return ascent->leaf < ascent->tree.pairs;
}

/* The stretch of a vector that belongs to the leaves from `begin`, `count` of them. */
struct stretch {
    int begin, count;
};

static MPI_Count cut_at(const struct ascent *ascent, int leaf)
{
    if (leaf == 0) return 0;
    if (leaf == ascent->tree.leaves) return ascent->partial.count;
    if (ascent->shares) return blocks_start(ascent->shares, tree_first_rank(ascent->tree, leaf));
    return even_cut(ascent->partial.count, ascent->tree.leaves, leaf);
}

static struct buffer part_of(const struct ascent *ascent, const struct buffer *vector, struct stretch stretch)
{
    MPI_Count begin = cut_at(ascent, stretch.begin);

    return buffer_slice(vector, begin, cut_at(ascent, stretch.begin + stretch.count) - begin);
}

static struct stretch whole(const struct ascent *ascent)
{
    return (struct stretch){0, ascent->tree.leaves};
}

/* Receives a stretch of a rank's partial result, ends the round, and combines it with this one's. */
static void absorb(struct ascent *ascent, int from, struct stretch stretch)
{
    struct schedule *schedule = ascent->schedule;
    struct datatype *type = ascent->partial.type;
    bool comes_first = from < ascent->team->rank;

    if (!ascent->work.type) ascent->work = schedule_scratch(schedule, ascent->partial.count, type);

    struct buffer own = part_of(ascent, &ascent->partial, stretch), out = part_of(ascent, &ascent->work, stretch);
    struct buffer incoming = out;
    if (own.address == out.address || (comes_first && schedule->op && schedule->op->function)) {
        /* Later stretches are never longer than the first. */
        if (!ascent->spare.type) ascent->spare = schedule_scratch(schedule, own.count, type);
        incoming.address = ascent->spare.address;
    }
    schedule_receive(schedule, ascent->team, from, incoming);
    schedule_wait(schedule);
    schedule_combine(schedule, comes_first ? incoming : own, comes_first ? own : incoming, out);
    ascent->partial = ascent->work;
}

/* Combines each pair into its speaker. Says whether this rank is one, and so goes on. */
static bool join_pairs(struct ascent *ascent)
{
    int rank = ascent->team->rank;

    if (!is_paired(ascent)) return true;
    if (speaker_of(ascent, ascent->leaf) == rank) {
        absorb(ascent, rank ^ 1, whole(ascent));
        return true;
    }
    schedule_send(ascent->schedule, ascent->team, rank ^ 1, ascent->partial);
    schedule_wait(ascent->schedule);
    return false;
}

static void binomial(struct ascent *ascent)
{
    int root_leaf = tree_leaf_of(ascent->tree, ascent->root);

    for (int bit = 1; bit < ascent->tree.leaves; bit *= 2) {
        int peer = speaker_of(ascent, ascent->leaf ^ bit);

        if ((ascent->leaf ^ root_leaf) & bit) {
            schedule_send(ascent->schedule, ascent->team, peer, ascent->partial);
            schedule_wait(ascent->schedule);
            return;
        }
        absorb(ascent, peer, whole(ascent));
    }
}

static void doubling(struct ascent *ascent)
{
    for (int bit = 1; bit < ascent->tree.leaves; bit *= 2) {
        int peer = speaker_of(ascent, ascent->leaf ^ bit);

        schedule_send(ascent->schedule, ascent->team, peer, ascent->partial);
        absorb(ascent, peer, whole(ascent));
    }
}

static struct stretch other_half(struct stretch half)
{
    return (struct stretch){half.begin ^ half.count, half.count};
}

/* Each round swaps half of what is left. Returns the stretch whose result this rank ends with. */
static struct stretch halving(struct ascent *ascent)
{
    struct stretch kept = whole(ascent);

    for (int bit = 1; bit < ascent->tree.leaves; bit *= 2) {
        int peer = speaker_of(ascent, ascent->leaf ^ bit);

        kept.count /= 2;
        if (ascent->leaf & bit) kept.begin += kept.count;
        schedule_send(ascent->schedule, ascent->team, peer, part_of(ascent, &ascent->partial, other_half(kept)));
        absorb(ascent, peer, kept);
    }
    return kept;
}

/* Undoes the halving with the results, towards the root or, when there is none, towards all. */
static void reunite(struct ascent *ascent, struct stretch held)
{
    bool to_all = ascent->root == NOBODY;
    int root_leaf = to_all ? 0 : tree_leaf_of(ascent->tree, ascent->root);

    for (int bit = ascent->tree.leaves / 2; bit; bit /= 2) {
        int peer = speaker_of(ascent, ascent->leaf ^ bit);
        bool leaves = !to_all && (ascent->leaf ^ root_leaf) & bit;

        if (to_all || leaves) schedule_send(ascent->schedule, ascent->team, peer, part_of(ascent, &ascent->work, held));
        if (!leaves)
            schedule_receive(ascent->schedule, ascent->team, peer, part_of(ascent, &ascent->work, other_half(held)));
        schedule_wait(ascent->schedule);
        if (leaves) return;
        held = (struct stretch){held.begin & ~held.count, 2 * held.count};
    }
}

/* Combines the operands of a subtree into the block of its last rank, and returns where its result is. */
static struct buffer combine_subtree(struct schedule *schedule, const struct team *team, const struct blocks *operands,
                                     struct buffer own, int begin, int end)
{
    if (end - begin == 1) return begin == team->rank ? own : blocks_at(operands, begin);

    int middle = tree_split(tree_of(team->size), begin, end);
    struct buffer left = combine_subtree(schedule, team, operands, own, begin, middle);
    struct buffer right = combine_subtree(schedule, team, operands, own, middle, end);
    schedule_combine(schedule, left, right, blocks_at(operands, end - 1));
    return blocks_at(operands, end - 1);
}

/* Every rank fetches all the operands of its share. Returns where the share's result is. */
static struct buffer pairwise(struct schedule *schedule, const struct team *team, const struct blocks *input)
{
    struct buffer own = blocks_at(input, team->rank);
    struct blocks operands = {schedule_scratch(schedule, own.count * team->size, own.type), NULL};

    operands.first.count = own.count;
    build_pairwise(schedule, team, team->size, input, false, &operands);
    return combine_subtree(schedule, team, &operands, own, 0, team->size);
}

enum algorithm choose_reduction(enum collective_kind kind, int size, const struct buffer *input)
{
    MPI_Count bytes = buffer_size(input);
    enum algorithm for_short = kind == COLL_REDUCE      ? ALGORITHM_BINOMIAL
                               : kind == COLL_ALLREDUCE ? ALGORITHM_DOUBLING
                                                        : ALGORITHM_ALLREDUCE;
    MPI_Count long_from = kind == COLL_REDUCE_SCATTER ? 2 * KIB : size > 3 ? 16 * KIB : 256 * KIB;

    if (!bytes || size == 1) return for_short;
    if (bytes < long_from || (kind == COLL_REDUCE && size == 2)) return algorithm_for(kind, for_short);

    /* Joining the pairs costs whole vectors, and a reduce-scatter's halving ends with each share on the wrong rank. */
    bool halving_wastes = tree_of(size).pairs || kind == COLL_REDUCE_SCATTER;
    bool few_or_long = size <= 8 || bytes / size >= 8 * KIB;
    return algorithm_for(kind, halving_wastes && few_or_long ? ALGORITHM_PAIRWISE : ALGORITHM_HALVING);
}

void build_reduce(struct schedule *schedule, const struct team *team, struct buffer input, const struct buffer *result,
                  int root)
{
    enum algorithm algorithm = choose_reduction(COLL_REDUCE, team->size, &input);

    if (algorithm == ALGORITHM_PAIRWISE) {
        struct blocks shares = schedule_even_blocks(schedule, input, team->size), results = shares;

        if (result) results.first.address = result->address;
        build_gather(schedule, team, pairwise(schedule, team, &shares), &results, root, ALGORITHM_LINEAR);
        return;
    }
    struct ascent ascent = ascent_of(schedule, team, input, result, root);
    if (!join_pairs(&ascent)) return;
    if (algorithm == ALGORITHM_HALVING)
        reunite(&ascent, halving(&ascent));
    else
        binomial(&ascent);
    if (result) schedule_copy(schedule, *result, ascent.partial);
}

void build_allreduce(struct schedule *schedule, const struct team *team, struct buffer input, struct buffer result,
                     enum algorithm algorithm)
{
    if (algorithm == ALGORITHM_PAIRWISE) {
        struct blocks shares = schedule_even_blocks(schedule, input, team->size), results = shares;

        results.first.address = result.address;
        schedule_copy(schedule, blocks_at(&results, team->rank), pairwise(schedule, team, &shares));
        build_allgather(schedule, team, &results, NOBODY, choose_allgather(team->size, buffer_size(&result)));
        return;
    }
    struct ascent ascent = ascent_of(schedule, team, input, &result, NOBODY);
    if (join_pairs(&ascent)) {
        if (algorithm == ALGORITHM_HALVING)
            reunite(&ascent, halving(&ascent));
        else
            doubling(&ascent);
        schedule_copy(schedule, result, ascent.partial);
        if (is_paired(&ascent)) schedule_send(schedule, team, team->rank ^ 1, result);
    } else {
        schedule_receive(schedule, team, team->rank ^ 1, result);
    }
    schedule_wait(schedule);
}

/* Halving leaves the shares of a leaf with the leaf whose number has the same bits in reverse. */
static int mirror_of(struct tree tree, int leaf)
{
    int mirror = 0;

    for (int bit = 1; bit < tree.leaves; bit *= 2) mirror = 2 * mirror + !!(leaf & bit);
    return mirror;
}

static void halve_and_deliver(struct schedule *schedule, const struct team *team, const struct blocks *input,
                              struct buffer result)
{
    struct ascent ascent = ascent_of(schedule, team, blocks_range(input, 0, team->size), NULL, NOBODY);
    int holder = speaker_of(&ascent, mirror_of(ascent.tree, ascent.leaf));

    ascent.shares = input;
    if (join_pairs(&ascent)) {
        int leaf = halving(&ascent).begin;
        struct blocks results = *input;

        results.first.address = ascent.partial.address;
        for (int to = tree_first_rank(ascent.tree, leaf); to < tree_first_rank(ascent.tree, leaf + 1); to++)
            if (to == team->rank)
                schedule_copy(schedule, result, blocks_at(&results, to));
            else
                schedule_send(schedule, team, to, blocks_at(&results, to));
    }
    if (holder != team->rank) schedule_receive(schedule, team, holder, result);
    schedule_wait(schedule);
}

void build_reduce_scatter(struct schedule *schedule, const struct team *team, const struct blocks *input,
                          struct buffer result, enum algorithm algorithm)
{
    if (algorithm == ALGORITHM_PAIRWISE)
        schedule_copy(schedule, result, pairwise(schedule, team, input));
    else
        halve_and_deliver(schedule, team, input, result);
}
