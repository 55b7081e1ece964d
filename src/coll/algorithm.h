/* The algorithms' names, and those that WEFT_COLL_ALGORITHM forces. */
#pragma once

#include "coll/collective.h"

enum algorithm {
    ALGORITHM_AUTO,
    ALGORITHM_NODES, /* these three leave the choice of a message algorithm open */
    ALGORITHM_RAILS,
    ALGORITHM_SHARED,
    ALGORITHM_ALLREDUCE,
    ALGORITHM_BINOMIAL,
    ALGORITHM_BRUCK,
    ALGORITHM_CHAIN,
    ALGORITHM_DISSEMINATION,
    ALGORITHM_DOUBLING,
    ALGORITHM_HALVING,
    ALGORITHM_LINEAR,
    ALGORITHM_PAIRWISE,
    ALGORITHM_RING,
    ALGORITHM_SCATTER,
    ALGORITHMS
};

enum { KIB = 1024 };

extern enum algorithm forced_algorithms[COLL_KINDS];

/* Replaces forced_algorithms by a list such as "allreduce=halving, bcast=binomial". An error leaves them alone. */
int algorithms_force(const char *list);

/* The message algorithm to build, given the one that suits the call best. */
static inline enum algorithm algorithm_for(enum collective_kind kind, enum algorithm best)
{
    return forced_algorithms[kind] > ALGORITHM_SHARED ? forced_algorithms[kind] : best;
}
