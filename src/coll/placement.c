#include "coll/placement.h"

#include "base/memory.h"
#include "core/device.h"

/* Duplicates of a communicator share its group, and through this its placement. */
static struct placement *newest;

static void destroy(struct object *object)
{
    struct placement *placement = (struct placement *)object;

    if (placement == newest) newest = NULL;
    object_release(placement->group);
    free((void *)placement->node.members);
    free((void *)placement->leaders.members);
    free(placement->node_of);
    free(placement);
}

static int by_node_then_rank(const void *a, const void *b, void *context)
{
    const int *nodes = context, left = *(const int *)a, right = *(const int *)b;

    return nodes[left] != nodes[right] ? (nodes[left] > nodes[right]) - (nodes[left] < nodes[right]) : left - right;
}

/* Gives each rank the lowest rank of its node, and returns the number of nodes. */
static int find_leaders(int size, const int *nodes, int *leader_of)
{
    int *order = NEW_ARRAY(int, size), count = 0;

    for (int i = 0; i < size; i++) order[i] = i;
    qsort_r(order, size, sizeof *order, by_node_then_rank, (void *)nodes);
    for (int i = 0; i < size; i++) {
        bool leads = i == 0 || nodes[order[i]] != nodes[order[i - 1]];

        leader_of[order[i]] = leads ? order[i] : leader_of[order[i - 1]];
        count += leads;
    }
    free(order);
    return count;
}

/* Takes over `leader_of`, and renumbers it. */
static void make_tiers(struct placement *placement, int *leader_of, int node_count)
{
    int rank = placement->all.rank, size = placement->all.size, own_leader = leader_of[rank];
    int *leaders = NEW_ARRAY(int, node_count), *neighbours = NEW_ARRAY(int, size), *node_of = leader_of;
    struct team *node = &placement->node;

    placement->tiered = placement->in_blocks = true;
    node->size = 0;
    for (int i = 0; i < size; i++) {
        int leader = leader_of[i];

        if (i == rank) node->rank = node->size;
        if (leader == own_leader) neighbours[node->size++] = i;
        if (leader == i) leaders[placement->leaders.size] = i;
        node_of[i] = leader == i ? placement->leaders.size++ : node_of[leader];
        if (i > 0 && node_of[i] < node_of[i - 1]) placement->in_blocks = false;
    }
    node->members = memory_resize(neighbours, node->size, sizeof *neighbours);
    placement->leaders.members = leaders;
    placement->leaders.rank = node_of[rank];
    placement->node_of = node_of;
}

struct placement *placement_new(int rank, int size, const int *nodes)
{
    struct placement *placement = NEW(struct placement);
    int *leader_of = NEW_ARRAY(int, size), node_count = find_leaders(size, nodes, leader_of);

    object_init(&placement->object, OBJECT_INTERNAL, destroy);
    placement->all = (struct team){.rank = rank, .size = size};
    placement->node = node_count == 1 ? placement->all : (struct team){.size = 1};
    if (node_count > 1 && node_count < size)
        make_tiers(placement, leader_of, node_count);
    else
        free(leader_of);
    return placement;
}

struct placement *placement_of_group(struct group *group)
{
    if (newest && newest->group == group) return object_retain(newest);

    int *nodes = NEW_ARRAY(int, group->size);
    for (int i = 0; i < group->size; i++) nodes[i] = device_node_of(group_process(group, i));
    newest = placement_new(group->rank, group->size, nodes);
    newest->group = object_retain(group);
    free(nodes);
    return newest;
}

struct tiers placement_tiers(const struct placement *placement, int root)
{
    struct tiers tiers = {.leaders = placement->leaders, .leaders_root = placement->node_of[root]};

    tiers.leaders.has_stand_in = true;
    tiers.leaders.stand_in = root;
    tiers.leaders.stands_at = tiers.leaders_root;
    if (tiers.leaders_root == tiers.leaders.rank)
        while (placement->node.members[tiers.node_root] != root) tiers.node_root++;
    tiers.leads = placement->node.rank == tiers.node_root;
    return tiers;
}
