#include "recovery/deaths.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "comm/meeting.h"
#include "recovery/recovery.h"
#include "runtime/runtime.h"

#include <signal.h>

/* Collectives go on for so long after a member's death. One in which it had done its part may then still succeed, and
 * the others usually fail by themselves. Those that are left wait for a survivor that is not coming. */
#define GRACE (500 * MILLISECOND)

static struct deaths {
    struct death {
        int process;
        int64_t time;
    } * list;
    int count;
    bool has_rumours; /* one of them was not announced by the launcher */
    bool is_in_grace;
    enum audience audience;
    struct comm *everyone;
    void (*review)(struct comm *);
} deaths;

static void (*on_death)(struct comm *, int process);

void comms_on_death(void (*handler)(struct comm *, int))
{
    on_death = handler;
}

void deaths_open(struct comm *everyone, void (*review)(struct comm *))
{
    free(deaths.list);
    deaths = (struct deaths){.everyone = everyone, .review = review};
}

void deaths_narrow_audience(enum audience audience)
{
    deaths.audience = audience;
}

/* ---- Spreading the news ---- */

static void tell(const struct comm *comm, int neighbour, int from)
{
    const struct plight *plight = comm->plight;
    int process = member_process(comm, neighbour), count = plight->failed_count - from;

    if (!count || !device_can_address(process)) return;

    uint64_t *identities = NEW_ARRAY(uint64_t, count);
    for (int i = 0; i < count; i++) identities[i] = device_identity_of(member_process(comm, plight->failed[from + i]));
    post_send(process, SUBJECT_DEATHS, NULL, 0, identities, count * sizeof *identities);
    free(identities);
}

/* The job hears through its own communicator, and other jobs through those that they share with it. */
static bool carries_news(const struct comm *comm)
{
    if (comm == deaths.everyone) return deaths.has_rumours && deaths.audience != AUDIENCE_NONE;
    return comm_has_strangers(comm) && deaths.audience == AUDIENCE_ALL && !runtime_announces_all_deaths();
}

/* The next member may have died with news that it had not passed on, so its successor is told everything. */
static void spread(struct comm *comm)
{
    struct plight *plight = comm->plight;
    int neighbours[MOST_NEIGHBOURS], count = members_ahead(comm, neighbours);

    for (int i = 0; i < count; i++)
        tell(comm, neighbours[i], !i && neighbours[0] != plight->heir_told ? 0 : plight->deaths_told);
    plight->deaths_told = plight->failed_count;
    if (count) plight->heir_told = neighbours[0];
}

/* The others ignore it from now on, so it could only wait for ever. */
static void die_as_reported(void)
{
    log_message("the other ranks could not reach this one, and have given it up for dead\n"
                "Check its network. WEFT_PEER_TIMEOUT sets how long they try.");
    raise(SIGKILL);
}

/* ---- Communicators ---- */

void deaths_acknowledge(struct comm *comm, int count)
{
    struct plight *plight = plight_of(comm);

    plight->acknowledged = count;
    comm->wildcard_failure = MPI_SUCCESS;
    if (!device_expects_acknowledgements()) return;
    for (int i = count; i < plight->failed_count && !comm->wildcard_failure; i++) {
        int rank = group_rank_of(comm->remote, member_process(comm, plight->failed[i]));

        if (rank == MPI_UNDEFINED) continue;
        comm->wildcard_failure = error_new(MPIX_ERR_PROC_FAILED,
                                           "rank %d has died, and may be the one that MPI_ANY_SOURCE waits for\n"
                                           "To wait for the others, call MPIX_Comm_ack_failed.",
                                           rank);
    }
}

/* Leaders may still meet over the internal channel of a communicator of the program's. */
static void cut_collectives(struct comm *comm)
{
    int process = member_process(comm, comm->plight->failed[0]);
    int error = error_new(MPIX_ERR_PROC_FAILED, "a process of the communicator has died: %s",
                          error_story(device_lost(device_first_lane(), process)) ?: "MPIX_Comm_get_failed says which");
    bool is_librarys = comm->errors_to || comm == deaths.everyone || comm->context >= CONTEXT_MEETINGS;

    plight_cut(comm, 1 << CHANNEL_COLLECTIVE | is_librarys << CHANNEL_INTERNAL, error);
}

void deaths_review(struct comm *comm)
{
    if (!deaths.count) return;

    struct plight *plight = plight_of(comm);
    int before = plight->failed_count;
    for (; plight->deaths_seen < deaths.count; plight->deaths_seen++) {
        const struct death *death = &deaths.list[plight->deaths_seen];
        int member = member_of_process(comm, death->process);

        if (member == NO_MEMBER) continue;
        if (!plight->failed_count) plight->failed_since = death->time;
        plight->failed = memory_resize(plight->failed, plight->failed_count + 1, sizeof *plight->failed);
        plight->failed[plight->failed_count++] = member;
        if (on_death) on_death(comm, death->process);
    }
    if (plight->failed_count > before) deaths_acknowledge(comm, plight->acknowledged);
    if (plight->failed_count > plight->deaths_told && carries_news(comm)) spread(comm);
    if (plight->failed_count && !comm->cuts[CHANNEL_COLLECTIVE] && clock_now() - plight->failed_since >= GRACE)
        cut_collectives(comm);
}

static void review_one(struct comm *comm, void *unused)
{
    deaths_review(comm);
    deaths.review(comm);
}

static bool review_all(struct task *task)
{
    comms_visit(review_one, NULL);
    return true;
}

void deaths_tick(void)
{
    if (deaths.count) meetings_visit(deaths_review);
    if (!deaths.is_in_grace) return;
    deaths.is_in_grace = clock_now() - deaths.list[deaths.count - 1].time < GRACE;
    review_all(NULL);
}

/* ---- Learning of one ---- */

static void record(uint64_t identity, bool is_announced, bool is_hearsay)
{
    static struct task reviewing = {.run = review_all};
    int process = device_process_of(identity);

    if (process == job.rank) die_as_reported();
    if (process < 0 || device_is_dead(process)) return;
    if (is_hearsay && device_is_connected(process))
        post_send(process, SUBJECT_DEATHS, NULL, 0, &identity, sizeof identity);
    device_mourn(process);
    deaths.list = memory_resize(deaths.list, deaths.count + 1, sizeof *deaths.list);
    deaths.list[deaths.count++] = (struct death){process, clock_now()};
    deaths.has_rumours |= !is_announced;
    deaths.is_in_grace = true;
    runtime_start_ticks();
    device_defer(&reviewing);
}

void deaths_record(uint64_t identity, bool is_announced)
{
    record(identity, is_announced, false);
}

bool deaths_read(struct letter *letter)
{
    for (size_t i = 0; i < letter->length / sizeof(uint64_t) && !device_is_dead(letter->process); i++)
        record(letter->words[i], false, true);
    return false;
}
