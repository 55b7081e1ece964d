/* Making and freeing communicators. */
#include "api/results.h"
#include "coll/coll.h"
#include "comm/create.h"
#include "comm/dynamic.h"
#include "comm/hints.h"
#include "comm/intercomm.h"
#include "comm/meeting.h"
#include "comm/resources.h"
#include "core/device.h"
#include "object/attribute.h"

int api_comm_dup_with_info(MPI_Comm handle, MPI_Info info, MPI_Comm *result)
{
    struct comm *comm, *made = NULL;
    struct info *hints = NULL;
    int err = check_comm(handle, &comm);

    if (!err) err = check_hints(info, &hints);
    if (!err) err = comm_duplicate(comm, &made);
    comm_take_hints(made, hints);
    *result = comm_handle(made);
    return err;
}

int api_comm_dup(MPI_Comm handle, MPI_Comm *result)
{
    return api_comm_dup_with_info(handle, MPI_INFO_NULL, result);
}

int api_comm_idup_with_info(MPI_Comm handle, MPI_Info info, MPI_Comm *result, MPI_Request *request_handle)
{
    struct comm *comm, *made = NULL;
    struct info *hints = NULL;
    struct request *request;
    int err = check_comm(handle, &comm);

    if (!err) err = check_hints(info, &hints);
    if (!err) err = comm_start_duplicate(comm, &made, &request);
    comm_take_hints(made, hints);
    *result = comm_handle(made);
    *request_handle = err ? MPI_REQUEST_NULL : object_handle(&request->object);
    return err;
}

int api_comm_idup(MPI_Comm handle, MPI_Comm *result, MPI_Request *request)
{
    return api_comm_idup_with_info(handle, MPI_INFO_NULL, result, request);
}

int api_comm_split(MPI_Comm handle, int colour, int key, MPI_Comm *result)
{
    struct comm *comm, *made = NULL;
    int err = check_comm(handle, &comm);

    if (!err && colour != MPI_UNDEFINED) err = check_not_negative(colour, MPI_ERR_ARG, "color");
    if (!err) err = comm_split(comm, colour, key, &made);
    *result = comm_handle(made);
    return err;
}

int api_comm_split_type(MPI_Comm handle, int type, int key, MPI_Info info, MPI_Comm *result)
{
    struct comm *comm, *made = NULL;
    struct info *hints = NULL;
    int err = check_comm(handle, &comm);

    if (!err && type != MPI_UNDEFINED && (type < MPI_COMM_TYPE_SHARED || type > MPI_COMM_TYPE_RESOURCE_GUIDED))
        err = error_new(MPI_ERR_ARG, "split_type is %d\nUse an MPI_COMM_TYPE_ constant, or MPI_UNDEFINED.", type);
    if (!err) err = check_hints(info, &hints);
    if (!err) err = comm_split_by_resource(comm, type, key, hints, &made);
    comm_take_hints(made, hints);
    *result = comm_handle(made);
    return err;
}

static int check_subgroup(const struct comm *comm, MPI_Group handle, struct group **group)
{
    int err = check_group(handle, group);

    if (err || group_overlap(*group, comm->local) == (*group)->size) return err;
    return error_new(MPI_ERR_GROUP, "group has processes that are not in comm");
}

int api_comm_create(MPI_Comm handle, MPI_Group group_handle, MPI_Comm *result)
{
    struct comm *comm;
    struct group *group;
    int err = check_comm(handle, &comm), colour = MPI_UNDEFINED;

    if (!err) err = check_subgroup(comm, group_handle, &group);
    if (err) return err;

    /* The processes of an intracommunicator may give different groups, which do not overlap. */
    if (group->rank != MPI_UNDEFINED)
        colour = comm_is_inter(comm) ? 0 : group_rank_of(comm->local, group_process(group, 0));
    return api_comm_split(handle, colour, group->rank, result);
}

int api_comm_create_group(MPI_Comm handle, MPI_Group group_handle, int tag, MPI_Comm *result)
{
    struct comm *comm, *made = NULL;
    struct group *group;
    int err = check_intracomm(handle, &comm);

    if (!err) err = check_subgroup(comm, group_handle, &group);
    if (!err) err = check_tag(tag);
    if (!err) err = comm->cuts[CHANNEL_USER];
    if (!err && group->rank != MPI_UNDEFINED) err = comm_from_group(group, hash_add(comm->lineage, tag), &made);
    if (made) holder_set_errhandler(&made->holder, comm->holder.errhandler);
    *result = comm_handle(made);
    return err;
}

/* What a communicator without a parent is given in its place. */
struct endowment {
    uint64_t label;
    struct info *hints;
    struct errhandler *errhandler;
};

static int check_endowment(const char *stringtag, MPI_Info info, MPI_Errhandler errhandler, struct endowment *given)
{
    struct errhandler *checked;
    size_t length = strlen(stringtag);
    int err = check_errhandler(errhandler, OBJECT_COMM, &checked);

    *given = (struct endowment){label_add(0, stringtag, length), NULL, err ? NULL : checked};
    if (!err && length >= MPI_MAX_STRINGTAG_LEN)
        err = error_new(MPI_ERR_ARG, "stringtag has %zu characters, and %d fit", length, MPI_MAX_STRINGTAG_LEN - 1);
    return err ? err : check_hints(info, &given->hints);
}

static int endow(int err, struct comm *made, const struct endowment *given, MPI_Comm *result)
{
    if (made) holder_set_errhandler(&made->holder, given->errhandler);
    comm_take_hints(made, given->hints);
    *result = comm_handle(made);
    return err;
}

static int check_own_group(MPI_Group handle, const char *argument, struct group **group)
{
    int err = check_handle(handle, OBJECT_GROUP, argument, group);

    if (err || !(*group)->size || (*group)->rank != MPI_UNDEFINED) return err;
    return error_new(MPI_ERR_GROUP, "the calling process is not in %s", argument);
}

int api_comm_create_from_group(MPI_Group group_handle, const char *stringtag, MPI_Info info, MPI_Errhandler errhandler,
                               MPI_Comm *result)
{
    struct endowment given;
    struct group *group;
    struct comm *made = NULL;
    int err = check_endowment(stringtag, info, errhandler, &given);

    if (!err) err = check_own_group(group_handle, "group", &group);
    if (!err && group->size) err = comm_from_group(group, given.label, &made);
    return endow(err, made, &given, result);
}

static int join_groups(struct group *local, int local_leader, struct group *remote, int remote_leader, uint64_t label,
                       struct comm **made)
{
    struct leadership leader = {.rank = local_leader};
    struct comm *comm;
    int err = check_member(local, local_leader, "local_leader");

    if (err) return err;
    err = comm_from_group(local, label, &comm);
    if (local->rank == local_leader) {
        leader.error = check_member(remote, remote_leader, "remote_leader");
        if (!leader.error && group_overlap(remote, local))
            leader.error = error_new(MPI_ERR_GROUP, "local_group and remote_group overlap");
        if (!leader.error) leader.line = meeting_with(group_process(remote, remote_leader), label);
    }
    if (!err)
        err = intercomm_create(comm, &leader, made);
    else if (leader.line.comm)
        intercomm_decline(&leader.line);
    object_release(leader.line.comm);
    object_release(comm);
    return err;
}

int api_intercomm_create_from_groups(MPI_Group local_group, int local_leader, MPI_Group remote_group, int remote_leader,
                                     const char *stringtag, MPI_Info info, MPI_Errhandler errhandler, MPI_Comm *result)
{
    struct endowment given;
    struct group *local, *remote = NULL;
    struct comm *made = NULL;
    int err = check_endowment(stringtag, info, errhandler, &given);

    if (!err) err = check_own_group(local_group, "local_group", &local);
    if (!err && local->rank == local_leader) err = check_handle(remote_group, OBJECT_GROUP, "remote_group", &remote);
    if (!err && local->size && remote_group != MPI_GROUP_EMPTY)
        err = join_groups(local, local_leader, remote, remote_leader, given.label, &made);
    return endow(err, made, &given, result);
}

static int check_line(MPI_Comm peer_comm, int remote_leader, int tag, struct partner *line)
{
    *line = (struct partner){.rank = remote_leader, .tag = tag, .channel = CHANNEL_INTERNAL};

    int err = check_handle(peer_comm, OBJECT_COMM, "peer_comm", &line->comm);
    if (!err) err = check_rank(line->comm, remote_leader, MPI_ERR_RANK, "remote_leader");
    return err ? err : check_tag(tag);
}

int api_intercomm_create(MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader, int tag,
                         MPI_Comm *result)
{
    struct leadership leader = {.rank = local_leader};
    struct comm *comm, *made = NULL;
    int err = check_intracomm(local_comm, &comm);

    if (!err) err = check_rank(comm, local_leader, MPI_ERR_RANK, "local_leader");
    if (!err && comm->rank == local_leader) leader.error = check_line(peer_comm, remote_leader, tag, &leader.line);
    if (!err) err = intercomm_create(comm, &leader, &made);
    *result = comm_handle(made);
    return err;
}

int api_intercomm_merge(MPI_Comm handle, int high, MPI_Comm *result)
{
    struct comm *comm, *made = NULL;
    int err = check_intercomm(handle, &comm);

    if (!err) err = comm_merge(comm, high, &made);
    *result = comm_handle(made);
    return err;
}

/* A communicator that has lost a member, or is revoked, is freed in spite of the error. */
static int release(MPI_Comm *handle, int (*conclude)(struct comm *))
{
    struct comm *comm;
    int err = check_comm(*handle, &comm);

    if (err) return err;
    if (object_is_predefined(&comm->holder.object))
        return error_new(MPI_ERR_COMM, "comm is %s, which cannot be freed",
                         *handle == MPI_COMM_WORLD ? "MPI_COMM_WORLD" : "MPI_COMM_SELF");
    err = attributes_delete_all(&comm->holder.object, &comm->holder.attributes);
    if (err) return err;
    if (conclude) err = api_blame(&comm->holder, conclude(comm));
    if (err && !comm->collective_failure) return err;
    if (comm == parent_comm) parent_comm = NULL;
    object_take_back(comm);
    *handle = MPI_COMM_NULL;
    return err;
}

int api_comm_free(MPI_Comm *handle)
{
    return release(handle, NULL);
}

/* Once both groups have passed the barrier, neither has anything more to send to the other. */
static int fall_silent(struct comm *comm)
{
    device_drain(comm);

    int err = coll_barrier(comm);
    device_drain(comm);
    if (!err) device_part_from(comm);
    return err;
}

int api_comm_disconnect(MPI_Comm *handle)
{
    return release(handle, fall_silent);
}
