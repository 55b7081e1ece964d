#include "object/comm.h"

#include "base/error.h"
#include "base/memory.h"
#include "runtime/runtime.h"

static void (*forget_context)(uint32_t context);

void context_on_release(void (*forget)(uint32_t context))
{
    forget_context = forget;
}

static void destroy(struct object *object)
{
    struct comm *comm = (struct comm *)object;

    object_release(comm->send_buffer);
    object_release(comm->coll);
    object_release(comm->topology);
    object_release(comm->hints);
    object_release(comm->within);
    object_release(comm->local);
    object_release(comm->remote);
    object_release(comm->session);
    if (comm->entry.comm) context_remove(&comm->entry);
    if (comm->entry.context >= CONTEXT_TURNS && forget_context) forget_context(comm->context);
    holder_clear(&comm->holder);
    free(comm);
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

    *comm = (struct comm){.rank = local->rank,
                          .size = local->size,
                          .remote_size = remote->size,
                          .local = object_retain(local),
                          .remote = object_retain(remote),
                          .context = context,
                          .session = object_retain(local->session)};
    holder_init(&comm->holder, OBJECT_COMM, destroy, errhandler_predefined(MPI_ERRORS_ARE_FATAL));
    if (context < CONTEXT_MEETINGS)
        take_context(comm, context, hash_add(hash_add(job.id, context), local->first) * CONTEXT_TURNS);
    return comm;
}

uint64_t comm_next_lineage(struct comm *parent, enum birth birth)
{
    uint64_t number = ++parent->children[birth];

    return hash_add(parent->lineage, number * BIRTHS + birth) * CONTEXT_TURNS +
           (parent->lineage + number) % CONTEXT_TURNS;
}

int comm_settle(struct comm *comm, struct bid *bid, int held_by_all)
{
    int common = bid->held & held_by_all;

    bid_close(bid);
    if (!comm) return MPI_SUCCESS;
    if (unlikely(!common))
        return error_new(MPI_ERR_OTHER, "the ranks have no context id free in common\nFree some communicators.");
    take_context(comm, bid->entries[__builtin_ctz(common)].context, bid->lineage);
    if (comm->within) take_context(comm->within, comm->context + CONTEXT_WITHIN, ~bid->lineage);
    return MPI_SUCCESS;
}
