#include "world.h"

#include "base/memory.h"
#include "support/random.h"

/* Addresses that are never touched, and that no allocator gives out. */
#define INPUT (UINT64_C(1) << 60)
#define RESULT (UINT64_C(1) << 61)

static struct world world;
static int *nodes;
static struct layout layout;

static uint64_t mixed(uint64_t value)
{
    return random_next(&value);
}

int world_node_of(int rank)
{
    return nodes[rank];
}

void world_enter(const struct world *entered)
{
    int count = (entered->size + entered->node_size - 1) / entered->node_size;

    world = *entered;
    nodes = memory_resize(nodes, world.size, sizeof *nodes);
    for (int rank = 0; rank < world.size; rank++)
        nodes[rank] = world.mapping == IN_BLOCKS ? rank / world.node_size
                      : world.mapping == CYCLIC  ? rank % count
                                                 : (int)(mixed(rank + world.size) % count);
    layout_free(&layout);
    layout = layout_of_hosts(nodes, world.size);
    for (int rank = 0; rank < world.size; rank++) nodes[rank] = layout_node_of(&layout, rank);
}

static struct placement *placement_of(int rank)
{
    if (world.ignores_nodes) return placement_new(rank, layout_of_one_node(world.size));
    return placement_new(rank, layout.run ? layout : layout_of_hosts(nodes, world.size));
}

static bool is_reduction(void)
{
    return world.kind == COLL_REDUCE || world.kind == COLL_ALLREDUCE || world.kind == COLL_REDUCE_SCATTER ||
           world.kind == COLL_SCAN || world.kind == COLL_EXSCAN;
}

void world_build(int rank, struct schedule *schedule)
{
    static struct op sum = {.commutative = true};
    struct placement *placement = placement_of(rank);
    struct collective call = {.kind = world.kind, .root = world.root, .op = is_reduction() ? &sum : NULL};

    call.send.first = buffer_of_bytes((void *)INPUT, world.bytes);
    call.receive.first = buffer_of_bytes((void *)RESULT, world.bytes);
    if (world.in_place) call.send.first.address = is_reduction() ? (void *)RESULT : MPI_IN_PLACE;
    schedule_init(schedule, call.op, NULL);
    build_collective(schedule, &call, placement);
    object_release(placement);
    if (schedule->error) abort();
}

struct origin origin_of_input(int rank, MPI_Count offset)
{
    uint64_t name = mixed(mixed(rank) + offset);

    return (struct origin){name, name, 0x2545f4914f6cdd1d, 0};
}

struct origin origin_combined(struct origin left, struct origin right)
{
    return (struct origin){mixed(mixed(left.shape) + right.shape), left.order * right.weight + right.order,
                           left.weight * right.weight, MAX(left.hops, right.hops)};
}

static bool is_transfer(const struct step *step)
{
    return step->kind == STEP_SEND || step->kind == STEP_RECEIVE;
}

static bool writes(const struct step *step)
{
    return step->kind != STEP_SEND && step->kind != STEP_WAIT;
}

/* The step of the peer's schedule that matches step `index` of `rank`, or -1. */
static int counterpart(const struct schedule *own, int rank, int index, const struct schedule *peers)
{
    const struct step *step = &own->steps[index];
    int earlier = 0;

    for (int i = 0; i < index; i++) earlier += own->steps[i].kind == step->kind && own->steps[i].peer == step->peer;
    for (int i = 0; i < peers->count; i++) {
        const struct step *other = &peers->steps[i];

        if (is_transfer(other) && other->kind != step->kind && other->peer == rank && earlier-- == 0)
            return other->data.count == step->data.count ? i : -1;
    }
    return -1;
}

static struct origin trace(const struct schedule *schedule, int rank, int before, uintptr_t address);

static struct origin trace_message(const struct schedule *schedule, int rank, int index, uintptr_t offset)
{
    int peer = schedule->steps[index].peer;
    struct schedule *peers = memory_allocate(sizeof *peers);
    struct origin origin = {0};

    world_build(peer, peers);

    int send = counterpart(schedule, rank, index, peers);
    if (send >= 0) origin = trace(peers, peer, send, (uintptr_t)peers->steps[send].data.address + offset);
    origin.hops++;
    schedule_clear(peers);
    free(peers);
    return origin;
}

/* What is at an address when the steps up to `before` are done. Memory that nothing has written gives zeros. */
static struct origin trace(const struct schedule *schedule, int rank, int before, uintptr_t address)
{
    for (int i = before - 1; i >= 0; i--) {
        const struct step *step = &schedule->steps[i];
        uintptr_t offset = address - (uintptr_t)step->data.address;

        if (!writes(step) || offset >= (uintptr_t)(step->kind == STEP_COPY ? step->source : step->data).count) continue;
        if (step->kind == STEP_RECEIVE) return trace_message(schedule, rank, i, offset);

        struct origin source = trace(schedule, rank, i, (uintptr_t)step->source.address + offset);
        if (step->kind == STEP_COPY) return source;
        return origin_combined(source, trace(schedule, rank, i, (uintptr_t)step->right + offset));
    }
    uintptr_t input = world.in_place || world.kind == COLL_BCAST ? RESULT : INPUT;
    return address - input < INPUT ? origin_of_input(rank, address - input) : (struct origin){0};
}

struct origin world_trace(int rank, MPI_Count offset)
{
    struct schedule schedule;

    world_build(rank, &schedule);

    struct origin origin = trace(&schedule, rank, schedule.count, RESULT + offset);
    schedule_clear(&schedule);
    return origin;
}

/* `explored` has, for each rank that was heard, one more than the steps whose receives have been followed. */
static void listen(const struct schedule *schedule, int rank, int before, int *explored)
{
    int begin = MAX(explored[rank] - 1, 0);

    /* Only a receive that has been waited for counts. */
    while (before > 0 && schedule->steps[before - 1].kind != STEP_WAIT) before--;
    explored[rank] = MAX(explored[rank], before + 1);
    for (int i = before - 1; i >= begin; i--) {
        if (schedule->steps[i].kind != STEP_RECEIVE) continue;

        struct schedule peers;
        world_build(schedule->steps[i].peer, &peers);

        int send = counterpart(schedule, rank, i, &peers);
        if (send >= 0) listen(&peers, schedule->steps[i].peer, send, explored);
        schedule_clear(&peers);
    }
}

int world_heard_by(int rank)
{
    int *explored = NEW_ARRAY(int, world.size), heard = 0;
    struct schedule schedule;

    world_build(rank, &schedule);
    listen(&schedule, rank, schedule.count, explored);
    schedule_clear(&schedule);
    for (int i = 0; i < world.size; i++) heard += explored[i] > 0;
    free(explored);
    return heard;
}

struct cost world_cost_of(int rank)
{
    struct schedule schedule;
    struct cost cost = {0};

    world_build(rank, &schedule);
    for (const struct step *step = schedule.steps; step < schedule.steps + schedule.count; step++) {
        cost.waits += step->kind == STEP_WAIT;
        if (step->kind == STEP_RECEIVE) cost.bytes_received += step->data.count;
        if (step->kind != STEP_SEND) continue;
        cost.bytes_sent += step->data.count;
        cost.messages_off_node += nodes[step->peer] != nodes[rank];
        cost.bytes_off_node += nodes[step->peer] != nodes[rank] ? step->data.count : 0;
    }
    schedule_clear(&schedule);
    return cost;
}

static int end_of_round(const struct schedule *schedule, int index)
{
    while (index < schedule->count && schedule->steps[index].kind != STEP_WAIT) index++;
    return index;
}

/* `rounds` has the first step of the round that each rank is in. */
static bool round_can_end(const struct schedule *schedules, const int *rounds, int rank)
{
    const struct schedule *own = &schedules[rank];

    for (int i = rounds[rank], end = end_of_round(own, i); i < end; i++) {
        if (!is_transfer(&own->steps[i])) continue;

        int peer = own->steps[i].peer, match = counterpart(own, rank, i, &schedules[peer]);
        if (match < 0 || match >= end_of_round(&schedules[peer], rounds[peer])) return false;
    }
    return true;
}

bool world_finishes(void)
{
    struct schedule *schedules = NEW_ARRAY(struct schedule, world.size);
    int *rounds = NEW_ARRAY(int, world.size), finished = 0;

    for (int rank = 0; rank < world.size; rank++) world_build(rank, &schedules[rank]);
    for (bool moved = true; moved;) {
        moved = false;
        for (int rank = 0; rank < world.size; rank++) {
            if (rounds[rank] >= schedules[rank].count || !round_can_end(schedules, rounds, rank)) continue;
            rounds[rank] = end_of_round(&schedules[rank], rounds[rank]) + 1;
            moved = true;
        }
    }
    for (int rank = 0; rank < world.size; rank++) {
        finished += rounds[rank] >= schedules[rank].count;
        schedule_clear(&schedules[rank]);
    }
    free(schedules);
    free(rounds);
    return finished == world.size;
}

static bool overlaps(const struct buffer *buffer, uintptr_t address, MPI_Count count)
{
    uintptr_t start = (uintptr_t)buffer->address;

    return count && buffer->count && start < address + count && address < start + buffer->count;
}

static bool disturbs(const struct step *step, const struct step *transfer)
{
    bool receives = transfer->kind == STEP_RECEIVE;
    const struct buffer *busy = &transfer->data;

    if ((receives || writes(step)) && overlaps(busy, (uintptr_t)step->data.address, step->data.count)) return true;
    if (!receives || is_transfer(step)) return false;
    return overlaps(busy, (uintptr_t)step->source.address, step->source.count) ||
           (step->kind == STEP_COMBINE && overlaps(busy, (uintptr_t)step->right, step->data.count));
}

static bool keeps_off_fork(const struct step *fork)
{
    const struct step *end = fork + 1 + fork->peer;

    for (const struct step *later = end; later->kind != STEP_JOIN; later++)
        for (const struct step *step = fork + 1; step < end; step++)
            if (is_transfer(step) && later->kind != STEP_WAIT &&
                (disturbs(later, step) || (is_transfer(later) && later->peer == step->peer)))
                return false;
    return true;
}

bool world_is_careful(int rank, MPI_Count result_bytes)
{
    struct schedule schedule;
    bool careful = true;

    world_build(rank, &schedule);
    for (int i = 0; i < schedule.count; i++) {
        const struct step *step = &schedule.steps[i];

        if (step->kind == STEP_FORK) careful &= keeps_off_fork(step);
        if (writes(step))
            careful &= !overlaps(&step->data, INPUT, INPUT) && !overlaps(&step->data, RESULT + result_bytes, INPUT);
        for (int later = i + 1, end = end_of_round(&schedule, i); is_transfer(step) && later < end; later++)
            careful &= !disturbs(&schedule.steps[later], step);
    }
    schedule_clear(&schedule);
    return careful;
}
