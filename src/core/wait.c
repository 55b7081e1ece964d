/* How a process waits: it spins while an answer is likely, then yields its core, then naps. */
#include "base/clock.h"
#include "base/lock.h"
#include "core/lane.h"
#include "runtime/runtime.h"

#include <sched.h>
#include <sys/resource.h>

/* A nap is a fraction of the wait so far, so it can only lengthen a wait by that fraction. */
struct patience {
    unsigned spins;
    int64_t yield_for;
    int nap_fraction;
    int64_t longest_nap;
};

/* A sender on the node ends a nap. One on another lane cannot, nor can the fabric, so naps there are shorter. */
static const struct patience on_node = {2000, 500 * MICROSECOND, 8, 10 * MILLISECOND};
static const struct patience among_lanes = {2000, 500 * MICROSECOND, 64, MILLISECOND};
static const struct patience on_fabric = {200, 10 * MILLISECOND, 64, MILLISECOND};
static const struct patience crowded = {0, 2 * MILLISECOND, 8, 10 * MILLISECOND};

enum { TURNS_WITHOUT_PAUSE = 32, TURNS_PER_OBSERVATION = 16 };

#define PAUSE_OF_OBSERVER (20 * MILLISECOND)

/* The core is taken for free once this many yields have let nothing else run, and until one does. */
enum { IDLE_YIELDS_TO_SPIN = 64 };
static atomic_bool core_is_free;

bool device_shares_core(void)
{
    return unlikely(job.oversubscribed) && !atomic_load_explicit(&core_is_free, memory_order_relaxed);
}

/* A yield to a program that does not yield costs a whole time slice, and most of the rank's share of the core. One slow
 * yield is only a daemon. One among many quick ones is the turn of another scheduling group, which naps would not save.
 */
enum { SLOW_YIELDS_TO_STOP = 3, QUICK_YIELDS_TO_FORGET = 16 };
#define SLOW_YIELD MILLISECOND
#define TIME_WITHOUT_YIELDS (100 * MILLISECOND)
#define SHORTEST_NAP (20 * MICROSECOND)

static _Thread_local struct {
    int count, quick_since;
    int64_t until;
} slow_yields;

static void note_yield(int64_t now, int64_t length)
{
    if (length <= SLOW_YIELD) {
        if (slow_yields.count && ++slow_yields.quick_since == QUICK_YIELDS_TO_FORGET) slow_yields.count = 0;
        return;
    }
    slow_yields.count = now < slow_yields.until ? slow_yields.count + 1 : 1;
    slow_yields.quick_since = 0;
    slow_yields.until = now + TIME_WITHOUT_YIELDS;
}

static bool are_yields_slow(int64_t now)
{
    return slow_yields.count >= SLOW_YIELDS_TO_STOP && now < slow_yields.until;
}

static void yield_core(int64_t now)
{
    static _Thread_local unsigned yields;
    static _Thread_local long switches_seen;
    struct rusage usage;

    UNLOCKED(sched_yield());
    note_yield(now, clock_now() - now);
    if (!job.oversubscribed || (!core_is_free && ++yields % IDLE_YIELDS_TO_SPIN)) return;
    getrusage(RUSAGE_THREAD, &usage);
    core_is_free = usage.ru_nivcsw == switches_seen;
    switches_seen = usage.ru_nivcsw;
}

static void (*wait_observer)(struct waiter *);

void device_observe_waits(void (*observer)(struct waiter *))
{
    wait_observer = observer;
}

static void (*_Atomic idleness_observer)(const struct waiter *, bool);

void device_observe_idleness(void (*observer)(const struct waiter *, bool))
{
    idleness_observer = observer;
}

static ALWAYS_INLINE void observe_idleness(const struct waiter *waiter, bool is_first)
{
    void (*observer)(const struct waiter *, bool) = atomic_load_explicit(&idleness_observer, memory_order_relaxed);

    if (unlikely(observer)) observer(waiter, is_first);
}

static void pause_in_spin(const struct waiter *waiter)
{
    unsigned turns = waiter->idle_turns - TURNS_WITHOUT_PAUSE;

    cpu_relax();
    if (turns % TURNS_PER_OBSERVATION == 0) observe_idleness(waiter, turns == TURNS_PER_OBSERVATION);
}

/* The observer needs the whole lock, which would stop the threads of all other lanes if it were taken in every turn. */
static void observe(struct waiter *waiter, int64_t now)
{
    if (lock_held() >= 0 && now - waiter->last_observed < PAUSE_OF_OBSERVER) return;
    waiter->last_observed = now;
    WITH_WHOLE_LOCK(wait_observer(waiter));
}

static bool poll_with_time(void)
{
    return likely(device.lane_count == 1) ? device_poll() : lanes_poll(true);
}

static struct lane *lane_to_nap_on(const struct waiter *waiter)
{
    return lock_held() >= 0 ? &device.lanes[lock_held()] : waiter->comm ? waiter->comm->lane : device.lanes;
}

static bool nap(struct lane *lane, int64_t nanoseconds)
{
    mailbox_prepare_to_nap(&lane->mailbox);

    bool happened = poll_with_time();
    if (!happened) {
        lane->nappers++;
        UNLOCKED(mailbox_nap(&lane->mailbox, nanoseconds));
        lane->nappers--;
    }
    mailbox_end_nap(&lane->mailbox);
    return happened;
}

static NOINLINE void give_way(struct waiter *waiter, const struct patience *patience)
{
    int64_t now = clock_now();

    if (!waiter->idle_since) observe_idleness(waiter, !patience->spins);
    if (!waiter->idle_since) waiter->idle_since = now;

    int64_t idle = now - waiter->idle_since;
    if (idle >= MILLISECOND && wait_observer) observe(waiter, now);

    struct lane *lane = lane_to_nap_on(waiter);
    bool must_poll = lane->fabric && ofi_needs_polling(lane->fabric);
    int64_t length = must_poll ? 0 : MIN(idle / patience->nap_fraction, patience->longest_nap);
    bool stays_awake = idle < patience->yield_for || must_poll;
    if (stays_awake && !are_yields_slow(now))
        yield_core(now);
    else if (stays_awake && patience == &on_fabric)
        cpu_relax();
    else if (nap(lane, MAX(length, SHORTEST_NAP)))
        waiter->idle_since = 0;
    observe_idleness(waiter, false);
}

void device_block(struct waiter *waiter)
{
    const struct patience *near = likely(device.lane_count == 1) ? &on_node : &among_lanes;
    const struct patience *patience = device_shares_core() ? &crowded : device.lanes->fabric ? &on_fabric : near;

    if (device_poll()) {
        waiter->idle_turns = 0;
        waiter->idle_since = 0;
    } else if (waiter->idle_turns < patience->spins) {
        if (++waiter->idle_turns > TURNS_WITHOUT_PAUSE) pause_in_spin(waiter);
    } else {
        give_way(waiter, patience);
    }
    if (unlikely(lock_is_wanted())) lock_yield();
}

void device_test(void)
{
    if (!poll_with_time() && job.oversubscribed) UNLOCKED(sched_yield());
}

_Thread_local int device_polls_until_look;

/* A quick loop seldom looks at the clock. The number is prime, so that each call of the loop gets its turn. */
NOINLINE void device_show_poll(struct waiter *waiter)
{
    enum { QUICK_POLLS = 31 };
    static _Thread_local int64_t last_look, last_observed;
    static _Thread_local unsigned polls;
    int64_t now = clock_now();

    device_polls_until_look = now - last_look < MILLISECOND ? QUICK_POLLS - 1 : 0;
    polls += device_polls_until_look + 1;
    last_look = now;
    if (now - last_observed < PAUSE_OF_OBSERVER || !wait_observer) return;
    last_observed = now;
    waiter->polls = polls;
    polls = 0;
    WITH_WHOLE_LOCK(wait_observer(waiter));
}

static NOINLINE void block_on(struct request *request)
{
    struct waiter waiter = {.requests = &request, .request_count = 1};

    do device_block(&waiter);
    while (request_is_pending(request) && !(unlikely(device.any_rank_died) && request_is_interrupted(request)));
}

void device_wait_unless_interrupted(struct request *request)
{
    if (request_is_pending(request)) block_on(request);
}

int device_wait(struct request *request)
{
    while (request_is_pending(request)) {
        block_on(request);
        if (unlikely(request_is_pending(request))) request_fail_interrupted(request);
    }
    return request->error;
}
