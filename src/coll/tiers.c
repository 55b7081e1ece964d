/* Collectives in tiers: the ranks of each node work together, and one of them speaks for it to the other nodes.
 * On rails each speaks for a share of the data. */
#include "coll/arena.h"
#include "coll/build.h"

#include "base/settings.h"

/* Long data goes in segments, so that one crosses the network while others are dealt with on the node. */
enum { LEAST_SEGMENT = 256 * KIB, LEAST_SEGMENT_PER_NODE = 8 * KIB, MOST_SEGMENTS = 16 };

void build_bcast_on_node(struct schedule *schedule, const struct team *node, struct buffer data, int root)
{
    if (schedule->arena)
        schedule_shared(schedule, STEP_SHARED_BCAST, root, data, (struct buffer){0});
    else
        build_bcast(schedule, node, data, root);
}

static bool arena_reduces(const struct schedule *schedule, const struct buffer *input)
{
    const struct arena *arena = schedule->arena;

    return arena && (arena_is_flat(arena) || (size_t)buffer_size(input) <= arena->cell_bytes);
}

/* A tree of ranks brings the result only to the first. */
static void reduce_in_arena(struct schedule *schedule, const struct team *node, struct buffer input, struct buffer sum,
                            int root)
{
    if (!root || arena_is_flat(schedule->arena)) {
        schedule_shared(schedule, STEP_SHARED_REDUCE, root, sum, input);
        return;
    }
    struct buffer first = node->rank ? buffer_slice(&input, 0, 0) : schedule_scratch(schedule, input.count, input.type);
    schedule_shared(schedule, STEP_SHARED_REDUCE, 0, first, input);
    if (node->rank == 0) schedule_send(schedule, node, root, first);
    if (node->rank == root) schedule_receive(schedule, node, 0, sum);
    schedule_wait(schedule);
}

struct buffer build_reduce_on_node(struct schedule *schedule, const struct team *node, struct buffer input,
                                   const struct buffer *result, int root)
{
    if (node->size == 1) return input;

    bool leads = node->rank == root;
    struct buffer sum = !leads   ? buffer_slice(&input, 0, 0)
                        : result ? *result
                                 : schedule_scratch(schedule, input.count, input.type);
    if (arena_reduces(schedule, &input))
        reduce_in_arena(schedule, node, input, sum, root);
    else
        build_reduce(schedule, node, input, leads ? &sum : NULL, root);
    return sum;
}

/* Tiers change the order of the operands, and tie their grouping to the placement. */
bool reduces_by_node(const struct schedule *schedule, const struct placement *placement)
{
    return placement->tiered && (!schedule->op || (schedule->op->commutative && !settings.reproducible));
}

/* On one node the tiers are only the way into its arena. */
static bool reduces_in_tiers(const struct schedule *schedule, const struct placement *placement,
                             const struct buffer *input)
{
    return placement->tiered ? reduces_by_node(schedule, placement) : arena_reduces(schedule, input);
}

/* A broadcast, a reduction or an allreduce on its way through the tiers. */
struct passage {
    struct schedule *schedule;
    const struct team *node;
    struct tiers tiers;
    enum collective_kind kind;
    struct buffer input;
    const struct buffer *result; /* NULL on a rank that gets none */
    int segments;
    bool is_on_rails;
};

static struct buffer segment_of(const struct passage *passage, const struct buffer *whole, int segment)
{
    MPI_Count begin = even_cut(whole->count, passage->segments, segment);

    return buffer_slice(whole, begin, even_cut(whole->count, passage->segments, segment + 1) - begin);
}

static struct buffer reduce_to_share(const struct passage *passage, struct buffer input)
{
    const struct team *node = passage->node;
    struct blocks shares = schedule_even_blocks(passage->schedule, input, node->size);
    struct buffer sum = schedule_scratch(passage->schedule, blocks_count(&shares, node->rank), input.type);

    build_reduce_scatter(passage->schedule, node, &shares, sum, choose_reduction(COLL_ALLREDUCE, node->size, &input));
    return sum;
}

/* The part of a result that this rank's way across gives. */
static struct buffer own_part(const struct passage *passage, struct buffer result)
{
    if (!passage->is_on_rails) return result;

    struct blocks shares = schedule_even_blocks(passage->schedule, result, passage->node->size);
    return blocks_at(&shares, passage->node->rank);
}

/* Returns where the leader has the node's part. */
static struct buffer go_up(const struct passage *passage, struct buffer input, const struct buffer *result)
{
    if (passage->kind == COLL_BCAST) return input;
    if (passage->is_on_rails) return reduce_to_share(passage, input);
    return build_reduce_on_node(passage->schedule, passage->node, input, result, passage->tiers.node_root);
}

static void go_across(const struct passage *passage, struct buffer part, const struct buffer *result)
{
    const struct team *leaders = &passage->tiers.leaders;
    struct schedule *schedule = passage->schedule;

    if (passage->kind == COLL_BCAST)
        build_bcast(schedule, leaders, part, passage->tiers.leaders_root);
    else if (passage->kind == COLL_REDUCE)
        build_reduce(schedule, leaders, part, result, passage->tiers.leaders_root);
    else
        build_allreduce(schedule, leaders, part, own_part(passage, *result),
                        choose_reduction(COLL_ALLREDUCE, leaders->size, &part));
}

static void go_down(const struct passage *passage, struct buffer result)
{
    const struct team *node = passage->node;

    if (passage->is_on_rails) {
        struct blocks shares = schedule_even_blocks(passage->schedule, result, node->size);

        build_allgather(passage->schedule, node, &shares, NOBODY, choose_allgather(node->size, buffer_size(&result)));
    } else if (passage->kind != COLL_REDUCE) {
        build_bcast_on_node(passage->schedule, node, result, passage->tiers.node_root);
    }
}

/* While segment i goes across, segment i - 1 goes down and segment i + 1 up. */
static NOINLINE void pass_in_segments(const struct passage *passage)
{
    struct schedule *schedule = passage->schedule;
    struct buffer result = {0}, earlier;

    for (int i = 0; i < passage->segments; i++) {
        earlier = result;
        if (passage->result) result = segment_of(passage, passage->result, i);

        struct buffer part = go_up(passage, segment_of(passage, &passage->input, i), passage->result ? &result : NULL);
        if (passage->tiers.leads) {
            if (i) schedule_join(schedule);

            int fork = schedule_fork(schedule);
            go_across(passage, part, passage->result ? &result : NULL);
            schedule_end_fork(schedule, fork);
        }
        if (i) go_down(passage, earlier);
    }
    if (passage->tiers.leads) schedule_join(schedule);
    go_down(passage, result);
}

static int segments_for(const struct placement *placement, const struct buffer *data)
{
    MPI_Count least = MAX(LEAST_SEGMENT, (MPI_Count)placement->leaders.size * LEAST_SEGMENT_PER_NODE);

    if (buffer_size(data) < 2 * least || !placement->tiered) return 1;
    return (int)MIN(MIN(buffer_size(data) / least, MOST_SEGMENTS), data->count);
}

/* A node that is too big for a flat arena has no quick way to bring long data to one rank. */
static bool rails_pay(const struct placement *placement, const struct buffer *input)
{
    int each = placement->all.size / placement->leaders.size;

    return forced_algorithms[COLL_ALLREDUCE] == ALGORITHM_RAILS ||
           (each > FLAT_MOST_RANKS && buffer_size(input) > SMALL_CELL_BYTES);
}

static void pass_through(struct schedule *schedule, const struct placement *placement, enum collective_kind kind,
                         struct buffer input, const struct buffer *result, int root)
{
    struct passage passage = {schedule, &placement->node, placement_tiers(placement, root), kind,
                              input,    result,           segments_for(placement, &input),  false};
    struct team rail;

    if (kind == COLL_ALLREDUCE && placement->tiered && rails_pay(placement, &input) &&
        placement_rail(placement, &rail)) {
        struct buffer share = buffer_slice(&input, 0, input.count / placement->node.size);

        passage.tiers = (struct tiers){.leaders = rail, .leads = true};
        passage.segments = segments_for(placement, &share);
        passage.is_on_rails = true;
    }
    if (passage.segments > 1) {
        pass_in_segments(&passage);
        return;
    }
    struct buffer part = go_up(&passage, input, result);
    if (passage.tiers.leads) go_across(&passage, part, result);
    if (result) go_down(&passage, *result);
}

void build_tiered_barrier(struct schedule *schedule, const struct placement *placement)
{
    struct buffer nothing = buffer_of_bytes(NULL, 0);

    schedule->sends_empty = true;
    if (!placement->tiered && !schedule->arena) {
        build_barrier(schedule, &placement->all);
        return;
    }
    build_reduce_on_node(schedule, &placement->node, nothing, NULL, 0);
    if (placement->node.rank == 0) build_barrier(schedule, &placement->leaders);
    build_bcast_on_node(schedule, &placement->node, nothing, 0);
}

static NOINLINE void bcast_in_tiers(struct schedule *schedule, const struct placement *placement, struct buffer data,
                                    int root)
{
    struct buffer bytes = buffer_of_bytes(NULL, buffer_size(&data));

    /* Segments are cut from the packed form, since the ranks' datatypes may differ. */
    if (segments_for(placement, &bytes) == 1) {
        pass_through(schedule, placement, COLL_BCAST, data, &data, root);
        return;
    }
    bool is_root = placement->all.rank == root;
    struct buffer packed = build_packed(schedule, data, is_root);
    pass_through(schedule, placement, COLL_BCAST, packed, &packed, root);
    if (!is_root) build_unpack(schedule, data, packed);
}

void build_tiered_bcast(struct schedule *schedule, const struct placement *placement, struct buffer data, int root)
{
    if (placement->tiered || schedule->arena)
        bcast_in_tiers(schedule, placement, data, root);
    else
        build_bcast(schedule, &placement->all, data, root);
}

void build_tiered_reduce(struct schedule *schedule, const struct placement *placement, struct buffer input,
                         const struct buffer *result, int root)
{
    if (reduces_in_tiers(schedule, placement, &input))
        pass_through(schedule, placement, COLL_REDUCE, input, result, root);
    else
        build_reduce(schedule, &placement->all, input, result, root);
}

void build_tiered_allreduce(struct schedule *schedule, const struct placement *placement, struct buffer input,
                            struct buffer result)
{
    const struct team *all = &placement->all;

    if (reduces_in_tiers(schedule, placement, &input))
        pass_through(schedule, placement, COLL_ALLREDUCE, input, &result, 0);
    else
        build_allreduce(schedule, all, input, result, choose_reduction(COLL_ALLREDUCE, all->size, &input));
}
