/* Collectives with a block for each rank, in which the blocks of a node cross the network as one bundle. */
#include "base/memory.h"
#include "coll/build.h"

/* The most nodes that a rank exchanges bundles with at once. */
enum { NODE_WINDOW = 16 };

/* Blocks that follow one another in node order: the caller's own where that is their order, and otherwise scratch. */
struct sorted {
    struct blocks blocks;
    int *order;
};

static struct sorted sorted_like(struct schedule *schedule, const struct blocks *all, int size, int *order)
{
    struct sorted sorted = {*all, order};

    if (!sorted.order) return sorted;
    sorted.blocks.first.address = schedule_scratch(schedule, blocks_total(all, size), all->first.type).address;
    if (!all->spread) return sorted;

    MPI_Count *counts;
    sorted.blocks = schedule_blocks(schedule, sorted.blocks.first, size, &counts);
    for (int place = 0; place < size; place++) counts[place] = blocks_count(all, sorted.order[place]);
    schedule_lay_out(&sorted.blocks, size);
    return sorted;
}

/* The same for blocks that are only moved, whose scratch is packed. */
static struct sorted sorted_bytes(struct schedule *schedule, const struct placement *placement,
                                  const struct blocks *all)
{
    struct blocks packed = {buffer_of_bytes(NULL, buffer_size(&all->first)), NULL};

    return sorted_like(schedule, placement->nodes.is_in_blocks ? all : &packed, placement->all.size,
                       placement_order(placement));
}

static void sort(struct schedule *schedule, const struct sorted *sorted, const struct blocks *all, int size)
{
    for (int place = 0; sorted->order && place < size; place++)
        schedule_copy(schedule, blocks_at(&sorted->blocks, place), blocks_at(all, sorted->order[place]));
}

static void unsort(struct schedule *schedule, const struct sorted *sorted, const struct blocks *all, int size)
{
    for (int place = 0; sorted->order && place < size; place++)
        schedule_copy(schedule, blocks_at(all, sorted->order[place]), blocks_at(&sorted->blocks, place));
}

static struct buffer bundle_of(const struct placement *placement, const struct blocks *sorted, int node)
{
    return blocks_range(sorted, placement_start(placement, node), placement_start(placement, node + 1));
}

/* The same memory with one block for each node. */
static struct blocks bundles_of(struct schedule *schedule, const struct placement *placement,
                                const struct blocks *sorted)
{
    int nodes = placement->leaders.size;
    MPI_Count *counts;
    struct blocks bundles = schedule_blocks(schedule, blocks_range(sorted, 0, placement->all.size), nodes, &counts);

    for (int node = 0; node < nodes; node++) counts[node] = bundle_of(placement, sorted, node).count;
    schedule_lay_out(&bundles, nodes);
    return bundles;
}

/* ---- Gather and scatter ---- */

/* A leader's part in one. Only the root has memory behind `sorted` and `bundles`. */
struct relay {
    struct sorted sorted;
    struct blocks bundles, own_node;
    enum algorithm across;
};

static struct relay relay_of(struct schedule *schedule, const struct placement *placement, enum collective_kind kind,
                             const struct blocks *all, MPI_Count block_bytes)
{
    int nodes = placement->leaders.size;
    struct relay relay = {.sorted.blocks.first = buffer_of_bytes(NULL, block_bytes)};

    if (all) relay.sorted = sorted_bytes(schedule, placement, all);
    relay.bundles = bundles_of(schedule, placement, &relay.sorted.blocks);
    relay.own_node = schedule_scratch_blocks(schedule, placement->node.size, block_bytes);
    relay.across = choose_rooted(kind, nodes, placement->all.size * block_bytes / nodes);
    return relay;
}

void build_bundled_gather(struct schedule *schedule, const struct placement *placement, struct buffer own,
                          const struct blocks *all, int root)
{
    const struct team *node = &placement->node;
    struct tiers tiers = placement_tiers(placement, root);
    bool is_root = placement->all.rank == root;
    MPI_Count bytes = buffer_size(is_root ? &all->first : &own);
    enum algorithm on_node = choose_rooted(COLL_GATHER, node->size, bytes);

    if (!tiers.leads) {
        build_gather(schedule, node, own, &(struct blocks){0}, tiers.node_root, on_node);
        return;
    }
    struct relay relay = relay_of(schedule, placement, COLL_GATHER, is_root ? all : NULL, bytes);
    build_gather(schedule, node, own, &relay.own_node, tiers.node_root, on_node);
    build_gather(schedule, &tiers.leaders, blocks_range(&relay.own_node, 0, node->size), &relay.bundles,
                 tiers.leaders_root, relay.across);
    unsort(schedule, &relay.sorted, all, placement->all.size);
    free(relay.sorted.order);
}

void build_bundled_scatter(struct schedule *schedule, const struct placement *placement, const struct blocks *all,
                           struct buffer own, int root)
{
    const struct team *node = &placement->node;
    struct tiers tiers = placement_tiers(placement, root);
    bool is_root = placement->all.rank == root;
    MPI_Count bytes = buffer_size(is_root ? &all->first : &own);
    enum algorithm on_node = choose_rooted(COLL_SCATTER, node->size, bytes);

    if (!tiers.leads) {
        build_scatter(schedule, node, &(struct blocks){0}, own, tiers.node_root, on_node);
        return;
    }
    struct relay relay = relay_of(schedule, placement, COLL_SCATTER, is_root ? all : NULL, bytes);
    sort(schedule, &relay.sorted, all, placement->all.size);
    build_scatter(schedule, &tiers.leaders, &relay.bundles, blocks_range(&relay.own_node, 0, node->size),
                  tiers.leaders_root, relay.across);

    /* The root's own block may be in place, and is then not to be written. */
    build_scatter(schedule, node, &relay.own_node, is_root ? blocks_at(&relay.own_node, node->rank) : own,
                  tiers.node_root, on_node);
    if (is_root) schedule_copy(schedule, own, blocks_at(all, root));
    free(relay.sorted.order);
}

/* ---- Allgather and reduce-scatter ---- */

/* The blocks of a team's ranks, which follow one another from `address`. */
static struct blocks blocks_of_team(struct schedule *schedule, const struct team *team, const struct blocks *all,
                                    void *address)
{
    struct blocks blocks = {{address, all->first.count, all->first.type}, NULL};
    MPI_Count *counts;

    if (!all->spread) return blocks;
    blocks = schedule_blocks(schedule, blocks.first, team->size, &counts);
    for (int i = 0; i < team->size; i++) counts[i] = blocks_count(all, team_member(team, i));
    schedule_lay_out(&blocks, team->size);
    return blocks;
}

static enum algorithm choose_on_node(enum collective_kind kind, const struct team *node, const struct blocks *blocks)
{
    return choose_rooted(kind, node->size, blocks_total(blocks, node->size) * blocks->first.type->size / node->size);
}

void build_bundled_allgather(struct schedule *schedule, const struct placement *placement, const struct blocks *all)
{
    const struct team *node = &placement->node;
    struct blocks own_node =
        blocks_of_team(schedule, node, all, bundle_of(placement, all, placement->leaders.rank).address);

    build_gather(schedule, node, blocks_at(&own_node, node->rank), &own_node, 0,
                 choose_on_node(COLL_GATHER, node, &own_node));
    if (node->rank == 0) {
        struct blocks bundles = bundles_of(schedule, placement, all);

        build_allgather(schedule, &placement->leaders, &bundles, NOBODY, ALGORITHM_BRUCK);
    }
    build_bcast_on_node(schedule, node, blocks_range(all, 0, placement->all.size), 0);
}

static void reduce_scatter_among(struct schedule *schedule, const struct team *team, const struct blocks *shares,
                                 struct buffer result)
{
    struct buffer input = blocks_range(shares, 0, team->size);

    build_reduce_scatter(schedule, team, shares, result, choose_reduction(COLL_REDUCE_SCATTER, team->size, &input));
}

/* Each rank gets its node's sums of the shares of its rail, so that all its cores share the work. */
static void reduce_scatter_on_rails(struct schedule *schedule, const struct placement *placement,
                                    const struct team *rail, const struct blocks *shares, struct buffer result)
{
    int size = placement->all.size, rails = placement->node.size;
    int *order = placement->nodes.is_in_blocks ? NEW_ARRAY(int, size) : NULL;

    for (int place = 0; order && place < size; place++) order[place] = place % rail->size * rails + place / rail->size;

    MPI_Count *counts;
    struct sorted sorted = sorted_like(schedule, shares, size, order);
    struct blocks by_rail = schedule_blocks(schedule, sorted.blocks.first, rails, &counts);
    for (int i = 0; i < rails; i++)
        counts[i] = blocks_range(&sorted.blocks, i * rail->size, (i + 1) * rail->size).count;
    schedule_lay_out(&by_rail, rails);
    sort(schedule, &sorted, shares, size);
    free(order);

    struct buffer sums = schedule_scratch(schedule, counts[placement->node.rank], shares->first.type);
    struct blocks own_rail = blocks_of_team(schedule, rail, shares, sums.address);
    reduce_scatter_among(schedule, &placement->node, &by_rail, sums);
    reduce_scatter_among(schedule, rail, &own_rail, result);
}

static void reduce_scatter_by_leaders(struct schedule *schedule, const struct placement *placement,
                                      struct blocks shares, struct buffer result)
{
    const struct team *node = &placement->node, *leaders = &placement->leaders;
    int size = placement->all.size;
    struct buffer sum = build_reduce_on_node(schedule, node, blocks_range(&shares, 0, size), NULL, 0), bundle = {0};

    if (node->rank == 0) {
        shares.first.address = sum.address;

        struct sorted sorted = sorted_like(schedule, &shares, size, placement_order(placement));
        struct blocks bundles = bundles_of(schedule, placement, &sorted.blocks);
        bundle = schedule_scratch(schedule, blocks_count(&bundles, leaders->rank), sum.type);
        sort(schedule, &sorted, &shares, size);
        reduce_scatter_among(schedule, leaders, &bundles, bundle);
        free(sorted.order);
    }
    struct blocks own_node = blocks_of_team(schedule, node, &shares, bundle.address);
    build_scatter(schedule, node, &own_node, result, 0, choose_on_node(COLL_SCATTER, node, &own_node));
}

void build_bundled_reduce_scatter(struct schedule *schedule, const struct placement *placement, struct blocks shares,
                                  struct buffer result)
{
    struct team rail;

    if (placement_rail(placement, &rail))
        reduce_scatter_on_rails(schedule, placement, &rail, &shares, result);
    else
        reduce_scatter_by_leaders(schedule, placement, shares, result);
}

/* ---- Alltoall ---- */

/* On a node of k ranks, the one numbered c carries the bundles for the places c, c + k, c + 2k... of the node order. A
 * bundle has a block from each of the k. Returns this rank's. */
static struct blocks collect_bundles(struct schedule *schedule, const struct placement *placement, const int *order,
                                     const struct blocks *send, MPI_Count bytes)
{
    int size = placement->all.size, carriers = placement->node.size, each = (size + carriers - 1) / carriers;
    struct blocks leaving = schedule_scratch_blocks(schedule, carriers * each, bytes);
    struct blocks arriving = schedule_scratch_blocks(schedule, carriers * each, bytes);

    for (int place = 0; place < size; place++)
        schedule_copy(schedule, blocks_at(&leaving, place % carriers * each + place / carriers),
                      blocks_at(send, rank_in_order(order, place)));
    build_alltoall(schedule, &placement->node, &(struct blocks){blocks_range(&leaving, 0, each), NULL},
                   &(struct blocks){blocks_range(&arriving, 0, each), NULL});
    for (int bundle = 0; placement->node.rank + bundle * carriers < size; bundle++)
        for (int from = 0; from < carriers; from++)
            schedule_copy(schedule, blocks_at(&leaving, bundle * carriers + from),
                          blocks_at(&arriving, from * each + bundle));
    return (struct blocks){blocks_range(&leaving, 0, carriers), NULL};
}

static void send_bundles(struct schedule *schedule, const struct placement *placement, const struct sorted *receive,
                         const struct blocks *bundles, int node)
{
    int carriers = placement->node.size, start = placement_start(placement, node),
        end = placement_start(placement, node + 1);

    for (int place = start + around(placement->node.rank, -(start % carriers), carriers); place < end;
         place += carriers) {
        int to = rank_in_order(receive->order, place);
        struct buffer bundle = blocks_at(bundles, place / carriers);

        if (to == placement->all.rank)
            schedule_copy(schedule, bundle_of(placement, &receive->blocks, node), bundle);
        else
            schedule_send(schedule, &placement->all, to, bundle);
    }
}

static void receive_bundle(struct schedule *schedule, const struct placement *placement, const struct sorted *receive,
                           int node)
{
    int own_place = placement_start(placement, placement->leaders.rank) + placement->node.rank;
    int start = placement_start(placement, node), carriers = placement_start(placement, node + 1) - start;
    int from = rank_in_order(receive->order, start + own_place % carriers);

    if (from != placement->all.rank)
        schedule_receive(schedule, &placement->all, from, bundle_of(placement, &receive->blocks, node));
}

/* A rank exchanges with the ranks of its node, and with one rank of each other node. */
void build_bundled_alltoall(struct schedule *schedule, const struct placement *placement, const struct blocks *send,
                            const struct blocks *receive)
{
    int own = placement->leaders.rank, nodes = placement->leaders.size;
    struct sorted sorted = sorted_bytes(schedule, placement, receive);
    struct blocks bundles = collect_bundles(schedule, placement, sorted.order,
                                            blocks_are_in_place(send) ? receive : send, buffer_size(&receive->first));

    for (int begin = 0; begin < nodes; begin += NODE_WINDOW) {
        int end = MIN(begin + NODE_WINDOW, nodes);

        for (int distance = begin; distance < end; distance++)
            send_bundles(schedule, placement, &sorted, &bundles, around(own, distance, nodes));
        for (int distance = begin; distance < end; distance++)
            receive_bundle(schedule, placement, &sorted, around(own, -distance, nodes));
        schedule_wait(schedule);
    }
    unsort(schedule, &sorted, receive, placement->all.size);
    free(sorted.order);
}
