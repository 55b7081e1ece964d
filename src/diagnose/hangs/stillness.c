#include "diagnose/hangs/stillness.h"

#include "base/clock.h"
#include "base/settings.h"
#include "diagnose/hangs/stance.h"
#include "diagnose/notice.h"
#include "diagnose/threads.h"

#include <sys/resource.h>

/* They are counted, so that two polls with a long sleep between them make no hang. */
enum { QUIET_LOOKS = 4 };

#define LEAST_PATIENCE SECOND
#define ACCOUNTING_PAUSE (20 * MILLISECOND)

/* The processor time that is not taken for computing: for one poll, for each of its requests, for threads that wake
 * only to sleep again, and for the time that is not accounted yet. */
#define COST_OF_POLL (20 * MICROSECOND)
#define COST_OF_REQUEST (MICROSECOND / 10)
enum { IDLE_FRACTION = 25 };
#define SLACK (40 * MILLISECOND)
#define SLACK_OF_THREAD (MILLISECOND / 2)

static struct {
    int64_t last_look;
    uint64_t activity;
    int quiet_looks;
    uint32_t spell;
    int64_t work;    /* the program's processor time at the last look, or 0 */
    int64_t excused; /* what waits and polls have used since */
    int64_t excess;
    int threads_seen; /* in MPI, since the last look */
    bool had_runner;  /* at the last look, another thread wanted a processor */
} still;

/* At the end of its last turn. */
static _Thread_local struct {
    int64_t moment, time_used;
    long sleeps;
} own;

int64_t stillness_patience(void)
{
    return MAX(settings.deadlock_timeout, LEAST_PATIENCE);
}

uint32_t stillness_spell(void)
{
    return still.quiet_looks >= QUIET_LOOKS ? still.spell : 0;
}

static void stir(void)
{
    still.quiet_looks = 0;
    still.spell++;
}

/* Collectives and windows on a node send no packets. */
static void add_activity(struct comm *comm, void *activity)
{
    *(uint64_t *)activity += comm->shared_accesses;
    for (int form = 0; form < FORMS; form++) *(uint64_t *)activity += comm->collective_counts[form];
}

static bool has_communicated(void)
{
    struct traffic traffic = notices_other_traffic();
    uint64_t before = still.activity;

    still.activity = traffic.remote_accesses + traffic.sent + traffic.received;
    comms_visit(add_activity, &still.activity);
    return traffic.is_moving || still.activity != before;
}

/* On a crowded host a thread that computes may get little time, but it always wants more. */
static bool has_computed(int64_t elapsed)
{
    struct work work = threads_measure_work();

    if (still.work) still.excess += work.time - still.work - still.excused - elapsed / IDLE_FRACTION;
    still.work = work.time;

    bool has_runner = work.running > still.threads_seen;
    bool is_too_much = still.excess > SLACK || (has_runner && still.had_runner);
    still.had_runner = has_runner;
    still.excess = MIN(MAX(still.excess, 0), SLACK);
    return is_too_much || work.is_in_io;
}

static void look(int64_t now)
{
    if (has_communicated()) {
        still.work = still.excess = 0;
        stir();
    } else if (has_computed(now - still.last_look)) {
        stir();
    } else {
        still.quiet_looks++;
    }
    still.excused = still.threads_seen = 0;
    still.last_look = now;
}

static bool awaits_file(const struct waiter *waiter)
{
    int index = 0;

    for (const struct request *request; (request = waiter_next_request(waiter, &index));)
        if (!strcmp(request->class->name, "file access")) return true;
    return false;
}

static void account_for_thread(const struct waiter *waiter)
{
    int64_t used = clock_read(CLOCK_THREAD_CPUTIME_ID) - own.time_used;
    int64_t cost = waiter->polls * (COST_OF_POLL + waiter->request_count * COST_OF_REQUEST);
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    if (waiter->polls && usage.ru_nvcsw == own.sleeps && used > cost + SLACK_OF_THREAD) stir();
    own.sleeps = usage.ru_nvcsw;
    if (waiter->polls)
        still.excused += MIN(used, cost);
    else if (waiter->watch.since <= own.moment)
        still.excused += used;
    still.threads_seen += own.moment <= still.last_look;
}

void stillness_watch(const struct waiter *waiter, int64_t now)
{
    if (!waiter->polls && now - own.moment < ACCOUNTING_PAUSE) return;
    account_for_thread(waiter);
    if (!waiter_needs_only_ranks(waiter) || awaits_file(waiter)) stir();
    if (now - still.last_look >= stillness_patience() / QUIET_LOOKS) look(now);
    own.moment = now;
    own.time_used = clock_read(CLOCK_THREAD_CPUTIME_ID);
}

void stillness_open(void)
{
    memset(&still, 0, sizeof still);
    stir();
}
