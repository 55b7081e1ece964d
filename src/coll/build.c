/* The collectives of an intracommunicator. On several nodes, one rank of each speaks for it where that saves
 * messages between them. */
#include "coll/build.h"

#include "base/settings.h"

static void bcast_on_node(struct schedule *schedule, const struct team *node, struct buffer data, int root)
{
    if (schedule->arena)
        schedule_shared(schedule, STEP_SHARED_BCAST, root, data, (struct buffer){0});
    else
        build_bcast(schedule, node, data, root);
}

/* Returns where the node's result is, at its root. That is `result` if there is one. */
static struct buffer reduce_on_node(struct schedule *schedule, const struct team *node, struct buffer input,
                                    const struct buffer *result, int root)
{
    if (node->size == 1) return input;

    bool leads = node->rank == root;
    struct buffer sum = !leads   ? buffer_slice(&input, 0, 0)
                        : result ? *result
                                 : schedule_scratch(schedule, input.count, input.type);
    if (schedule->arena)
        schedule_shared(schedule, STEP_SHARED_REDUCE, root, sum, input);
    else
        build_reduce(schedule, node, input, leads ? &sum : NULL, root);
    return sum;
}

/* Tiers change the order of the operands, and tie their grouping to the placement. */
static bool reduces_in_tiers(const struct schedule *schedule, const struct placement *placement)
{
    return placement->tiered && (!schedule->op || (schedule->op->commutative && !settings.reproducible));
}

static void barrier(struct schedule *schedule, const struct placement *placement)
{
    struct buffer nothing = buffer_of_bytes(NULL, 0);

    schedule->sends_empty = true;
    if (!placement->tiered) {
        build_barrier(schedule, &placement->all);
        return;
    }
    reduce_on_node(schedule, &placement->node, nothing, NULL, 0);
    if (placement->node.rank == 0) build_barrier(schedule, &placement->leaders);
    bcast_on_node(schedule, &placement->node, nothing, 0);
}

void build_tiered_bcast(struct schedule *schedule, const struct placement *placement, struct buffer data, int root)
{
    if (!placement->tiered) {
        build_bcast(schedule, &placement->all, data, root);
        return;
    }
    struct tiers tiers = placement_tiers(placement, root);
    if (tiers.leads) build_bcast(schedule, &tiers.leaders, data, tiers.leaders_root);
    bcast_on_node(schedule, &placement->node, data, tiers.node_root);
}

void build_tiered_reduce(struct schedule *schedule, const struct placement *placement, struct buffer input,
                         const struct buffer *result, int root)
{
    if (!reduces_in_tiers(schedule, placement)) {
        build_reduce(schedule, &placement->all, input, result, root);
        return;
    }
    struct tiers tiers = placement_tiers(placement, root);
    struct buffer sum = reduce_on_node(schedule, &placement->node, input, result, tiers.node_root);
    if (tiers.leads) build_reduce(schedule, &tiers.leaders, sum, result, tiers.leaders_root);
}

static void allreduce(struct schedule *schedule, const struct placement *placement, struct buffer input,
                      struct buffer result)
{
    const struct team *all = &placement->all, *leaders = &placement->leaders;

    if (!reduces_in_tiers(schedule, placement)) {
        build_allreduce(schedule, all, input, result, choose_reduction(COLL_ALLREDUCE, all->size, &input));
        return;
    }
    struct buffer sum = reduce_on_node(schedule, &placement->node, input, &result, 0);
    if (placement->node.rank == 0)
        build_allreduce(schedule, leaders, sum, result, choose_reduction(COLL_ALLREDUCE, leaders->size, &input));
    bcast_on_node(schedule, &placement->node, result, 0);
}

struct blocks build_shares(struct schedule *schedule, const struct blocks *input, int size)
{
    if (!input->spread) return *input;

    MPI_Count *counts;
    struct blocks shares = schedule_blocks(schedule, input->first, size, &counts);
    for (int i = 0; i < size; i++) counts[i] = blocks_count(input, i);
    schedule_lay_out(&shares, size);
    return shares;
}

/* A short one is an allreduce, of which each rank keeps its share. */
static void reduce_scatter(struct schedule *schedule, const struct collective *call, const struct placement *placement)
{
    const struct team *all = &placement->all;
    struct blocks shares = build_shares(schedule, &call->send, all->size);
    struct buffer input = blocks_range(&shares, 0, all->size);
    enum algorithm algorithm = choose_reduction(COLL_REDUCE_SCATTER, all->size, &input);

    if (algorithm != ALGORITHM_ALLREDUCE) {
        build_reduce_scatter(schedule, all, &shares, call->receive.first, algorithm);
        return;
    }
    struct buffer sum = all->size > 1 ? schedule_scratch(schedule, input.count, input.type) : input;
    allreduce(schedule, placement, input, sum);
    shares.first.address = sum.address;
    schedule_copy(schedule, call->receive.first, blocks_at(&shares, all->rank));
}

/* This rank's data in a gather, scatter or allgather: its own buffer, or its block among `all`. */
static struct buffer own_block(const struct blocks *own, const struct blocks *all, int rank)
{
    return blocks_are_in_place(own) ? blocks_at(all, rank) : own->first;
}

static bool follow_one_another(const struct blocks *blocks, int size)
{
    for (int i = 1; blocks->spread && i < size; i++)
        if (blocks_start(blocks, i) != blocks_start(blocks, i - 1) + blocks_count(blocks, i - 1)) return false;
    return true;
}

/* The blocks follow one another, and so do each node's ranks. */
static void tiered_allgather(struct schedule *schedule, const struct placement *placement, const struct blocks *all)
{
    const struct team *node = &placement->node, *leaders = &placement->leaders;
    int size = placement->all.size;

    if (node->rank > 0) {
        schedule_send(schedule, node, 0, blocks_at(all, placement->all.rank));
        schedule_wait(schedule);
    } else {
        MPI_Count *counts;
        struct blocks by_node = schedule_blocks(schedule, blocks_range(all, 0, size), leaders->size, &counts);

        for (int i = 1; i < node->size; i++) schedule_receive(schedule, node, i, blocks_at(all, node->members[i]));
        schedule_wait(schedule);
        for (int i = 0; i < leaders->size; i++)
            counts[i] =
                blocks_range(all, leaders->members[i], i + 1 < leaders->size ? leaders->members[i + 1] : size).count;
        schedule_lay_out(&by_node, leaders->size);
        build_allgather(schedule, leaders, &by_node, NOBODY, ALGORITHM_BRUCK);
    }
    bcast_on_node(schedule, node, blocks_range(all, 0, size), 0);
}

static void allgather(struct schedule *schedule, const struct collective *call, const struct placement *placement)
{
    int rank = placement->all.rank, size = placement->all.size;
    const struct blocks *receive = &call->receive;
    MPI_Count bytes = blocks_total(receive, size) * receive->first.type->size;
    enum algorithm algorithm = choose_allgather(size, bytes);
    bool staged = algorithm == ALGORITHM_BRUCK && !follow_one_another(receive, size);
    struct blocks all = *receive;

    if (staged) {
        MPI_Count *counts;

        all = schedule_blocks(schedule, schedule_scratch_bytes(schedule, bytes), size, &counts);
        for (int i = 0; i < size; i++) counts[i] = blocks_size(receive, i);
        schedule_lay_out(&all, size);
    }
    schedule_copy(schedule, blocks_at(&all, rank), own_block(&call->send, receive, rank));
    if (algorithm == ALGORITHM_BRUCK && placement->tiered && placement->in_blocks)
        tiered_allgather(schedule, placement, &all);
    else
        build_allgather(schedule, &placement->all, &all, NOBODY, algorithm);
    for (int i = 0; staged && i < size; i++) schedule_copy(schedule, blocks_at(receive, i), blocks_at(&all, i));
}

static void gather(struct schedule *schedule, const struct collective *call, const struct team *team)
{
    struct buffer own = own_block(&call->send, &call->receive, team->rank);

    build_gather(schedule, team, own, &call->receive, call->root,
                 choose_rooted(call->kind, team->size, buffer_size(&own)));
}

static void scatter(struct schedule *schedule, const struct collective *call, const struct team *team)
{
    struct buffer own = own_block(&call->receive, &call->send, team->rank);
    MPI_Count bytes = team->rank == call->root ? blocks_size(&call->send, call->root) : buffer_size(&own);

    build_scatter(schedule, team, &call->send, own, call->root, choose_rooted(call->kind, team->size, bytes));
}

void build_collective(struct schedule *schedule, const struct collective *call, const struct placement *placement)
{
    const struct team *all = &placement->all;
    const struct buffer *send = &call->send.first, *receive = &call->receive.first;

    schedule->exact = call->op || call->kind == COLL_BCAST;
    switch (call->kind) {
    case COLL_BARRIER: barrier(schedule, placement); break;
    case COLL_BCAST: build_tiered_bcast(schedule, placement, *receive, call->root); break;
    case COLL_REDUCE:
        build_tiered_reduce(schedule, placement, *send, all->rank == call->root ? receive : NULL, call->root);
        break;
    case COLL_ALLREDUCE: allreduce(schedule, placement, *send, *receive); break;
    case COLL_REDUCE_SCATTER: reduce_scatter(schedule, call, placement); break;
    case COLL_ALLGATHER: allgather(schedule, call, placement); break;
    case COLL_ALLTOALL: build_alltoall(schedule, all, &call->send, &call->receive); break;
    case COLL_SCAN: build_scan(schedule, all, *send, *receive); break;
    case COLL_EXSCAN: build_exscan(schedule, all, *send, *receive); break;
    case COLL_GATHER:
    case COLL_GATHERV: gather(schedule, call, all); break;
    case COLL_SCATTER:
    case COLL_SCATTERV: scatter(schedule, call, all); break;
    default: build_neighbourhood(schedule, call, all); break;
    }
}
