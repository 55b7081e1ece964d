#include "cluster.h"

#include "base/memory.h"

/* Times are in microseconds, and rates in bytes for each. */
static const double STEP_TIME = 0.02, COPY_RATE = 5000;
static const struct route {
    double overhead; /* of the core at each end */
    double latency, gap, rate;
    MPI_Count longest_eager;
} on_node = {0.08, 0.2, 0, 5000, 32 * KIB}, on_network = {0.15, 1.5, 0.05, 12500, 8 * KIB};

/* A rank's own steps, or those of its fork. */
struct strand {
    int rank, next, end;
    int pending; /* transfers of this round whose end is not known yet */
    bool is_waiting, is_joined, is_over;
    double now, round_end, round_work;
};

/* One end of a message. */
struct end {
    int from, to, step;
    bool receives;
    struct end *other;
    struct strand *strand; /* once it has been started */
    double time;           /* when it was, or for an eager send when the message arrives */
};

static struct simulation {
    struct schedule *schedules;
    struct end ***ends; /* by rank and step */
    struct strand *strands, **heap;
    int heap_count;
    double *cores, *outputs, *inputs; /* when each is free; the last two by node */
} sim;

static void push(struct strand *strand)
{
    int at = sim.heap_count++;

    for (; at && sim.heap[(at - 1) / 2]->now > strand->now; at = (at - 1) / 2) sim.heap[at] = sim.heap[(at - 1) / 2];
    sim.heap[at] = strand;
}

static struct strand *pop(void)
{
    struct strand *first = sim.heap[0], *last = sim.heap[--sim.heap_count];
    int at = 0;

    for (int child; (child = 2 * at + 1) < sim.heap_count; at = child) {
        child += child + 1 < sim.heap_count && sim.heap[child + 1]->now < sim.heap[child]->now;
        if (last->now <= sim.heap[child]->now) break;
        sim.heap[at] = sim.heap[child];
    }
    sim.heap[at] = last;
    return first;
}

static double occupy(double *free_at, double from, double duration)
{
    return *free_at = MAX(*free_at, from) + duration;
}

static void work(struct strand *strand, double duration)
{
    strand->now = occupy(&sim.cores[strand->rank], strand->now, duration);
}

static void end_round(struct strand *strand)
{
    strand->now = MAX(strand->now, strand->round_end);
    if (strand->round_work) work(strand, strand->round_work);
    strand->round_work = 0;
    strand->is_waiting = false;
    push(strand);
}

static void complete(struct strand *strand, double time, double then_work)
{
    strand->round_end = MAX(strand->round_end, time);
    strand->round_work += then_work;
    if (!--strand->pending && strand->is_waiting) end_round(strand);
}

/* Through both nodes' adapters, or on a node through both cores. Returns when the last byte is there. */
static double carry(const struct end *end, const struct route *route, double ready, MPI_Count bytes)
{
    bool is_near = route == &on_node;
    double duration = route->gap + (double)bytes / route->rate;
    double left = occupy(is_near ? &sim.cores[end->from] : &sim.outputs[world_node_of(end->from)], ready, duration);

    return occupy(is_near ? &sim.cores[end->to] : &sim.inputs[world_node_of(end->to)], left - duration + route->latency,
                  duration);
}

/* An eager message is copied at both ends. Any other takes a round trip once both are ready. */
static void start_transfer(struct strand *strand, struct end *end, MPI_Count bytes)
{
    const struct route *route = world_node_of(end->from) == world_node_of(end->to) ? &on_node : &on_network;
    struct end *send = end->receives ? end->other : end, *receive = send->other;
    bool is_eager = bytes <= route->longest_eager;
    double copy = (double)bytes / COPY_RATE;

    work(strand, route->overhead + (is_eager && end == send ? copy : 0));
    end->strand = strand;
    end->time = strand->now;
    if (is_eager && end == send)
        send->time = route == &on_node ? strand->now + route->latency : carry(send, route, strand->now, bytes);
    else
        strand->pending++;
    if (!end->other->strand) return;
    if (is_eager) {
        complete(receive->strand, send->time, copy);
        return;
    }
    double arrival = carry(send, route, MAX(send->time + route->latency, receive->time) + route->latency, bytes);
    complete(send->strand, arrival, 0);
    complete(receive->strand, arrival, 0);
}

static void take_step(struct strand *strand)
{
    struct strand *own = &sim.strands[2 * (size_t)strand->rank], *fork = own + 1;

    if (strand->next == strand->end) {
        strand->is_over = true;
        if (strand->is_joined) complete(own, fork->now, 0);
        return;
    }
    int index = strand->next++;
    const struct step *step = &sim.schedules[strand->rank].steps[index];
    if (step->kind == STEP_FORK) {
        *fork = (struct strand){own->rank, own->next, own->next + step->peer, .now = own->now};
        own->next = fork->end;
        push(fork);
    } else if (step->kind == STEP_JOIN) {
        fork->is_joined = true;
        own->pending += !fork->is_over;
    } else if (step->kind == STEP_WAIT) {
        strand->is_waiting = true;
        if (!strand->pending) end_round(strand);
        return;
    } else if (step->kind == STEP_SEND || step->kind == STEP_RECEIVE) {
        start_transfer(strand, sim.ends[strand->rank][index], step->data.count);
    } else {
        work(strand, STEP_TIME + (double)step->data.count / COPY_RATE);
    }
    push(strand);
}

static int by_pair(const void *a, const void *b)
{
    const struct end *first = a, *second = b;

    if (first->receives != second->receives) return first->receives - second->receives;
    if (first->from != second->from) return first->from - second->from;
    return first->to != second->to ? first->to - second->to : first->step - second->step;
}

/* Sorted, the sends and the receives are in the same order. */
static struct end *match_ends(int size)
{
    size_t steps = 0, count = 0;

    for (int rank = 0; rank < size; rank++) steps += sim.schedules[rank].count;

    struct end *ends = NEW_ARRAY(struct end, steps);
    for (int rank = 0; rank < size; rank++) {
        sim.ends[rank] = NEW_ARRAY(struct end *, sim.schedules[rank].count);
        for (int i = 0; i < sim.schedules[rank].count; i++) {
            const struct step *step = &sim.schedules[rank].steps[i];

            if (step->kind == STEP_SEND) ends[count++] = (struct end){rank, step->peer, i, .receives = false};
            if (step->kind == STEP_RECEIVE) ends[count++] = (struct end){step->peer, rank, i, .receives = true};
        }
    }
    qsort(ends, count, sizeof *ends, by_pair);
    for (size_t i = 0; i < count; i++) {
        ends[i].other = &ends[(i + count / 2) % count];
        sim.ends[ends[i].receives ? ends[i].to : ends[i].from][ends[i].step] = &ends[i];
    }
    return ends;
}

double cluster_time(const struct world *world)
{
    size_t size = world->size;
    double last = 0;

    sim = (struct simulation){NEW_ARRAY(struct schedule, size),
                              NEW_ARRAY(struct end **, size),
                              NEW_ARRAY(struct strand, 2 * size),
                              NEW_ARRAY(struct strand *, 2 * size),
                              0,
                              NEW_ARRAY(double, size),
                              NEW_ARRAY(double, size),
                              NEW_ARRAY(double, size)};
    for (int rank = 0; rank < world->size; rank++) {
        world_build(rank, &sim.schedules[rank]);
        sim.strands[2 * (size_t)rank] = (struct strand){rank, .end = sim.schedules[rank].count};
        push(&sim.strands[2 * (size_t)rank]);
    }
    struct end *ends = match_ends(world->size);
    while (sim.heap_count) {
        struct strand *strand = pop();

        last = MAX(last, strand->now);
        take_step(strand);
    }
    for (size_t rank = 0; rank < size; rank++) {
        schedule_clear(&sim.schedules[rank]);
        free(sim.ends[rank]);
    }
    void *arrays[] = {ends, sim.schedules, sim.ends, sim.strands, sim.heap, sim.cores, sim.outputs, sim.inputs};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
    return last;
}
