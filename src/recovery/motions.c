/* What programs agree on: a flag, or a communicator of the survivors. */
#include "base/error.h"
#include "base/memory.h"
#include "comm/create.h"
#include "recovery/council.h"
#include "recovery/plight.h"
#include "recovery/recovery.h"

/* ---- A flag ---- */

struct flag_motion {
    struct motion motion;
    int *flag;
};

static int conclude_flag(struct motion *motion, const struct ballot *decision)
{
    const struct comm *comm = motion->request->partner.comm;
    int side = member_side(comm, member_self(comm));

    *((struct flag_motion *)motion)->flag = decision->flags[comm_is_inter(comm) ? !side : side];
    if (decision->acknowledged == decision->dead_count) return MPI_SUCCESS;
    return error_new(MPIX_ERR_PROC_FAILED,
                     "the flag is agreed, but not every process has acknowledged the %d that died\n"
                     "Call MPIX_Comm_ack_failed, or shrink the communicator.",
                     decision->dead_count);
}

struct request *comm_start_agreement(struct comm *comm, int *flag)
{
    static const struct request_class class = {.name = "agreement"};
    struct flag_motion *motion = NEW(struct flag_motion);

    *motion = (struct flag_motion){{.flag = *flag, .conclude = conclude_flag}, flag};
    return council_propose(comm, &class, &motion->motion);
}

/* ---- The survivors ---- */

struct shrink_motion {
    struct motion motion;
    struct bid bid;
    struct comm *shrunk;
};

static struct group *living_of(const struct comm *comm, struct group *group, const struct ballot *decision)
{
    if (!decision->dead_count) return object_retain(group);

    int *processes = NEW_ARRAY(int, decision->dead_count);
    for (int i = 0; i < decision->dead_count; i++) processes[i] = member_process(comm, decision->dead[i]);

    struct group *dead = group_of_processes(processes, decision->dead_count), *living = group_difference(group, dead);
    object_release(dead);
    free(processes);
    return living;
}

static int conclude_shrinking(struct motion *motion, const struct ballot *decision)
{
    struct shrink_motion *shrinking = (struct shrink_motion *)motion;
    struct comm *comm = motion->request->partner.comm, *shrunk = shrinking->shrunk;
    struct group *local = living_of(comm, comm->local, decision);
    struct group *remote = comm_is_inter(comm) ? living_of(comm, comm->remote, decision) : object_retain(local);

    comm_regroup(shrunk, local, remote);
    object_release(local);
    object_release(remote);

    int err = comm_settle(shrunk, &shrinking->bid, decision->held);
    if (!shrunk->remote_size)
        plight_cut(shrunk, 1 << CHANNEL_COLLECTIVE,
                   error_new(MPIX_ERR_PROC_FAILED, "every process of the remote group has died"));
    object_release(shrunk);
    device_drop_stale_messages(comm);
    return err;
}

/* Members may have begun different numbers of other communicators on one that failed, but not of agreements. */
struct request *comm_start_shrinking(struct comm *comm, struct comm **shrunk)
{
    static const struct request_class class = {.name = "shrinking"};
    struct shrink_motion *motion = NEW(struct shrink_motion);

    bid_open(&motion->bid, comm_lineage_of_child(comm, BIRTH_SHRINKING, council_count_motions(comm) + 1));
    *shrunk = comm_child_of(comm, &motion->bid, comm->local, comm->remote);
    motion->shrunk = object_retain(*shrunk);
    motion->motion = (struct motion){.held = motion->bid.held, .conclude = conclude_shrinking};
    return council_propose(comm, &class, &motion->motion);
}
