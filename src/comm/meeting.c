#include "comm/meeting.h"

#include "base/error.h"
#include "coll/coll.h"
#include "core/device.h"
#include "runtime/runtime.h"

#include <limits.h>

uint64_t label_add(uint64_t label, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) label = hash_add(label, ((const unsigned char *)bytes)[i]);
    return label;
}

uint64_t label_add_group(uint64_t label, const struct group *group)
{
    for (int rank = 0; rank < group->size; rank++)
        label = hash_add(label, device_identity_of(group_process(group, rank)));
    return label;
}

struct partner meeting_of(struct group *group, uint64_t label)
{
    uint64_t hash = label_add_group(label, group);
    struct comm *comm = comm_new(CONTEXT_MEETINGS + hash % CONTEXT_MEETINGS, group, group);

    return (struct partner){.comm = comm, .tag = (int)(hash >> 32 & INT_MAX), .channel = CHANNEL_INTERNAL};
}

struct partner meeting_with(int process, uint64_t label)
{
    bool first = device_identity_of(job.rank) < device_identity_of(process);
    struct group *pair = group_of_processes(first ? (int[]){job.rank, process} : (int[]){process, job.rank}, 2);
    struct partner line = meeting_of(pair, label);

    line.rank = first;
    object_release(pair);
    return line;
}

int exchange_bytes(const struct partner *to, const void *outgoing, size_t outgoing_bytes, const struct partner *from,
                   void *incoming, size_t incoming_bytes)
{
    struct buffer out = buffer_of_bytes(outgoing, outgoing_bytes), in = buffer_of_bytes(incoming, incoming_bytes);
    int receiver = group_process(to->comm->remote, to->rank), sender = group_process(from->comm->remote, from->rank);

    device_await(receiver);

    struct request *receive = device_ireceive(from, &in), *send = device_isend(to, &out, SEND_STANDARD);
    int send_err = device_wait_for(send, receiver), err = device_wait_for(receive, sender);

    if (!err && receive->bytes != in.count)
        err = error_new(MPI_ERR_NOT_SAME, "another process is making a different communicator\nCheck the arguments.");
    request_free(send);
    request_free(receive);
    return send_err ? send_err : err;
}

struct voting {
    struct list link;
    struct comm *comm;
};

static struct list votings = LIST_INITIALIZER(votings);

void meetings_visit(void (*visit)(struct comm *))
{
    list_for_each(link, &votings) visit(((struct voting *)link)->comm);
}

/* Dissemination, since hearing of a vote twice does no harm. A rank that has failed goes on, and tells the others. */
int meeting_vote(const struct partner *meeting, struct vote *vote)
{
    struct partner to = *meeting, from = to;
    struct voting voting = {.comm = meeting->comm};
    int size = to.comm->size, rank = to.comm->rank, err = MPI_SUCCESS;

    list_append(&votings, &voting.link);
    for (int distance = 1; distance < size; distance *= 2) {
        struct vote theirs;

        to.rank = (rank + size - distance) % size;
        from.rank = (rank + distance) % size;

        int lost = exchange_bytes(&to, vote, sizeof *vote, &from, &theirs, sizeof theirs);
        if (!lost && theirs.failed && !err) lost = error_passed_on(from.rank);
        if (!err) err = lost;
        *vote = err ? (struct vote){.failed = true}
                    : (struct vote){.lineage = MAX(vote->lineage, theirs.lineage), .held = vote->held & theirs.held};
    }
    list_remove(&voting.link);
    return err;
}
