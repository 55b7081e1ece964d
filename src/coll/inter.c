/* The collectives of an intercommunicator. Mostly rank 0 speaks for its group, which runs an ordinary algorithm. */
#include "coll/build.h"

struct groups {
    const struct placement *placement;
    const struct team *local;
    struct team remote;
    bool speaks;
};

static void send_across(struct schedule *schedule, const struct groups *groups, int to, struct buffer data)
{
    schedule_send(schedule, &groups->remote, to, data);
    schedule_wait(schedule);
}

static void receive_across(struct schedule *schedule, const struct groups *groups, int from, struct buffer data)
{
    schedule_receive(schedule, &groups->remote, from, data);
    schedule_wait(schedule);
}

static void swap_across(struct schedule *schedule, const struct groups *groups, struct buffer out, struct buffer in)
{
    if (!groups->speaks) return;
    schedule_send(schedule, &groups->remote, 0, out);
    receive_across(schedule, groups, 0, in);
}

/* These two return where the speaker has the group's data. */
static struct buffer reduce_locally(struct schedule *schedule, const struct groups *groups, struct buffer input)
{
    struct buffer sum = schedule_scratch(schedule, groups->speaks ? input.count : 0, input.type);

    build_tiered_reduce(schedule, groups->placement, input, groups->speaks ? &sum : NULL, 0);
    return sum;
}

static struct blocks room_for_group(struct schedule *schedule, const struct groups *groups, MPI_Count block_bytes)
{
    return schedule_scratch_blocks(schedule, groups->speaks ? groups->local->size : 0, block_bytes);
}

static struct buffer gather_locally(struct schedule *schedule, const struct groups *groups, struct buffer own)
{
    int size = groups->local->size;
    struct blocks all = room_for_group(schedule, groups, buffer_size(&own));

    build_gather(schedule, groups->local, own, &all, 0, choose_rooted(COLL_GATHER, size, buffer_size(&own)));
    return blocks_range(&all, 0, size);
}

static void allreduce(struct schedule *schedule, const struct groups *groups, struct buffer input, struct buffer result)
{
    swap_across(schedule, groups, reduce_locally(schedule, groups, input), result);
    build_tiered_bcast(schedule, groups->placement, result, 0);
}

static void reduce_scatter(struct schedule *schedule, const struct groups *groups, const struct collective *call)
{
    int size = groups->local->size;
    struct blocks shares = build_shares(schedule, &call->send, size);
    struct buffer sum = reduce_locally(schedule, groups, blocks_range(&shares, 0, size));
    struct buffer theirs = schedule_scratch(schedule, sum.count, sum.type);
    enum collective_kind kind = shares.spread ? COLL_SCATTERV : COLL_SCATTER;

    swap_across(schedule, groups, sum, theirs);
    shares.first.address = theirs.address;
    build_scatter(schedule, groups->local, &shares, call->receive.first, 0,
                  choose_rooted(kind, size, buffer_size(&call->receive.first)));
}

static void allgather(struct schedule *schedule, const struct groups *groups, const struct collective *call)
{
    struct buffer all = blocks_range(&call->receive, 0, groups->remote.size);

    swap_across(schedule, groups, gather_locally(schedule, groups, call->send.first), all);
    build_tiered_bcast(schedule, groups->placement, all, 0);
}

/* Whether a gather or scatter goes through the speaker of the group that does not have the root. */
static bool is_relayed(const struct collective *call, int size, const struct buffer *block)
{
    return choose_rooted(call->kind, size, buffer_size(block)) == ALGORITHM_BINOMIAL;
}

static void be_root(struct schedule *schedule, const struct groups *groups, const struct collective *call)
{
    const struct blocks *send = &call->send, *receive = &call->receive;
    int size = groups->remote.size;

    if (call->kind == COLL_BCAST) {
        send_across(schedule, groups, 0, receive->first);
    } else if (call->kind == COLL_REDUCE) {
        receive_across(schedule, groups, 0, receive->first);
    } else if (call->kind == COLL_GATHER || call->kind == COLL_GATHERV) {
        if (is_relayed(call, size, &receive->first))
            receive_across(schedule, groups, 0, blocks_range(receive, 0, size));
        else
            build_receive_from_each(schedule, &groups->remote, receive);
    } else if (is_relayed(call, size, &send->first)) {
        send_across(schedule, groups, 0, blocks_range(send, 0, size));
    } else {
        build_send_to_each(schedule, &groups->remote, send);
    }
}

static void face_root(struct schedule *schedule, const struct groups *groups, const struct collective *call)
{
    struct buffer send = call->send.first, receive = call->receive.first;
    int root = call->root, size = groups->local->size;

    if (call->kind == COLL_BCAST) {
        if (groups->speaks) receive_across(schedule, groups, root, receive);
        build_tiered_bcast(schedule, groups->placement, receive, 0);
    } else if (call->kind == COLL_REDUCE) {
        struct buffer sum = reduce_locally(schedule, groups, send);

        if (groups->speaks) send_across(schedule, groups, root, sum);
    } else if (call->kind == COLL_GATHER || call->kind == COLL_GATHERV) {
        bool relayed = is_relayed(call, size, &send);

        if (relayed) send = gather_locally(schedule, groups, send);
        if (!relayed || groups->speaks) send_across(schedule, groups, root, send);
    } else if (is_relayed(call, size, &receive)) {
        struct blocks all = room_for_group(schedule, groups, buffer_size(&receive));

        if (groups->speaks) receive_across(schedule, groups, root, blocks_range(&all, 0, size));
        build_scatter(schedule, groups->local, &all, receive, 0, ALGORITHM_BINOMIAL);
    } else {
        receive_across(schedule, groups, root, receive);
    }
}

void build_intercollective(struct schedule *schedule, const struct collective *call, const struct placement *placement,
                           int remote_size)
{
    const struct team *local = &placement->all;
    struct groups groups = {
        placement, local, {.rank = local->rank, .size = remote_size, .remote = true}, local->rank == 0};
    bool is_allgather = call->kind == COLL_ALLGATHER;

    schedule->exact = call->op || call->kind == COLL_BCAST;
    schedule->sends_empty = call->kind == COLL_BARRIER;
    if (call->kind == COLL_BARRIER)
        allreduce(schedule, &groups, buffer_of_bytes(NULL, 0), buffer_of_bytes(NULL, 0));
    else if (call->kind == COLL_ALLREDUCE)
        allreduce(schedule, &groups, call->send.first, call->receive.first);
    else if (call->kind == COLL_REDUCE_SCATTER)
        reduce_scatter(schedule, &groups, call);
    else if (is_allgather && !call->receive.spread)
        allgather(schedule, &groups, call);
    else if (is_allgather || call->kind == COLL_ALLTOALL)
        build_pairwise(schedule, &groups.remote, MAX(local->size, remote_size), &call->send, is_allgather,
                       &call->receive);
    else if (call->root == MPI_ROOT)
        be_root(schedule, &groups, call);
    else if (call->root != MPI_PROC_NULL)
        face_root(schedule, &groups, call);
}
