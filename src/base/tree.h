/* A tree of a job's ranks, along which none needs more than a few connections. Rank 0 is its root. */
#pragma once

#include "base/compiler.h"

enum { TREE_FAN = 8 };

static inline int tree_parent(int rank)
{
    return (rank - 1) / TREE_FAN;
}

static inline int tree_child(int rank, int index)
{
    return rank * TREE_FAN + 1 + index;
}

static inline int tree_children(int rank, int size)
{
    return MAX(0, MIN(TREE_FAN, size - tree_child(rank, 0)));
}
