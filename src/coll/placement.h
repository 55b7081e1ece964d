/* Which ranks of a group share a node. Where they lie regularly, that takes no memory for each rank or node. */
#pragma once

#include "object/group.h"
#include "runtime/layout.h"

/* The ranks that run one algorithm together, numbered from 0. */
struct team {
    int rank, size;
    bool remote;    /* the other group of an intercommunicator */
    bool is_subset; /* otherwise their numbers are their ranks in the communicator, and the rest is unset */

    int first, stride;
    const int *members; /* NULL when those two give their ranks */

    /* A root takes the place of its node's leader, which saves a message. */
    int stand_in, stands_at;
};

/* The caller fills in its rank and size. */
static inline struct team team_of_members(const int *members)
{
    return (struct team){.is_subset = true, .members = members, .stands_at = -1};
}

static inline int team_member(const struct team *team, int index)
{
    if (likely(!team->is_subset)) return index;
    if (index == team->stands_at) return team->stand_in;
    return team->members ? team->members[index] : team->first + index * team->stride;
}

struct placement {
    struct object object;
    struct team all, node;
    struct team leaders; /* the lowest rank of each node, in order; `rank` is this rank's node */
    bool tiered;         /* there are several nodes, and some node has several ranks */
    struct layout nodes;
    int *starts; /* of placement_start, where neither the layout nor the leaders give them */
};

/* Takes over the layout, and returns a reference. */
struct placement *placement_new(int rank, struct layout nodes);

/* Of a group that has this process. It lasts as long as the group. */
const struct placement *placement_of_group(struct group *group);

/* Node order lists the ranks node by node. This is where a node begins in it, or for the number of nodes, its end. */
int placement_start(const struct placement *placement, int node);

/* The ranks in node order, which the caller frees, or NULL when that is their own order. */
int *placement_order(const struct placement *placement);

static inline int rank_in_order(const int *order, int place)
{
    return order ? order[place] : place;
}

/* Where the nodes are equal, in blocks or cyclic, gives the ranks that have this one's number on their nodes. */
bool placement_rail(const struct placement *placement, struct team *rail);

/* The teams of a tiered collective, in which `root` leads its node. */
struct tiers {
    struct team leaders;
    int node_root, leaders_root;
    bool leads;
};
struct tiers placement_tiers(const struct placement *placement, int root);
