/* The one order in which every reduction over a team combines its operands, whatever the algorithm or the route.
 *
 * It is a perfect binary tree over the ranks in order. When their number is no power of two, each of the first leaves
 * is a pair of ranks. Six ranks give ((0 1) (2 3)) (4 5). */
#pragma once

#include "base/compiler.h"

struct tree {
    int leaves, pairs;
};

static inline struct tree tree_of(int size)
{
    int leaves = 1 << (31 - __builtin_clz(size));

    return (struct tree){leaves, size - leaves};
}

static inline int tree_first_rank(struct tree tree, int leaf)
{
    return leaf + MIN(leaf, tree.pairs);
}

static inline int tree_leaf_of(struct tree tree, int rank)
{
    return rank < 2 * tree.pairs ? rank / 2 : rank - tree.pairs;
}

/* The first rank of the right half of the subtree that has the ranks from `begin` up to `end`, at least two. */
static inline int tree_split(struct tree tree, int begin, int end)
{
    if (end - begin == 2) return begin + 1;
    return tree_first_rank(tree, (tree_leaf_of(tree, begin) + tree_leaf_of(tree, end)) / 2);
}
