#include "coll/arena.h"

#include "base/memory.h"
#include "coll/build.h"
#include "runtime/runtime.h"

/* Bounds the memory, however many communicators are busy. The others use messages. */
enum { MOST_ARENAS = 32 };
static int arena_count;

/* About as long as a few cache lines take to cross. */
enum { SPINS = 1000 };

/* Ordered so that the worst of the ranks' verdicts is their minimum. */
enum verdict { VERDICT_NEVER, VERDICT_LATER, VERDICT_OPEN };

static size_t bytes_for(int size)
{
    return size * sizeof(struct desk);
}

static int process_of(const struct team *node, const struct comm *comm, int rank)
{
    return group_process(comm->local, team_member(node, rank));
}

/* Replaces the numbers by the least of each over the node. */
static int agree(const struct team *node, const struct routes *routes, int *numbers, int count)
{
    struct buffer data = {numbers, count, datatype_predefined(MPI_INT)};
    struct schedule schedule;

    schedule_init(&schedule, object_of(MPI_MIN, OBJECT_OP), NULL);
    build_allreduce(&schedule, node, data, data, ALGORITHM_DOUBLING);

    int err = run_blocking(&schedule, routes);
    schedule_clear(&schedule);
    return err;
}

static enum verdict own_verdict(const struct team *node, const struct comm *comm)
{
    for (int rank = 0; rank < node->size; rank++)
        if (rank != node->rank && !device_is_near(process_of(node, comm, rank))) return VERDICT_NEVER;
    return arena_count <= MOST_ARENAS ? VERDICT_OPEN : VERDICT_LATER;
}

/* The first rank creates the segment, and the others attach it. `*base` is NULL on a rank that has not mapped it. */
static int map_segment(const struct team *node, const struct routes *routes, void **base, int *verdict)
{
    struct segment_name name = {INT32_MAX, INT32_MAX};
    size_t bytes = bytes_for(node->size);
    bool creates = node->rank == 0;

    *verdict = own_verdict(node, routes->local.comm);
    if (creates && *verdict == VERDICT_OPEN && device_segment_create(bytes, base, &name)) {
        *base = NULL;
        *verdict = VERDICT_LATER;
    }
    int offer[] = {*verdict, name.pid, name.descriptor}, err = agree(node, routes, offer, COUNT_OF(offer));
    *verdict = offer[0];
    if (!err && *verdict == VERDICT_OPEN) {
        if (!creates && device_segment_attach(&(struct segment_name){offer[1], offer[2]}, bytes, base)) {
            *base = NULL;
            *verdict = VERDICT_LATER;
        }
        err = agree(node, routes, verdict, 1);
    }
    if (creates && *base) device_segment_withdraw(&name);
    return err;
}

static struct arena *arena_new(const struct team *node, struct comm *comm, struct desk *desks)
{
    struct arena *arena = memory_allocate(sizeof *arena + node->size * sizeof(struct mate));

    *arena = (struct arena){desks,
                            &desks[node->rank],
                            node->rank,
                            node->size,
                            .spins = job.oversubscribed ? 0 : SPINS,
                            .comm = comm,
                            .team = node,
                            .spare = memory_allocate(CELL_BYTES),
                            .mates_end = arena->mates};
    for (int rank = 0; rank < node->size; rank++)
        if (rank != node->rank) *arena->mates_end++ = (struct mate){&desks[rank], rank, process_of(node, comm, rank)};
    return arena;
}

int arena_open(const struct team *node, const struct routes *routes, struct arena **opened, bool *hopeless)
{
    void *base = NULL;
    int verdict;

    arena_count++;
    int err = map_segment(node, routes, &base, &verdict);
    *hopeless = verdict == VERDICT_NEVER;
    if (err || verdict != VERDICT_OPEN) {
        if (base) device_segment_detach(base, bytes_for(node->size));
        arena_count--;
        return err;
    }
    *opened = arena_new(node, routes->local.comm, base);
    return MPI_SUCCESS;
}

void arena_close(struct arena *arena)
{
    device_segment_detach(arena->desks, bytes_for(arena->size));
    arena_count--;
    free(arena->spare);
    free(arena);
}

void arena_block(struct arena *arena, const struct mate *mate, const _Atomic uint64_t *counter, uint64_t turn)
{
    struct waiter waiter = {
        .purpose = "its part of a collective", .comm = arena->comm, .rank = team_member(arena->team, mate->rank)};

    for (;;) {
        device_block(&waiter);
        if (atomic_load_explicit(counter, memory_order_acquire) >= turn) return;

        int err = device_lost(mate->process);
        if (unlikely(err)) {
            if (!arena->error) arena->error = err;
            return;
        }
    }
}

void arena_wait_until_finished(struct arena *arena, uint64_t turn)
{
    uint64_t least = arena->turn - 1;

    for_each_mate(mate, arena) {
        const _Atomic uint64_t *finished = &mate->desk->finished;

        if (atomic_load_explicit(finished, memory_order_acquire) < turn) arena_block(arena, mate, finished, turn);

        uint64_t reached = atomic_load_explicit(finished, memory_order_acquire);
        least = MIN(least, reached);
    }
    arena->all_finished = least;
}

void arena_note_mismatch(struct arena *arena, int rank, MPI_Count sent, MPI_Count expected)
{
    if (!arena->error) arena->error = refuse_size(team_member(arena->team, rank), sent, expected);
}
