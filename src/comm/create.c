/* Each process reserves a context id before it tells anyone, so making a communicator is only gathering the ids. No
 * two processes need agree, and concurrent threads cannot get in each other's way. */
#include "comm/create.h"

#include "base/memory.h"
#include "coll/coll.h"
#include "comm/meeting.h"
#include "core/device.h"
#include "object/attribute.h"

static struct comm *child_of(const struct comm *parent, uint32_t context, struct group *local, struct group *remote)
{
    struct comm *child = comm_new(context, local, remote);

    holder_set_errhandler(&child->holder, parent->holder.errhandler);
    return child;
}

static int deliver(int err, struct comm *made, struct comm **result)
{
    if (err && made) {
        attributes_discard(&made->holder.object, &made->holder.attributes);
        object_release(made);
    }
    *result = err ? NULL : made;
    return err;
}

static struct comm *twin_of(const struct comm *comm)
{
    struct comm *twin = child_of(comm, context_reserve(), comm->local, comm->remote);

    if (comm->within) twin->within = twin_of(comm->within);
    return twin;
}

static int gather_contexts(struct comm *comm, struct comm *twin)
{
    uint32_t *contexts = NEW_ARRAY(uint32_t, comm->remote_size);
    int err = coll_allgather_bytes(comm, &twin->context, contexts, sizeof *contexts);

    if (!err) comm_set_remote_contexts(twin, contexts);
    free(contexts);
    return err;
}

static int learn_contexts(struct comm *comm, struct comm *twin)
{
    if (comm_is_inter(comm)) {
        int err = gather_contexts(comm, twin);
        return err ? err : learn_contexts(comm->within, twin->within);
    }

    int own[] = {(int)twin->context, -(int)twin->context}, highest[COUNT_OF(own)];
    struct buffer result = {highest, COUNT_OF(own), datatype_predefined(MPI_INT)};
    int err = coll_allreduce(comm, own, &result, object_of(MPI_MAX, OBJECT_OP));
    return err || highest[0] == -highest[1] ? err : gather_contexts(comm, twin);
}

static int inherit(struct comm *comm, struct comm *twin)
{
    twin->topology = object_retain(comm->topology);
    return attributes_copy(&comm->holder.object, comm->holder.attributes, &twin->holder.attributes);
}

int comm_duplicate_private(struct comm *comm, struct comm **duplicate)
{
    struct comm *twin = twin_of(comm);

    return deliver(learn_contexts(comm, twin), twin, duplicate);
}

int comm_duplicate(struct comm *comm, struct comm **duplicate)
{
    struct comm *twin = twin_of(comm);
    int err = learn_contexts(comm, twin);

    if (!err) err = inherit(comm, twin);
    return deliver(err, twin, duplicate);
}

/* A nonblocking duplication. Collectives must start in the order of the calls, so it cannot ask first whether the ids
 * agree: it gathers them at once, for an intercommunicator in both groups. */
struct duplication {
    struct task task;
    struct request *request;
    int error, count;
    struct gathering {
        struct request *request;
        struct comm *twin;
        uint32_t *contexts;
    } gatherings[2];
};

static int start_gathering(struct duplication *duplication, struct comm *comm, struct comm *twin)
{
    struct gathering gathering = {.twin = twin, .contexts = NEW_ARRAY(uint32_t, comm->remote_size)};
    int err = coll_iallgather_bytes(comm, &twin->context, gathering.contexts, sizeof twin->context, &gathering.request);

    if (err) {
        free(gathering.contexts);
        return err;
    }
    object_retain(twin);
    duplication->gatherings[duplication->count++] = gathering;
    return comm->within ? start_gathering(duplication, comm->within, twin->within) : MPI_SUCCESS;
}

static bool finish_duplication(struct task *task)
{
    struct duplication *duplication = CONTAINER_OF(task, struct duplication, task);

    for (; duplication->count; duplication->count--) {
        struct gathering *gathering = &duplication->gatherings[duplication->count - 1];
        if (request_is_pending(gathering->request)) {
            device_defer(task);
            return false;
        }
        if (!duplication->error) duplication->error = gathering->request->error;
        comm_set_remote_contexts(gathering->twin, gathering->contexts);
        request_free(gathering->request);
        object_release(gathering->twin);
        free(gathering->contexts);
    }
    request_complete(duplication->request, duplication->error);
    free(duplication);
    return true;
}

int comm_start_duplicate(struct comm *comm, struct comm **duplicate, struct request **request)
{
    static const struct request_class class = {.name = "MPI_Comm_idup"};
    struct duplication *duplication = NEW(struct duplication);
    struct comm *twin = twin_of(comm);

    duplication->task.run = finish_duplication;
    duplication->request = *request = request_new(&class, comm);

    int err = start_gathering(duplication, comm, twin);
    if (!err) err = inherit(comm, twin);
    device_defer(&duplication->task);
    if (err) request_free(*request);
    return deliver(err, twin, duplicate);
}

/* What each process brings to a split. An intercommunicator needs a second context id for its `within`. */
struct ticket {
    int colour, key, rank;
    uint32_t context, within_context;
};

/* The members of one group of a new communicator, in their order. */
struct side {
    struct group *group;
    uint32_t *contexts, *within_contexts;
};

static int by_key(const void *a, const void *b)
{
    const struct ticket *first = a, *second = b;

    return first->key != second->key ? (first->key < second->key ? -1 : 1) : first->rank - second->rank;
}

/* Finds the processes of `comm`'s remote group that have the same colour. */
static int gather_side(struct comm *comm, const struct ticket *own, struct side *side)
{
    struct ticket *tickets = NEW_ARRAY(struct ticket, comm->remote_size);
    int err = coll_allgather_bytes(comm, own, tickets, sizeof *own), size = 0;

    for (int i = 0; !err && own->colour != MPI_UNDEFINED && i < comm->remote_size; i++)
        if (tickets[i].colour == own->colour) tickets[size++] = tickets[i];
    qsort(tickets, size, sizeof *tickets, by_key);

    int *ranks = NEW_ARRAY(int, size);
    side->contexts = NEW_ARRAY(uint32_t, 2 * size);
    side->within_contexts = side->contexts + size;
    for (int i = 0; i < size; i++) {
        ranks[i] = tickets[i].rank;
        side->contexts[i] = tickets[i].context;
        side->within_contexts[i] = tickets[i].within_context;
    }
    side->group = group_include(comm->remote, ranks, size);
    free(ranks);
    free(tickets);
    return err;
}

static void side_clear(struct side *side)
{
    object_release(side->group);
    free(side->contexts);
}

int comm_split(struct comm *comm, int colour, int key, struct comm **part)
{
    bool inter = comm_is_inter(comm);
    struct ticket own = {colour, key, comm->rank, context_reserve(), 0};
    struct side remote, local = {0};

    if (inter) own.within_context = context_reserve();
    int err = gather_side(comm, &own, &remote);
    if (!err && inter) err = gather_side(comm->within, &own, &local);

    *part = NULL;
    if (err || !remote.group->size) {
        context_release(own.context);
        if (inter) context_release(own.within_context);
    } else {
        *part = child_of(comm, own.context, inter ? local.group : remote.group, remote.group);
        comm_set_remote_contexts(*part, remote.contexts);
    }
    if (*part && inter) {
        (*part)->within = child_of(comm, own.within_context, local.group, local.group);
        comm_set_remote_contexts((*part)->within, local.within_contexts);
    }
    side_clear(&remote);
    side_clear(&local);
    return err;
}

int comm_from_group(struct group *group, uint64_t label, struct comm **comm)
{
    struct comm *made = comm_new(context_reserve(), group, group);
    uint32_t *contexts = NEW_ARRAY(uint32_t, group->size);
    int err = meeting_allgather(group, label, made->context, contexts);

    if (!err) comm_set_remote_contexts(made, contexts);
    free(contexts);
    return deliver(err, made, comm);
}

bool comm_local_is_first(const struct comm *inter)
{
    return device_identity_of(group_process(inter->local, 0)) < device_identity_of(group_process(inter->remote, 0));
}

int comm_merge(struct comm *inter, bool high, struct comm **merged)
{
    int size = inter->size + inter->remote_size, own_high = high, their_high;
    uint32_t context = context_reserve(), *contexts = NEW_ARRAY(uint32_t, size);
    struct buffer result = {&their_high, 1, datatype_predefined(MPI_INT)};
    int err = coll_allreduce(inter, &own_high, &result, object_of(MPI_MAX, OBJECT_OP));
    bool first = !err && their_high != own_high ? !high : comm_local_is_first(inter);

    if (!err) err = coll_allgather_bytes(inter, &context, contexts + (first ? inter->size : 0), sizeof context);
    if (!err)
        err =
            coll_allgather_bytes(inter->within, &context, contexts + (first ? 0 : inter->remote_size), sizeof context);

    struct group *group = first ? group_union(inter->local, inter->remote) : group_union(inter->remote, inter->local);
    struct comm *made = child_of(inter, context, group, group);
    comm_set_remote_contexts(made, contexts);
    object_release(group);
    free(contexts);
    return deliver(err, made, merged);
}
