/* Each rank bids some context ids, the ranks find one that they all hold, and the communicator is settled on that.
 * Open bids keep concurrent threads out of each other's way. */
#include "comm/create.h"

#include "base/memory.h"
#include "coll/coll.h"
#include "comm/meeting.h"
#include "core/device.h"
#include "object/attribute.h"
#include "runtime/runtime.h"

static struct comm *child_of(const struct comm *parent, const struct bid *bid, struct group *local,
                             struct group *remote)
{
    struct comm *child = comm_new(bid_stand_in(bid), local, remote);

    if (parent->holder.errhandler != child->holder.errhandler)
        holder_set_errhandler(&child->holder, parent->holder.errhandler);
    return child;
}

struct comm *comm_child_of(const struct comm *parent, const struct bid *bid, struct group *local, struct group *remote)
{
    struct comm *child = child_of(parent, bid, local, remote);

    if (remote != local) child->within = child_of(parent, bid, local, local);
    return child;
}

static int deliver(int err, struct comm **made)
{
    if (!err || !*made) return err;
    attributes_discard(&(*made)->holder.object, &(*made)->holder.attributes);
    object_release(*made);
    *made = NULL;
    return err;
}

int comm_conclude(int err, struct bid *bid, int held_by_all, struct comm **made)
{
    int refusal = comm_settle(err ? NULL : *made, bid, held_by_all);

    return deliver(err ? err : refusal, made);
}

static struct buffer one_int(int *value)
{
    return (struct buffer){value, 1, datatype_predefined(MPI_INT)};
}

static int intersect(struct comm *comm, const int *own, int *result)
{
    struct buffer buffer = one_int(result);

    return coll_allreduce(comm, own, &buffer, object_of(MPI_BAND, OBJECT_OP));
}

int comm_agree_on_bid(struct comm *comm, const struct bid *bid, int *held_by_all)
{
    int err = intersect(comm, &bid->held, held_by_all), held_here;

    if (!comm_is_inter(comm)) return err;

    int err_here = intersect(comm->within, &bid->held, &held_here);
    *held_by_all &= held_here;
    return err ? err : err_here;
}

/* `local` is NULL on a rank that gets no communicator. */
static int make(struct comm *parent, struct group *local, struct group *remote, struct comm **made)
{
    struct bid bid;
    int held;

    bid_open(&bid, comm_next_lineage(parent, BIRTH_BLOCKING));

    int err = comm_agree_on_bid(parent, &bid, &held);
    *made = local ? comm_child_of(parent, &bid, local, remote) : NULL;
    return comm_conclude(err, &bid, held, made);
}

int comm_of_subgroup(struct comm *comm, struct group *group, struct comm **made)
{
    return make(comm, group->rank == MPI_UNDEFINED ? NULL : group, group, made);
}

static int inherit(struct comm *comm, struct comm *twin)
{
    twin->topology = object_retain(comm->topology);
    return attributes_copy(&comm->holder.object, comm->holder.attributes, &twin->holder.attributes);
}

int comm_duplicate_private(struct comm *comm, struct comm **duplicate)
{
    return make(comm, comm->local, comm->remote, duplicate);
}

int comm_duplicate(struct comm *comm, struct comm **duplicate)
{
    int err = comm_duplicate_private(comm, duplicate);

    return err ? err : deliver(inherit(comm, *duplicate), duplicate);
}

/* A nonblocking duplication. An intercommunicator has two reductions, between the groups and within them. */
struct duplication {
    struct task task;
    struct request *request, *reductions[2];
    struct comm *twin;
    struct bid bid;
    int error, count, held[2];
};

static int start_reduction(struct duplication *duplication, struct comm *comm)
{
    struct buffer result = one_int(&duplication->held[duplication->count]);
    int err = coll_iallreduce(comm, &duplication->bid.held, &result, object_of(MPI_BAND, OBJECT_OP),
                              &duplication->reductions[duplication->count]);

    duplication->count += !err;
    return err;
}

static bool finish_duplication(struct task *task)
{
    struct duplication *duplication = CONTAINER_OF(task, struct duplication, task);

    for (; duplication->count; duplication->count--) {
        struct request *reduction = duplication->reductions[duplication->count - 1];

        if (request_is_pending(reduction)) {
            device_defer(task);
            return false;
        }
        if (!duplication->error) duplication->error = reduction->error;
        request_free(reduction);
    }
    int err = duplication->error;
    int refusal =
        comm_settle(err ? NULL : duplication->twin, &duplication->bid, duplication->held[0] & duplication->held[1]);
    object_release(duplication->twin);
    request_complete(duplication->request, err ? err : refusal);
    free(duplication);
    return true;
}

int comm_start_duplicate(struct comm *comm, struct comm **duplicate, struct request **request)
{
    static const struct request_class class = {.name = "MPI_Comm_idup"};
    struct duplication *duplication = memory_allocate(sizeof *duplication);

    *duplication = (struct duplication){.task.run = finish_duplication, .held = {~0, ~0}};
    bid_open(&duplication->bid, comm_next_lineage(comm, BIRTH_NONBLOCKING));
    *duplicate = comm_child_of(comm, &duplication->bid, comm->local, comm->remote);
    duplication->twin = object_retain(*duplicate);
    duplication->request = *request = request_new(&class, comm);

    int err = start_reduction(duplication, comm);
    if (!err && comm->within) err = start_reduction(duplication, comm->within);
    if (!err) err = inherit(comm, *duplicate);
    device_defer(&duplication->task);
    if (err) request_free(*request);
    return deliver(err, duplicate);
}

/* The meeting gives the first candidates. When earlier communicators of the same group and label have taken them all,
 * the ranks try those of the lineage that they have just drawn. */
int comm_from_group(struct group *group, uint64_t label, struct comm **comm)
{
    static _Atomic uint64_t draws;
    struct partner meeting = meeting_of(group, label);
    struct vote vote = {.lineage = hash_add(meeting.comm->context, meeting.tag)};
    struct bid bid;
    int err;

    for (;;) {
        bid_open(&bid, vote.lineage);
        vote = (struct vote){.lineage = hash_add(vote.lineage + device_identity_of(job.rank), ++draws << 32),
                             .held = bid.held};
        err = meeting_vote(&meeting, &vote);
        if (err || candidates_among(vote.held)) break;
        bid_close(&bid);
    }
    object_release(meeting.comm);
    *comm = comm_new(bid_stand_in(&bid), group, group);
    bid.lineage = vote.lineage;
    return comm_conclude(err, &bid, vote.held, comm);
}

bool comm_local_is_first(const struct comm *inter)
{
    return device_identity_of(group_process(inter->local, 0)) < device_identity_of(group_process(inter->remote, 0));
}

int comm_merge(struct comm *inter, bool high, struct comm **merged)
{
    int own_high = high, their_high;
    int err = intersect(inter, &own_high, &their_high);
    bool first = !err && their_high != own_high ? !high : comm_local_is_first(inter);
    struct group *group = first ? group_union(inter->local, inter->remote) : group_union(inter->remote, inter->local);
    int later = make(inter, group, group, merged);

    object_release(group);
    return deliver(err ? err : later, merged);
}
