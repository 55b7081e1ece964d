#include "core/deputy.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/thread.h"
#include "core/lane.h"
#include "runtime/runtime.h"

#include <semaphore.h>
#include <sys/prctl.h>

/* A nap is a fraction of the time since the deputy last found work, or was called. No packet ends it, since that would
 * also wake the deputy while the program itself is polling. */
enum { NAP_FRACTION = 3 };
#define SHORTEST_NAP (30 * MICROSECOND)
#define LONGEST_BUSY_NAP (250 * MICROSECOND)
#define LONGEST_NAP (10 * MILLISECOND)
#define TIME_ON_CALL (50 * MILLISECOND) /* after it has found work, a new duty ends its nap */
#define TIME_TO_RETIRE SECOND

_Alignas(2 * CACHE_LINE) atomic_int deputy_duties, deputy_restraints;
atomic_bool deputy_has_new_duty;

static _Alignas(2 * CACHE_LINE) struct {
    atomic_bool is_present, is_on_call, is_dismissed, keeps_watch;
    bool must_be_joined, only_watches;
    int64_t last_attended;
    pthread_t thread;
    sem_t call;
    unsigned polls_seen[MOST_LANES];
} deputy;

/* What a look at a lane finds, from the least urgent. */
enum finding { FOUND_NOTHING, FOUND_ATTENDED, FOUND_DATA_MOVING, FOUND_WORK };

static unsigned count_polls(const struct lane *lane)
{
    return lane->mailbox.polls + lane->direct_receives;
}

static bool may_work(void)
{
    return !deputy_restraints || settings.progress_thread == DEPUTY_ON;
}

static enum finding serve(struct lane *lane)
{
    enum finding finding = FOUND_NOTHING;

    if (count_polls(lane) != deputy.polls_seen[lane->number]) return FOUND_ATTENDED;
    if (runtime_has_news) WITH_WHOLE_LOCK(runtime_poll());
    if (deputy.only_watches && !deputy_duties && clock_now() - deputy.last_attended < WATCH_PATIENCE) return finding;
    while (may_work() && !lock_is_wanted() && lane_poll(lane)) finding = FOUND_WORK;
    return !finding && lane->fabric && ofi_is_sending(lane->fabric) ? FOUND_DATA_MOVING : finding;
}

static enum finding look_round(void)
{
    enum finding most_urgent = FOUND_NOTHING;

    for_each_lane(lane)
    {
        if (!lock_borrow(lane->number)) continue;

        enum finding finding = serve(lane);
        most_urgent = MAX(most_urgent, finding);
        deputy.polls_seen[lane->number] = count_polls(lane);
        lock_give_back();
    }
    return most_urgent;
}

/* Says whether it was called. */
static bool nap(int64_t nanoseconds)
{
    int64_t end = clock_now() + nanoseconds;

    return deputy.is_dismissed ||
           !sem_clockwait(&deputy.call, CLOCK_MONOTONIC, &(struct timespec){end / SECOND, end % SECOND});
}

/* A call that has just left a duty either sees that the deputy has gone, or is seen. */
static bool retire(void)
{
    deputy.is_present = false;
    if (deputy_duties && !atomic_exchange(&deputy.is_present, true)) return false;
    objects_expect_thread(false);
    return true;
}

static enum finding look_closely(void)
{
    enum finding finding = look_round();

    /* The program has polled since the last look, but may have left since. */
    if (finding != FOUND_ATTENDED) return finding;
    deputy.last_attended = clock_now();
    nap(SHORTEST_NAP);
    return look_round();
}

static void *deputise(void *unused)
{
    bool stays = settings.progress_thread == DEPUTY_ON;
    int64_t last_duty = clock_now(), last_stir = last_duty, last_work = 0;

    prctl(PR_SET_TIMERSLACK, MICROSECOND);
    if (!lock_prepare_to_borrow() && !stays) return NULL;
    deputy.only_watches = deputy.keeps_watch && !stays;
    deputy.last_attended = last_duty;
    while (!deputy.is_dismissed) {
        enum finding finding = look_closely();
        int64_t now = clock_now(), longest = stays || finding == FOUND_DATA_MOVING ? LONGEST_BUSY_NAP : LONGEST_NAP;
        bool is_needed = stays || deputy_duties || finding == FOUND_DATA_MOVING;

        if (finding == FOUND_WORK) last_stir = last_work = now;
        if (stays || finding == FOUND_WORK || deputy_duties) last_duty = now;
        if (deputy_duties) deputy.only_watches = false;
        if (now - last_duty > TIME_TO_RETIRE && !(deputy.only_watches = deputy.keeps_watch) && retire()) break;

        int64_t length = is_needed ? MIN(MAX((now - last_stir) / NAP_FRACTION, SHORTEST_NAP), longest) : longest;
        deputy.is_on_call = length > 2 * SHORTEST_NAP && (now - last_work < TIME_ON_CALL || deputy.only_watches);
        if (!nap(length)) continue;
        last_stir = clock_now();
        nap(SHORTEST_NAP);
    }
    return NULL;
}

static void join(void)
{
    if (deputy.must_be_joined) pthread_join(deputy.thread, NULL);
    deputy.must_be_joined = false;
}

/* After a failure, here or in the thread, it still counts as present, so that no further call tries. */
static int start(void)
{
    if (atomic_exchange(&deputy.is_present, true)) return 0;
    join();
    sem_init(&deputy.call, 0, 0);
    objects_expect_thread(true);

    int error = thread_start(&deputy.thread, "progress", deputise);
    deputy.must_be_joined = !error;
    return error;
}

void deputy_summon(void)
{
    deputy_has_new_duty = false;
    if (!deputy_duties || settings.progress_thread == DEPUTY_OFF || deputy.is_dismissed) return;
    if (!deputy.is_present)
        start();
    else if (deputy.is_on_call && atomic_exchange(&deputy.is_on_call, false))
        sem_post(&deputy.call);
}

void deputy_keep_watch(void)
{
    deputy.keeps_watch = true;
    if (settings.progress_thread != DEPUTY_OFF && !deputy.is_dismissed) start();
}

int deputy_open(void)
{
    deputy.is_dismissed = false;

    int error = settings.progress_thread == DEPUTY_ON ? start() : 0;
    if (!error) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER, "cannot start the progress thread: %s\nUnset WEFT_PROGRESS_THREAD.",
                     strerror(error));
}

void deputy_close(void)
{
    deputy.is_dismissed = true;
    if (deputy.must_be_joined) sem_post(&deputy.call);
    UNLOCKED(join());
    deputy.keeps_watch = false;
    deputy.is_present = false;
    objects_expect_thread(false);
}
