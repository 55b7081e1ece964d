/* Progress with several lanes. A thread polls the lane that it holds, and now and then makes a round of those that
 * nobody has polled since its last: what it waits for may depend on a transfer there. */
#include "base/clock.h"
#include "core/lane.h"
#include "runtime/runtime.h"

enum { POLLS_BETWEEN_LOOKS_AT_THE_CLOCK = 16 };

#define SHORTEST_PAUSE MICROSECOND
#define LONGEST_PAUSE (50 * MICROSECOND)

static unsigned find_neglected(struct lane *own)
{
    unsigned neglected = 0;

    for_each_lane(lane)
    {
        unsigned polls = atomic_load_explicit(&lane->rounds.polls, memory_order_relaxed);

        if (lane != own && polls == own->rounds.polls_seen[lane->number]) neglected |= 1U << lane->number;
        own->rounds.polls_seen[lane->number] = polls;
    }
    return neglected;
}

static bool visit(unsigned lanes)
{
    bool happened = false;

    for_each_lane(lane)
    {
        if (!(lanes & 1U << lane->number) || !lock_try(lane->number)) continue;
        happened |= lane_poll(lane);
        lock_switch(LOCK_NONE);
    }
    return happened;
}

static bool make_round_if_due(struct lane *own)
{
    struct rounds *rounds = &own->rounds;
    int64_t now = clock_now();
    bool happened = false;

    if (now < rounds->next) return false;

    unsigned neglected = find_neglected(own);
    if (neglected) UNLOCKED(happened = visit(neglected));
    if (runtime_has_news) WITH_WHOLE_LOCK(runtime_poll());
    rounds->pause = happened ? 0 : MIN(2 * rounds->pause + SHORTEST_PAUSE, LONGEST_PAUSE);
    rounds->next = now + rounds->pause;
    return happened;
}

static bool poll_all(void)
{
    bool happened = false;

    for_each_lane(lane) happened |= lane_poll(lane);
    if (!happened) runtime_poll();
    return happened;
}

NOINLINE bool lanes_poll(bool has_time)
{
    if (lock_held() < 0) return poll_all();

    struct lane *own = &device.lanes[lock_held()];
    unsigned polls = atomic_load_explicit(&own->rounds.polls, memory_order_relaxed) + 1;

    atomic_store_explicit(&own->rounds.polls, polls, memory_order_relaxed);

    bool happened = lane_poll(own);
    if ((has_time && !happened) || polls % POLLS_BETWEEN_LOOKS_AT_THE_CLOCK == 0) happened |= make_round_if_due(own);
    return happened;
}
