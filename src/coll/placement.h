/* Which ranks of a group share a node. */
#pragma once

#include "object/group.h"

/* The ranks that run one algorithm together, numbered from 0. */
struct team {
    int rank, size;
    const int *members; /* their ranks in the communicator, or NULL when those are their numbers */
    bool remote;        /* the other group of an intercommunicator */

    /* A root takes the place of its node's leader, which saves a message. */
    bool has_stand_in;
    int stand_in, stands_at;
};

static inline int team_member(const struct team *team, int index)
{
    if (team->has_stand_in && index == team->stands_at) return team->stand_in;
    return team->members ? team->members[index] : index;
}

struct placement {
    struct object object;
    struct group *group; /* a reference, or NULL */
    struct team all, node;

    /* The rest is set when there are several nodes, and some node has several ranks. */
    bool tiered;
    bool in_blocks;      /* each node's ranks follow one another */
    struct team leaders; /* the lowest rank of each node, in order; `rank` is this rank's node */
    int *node_of;        /* each rank's node, as its number among the leaders */
};

/* `nodes` has a number for each rank, which is equal for those of one node. Both return a reference. */
struct placement *placement_new(int rank, int size, const int *nodes);
struct placement *placement_of_group(struct group *group);

/* The teams of a tiered collective, in which `root` leads its node. */
struct tiers {
    struct team leaders;
    int node_root, leaders_root;
    bool leads;
};
struct tiers placement_tiers(const struct placement *placement, int root);
