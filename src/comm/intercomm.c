#include "comm/intercomm.h"

#include "base/error.h"
#include "base/memory.h"
#include "coll/coll.h"
#include "comm/create.h"
#include "comm/meeting.h"
#include "core/device.h"
#include "runtime/runtime.h"

#include <stdio.h>

enum { LARGEST_GROUP = 1 << 24, PRESENT = 1 << 30 /* a bit that no bid has */ };

/* What the leaders tell each other first, and then their groups. */
struct summary {
    uint64_t lineage;
    int size;
    int one_job, all_near;
    int error_class;
    char story[MPI_MAX_ERROR_STRING];
};

/* Within one job a process's number says who it is, and the card is left off. */
struct entrant {
    int held; /* of its bid */
    int process;
    struct device_card card;
};

static void note_process(struct summary *summary, int process)
{
    summary->one_job &= process < job.size;
    summary->all_near = summary->all_near && device_is_near(device_first_lane(), process);
}

static void note_error(struct summary *summary, int err)
{
    summary->error_class = error_class_of(err);
    snprintf(summary->story, sizeof summary->story, "%s", error_story(err) ? error_story(err) : "the leader failed");
}

static int death_in_other_group(void)
{
    return error_new(MPI_ERR_PROC_ABORTED, "a process of the other group has died or is cut off");
}

/* Replaces this group's lineage by the size of the other group, and what holds for both. */
static int exchange_summaries(struct comm *local, const struct partner *line, struct summary *theirs)
{
    struct summary own = {.lineage = theirs->lineage, .size = local->size, .one_job = true, .all_near = true};
    int other_leader = group_process(line->comm->remote, line->rank);

    if (group_rank_of(local->local, other_leader) != MPI_UNDEFINED)
        return error_new(MPI_ERR_RANK, "the remote leader is in the local group\nThe two groups must not overlap.");
    note_process(&own, other_leader);
    for (int rank = 0; rank < local->size; rank++) note_process(&own, group_process(local->local, rank));

    size_t bytes = offsetof(struct summary, error_class);
    int err = exchange_bytes(line, &own, bytes, line, theirs, bytes);
    if (!err && !theirs->size) err = death_in_other_group();
    if (!err && (theirs->size < 1 || theirs->size > LARGEST_GROUP))
        err = error_new(MPI_ERR_INTERN, "the other leader says that its group has %d processes", theirs->size);
    theirs->lineage += own.lineage;
    theirs->one_job = theirs->one_job && own.one_job;
    theirs->all_near = theirs->all_near && own.all_near;
    return err;
}

void intercomm_decline(const struct partner *line)
{
    size_t bytes = offsetof(struct summary, error_class);

    exchange_bytes(line, &(struct summary){0}, bytes, line, &(struct summary){0}, bytes);
}

static int broadcast(struct comm *comm, void *bytes, size_t length, int root)
{
    struct buffer data = buffer_of_bytes(bytes, length);

    return coll_bcast(comm, &data, root);
}

/* The other group may have no dead member, and would wait for ever. So once two leaders have begun, they go on through
 * any failure. One whose group has failed sends zeros, in which nobody is PRESENT. */
static int exchange_entrants(int err, const struct partner *line, char *ours, size_t our_bytes, char *theirs,
                             size_t their_bytes)
{
    if (err) memset(ours, 0, our_bytes);

    int later = exchange_bytes(line, ours, our_bytes, line, theirs, their_bytes);
    if (later) memset(theirs, 0, their_bytes);
    return err ? err : later;
}

/* After an error the leader's summary has a size of 0, unless it has met the other. */
static int learn_summary(struct comm *local, const struct leadership *leader, struct summary *summary)
{
    *summary = (struct summary){.lineage = comm_next_lineage(local, BIRTH_BLOCKING)};
    if (local->rank == leader->rank) {
        int err = leader->error ? leader->error : exchange_summaries(local, &leader->line, summary);
        if (err) summary->size = 0;
        if (err) note_error(summary, err);
    }

    int err = broadcast(local, summary, sizeof *summary, leader->rank);
    return err || !summary->error_class ? err : error_new(summary->error_class, "%s", summary->story);
}

static int introduce(const struct summary *summary, const char *record, size_t width, int *process, int *held)
{
    struct entrant entrant;

    memcpy(&entrant, record, width);
    *held &= entrant.held;
    *process = entrant.process;
    if (summary->one_job && (unsigned)entrant.process >= (unsigned)job.size)
        return error_new(MPI_ERR_INTERN, "the other leader sent a damaged list of its group");
    return summary->one_job ? MPI_SUCCESS : device_introduce(&entrant.card, process);
}

/* Fills in the processes of the other group, and narrows `*held` to what both groups hold. */
static int learn_entrants(int err, struct comm *local, const struct leadership *leader, const struct summary *summary,
                          int *processes, int *held)
{
    struct entrant own = {.held = *held | PRESENT, .process = job.rank};
    size_t width = summary->one_job ? offsetof(struct entrant, card) : sizeof own;
    char *ours = memory_zeroed(local->size, width), *theirs = memory_zeroed(summary->size, width);

    if (!err && !summary->one_job && !summary->all_near) err = device_open_fabric();
    if (!err && !summary->one_job) err = device_card_of(job.rank, &own.card);
    if (!err) err = coll_allgather_bytes(local, &own, ours, width);

    bool has_group = !err;
    if (local->rank == leader->rank)
        err = exchange_entrants(err, &leader->line, ours, local->size * width, theirs, summary->size * width);

    int later = has_group ? broadcast(local, theirs, summary->size * width, leader->rank) : MPI_SUCCESS;
    if (!err) err = later;
    if (!err && !*(const int *)theirs) err = death_in_other_group();
    for (int i = 0; i < summary->size && !err; i++)
        err = introduce(summary, theirs + i * width, width, &processes[i], held);
    for (int i = 0; i < local->size && !err; i++) *held &= *(const int *)(ours + i * width);
    free(ours);
    free(theirs);
    return err;
}

int intercomm_create(struct comm *local, const struct leadership *leader, struct comm **inter)
{
    struct summary summary;
    int err = learn_summary(local, leader, &summary);

    *inter = NULL;
    if (err && (local->rank != leader->rank || !summary.size)) return err;

    struct bid bid;
    bid_open(&bid, summary.lineage);

    int *processes = NEW_ARRAY(int, summary.size), held = bid.held;
    err = learn_entrants(err, local, leader, &summary, processes, &held);
    if (!err) {
        struct group *remote = group_of_processes(processes, summary.size);

        remote->session = object_retain(local->session);
        if (group_overlap(remote, local->local))
            err = error_new(MPI_ERR_COMM, "the two groups overlap");
        else
            *inter = comm_child_of(local, &bid, local->local, remote);
        object_release(remote);
    }
    free(processes);
    return comm_conclude(err, &bid, held, inter);
}
