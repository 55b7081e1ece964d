/* What a communicator keeps from its first collective on. */
#pragma once

#include "coll/collective.h"

struct coll_state {
    struct object object;
    struct arena *arena;
    bool is_direct[COLL_KINDS]; /* the arena is flat and has every rank, and no other algorithm is forced */
    const struct placement *placement;
    int64_t use, patience; /* an arena is tried for when the first reaches the second, unless that is 0 */
};
