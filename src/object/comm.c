#include "object/comm.h"

#include "base/error.h"
#include "base/memory.h"
#include "runtime/runtime.h"

static struct lane *(*lane_with_number)(int number);
static void (*forget_context)(uint32_t context);
static void (*on_birth)(struct comm *);
static struct comm *_Atomic dead;

void comms_use_engine(struct lane *(*lane_numbered)(int), void (*forget)(uint32_t))
{
    lane_with_number = lane_numbered;
    forget_context = forget;
}

void comms_on_birth(void (*welcome)(struct comm *))
{
    on_birth = welcome;
}

static struct lane *find_lane(int number)
{
    return lane_with_number ? lane_with_number(number) : NULL;
}

static void bury(struct comm *comm)
{
    object_release(comm->plight);
    object_release(comm->send_buffer);
    object_release(comm->coll);
    object_release(comm->topology);
    object_release(comm->hints);
    object_release(comm->within);
    object_release(comm->local);
    object_release(comm->remote);
    object_release(comm->session);
    if (comm->context < CONTEXT_MEETINGS) context_remove(&comm->entry);
    if (comm->entry.context >= CONTEXT_TURNS && forget_context) forget_context(comm->context);
    holder_clear(&comm->holder);
    free(comm);
}

void comms_bury(void)
{
    while (unlikely(dead)) {
        struct comm *comm = dead;
        dead = comm->next_dead;
        bury(comm);
    }
}

static void destroy(struct object *object)
{
    struct comm *comm = (struct comm *)object;

    if (likely(lock_held() < 0)) {
        bury(comm);
        return;
    }
    comm->entry.comm = NULL;
    while (!atomic_compare_exchange_weak(&dead, &comm->next_dead, comm)) continue;
}

static void take_context(struct comm *comm, uint32_t context, uint64_t lineage)
{
    comm->context = context;
    comm->lineage = lineage;
    comm->entry = (struct context_entry){.comm = comm, .context = context};
    context_enter(&comm->entry);
}

struct comm *comm_new(uint32_t context, struct group *local, struct group *remote)
{
    struct comm *comm = memory_allocate(sizeof *comm);

    comms_bury();
    *comm = (struct comm){.rank = local->rank,
                          .size = local->size,
                          .remote_size = remote->size,
                          .local = object_retain(local),
                          .remote = object_retain(remote),
                          .lane = find_lane(0),
                          .context = context,
                          .session = object_retain(local->session)};
    holder_init(&comm->holder, OBJECT_COMM, destroy, errhandler_predefined(MPI_ERRORS_ARE_FATAL));
    if (context >= CONTEXT_MEETINGS) return comm;
    take_context(comm, context, hash_add(hash_add(job.id, context), local->first) * CONTEXT_TURNS);
    if (on_birth && context != CONTEXT_JOB) on_birth(comm);
    return comm;
}

void comm_regroup(struct comm *comm, struct group *local, struct group *remote)
{
    struct group *old_local = comm->local, *old_remote = comm->remote;

    comm->rank = local->rank;
    comm->size = local->size;
    comm->remote_size = remote->size;
    comm->local = object_retain(local);
    comm->remote = object_retain(remote);
    object_release(old_local);
    object_release(old_remote);
    if (comm->within) comm_regroup(comm->within, local, local);
}

uint64_t comm_next_lineage(struct comm *parent, enum birth birth)
{
    return comm_lineage_of_child(parent, birth, ++parent->children[birth]);
}

uint64_t comm_lineage_of_child(const struct comm *parent, enum birth birth, uint64_t number)
{
    return hash_add(parent->lineage, number * BIRTHS + birth) * CONTEXT_TURNS +
           (parent->lineage + number) % CONTEXT_TURNS;
}

int comm_settle(struct comm *comm, struct bid *bid, int held_by_all)
{
    int common = bid->held & held_by_all, candidates = candidates_among(common);

    bid_close(bid);
    if (!comm) return MPI_SUCCESS;
    if (unlikely(!candidates))
        return error_new(MPI_ERR_OTHER, "the ranks have no context id free in common\nFree some communicators.");
    take_context(comm, bid->entries[__builtin_ctz(candidates)].context, bid->lineage);
    if (!comm_has_strangers(comm)) comm->lane = find_lane((int)comm->context & common >> CANDIDATES);
    if (comm->within) {
        take_context(comm->within, comm->context + CONTEXT_WITHIN, ~bid->lineage);
        comm->within->lane = comm->lane;
    }
    if (on_birth) on_birth(comm);
    return MPI_SUCCESS;
}
