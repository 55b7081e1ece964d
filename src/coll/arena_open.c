/* Opening and closing an arena. */
#include "base/memory.h"
#include "coll/arena.h"
#include "coll/branches.h"
#include "coll/build.h"
#include "runtime/hardware.h"
#include "runtime/runtime.h"

/* Bounds the memory, however many communicators are busy. The others use messages. With small cells, all the desks of a
 * rank stay under 1 MiB. */
enum { MOST_ARENAS = 32, MOST_SMALL_ARENAS = 7 };
static atomic_int arena_count;

/* About as long as a few cache lines take to cross. */
enum { SPINS = 1000 };

/* The levels of tree.h over the largest arena, each of which needs room for an operand. */
enum { MOST_LEVELS = 11 };

enum decision { UNDECIDED, DECIDED_OPEN, DECIDED_SHUT };

/* The start of the segment. */
struct entrance {
    alignas(PREFETCH_BYTES) atomic_int attached;
    atomic_int decision;
    _Atomic uint64_t has_parents;
    int16_t parents[ARENA_MOST_RANKS]; /* by hardware */
};

/* What the first rank tells the others. */
struct invitation {
    struct segment_name name;
    int cell_bytes; /* 0 when there is no segment */
};

static size_t desk_bytes(size_t cell_bytes)
{
    return sizeof(struct desk) + ARENA_CELLS * cell_bytes;
}

static size_t segment_bytes(int size, size_t cell_bytes)
{
    return sizeof(struct entrance) + size * desk_bytes(cell_bytes);
}

static struct desk *desk_in(struct entrance *entrance, int rank, size_t cell_bytes)
{
    return (struct desk *)((char *)(entrance + 1) + rank * desk_bytes(cell_bytes));
}

static int process_of(const struct team *node, const struct comm *comm, int rank)
{
    return group_process(comm->local, team_member(node, rank));
}

/* A rank whose ration is used up maps nothing. Each desk lies on its owner's NUMA node. */
static struct entrance *map_segment(const struct team *node, struct invitation *invitation)
{
    size_t bytes = segment_bytes(node->size, invitation->cell_bytes);
    size_t begin = node->rank ? segment_bytes(node->rank, invitation->cell_bytes) : 0;
    struct segment_part own = {begin, segment_bytes(node->rank + 1, invitation->cell_bytes) - begin};
    void *base;

    if (++arena_count <= (invitation->cell_bytes == CELL_BYTES ? MOST_ARENAS : MOST_SMALL_ARENAS) &&
        !(node->rank ? device_segment_attach_part(&invitation->name, bytes, own, &base)
                     : device_segment_create_part(bytes, own, &base, &invitation->name)))
        return base;
    arena_count--;
    return NULL;
}

static void unmap_segment(struct entrance *entrance, int size, size_t cell_bytes)
{
    device_segment_detach(entrance, segment_bytes(size, cell_bytes));
    arena_count--;
}

/* A broadcast from the first rank, or without data a barrier. */
static int confer(const struct team *node, const struct routes *routes, struct buffer data)
{
    struct schedule schedule;

    schedule_init(&schedule, NULL, NULL);
    schedule.sends_empty = !data.count;
    if (data.count)
        build_bcast(&schedule, node, data, 0);
    else
        build_barrier(&schedule, node);

    int err = run_blocking(&schedule, routes);
    schedule_clear(&schedule);
    return err;
}

/* After a death the barrier may fail on some ranks only, so the first to get here decides for all. */
static bool decide(struct entrance *entrance, int size)
{
    int undecided = UNDECIDED;

    atomic_compare_exchange_strong(&entrance->decision, &undecided,
                                   entrance->attached == size ? DECIDED_OPEN : DECIDED_SHUT);
    return entrance->decision == DECIDED_OPEN;
}

static struct mate mate_of(const struct arena *arena, int rank)
{
    return (struct mate){arena_desk(arena, rank), rank, process_of(arena->team, arena->comm, rank), false};
}

/* Only the first rank has hwloc look at the host. */
static void learn_hardware(struct arena *arena, struct entrance *entrance)
{
    if (arena->rank) {
        struct mate first = mate_of(arena, 0);

        arena_block(arena, &first, &entrance->has_parents, 1);
        return;
    }
    cpu_set_t *bindings = NEW_ARRAY(cpu_set_t, arena->size);
    for (int rank = 0; rank < arena->size; rank++) bindings[rank] = arena_desk(arena, rank)->binding;
    WITH_WHOLE_LOCK(branches_by_hardware(hardware_topology(), bindings, arena->size, entrance->parents));
    free(bindings);
    entrance->has_parents = 1;
}

static void meet_neighbours(struct arena *arena, struct entrance *entrance)
{
    int16_t *by_rank = NEW_ARRAY(int16_t, arena->size);
    int own = arena->rank;

    arena->parents = entrance->parents;
    arena->operand_ends = NEW_ARRAY(int16_t, arena->size);
    branches_by_rank(arena->size, by_rank, arena->operand_ends);
    learn_hardware(arena, entrance);
    for (int rank = 0; rank < arena->size && !arena->lost; rank++) {
        bool gives_operand = by_rank[rank] == own;

        if (rank == own || !(gives_operand || by_rank[own] == rank || arena_is_branch(arena, rank))) continue;
        *arena->mates_end = mate_of(arena, rank);
        arena->mates_end++->gives_operand = gives_operand;
    }
    free(by_rank);
}

static struct arena *arena_new(const struct team *node, struct comm *comm, struct entrance *entrance, size_t cell_bytes)
{
    struct arena *arena = memory_allocate(sizeof *arena + node->size * sizeof(struct mate));
    bool is_flat = node->size <= FLAT_MOST_RANKS;

    *arena = (struct arena){.own = desk_in(entrance, node->rank, cell_bytes),
                            .first = desk_in(entrance, 0, cell_bytes),
                            .rank = node->rank,
                            .size = node->size,
                            .cell_bytes = cell_bytes,
                            .desk_bytes = desk_bytes(cell_bytes),
                            .spins = job.oversubscribed ? 0 : SPINS,
                            .comm = comm,
                            .team = node,
                            .spare = memory_allocate(is_flat ? cell_bytes : MOST_LEVELS * cell_bytes),
                            .mates_end = arena->mates};
    if (!is_flat) meet_neighbours(arena, entrance);
    for (int rank = 0; is_flat && rank < node->size; rank++)
        if (rank != node->rank) *arena->mates_end++ = mate_of(arena, rank);
    return arena;
}

struct arena *arena_open(const struct team *node, const struct routes *routes)
{
    struct invitation invitation = {.cell_bytes = 0};
    struct entrance *entrance = NULL;

    if (node->rank == 0) {
        invitation.cell_bytes = MAX(job.local_size, node->size) > FLAT_MOST_RANKS ? SMALL_CELL_BYTES : CELL_BYTES;
        entrance = map_segment(node, &invitation);
        if (!entrance) invitation.cell_bytes = 0;
    }
    int err = confer(node, routes, buffer_of_bytes(&invitation, sizeof invitation));
    if (node->rank && !err && invitation.cell_bytes &&
        device_is_near(routes->local.comm->lane, process_of(node, routes->local.comm, 0)))
        entrance = map_segment(node, &invitation);
    if (entrance) {
        sched_getaffinity(0, sizeof(cpu_set_t), &desk_in(entrance, node->rank, invitation.cell_bytes)->binding);
        entrance->attached++;
    }
    confer(node, routes, buffer_of_bytes(NULL, 0));
    if (!entrance) return NULL;
    if (node->rank == 0) device_segment_withdraw(&invitation.name);
    if (decide(entrance, node->size)) return arena_new(node, routes->local.comm, entrance, invitation.cell_bytes);
    unmap_segment(entrance, node->size, invitation.cell_bytes);
    return NULL;
}

void arena_close(struct arena *arena)
{
    if (arena->own != arena_desk(arena, arena->rank)) memory_resize_sparse(arena->own, arena->desk_bytes, 0);
    unmap_segment((struct entrance *)arena->first - 1, arena->size, arena->cell_bytes);
    free(arena->operand_ends);
    free(arena->spare);
    free(arena);
}
