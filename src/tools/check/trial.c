#include "tools/check/trial.h"

#include "base/clock.h"
#include "base/memory.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

const char *_Atomic trial_activity;
_Atomic int trial_peer = -1;

/* ---- Transfers ---- */

struct transfer trial_send(const struct trial *trial, const void *data, size_t bytes, int peer, enum tag tag)
{
    struct transfer transfer = {.peer = peer};

    trial_peer = peer; /* some providers connect inside the call */
    transfer.error = MPI_Isend(data, (int)bytes, MPI_BYTE, peer, tag, trial->comm, &transfer.request);
    trial_peer = -1;
    return transfer;
}

struct transfer trial_receive(const struct trial *trial, void *data, size_t bytes, int peer, int tag)
{
    struct transfer transfer = {.peer = peer};

    transfer.error = MPI_Irecv(data, (int)bytes, MPI_BYTE, peer, tag, trial->comm, &transfer.request);
    return transfer;
}

bool trial_await(struct transfer *transfer, int64_t deadline, bool is_timed)
{
    int is_done = false;

    for (int64_t start = clock_now(); !transfer->error;) {
        transfer->error = MPI_Test(&transfer->request, &is_done, &transfer->status);
        if (is_done) break;

        int64_t now = clock_now();
        if (now > deadline) break;
        if (!is_timed && now - start > 2 * MILLISECOND)
            usleep(200);
        else if (now - start > 5 * MICROSECOND)
            sched_yield();
    }
    return is_done && !transfer->error;
}

static void add_failure(struct trial *trial, const struct transfer *transfer)
{
    char story[MPI_MAX_ERROR_STRING] = "a message did not get through in time";

    if (transfer->error) MPI_Error_string(transfer->error, story, &(int){0});
    findings_add_fault(&trial->findings, trial->rank, transfer->peer, "%s", story);
}

bool trial_expect(struct trial *trial, struct transfer *transfer, bool is_timed)
{
    if (trial_await(transfer, trial->deadline, is_timed)) return true;
    add_failure(trial, transfer);
    return false;
}

/* ---- Data ---- */

static uint64_t word_at(size_t index, uint64_t seed)
{
    return (seed + 1) * 0x9e3779b97f4a7c15 + index * 0xbf58476d1ce4e5b9;
}

void trial_fill(uint64_t *words, size_t count, uint64_t seed)
{
    for (size_t i = 0; i < count; i++) words[i] = word_at(i, seed);
}

bool trial_verify(struct trial *trial, const uint64_t *words, size_t count, uint64_t seed, int peer, const char *what)
{
    for (size_t i = 0; i < count; i++) {
        if (words[i] == word_at(i, seed)) continue;
        findings_add_fault(&trial->findings, trial->rank, peer, "wrong data in %s of %zu bytes, from byte %zu", what,
                           count * sizeof *words, i * sizeof *words);
        return false;
    }
    return true;
}

/* ---- Between the trials ----
 *
 * Findings go straight from each leader to rank 0. In a tree, a node that is cut off would silence others. */

static void hand_in(struct trial *trial, int superior)
{
    size_t bytes = offsetof(struct findings, layout) + strlen(trial->findings.layout) + 1;
    struct transfer transfer = trial_send(trial, &trial->findings, bytes, superior, TAG_FINDINGS);

    trial_await(&transfer, INT64_MAX, false);
}

/* `all` has room for the findings of `count` ranks, of which the first is this one. */
static void collect(struct trial *trial, struct findings *all, const int *ranks, int count, int64_t deadline)
{
    struct transfer *transfers = NEW_ARRAY(struct transfer, count);

    for (int i = 1; i < count; i++) transfers[i] = trial_receive(trial, &all[i], sizeof *all, ranks[i], TAG_FINDINGS);
    for (int i = 1; i < count; i++) {
        all[i].has_arrived = trial_await(&transfers[i], deadline, false);
        if (!all[i].has_arrived) add_failure(trial, &transfers[i]);
    }
    all[0] = trial->findings;
    all[0].has_arrived = true;
    free(transfers);
}

static int *list_leaders(const struct roster *roster)
{
    int *leaders = NEW_ARRAY(int, roster->node_count);

    for (int node = 0; node < roster->node_count; node++) leaders[node] = roster_rank_at(roster, node, 0);
    return leaders;
}

static void gather_on_node(struct trial *trial)
{
    static struct findings *ranks; /* kept for the receives that were given up */
    const struct roster *roster = &trial->roster;
    int count = roster_size_of(roster, trial->node);
    bool is_first = !ranks;

    if (is_first) ranks = NEW_ARRAY(struct findings, count);
    collect(trial, ranks, roster->ranks + roster->start[trial->node], count, trial->deadline + trial->patience / 4);
    for (int i = 1; i < count; i++)
        if (ranks[i].has_arrived) findings_take_faults(&trial->findings, &ranks[i]);
    if (is_first) findings_describe_ranks(&trial->findings, ranks, count);
}

void trial_gather(struct trial *trial, struct findings *nodes)
{
    trial_activity = "gathering what the ranks have found";
    if (trial->place == 0) gather_on_node(trial);
    if (trial->rank) {
        hand_in(trial, trial->place ? roster_rank_at(&trial->roster, trial->node, 0) : 0);
        return;
    }

    int *leaders = list_leaders(&trial->roster);
    collect(trial, nodes, leaders, trial->roster.node_count, trial->deadline + trial->patience / 2);
    free(leaders);
}

static void release(const struct trial *trial, int rank)
{
    struct transfer transfer = trial_send(trial, NULL, 0, rank, TAG_GO_ON);

    trial_await(&transfer, INT64_MAX, false);
}

void trial_go_on(struct trial *trial)
{
    const struct roster *roster = &trial->roster;

    trial_activity = "waiting for word from rank 0";
    if (trial->rank) {
        int superior = trial->place ? roster_rank_at(roster, trial->node, 0) : 0;
        struct transfer transfer = trial_receive(trial, NULL, 0, superior, TAG_GO_ON);
        while (!trial_await(&transfer, INT64_MAX, false)) pause(); /* for rank 0 or the watchdog to end the job */
    }
    for (int node = 1; trial->rank == 0 && node < roster->node_count; node++)
        release(trial, roster_rank_at(roster, node, 0));
    for (int place = 1; trial->place == 0 && place < roster_size_of(roster, trial->node); place++)
        release(trial, roster_rank_at(roster, trial->node, place));
    trial->deadline = clock_now() + trial->patience;
}
