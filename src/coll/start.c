/* Starts a collective: directly in the node's arena, or as a schedule. */
#include "coll/start.h"

#include "base/memory.h"
#include "base/settings.h"
#include "coll/build.h"

/* An arena costs about as much to open as this many short collectives, or as one over this many bytes each. */
enum { FIRST_PATIENCE = 32, BYTES_LIKE_A_CALL = 16 * KIB, LONGEST_PATIENCE = 1 << 20 };

int (*collective_observer)(const struct collective *call);

static void destroy_state(struct object *object)
{
    struct coll_state *state = (struct coll_state *)object;

    if (state->arena) arena_close(state->arena);
    free(state);
}

static struct coll_state *state_of(struct comm *comm)
{
    if (comm->coll) return comm->coll;

    struct coll_state *state = comm->coll = NEW(struct coll_state);
    object_init(&state->object, OBJECT_INTERNAL, destroy_state);
    state->placement = placement_of_group(comm->local);

    int neighbours = state->placement->node.size;
    if (settings.shm && !comm_is_inter(comm) && neighbours > 1 && neighbours <= ARENA_MOST_RANKS)
        state->patience = FIRST_PATIENCE;
    return state;
}

/* Otherwise the arena serves the steps of a schedule. */
static bool arena_does_all(const struct placement *placement)
{
    return !placement->tiered && placement->node.size <= FLAT_MOST_RANKS;
}

static bool may_use_arena(const struct collective *call, const struct coll_state *state, size_t cell_bytes)
{
    return forced_algorithms[call->kind] <= ALGORITHM_SHARED &&
           shared_suits(call, cell_bytes, !arena_does_all(state->placement));
}

/* It counts only what is the same on all ranks, so that they try together. */
static void consider_arena(const struct collective *call, struct coll_state *state, const struct routes *routes)
{
    bool is_vector = call->kind == COLL_BCAST || call->kind == COLL_REDUCE || call->kind == COLL_ALLREDUCE;
    bool is_forced = forced_algorithms[call->kind] == ALGORITHM_SHARED && state->patience == FIRST_PATIENCE;

    state->use +=
        1 + (is_vector ? buffer_size(call->op ? &call->send.first : &call->receive.first) / BYTES_LIKE_A_CALL : 0);
    if (state->use < state->patience && !is_forced) return;

    state->arena = arena_open(&state->placement->node, routes);

    bool is_direct = state->arena && arena_does_all(state->placement) && !call->comm->collective_failure;
    for (int kind = 0; is_direct && kind < COLL_KINDS; kind++)
        state->is_direct[kind] = forced_algorithms[kind] <= ALGORITHM_SHARED;
    state->use = 0;
    state->patience = state->arena ? 0 : MIN(4 * state->patience, LONGEST_PATIENCE);
}

static int build(struct schedule *schedule, const struct collective *call, struct arena *arena)
{
    const struct comm *comm = call->comm;

    schedule_init(schedule, call->op, arena);
    if (unlikely(comm->collective_failure)) return MPI_SUCCESS; /* running the empty schedule gives the error */
    if (comm_is_inter(comm))
        build_intercollective(schedule, call, comm->coll->placement, comm->remote_size);
    else
        build_collective(schedule, call, comm->coll->placement);
    return schedule->error;
}

static int build_and_run(const struct collective *call, const struct routes *routes, struct arena *arena)
{
    struct schedule schedule;
    int err = build(&schedule, call, arena);

    if (!err) err = run_blocking(&schedule, routes);
    schedule_clear(&schedule);
    return err;
}

static int build_request(const struct collective *call, const struct routes *routes, struct request **request)
{
    struct schedule *schedule = memory_allocate(sizeof *schedule);
    int err = build(schedule, call, NULL);

    if (err) {
        schedule_clear(schedule);
        free(schedule);
        return err;
    }
    *request = run_in_background(schedule, routes, call->form == FORM_PERSISTENT);
    return MPI_SUCCESS;
}

int collective_start_in_general(const struct collective *call, struct request **request)
{
    struct comm *comm = call->comm;
    int err = collective_announce(call);

    if (err) return err;

    struct coll_state *state = state_of(comm);
    struct routes routes = {.remote = collective_route(comm, call->form)};
    routes.local = comm_is_inter(comm) ? collective_route(comm->within, call->form) : routes.remote;
    if (call->form != FORM_BLOCKING) return build_request(call, &routes, request);
    if (state->patience && may_use_arena(call, state, CELL_BYTES) && !comm->collective_failure)
        consider_arena(call, state, &routes);
    if (unlikely(comm->collective_failure)) return comm->collective_failure;

    struct arena *arena = state->arena && may_use_arena(call, state, state->arena->cell_bytes) ? state->arena : NULL;
    if (!arena || !arena_does_all(state->placement)) return build_and_run(call, &routes, arena);
    return arena->lost ? arena->lost : shared_collective(arena, call);
}
