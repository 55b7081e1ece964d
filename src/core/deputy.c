#include "core/deputy.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/thread.h"
#include "core/lane.h"
#include "runtime/runtime.h"

#include <semaphore.h>

/* A nap is a fraction of the time since the deputy last found work. Nothing ends it: whatever a packet could ring would
 * also wake the deputy while the program itself is polling. */
enum { NAP_FRACTION = 4 };
#define SHORTEST_NAP (30 * MICROSECOND)
#define LONGEST_BUSY_NAP (250 * MICROSECOND)
#define LONGEST_NAP (10 * MILLISECOND)
#define TIME_TO_RETIRE SECOND

_Alignas(2 * CACHE_LINE) atomic_int deputy_duties, deputy_restraints;

static _Alignas(2 * CACHE_LINE) struct {
    atomic_bool is_present, is_dismissed;
    bool must_be_joined;
    pthread_t thread;
    sem_t dismissal;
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

static void nap(int64_t nanoseconds)
{
    int64_t end = clock_now() + nanoseconds;

    sem_clockwait(&deputy.dismissal, CLOCK_MONOTONIC, &(struct timespec){end / SECOND, end % SECOND});
}

/* A call that has just left a duty either sees that the deputy has gone, or is seen. */
static bool retire(void)
{
    deputy.is_present = false;
    if (deputy_duties && !atomic_exchange(&deputy.is_present, true)) return false;
    objects_expect_thread(false);
    return true;
}

static void *deputise(void *unused)
{
    bool stays = settings.progress_thread == DEPUTY_ON;
    int64_t last_work = clock_now(), last_duty = last_work;

    if (!lock_prepare_to_borrow() && !stays) return NULL;
    while (!deputy.is_dismissed) {
        enum finding finding = look_round();

        /* The program has polled since the last look, but may have left since. */
        if (finding == FOUND_ATTENDED) {
            nap(SHORTEST_NAP);
            finding = look_round();
        }
        int64_t now = clock_now(), longest = stays || finding == FOUND_DATA_MOVING ? LONGEST_BUSY_NAP : LONGEST_NAP;
        if (finding == FOUND_WORK) last_work = now;
        if (stays || finding == FOUND_WORK || deputy_duties) last_duty = now;
        if (now - last_duty > TIME_TO_RETIRE && retire()) break;
        nap(MIN(MAX((now - last_work) / NAP_FRACTION, SHORTEST_NAP), longest));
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
    sem_init(&deputy.dismissal, 0, 0);
    objects_expect_thread(true);

    int error = thread_start(&deputy.thread, "progress", deputise);
    deputy.must_be_joined = !error;
    return error;
}

void deputy_summon(void)
{
    if (!deputy.is_present && settings.progress_thread == DEPUTY_AUTO && !deputy.is_dismissed) start();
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
    if (deputy.must_be_joined) sem_post(&deputy.dismissal);
    UNLOCKED(join());
    deputy.is_present = false;
    objects_expect_thread(false);
}
