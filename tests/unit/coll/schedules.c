/* Checks the schedule builders without processes, for right results, rounds and bytes. */
#include "base/memory.h"
#include "base/settings.h"
#include "cluster.h"
#include "support/unit.h"

#include <stdio.h>

/* What docs/collectives.md promises. With L for log2 of the ranks, rounded up, and P for the ranks, a rank goes through
 * at most a L + b P + c rounds, and sends and receives at most (d L + e) times the whole data each way. */
static const struct promise {
    enum collective_kind kind;
    const char *algorithm;
    struct {
        double per_level, per_rank, more;
    } rounds;
    struct {
        double per_level, more, more_with_pairs;
    } volume;
    bool traces_slowly; /* one byte's history takes time in the square of the ranks */
} promises[] = {
    {COLL_BARRIER, "dissemination", {1, 0, 0}, {0, 0, 0}, false},
    {COLL_BCAST, "binomial", {1, 0, 0}, {1, 0, 0}, false},
    {COLL_BCAST, "scatter", {2, 0, 1}, {0, 2, 0}, false},
    {COLL_REDUCE, "binomial", {1, 0, 0}, {1, 0, 0}, false},
    {COLL_REDUCE, "halving", {2, 0, 0}, {0, 2, 1}, false},
    {COLL_REDUCE, "pairwise", {0, 1.0 / 16 + 1.0 / 64, 2}, {0, 2, 0}, true},
    {COLL_ALLREDUCE, "doubling", {1, 0, 1}, {1, 0, 0}, false},
    {COLL_ALLREDUCE, "halving", {2, 0, 0}, {0, 2, 1}, false},
    {COLL_ALLREDUCE, "pairwise", {1, 1.0 / 16, 1}, {0, 2, 0}, true},
    {COLL_REDUCE_SCATTER, "allreduce", {2, 0, 0}, {1, 0, 0}, true},
    {COLL_REDUCE_SCATTER, "halving", {1, 0, 1}, {0, 1, 1.5}, false},
    {COLL_REDUCE_SCATTER, "pairwise", {0, 1.0 / 16, 1}, {0, 1, 0}, true},
    {COLL_ALLGATHER, "bruck", {1, 0, 0}, {0, 1, 0}, false},
    {COLL_ALLGATHER, "ring", {0, 1, -1}, {0, 1, 0}, true},
    {COLL_ALLTOALL, "bruck", {1, 0, 0}, {0.5, 0, 0}, false},
    {COLL_ALLTOALL, "pairwise", {0, 1.0 / 16, 1}, {0, 1, 0}, false},
    {COLL_SCAN, "doubling", {1, 0, 0}, {1, 0, 0}, false},
    {COLL_SCAN, "chain", {0, 1, 1}, {0, 1, 0}, true},
    {COLL_EXSCAN, "doubling", {1, 0, 1}, {1, 1, 0}, false},
    {COLL_EXSCAN, "chain", {0, 1, 1}, {0, 2, 0}, true},
    {COLL_GATHER, "binomial", {1, 0, 0}, {0, 1, 0}, false},
    {COLL_GATHER, "linear", {0, 1.0 / 64, 1}, {0, 1, 0}, false},
    {COLL_SCATTER, "binomial", {1, 0, 0}, {0, 1, 0}, false},
    {COLL_SCATTER, "linear", {0, 1.0 / 64, 1}, {0, 1, 0}, false},
};

static struct world world;
static const char *algorithm;
static uint64_t seed = 1;

static void require(bool holds, const char *what, int rank)
{
    static int complaints;

    CU_ASSERT(holds);
    if (holds || complaints++ > 20) return;
    printf("%s=%s of %lld bytes%s, %d ranks in nodes of %d, root %d: rank %d: %s\n", collective_name(world.kind),
           algorithm, (long long)world.bytes, world.in_place ? " in place" : "", world.size, world.node_size,
           world.root, rank, what);
}

static void enter(const char *forced, struct world entered)
{
    char *list = memory_format("%s=%s", collective_name(entered.kind), algorithm = forced);

    CU_ASSERT_EQUAL(algorithms_force(list), MPI_SUCCESS);
    free(list);
    world = entered;
    world.root = random_below(&seed, world.size);
    world_enter(&world);
}

static bool has_blocks(enum collective_kind kind)
{
    return kind == COLL_REDUCE_SCATTER || kind == COLL_ALLGATHER || kind == COLL_ALLTOALL || kind == COLL_GATHER ||
           kind == COLL_SCATTER;
}

static bool may_be_in_place(enum collective_kind kind)
{
    return kind != COLL_BARRIER && kind != COLL_BCAST && kind != COLL_GATHER && kind != COLL_SCATTER &&
           kind != COLL_REDUCE;
}

static MPI_Count result_bytes(int rank)
{
    if ((world.kind == COLL_REDUCE || world.kind == COLL_GATHER) && rank != world.root) return 0;
    if (world.kind == COLL_BARRIER || (world.kind == COLL_EXSCAN && rank == 0)) return 0;
    if (world.kind == COLL_ALLGATHER || world.kind == COLL_ALLTOALL || world.kind == COLL_GATHER)
        return world.size * world.bytes;
    return world.bytes;
}

/* The documented order: pairs until a power of two is left, and then level by level. It spoils the operands. */
static struct origin by_tree(struct origin *operands, int count)
{
    int pairs = count;

    while (pairs & (pairs - 1)) pairs &= pairs - 1;
    pairs = count == pairs ? count / 2 : count - pairs;
    if (count == 1) return operands[0];
    for (int i = 0; i < count - pairs; i++)
        operands[i] = i < pairs ? origin_combined(operands[2 * i], operands[2 * i + 1]) : operands[i + pairs];
    return by_tree(operands, count - pairs);
}

static struct origin reduced(MPI_Count offset, bool by_node)
{
    struct origin *sums = NEW_ARRAY(struct origin, world.size), *operands = NEW_ARRAY(struct origin, world.size);
    int nodes = 0;

    for (int placed = 0; placed < world.size; nodes++) {
        int count = 0;

        if (!by_node || world.node_size == 1) operands[count++] = origin_of_input(nodes, offset);
        for (int rank = 0; by_node && world.node_size > 1 && rank < world.size; rank++)
            if (world_node_of(rank) == nodes) operands[count++] = origin_of_input(rank, offset);
        sums[nodes] = by_tree(operands, count);
        placed += count;
    }
    struct origin sum = by_tree(sums, nodes);
    free(sums);
    free(operands);
    return sum;
}

static bool is_prefix(struct origin origin, int ranks, MPI_Count offset)
{
    struct origin prefix = origin_of_input(0, offset);

    for (int rank = 1; rank < ranks; rank++) prefix = origin_combined(prefix, origin_of_input(rank, offset));
    return origin.order == prefix.order;
}

static bool is_right(struct origin origin, int rank, MPI_Count offset)
{
    int block = offset / world.bytes;
    MPI_Count within = offset % world.bytes, own = rank * world.bytes + within;
    bool by_node = !settings.reproducible;

    switch (world.kind) {
    case COLL_BCAST: return origin.shape == origin_of_input(world.root, offset).shape;
    case COLL_GATHER:
    case COLL_ALLGATHER: return origin.shape == origin_of_input(block, world.in_place ? offset : within).shape;
    case COLL_SCATTER: return origin.shape == origin_of_input(world.root, own).shape;
    case COLL_ALLTOALL: return origin.shape == origin_of_input(block, own).shape;
    case COLL_SCAN: return is_prefix(origin, rank + 1, offset);
    case COLL_EXSCAN: return is_prefix(origin, rank, offset);
    case COLL_REDUCE_SCATTER: return origin.shape == reduced(own, by_node).shape;
    default: return origin.shape == reduced(offset, by_node).shape;
    }
}

/* Returns the longest chain of messages. */
static int check_byte(int rank, MPI_Count offset)
{
    struct origin origin = world_trace(rank, offset);

    require(is_right(origin, rank, offset), "a wrong byte", rank);
    return origin.hops;
}

static int check_some_byte(int rank)
{
    if (world.kind == COLL_BARRIER) require(world_heard_by(rank) == world.size, "leaves early", rank);
    return result_bytes(rank) ? check_byte(rank, (MPI_Count)(random_next(&seed) % result_bytes(rank))) : 0;
}

static void check_every_rank(void)
{
    require(world_finishes(), "some rank hangs", 0);
    for (int rank = 0; rank < world.size; rank++) {
        require(world_is_careful(rank, result_bytes(rank)), "touches memory that it should not", rank);
        check_some_byte(rank);
        for (MPI_Count offset = 0; world.size <= 9 && world.bytes < 100 && offset < result_bytes(rank); offset++)
            check_byte(rank, offset);
    }
}

static void check_small_jobs(enum collective_kind kind, const char *forced)
{
    for (int size = 1; size <= 35; size++) {
        for (int variant = 0; variant < 4; variant++) {
            enter(forced, (struct world){kind, size, .bytes = 1 + random_below(&seed, has_blocks(kind) ? 3 : 3 * size),
                                         .node_size = variant ? 2 + random_below(&seed, 11) : 1, .mapping = variant % 3,
                                         .in_place = may_be_in_place(kind) && random_below(&seed, 2)});
            check_every_rank();
        }
    }
}

static void small_jobs_are_right_everywhere(void)
{
    for (const struct promise *promise = promises; promise < promises + COUNT_OF(promises); promise++)
        check_small_jobs(promise->kind, promise->algorithm);
    check_small_jobs(COLL_ALLREDUCE, "rails");
    check_small_jobs(COLL_ALLTOALL, "nodes");
    check_small_jobs(COLL_GATHER, "nodes");
    check_small_jobs(COLL_SCATTER, "nodes");
}

static void bundles_are_right_among_many_nodes(void)
{
    static const enum collective_kind kinds[] = {COLL_ALLTOALL, COLL_GATHER, COLL_SCATTER};

    for (int i = 0; i < 9; i++) {
        enter("nodes", (struct world){kinds[i / 3], 61, .bytes = 2, .node_size = 3, .mapping = i % 3});
        check_every_rank();
    }
}

static void long_data_is_right_in_segments(void)
{
    for (int size = 3; size <= 20; size++) {
        for (enum collective_kind kind = COLL_BCAST; kind <= COLL_ALLREDUCE; kind++) {
            enter("auto", (struct world){kind, size, .bytes = (1 << 20) + random_below(&seed, 3 << 20),
                                         .node_size = 2 + size % 4, .mapping = size % 3,
                                         .in_place = may_be_in_place(kind) && size % 2});
            check_every_rank();
        }
    }
}

static void long_data_is_right_on_rails(void)
{
    for (int i = 0; i < 8; i++) {
        int each = i < 6 ? 2 + i : 33;

        enter(i < 6 ? "rails" : "auto",
              (struct world){COLL_ALLREDUCE, (2 + i % 3) * each, .bytes = (each << 19) + random_below(&seed, 4 << 20),
                             .node_size = each, .mapping = i % 2, .in_place = i / 2 % 2});
        check_every_rank();
        require(world_cost_of(world.size - 1).messages_off_node > 0, "is on no rail", world.size - 1);
    }
}

static int levels_of(int size)
{
    int levels = 0;

    while (1 << levels < size) levels++;
    return levels;
}

static void check_cost(const struct promise *promise, int rank, int hops)
{
    int levels = levels_of(world.size);
    double whole = (double)world.bytes * (has_blocks(world.kind) ? world.size : 1);
    double rounds = promise->rounds.per_level * levels + promise->rounds.per_rank * world.size + promise->rounds.more;
    double volume = promise->volume.per_level * levels + promise->volume.more;
    struct cost cost = world_cost_of(rank);

    if (world.size != 1 << levels) volume += promise->volume.more_with_pairs;
    require(MAX(cost.waits, hops) <= rounds, "too many rounds", rank);
    require((double)MAX(cost.bytes_sent, cost.bytes_received) <= volume * whole, "too many bytes", rank);
}

static void large_jobs_keep_their_promises(void)
{
    static const int sizes[] = {100, 513, 4096, 49157, 65536};

    for (const struct promise *promise = promises; promise < promises + COUNT_OF(promises); promise++) {
        for (const int *size = sizes; size < sizes + COUNT_OF(sizes); size++) {
            bool is_cut = promise->volume.per_level == 0;

            enter(promise->algorithm,
                  (struct world){promise->kind, *size, .bytes = is_cut && !has_blocks(promise->kind) ? *size : 1,
                                 .node_size = 1});

            int traced =
                world.kind == COLL_REDUCE || world.kind == COLL_GATHER ? world.root : random_below(&seed, *size);
            check_cost(promise, traced, promise->traces_slowly && *size > 1000 ? 0 : check_some_byte(traced));
            check_cost(promise, 0, 0);
            check_cost(promise, *size - 1, 0);
            check_cost(promise, world.root, 0);
        }
    }
}

static void defaults_take_few_rounds_when_short(void)
{
    for (const struct promise *promise = promises; promise < promises + COUNT_OF(promises); promise++) {
        if (promise > promises && promise->kind == promise[-1].kind) continue;
        enter("auto", (struct world){promise->kind, 60000, .bytes = 1, .node_size = 1});
        require(world_cost_of(world.root).waits <= 2 * levels_of(world.size), "too many rounds", world.root);
    }
}

static void defaults_move_few_bytes_when_long(void)
{
    for (const struct promise *promise = promises + 1; promise < promises + COUNT_OF(promises); promise++) {
        for (int size = 2; size <= 33 && promise->kind != promise[-1].kind; size++) {
            MPI_Count whole = size << 20;

            enter("auto", (struct world){promise->kind, size, .bytes = has_blocks(promise->kind) ? 1 << 20 : whole,
                                         .node_size = 1});

            struct cost cost = world_cost_of(world.root);
            require(MAX(cost.bytes_sent, cost.bytes_received) <= 2 * whole, "too many bytes", world.root);
            check_some_byte(world.root);
        }
    }
}

static void one_rank_speaks_for_each_node(void)
{
    static const enum collective_kind kinds[] = {COLL_BARRIER,   COLL_BCAST,     COLL_REDUCE,
                                                 COLL_ALLREDUCE, COLL_ALLGATHER, COLL_SCATTER};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        int speakers = 0;

        enter("auto", (struct world){kinds[i], 65536, .bytes = 1, .node_size = 128, .mapping = i % 2});
        check_some_byte(world.root);
        for (int rank = 0; rank < world.size; rank++)
            if (world_node_of(rank) == world_node_of(world.root)) speakers += world_cost_of(rank).messages_off_node > 0;
        require(speakers == (kinds[i] != COLL_REDUCE), "several ranks of its node talk to others", world.root);
    }
}

static void an_alltoall_has_one_partner_on_each_other_node(void)
{
    enter("auto", (struct world){COLL_ALLTOALL, 65536, .bytes = 1024, .node_size = 128});

    struct cost cost = world_cost_of(world.root);
    CU_ASSERT_EQUAL(cost.messages_off_node, 511);
    CU_ASSERT_EQUAL(cost.bytes_off_node, (65536 - 128) * 1024);
}

static double simulated(const char *forced, struct world entered)
{
    enter(forced, entered);
    return cluster_time(&world);
}

static void the_model_gives_what_it_states(void)
{
    struct world two = {COLL_BCAST, 2, .bytes = 1250000, .node_size = 1};

    /* The overhead, an offer, an answer, and the data with its gap and latency. */
    CU_ASSERT_DOUBLE_EQUAL(simulated("auto", two), 0.15 + 1.5 + 1.5 + 0.05 + 100 + 1.5, 1e-6);
}

static void defaults_are_near_the_best_on_the_model(void)
{
    for (const struct promise *promise = promises; promise < promises + COUNT_OF(promises); promise++) {
        for (MPI_Count bytes = 8; bytes <= (has_blocks(promise->kind) ? 1 << 15 : 1 << 21); bytes *= 64) {
            struct world cluster = {promise->kind, 128, .bytes = bytes, .node_size = 16};
            double forced = simulated(promise->algorithm, cluster);

            require(simulated("auto", cluster) <= 2 * forced, "another algorithm is twice as fast", 0);
        }
    }
}

static void reproducible_reductions_ignore_placement(void)
{
    settings.reproducible = true;
    for (int size = 2; size <= 40; size++) {
        for (enum collective_kind kind = COLL_REDUCE; kind <= COLL_REDUCE_SCATTER; kind++) {
            enter("auto", (struct world){kind, size, .bytes = 1 << random_below(&seed, 19), .node_size = 3,
                                         .mapping = size % 2});
            check_some_byte(world.root);
        }
        enter("auto", (struct world){COLL_SCAN, size, .bytes = 1, .node_size = 1});

        uint64_t when_short = world_trace(size - 1, 0).shape;
        enter("auto", (struct world){COLL_SCAN, size, .bytes = 4 << 20, .node_size = 3});
        require(world_trace(size - 1, 0).shape == when_short, "depends on the length", size - 1);
    }
    settings.reproducible = false;
}

static void offsets_pass_4_gib(void)
{
    static const enum collective_kind kinds[] = {COLL_BCAST, COLL_ALLGATHER, COLL_ALLTOALL, COLL_GATHER, COLL_SCATTER};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        enter("auto", (struct world){kinds[i], 11, .bytes = INT64_C(5) << 30 | 3, .node_size = 4});
        check_every_rank();
    }
}

UNIT_TESTS(UNIT(small_jobs_are_right_everywhere), UNIT(large_jobs_keep_their_promises),
           UNIT(defaults_take_few_rounds_when_short), UNIT(defaults_move_few_bytes_when_long),
           UNIT(one_rank_speaks_for_each_node), UNIT(reproducible_reductions_ignore_placement),
           UNIT(offsets_pass_4_gib), UNIT(bundles_are_right_among_many_nodes), UNIT(long_data_is_right_in_segments),
           UNIT(long_data_is_right_on_rails), UNIT(an_alltoall_has_one_partner_on_each_other_node),
           UNIT(the_model_gives_what_it_states), UNIT(defaults_are_near_the_best_on_the_model))
