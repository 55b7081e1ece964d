/* The collectives of an intracommunicator: which way each call goes. */
#include "coll/build.h"

/* The longest blocks that travel in their node's bundle. The model of docs/collectives.md gave these numbers. */
enum { LONGEST_BUNDLED_ROOTED = 8 * KIB, LONGEST_BUNDLED_ALLTOALL = 4 * KIB };

/* A bundle saves the node's adapter a message for each block, and costs each rank two more copies of it. Tiny ones to
 * many nodes lose to Bruck's few rounds. */
static bool alltoall_bundles_pay(const struct placement *placement, MPI_Count bytes)
{
    MPI_Count nodes = placement->leaders.size, each = placement->all.size / nodes;

    return bytes <= MIN(64 * each, LONGEST_BUNDLED_ALLTOALL) && (bytes * each >= 64 || nodes <= 64);
}

static bool is_bundled(enum collective_kind kind, const struct placement *placement, bool pays)
{
    enum algorithm forced = forced_algorithms[kind];

    return placement->tiered && (forced == ALGORITHM_NODES || (forced <= ALGORITHM_SHARED && pays));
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
        if (reduces_by_node(schedule, placement))
            build_bundled_reduce_scatter(schedule, placement, shares, call->receive.first);
        else
            build_reduce_scatter(schedule, all, &shares, call->receive.first, algorithm);
        return;
    }
    struct buffer sum = all->size > 1 ? schedule_scratch(schedule, input.count, input.type) : input;
    build_tiered_allreduce(schedule, placement, input, sum);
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
    if (algorithm == ALGORITHM_BRUCK && (placement->tiered || schedule->arena) && placement->nodes.is_in_blocks)
        build_bundled_allgather(schedule, placement, &all);
    else
        build_allgather(schedule, &placement->all, &all, NOBODY, algorithm);
    for (int i = 0; staged && i < size; i++) schedule_copy(schedule, blocks_at(receive, i), blocks_at(&all, i));
}

static void alltoall(struct schedule *schedule, const struct collective *call, const struct placement *placement)
{
    MPI_Count bytes = buffer_size(&call->receive.first);

    if (placement->tiered && !call->receive.spread &&
        is_bundled(COLL_ALLTOALL, placement, alltoall_bundles_pay(placement, bytes)))
        build_bundled_alltoall(schedule, placement, &call->send, &call->receive);
    else
        build_alltoall(schedule, &placement->all, &call->send, &call->receive);
}

/* Of the v forms only the root knows the sizes, so no other rank can relay blocks. */
static void gather(struct schedule *schedule, const struct collective *call, const struct placement *placement)
{
    const struct team *team = &placement->all;
    struct buffer own = own_block(&call->send, &call->receive, team->rank);
    MPI_Count bytes = buffer_size(&own);

    if (is_bundled(call->kind, placement, call->kind == COLL_GATHER && bytes <= LONGEST_BUNDLED_ROOTED))
        build_bundled_gather(schedule, placement, own, &call->receive, call->root);
    else
        build_gather(schedule, team, own, &call->receive, call->root, choose_rooted(call->kind, team->size, bytes));
}

static void scatter(struct schedule *schedule, const struct collective *call, const struct placement *placement)
{
    const struct team *team = &placement->all;
    struct buffer own = own_block(&call->receive, &call->send, team->rank);
    MPI_Count bytes = team->rank == call->root ? blocks_size(&call->send, call->root) : buffer_size(&own);

    if (is_bundled(call->kind, placement, call->kind == COLL_SCATTER && bytes <= LONGEST_BUNDLED_ROOTED))
        build_bundled_scatter(schedule, placement, &call->send, own, call->root);
    else
        build_scatter(schedule, team, &call->send, own, call->root, choose_rooted(call->kind, team->size, bytes));
}

void build_collective(struct schedule *schedule, const struct collective *call, const struct placement *placement)
{
    const struct team *all = &placement->all;
    const struct buffer *send = &call->send.first, *receive = &call->receive.first;

    schedule->exact = call->op || call->kind == COLL_BCAST;
    switch (call->kind) {
    case COLL_BARRIER: build_tiered_barrier(schedule, placement); break;
    case COLL_BCAST: build_tiered_bcast(schedule, placement, *receive, call->root); break;
    case COLL_REDUCE:
        build_tiered_reduce(schedule, placement, *send, all->rank == call->root ? receive : NULL, call->root);
        break;
    case COLL_ALLREDUCE: build_tiered_allreduce(schedule, placement, *send, *receive); break;
    case COLL_REDUCE_SCATTER: reduce_scatter(schedule, call, placement); break;
    case COLL_ALLGATHER: allgather(schedule, call, placement); break;
    case COLL_ALLTOALL: alltoall(schedule, call, placement); break;
    case COLL_SCAN: build_scan(schedule, all, *send, *receive); break;
    case COLL_EXSCAN: build_exscan(schedule, all, *send, *receive); break;
    case COLL_GATHER:
    case COLL_GATHERV: gather(schedule, call, placement); break;
    case COLL_SCATTER:
    case COLL_SCATTERV: scatter(schedule, call, placement); break;
    default: build_neighbourhood(schedule, call, all); break;
    }
}
