#include "recovery/plight.h"

#include "base/memory.h"
#include "coll/coll.h"
#include "comm/create.h"
#include "runtime/runtime.h"

static void destroy(struct object *object)
{
    struct plight *plight = (struct plight *)object;

    object_release(plight->council);
    free(plight->failed);
    free(plight);
}

struct plight *plight_of(struct comm *comm)
{
    if (comm->plight) return comm->plight;
    comm->plight = NEW(struct plight);
    object_init(&comm->plight->object, OBJECT_INTERNAL, destroy);
    comm->plight->heir = comm->plight->heir_told = NO_MEMBER;
    return comm->plight;
}

void plight_cut(struct comm *comm, unsigned channels, int error)
{
    coll_refuse(comm, error);
    device_cut(comm, channels, error);
    if (comm->within) plight_cut(comm->within, channels, error);
}

/* ---- Members ---- */

static struct group *group_of_side(const struct comm *comm, int side)
{
    bool is_local_first = !comm_is_inter(comm) || !comm->remote_size || comm_local_is_first(comm);

    return is_local_first == !side ? comm->local : comm->remote;
}

int members_count(const struct comm *comm)
{
    return comm->size + (comm_is_inter(comm) ? comm->remote_size : 0);
}

int member_side(const struct comm *comm, int member)
{
    return member >= group_of_side(comm, 0)->size;
}

int member_process(const struct comm *comm, int member)
{
    const struct group *first = group_of_side(comm, 0);

    return member < first->size ? group_process(first, member)
                                : group_process(group_of_side(comm, 1), member - first->size);
}

int member_of_process(const struct comm *comm, int process)
{
    struct group *first = group_of_side(comm, 0);
    int rank = group_rank_of(first, process);

    if (rank != MPI_UNDEFINED) return rank;
    rank = comm_is_inter(comm) ? group_rank_of(group_of_side(comm, 1), process) : MPI_UNDEFINED;
    return rank == MPI_UNDEFINED ? NO_MEMBER : first->size + rank;
}

int member_self(const struct comm *comm)
{
    return comm->rank + (group_of_side(comm, 0) == comm->local ? 0 : comm->remote_size);
}

int member_after(const struct comm *comm, int member)
{
    int self = member_self(comm), count = members_count(comm);

    while ((member = (member + 1) % count) != self)
        if (!device_lost(device_first_lane(), member_process(comm, member))) return member;
    return NO_MEMBER;
}

int members_ahead(const struct comm *comm, int neighbours[MOST_NEIGHBOURS])
{
    int self = member_self(comm), size = members_count(comm), count = 0;

    for (int64_t distance = 1; distance < size; distance *= 2) {
        int member = member_after(comm, (int)((self + distance - 1) % size));

        if (member != NO_MEMBER && (!count || member != neighbours[count - 1])) neighbours[count++] = member;
    }
    return count;
}
