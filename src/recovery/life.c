/* Joins the parts of recovery to the library's life: its opening, new communicators, the clock, and MPI_Finalize. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/settings.h"
#include "core/deputy.h"
#include "core/lifecycle.h"
#include "recovery/council.h"
#include "recovery/deaths.h"
#include "recovery/lookout.h"
#include "recovery/revocation.h"
#include "runtime/runtime.h"

#define LONGEST_LINGERING SECOND

static struct comm *whole_job;
static bool watches_job, watches_strangers;

static void watch_if_shared(struct comm *comm, void *unused)
{
    if (watches_strangers && comm_has_strangers(comm)) lookout_watch(comm);
}

static void tick(void)
{
    if (watches_job) lookout_watch(whole_job);
    if (watches_strangers && device_knows_strangers()) comms_visit(watch_if_shared, NULL);
    deaths_tick();
    revocations_tick();
    councils_tick();
}

static void review(struct comm *comm)
{
    revocation_review(comm);
    council_review(comm);
}

static void welcome(struct comm *comm)
{
    deaths_review(comm);
    revocation_review(comm);
    watch_if_shared(comm, NULL);
}

/* ---- MPI_Finalize ---- */

static void meet_survivors(int64_t patience)
{
    static const struct request_class class = {.name = "farewell"};
    struct request *request = council_propose(whole_job, &class, NEW(struct motion));
    struct waiter waiter = {.purpose = "the other ranks to finalise"};

    for (int64_t start = clock_now(); request_is_pending(request) && clock_now() - start < patience;)
        device_block(&waiter);
    council_adjourn(whole_job);
    request_free(request);
}

/* In place of the launcher's fence. The first agreement shows that all survivors are here, so that none needs an
 * earlier decision. The second keeps this process answering until they have the first. */
static int await_survivors(void)
{
    watches_strangers = false;
    deaths_narrow_audience(AUDIENCE_JOB);
    meet_survivors(FOR_EVER);
    watches_job = false;
    deaths_narrow_audience(AUDIENCE_NONE);
    meet_survivors(LONGEST_LINGERING);
    return MPI_SUCCESS;
}

/* ---- Opening and closing ---- */

/* Under --keep-going the progress thread stays, so that a rank which computes still passes on news, and answers. */
static int open_recovery(struct comm *everyone)
{
    static letter_reader *const readers[SUBJECTS] = {
        [SUBJECT_DEATHS] = deaths_read, [SUBJECT_REVOCATION] = revocation_read, [SUBJECT_AGREEMENT] = council_read};

    whole_job = everyone;
    post_open(readers);
    deaths_open(everyone, review);
    comms_on_birth(welcome);
    runtime_on_loss(deaths_record);
    runtime_on_tick(tick);
    if (!settings.keep_going) return MPI_SUCCESS;
    watches_strangers = !runtime_announces_all_deaths();
    if (watches_strangers) runtime_start_ticks();
    device_await_job_with(await_survivors);
    deputy_count_duty(1);
    return MPI_SUCCESS;
}

/* A rank that has only sessions may exit whenever it likes, which would look like a death. */
static int begin_watching(struct comm *everyone)
{
    watches_job = watches_strangers;
    return MPI_SUCCESS;
}

static void close_recovery(struct comm *everyone, bool sessions_remain)
{
    revocations_close();
}

__attribute__((constructor)) static void join(void)
{
    static struct lifecycle_hook hook = {.opened = open_recovery, .met = begin_watching, .closing = close_recovery};

    lifecycle_join(&hook);
}
