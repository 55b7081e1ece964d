#include "coll/placement.h"

#include "base/memory.h"
#include "core/device.h"
#include "runtime/runtime.h"

static void destroy(struct object *object)
{
    struct placement *placement = (struct placement *)object;

    free((void *)placement->node.members);
    free((void *)placement->leaders.members);
    free(placement->starts);
    layout_free(&placement->nodes);
    free(placement);
}

static struct team subset(int rank, int size, int first, int stride)
{
    return (struct team){rank, size, .is_subset = true, .first = first, .stride = stride, .stands_at = -1};
}

static void list_leaders(struct placement *placement)
{
    const struct layout *nodes = &placement->nodes;
    int *leaders = NEW_ARRAY(int, nodes->node_count), *starts = NEW_ARRAY(int, nodes->node_count + 1);

    for (int rank = 0; rank < nodes->size; rank++) {
        int node = layout_node_of(nodes, rank);

        if (!starts[node + 1]++) leaders[node] = rank;
    }
    for (int node = 0; node < nodes->node_count; node++) starts[node + 1] += starts[node];
    placement->leaders.members = leaders;
    if (nodes->is_in_blocks)
        free(starts);
    else
        placement->starts = starts;
}

static struct team team_of_node(const struct layout *nodes, int node, int rank)
{
    struct team team = subset(layout_position(nodes, rank), layout_node_size(nodes, node),
                              layout_member(nodes, node, 0), nodes->is_in_blocks ? 1 : nodes->node_count);

    if (nodes->is_in_blocks || nodes->run == 1) return team;

    int *members = NEW_ARRAY(int, team.size);
    for (int i = 0; i < team.size; i++) members[i] = layout_member(nodes, node, i);
    team.members = members;
    return team;
}

struct placement *placement_new(int rank, struct layout nodes)
{
    struct placement *placement = memory_allocate(sizeof *placement);
    struct team all = {.rank = rank, .size = nodes.size};

    *placement = (struct placement){.all = all, .node = all, .leaders = subset(0, 1, 0, 1), .nodes = nodes};
    object_init(&placement->object, OBJECT_INTERNAL, destroy);
    if (nodes.node_count == 1) return placement;

    int node = layout_node_of(&nodes, rank);
    placement->tiered = nodes.node_count < nodes.size;
    placement->node = team_of_node(&nodes, node, rank);
    placement->leaders = subset(node, nodes.node_count, 0, nodes.run);
    if (!nodes.run) list_leaders(placement);
    return placement;
}

static int by_value(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Replaces the numbers by small ones, which are equal where they were. */
static void renumber(int *numbers, int count)
{
    int *sorted = memory_duplicate(numbers, count * sizeof *numbers);

    qsort(sorted, count, sizeof *sorted, by_value);
    for (int i = 0; i < count; i++)
        numbers[i] = (int)((int *)bsearch(&numbers[i], sorted, count, sizeof *sorted, by_value) - sorted);
    free(sorted);
}

static struct layout layout_of_group(const struct group *group)
{
    if (job.nodes.node_count == 1 && !group->has_strangers) return layout_of_one_node(group->size);
    if (job.nodes.run && group_is_range(group, 0, job.size)) return job.nodes;

    int *hosts = NEW_ARRAY(int, group->size);
    for (int rank = 0; rank < group->size; rank++) {
        int process = group_process(group, rank);

        hosts[rank] = group->has_strangers ? device_node_of(process) : layout_node_of(&job.nodes, process);
    }
    if (group->has_strangers) renumber(hosts, group->size);

    struct layout nodes = layout_of_hosts(hosts, group->size);
    free(hosts);
    return nodes;
}

/* Duplicates share a group, and threads may come to their first collectives at once. */
const struct placement *placement_of_group(struct group *group)
{
    struct placement *known = group->placement;

    if (known) return known;

    struct placement *made = placement_new(group->rank, layout_of_group(group));
    if (atomic_compare_exchange_strong(&group->placement, &known, made)) return made;
    object_release(made);
    return known;
}

int placement_start(const struct placement *placement, int node)
{
    const struct layout *nodes = &placement->nodes;

    if (node == nodes->node_count) return nodes->size;
    if (nodes->is_in_blocks) return team_member(&placement->leaders, node);
    if (placement->starts) return placement->starts[node];

    int round = nodes->run * nodes->node_count, before = node * nodes->run;
    return nodes->size / round * before + MIN(before, nodes->size % round);
}

int *placement_order(const struct placement *placement)
{
    const struct layout *nodes = &placement->nodes;

    if (nodes->is_in_blocks) return NULL;

    int *order = NEW_ARRAY(int, nodes->size), *filled = NEW_ARRAY(int, nodes->node_count);
    for (int rank = 0; rank < nodes->size; rank++) {
        int node = layout_node_of(nodes, rank);

        order[placement_start(placement, node) + filled[node]++] = rank;
    }
    free(filled);
    return order;
}

bool placement_rail(const struct placement *placement, struct team *rail)
{
    const struct layout *nodes = &placement->nodes;

    *rail =
        subset(placement->leaders.rank, nodes->node_count, placement->node.rank * placement->node.stride, nodes->run);
    return nodes->run == 1 ? nodes->size % nodes->node_count == 0 : nodes->size == nodes->run * nodes->node_count;
}

struct tiers placement_tiers(const struct placement *placement, int root)
{
    struct tiers tiers = {.leaders = placement->leaders, .leaders_root = layout_node_of(&placement->nodes, root)};

    tiers.leaders.stand_in = root;
    tiers.leaders.stands_at = tiers.leaders_root;
    if (tiers.leaders_root == tiers.leaders.rank)
        while (team_member(&placement->node, tiers.node_root) != root) tiers.node_root++;
    tiers.leads = placement->node.rank == tiers.node_root;
    return tiers;
}
