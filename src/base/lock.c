#include "base/lock.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct part {
    _Alignas(2 * CACHE_LINE) pthread_mutex_t mutex;
    atomic_int waiting;
} parts[MOST_LANES] = {[0 ... MOST_LANES - 1] = {.mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP}};

_Alignas(2 * CACHE_LINE) atomic_int lock_parts = 1;
static _Alignas(2 * CACHE_LINE) atomic_uint contended_turns;
static _Thread_local int held = LOCK_NONE;
static _Thread_local bool keeps_lock;

atomic_bool lock_is_taken_by_calls = true;
_Alignas(2 * CACHE_LINE) atomic_bool lock_has_caller_inside, lock_is_borrowed;

/* What lock_lend says of a call that has no lock. */
enum { LOCK_ALONE = LOCK_NONE - 1 };

static void take(struct part *part)
{
    if (likely(!pthread_mutex_trylock(&part->mutex))) return;
    part->waiting++;
    pthread_mutex_lock(&part->mutex);
    part->waiting--;
    contended_turns++;
}

static void take_from(int first, int end)
{
    for (int lane = first; lane < end; lane++) take(&parts[lane]);
}

static void give_back_from(int first, int end)
{
    while (end > first) pthread_mutex_unlock(&parts[--end].mutex);
}

void lock_split(int count)
{
    int before = atomic_exchange(&lock_parts, count);

    if (held != LOCK_WHOLE) return;
    take_from(before, count);
    give_back_from(count, before);
}

int lock_held(void)
{
    return held;
}

/* The parts may have become one while this thread waited. */
static bool keep_part(int lane)
{
    if (likely(lock_is_split()))
        held = lane;
    else
        pthread_mutex_unlock(&parts[lane].mutex);
    return held == lane;
}

static void acquire(int wanted)
{
    if (wanted >= 0 && lock_is_split()) {
        take(&parts[wanted]);
        if (keep_part(wanted)) return;
    }
    take(parts);
    take_from(1, lock_parts);
    held = LOCK_WHOLE;
}

int lock_switch(int wanted)
{
    int before = held;

    if (wanted == before) return before;
    if (before >= 0) pthread_mutex_unlock(&parts[before].mutex);
    if (before == LOCK_WHOLE) give_back_from(0, lock_parts);
    held = LOCK_NONE;
    if (wanted != LOCK_NONE) acquire(wanted);
    return before;
}

bool lock_try(int lane)
{
    if (lock_is_split()) return !pthread_mutex_trylock(&parts[lane].mutex) && keep_part(lane);
    if (pthread_mutex_trylock(&parts->mutex)) return false;
    take_from(1, lock_parts);
    held = LOCK_WHOLE;
    return true;
}

void lock_await_borrower(void)
{
    take(parts);
    pthread_mutex_unlock(&parts->mutex);
}

bool lock_prepare_to_borrow(void)
{
    return !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0);
}

/* It is free while the process has one thread. Later the kernel takes tens of milliseconds over it. */
__attribute__((constructor)) static void prepare_early(void)
{
    lock_prepare_to_borrow();
}

bool lock_borrow(int lane)
{
    if (lock_has_caller_inside || !lock_try(lane)) return false;
    keeps_lock = !lock_is_taken_by_calls;
    if (keeps_lock) {
        lock_is_borrowed = true;
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0);
    }
    if (!lock_has_caller_inside) return true;
    lock_give_back();
    return false;
}

void lock_give_back(void)
{
    if (keeps_lock) lock_is_borrowed = false;
    keeps_lock = false;
    lock_switch(LOCK_NONE);
}

int lock_lend(void)
{
    if (held == LOCK_NONE) return lock_has_caller_inside ? LOCK_ALONE : LOCK_NONE;
    return keeps_lock ? held : lock_switch(LOCK_NONE);
}

/* A call that a callback has made has said, as it ended, that nobody is inside. */
void lock_reclaim(int was_held)
{
    if (was_held == LOCK_ALONE)
        lock_enter_alone();
    else
        lock_switch(was_held);
}

static bool has_waiters(int lane)
{
    return atomic_load_explicit(&parts[lane].waiting, memory_order_relaxed) > 0;
}

static NOINLINE bool is_wanted(int holding)
{
    if (holding >= 0) return has_waiters(holding);
    for (int lane = 0; lane < lock_parts; lane++)
        if (has_waiters(lane)) return true;
    return false;
}

bool lock_is_wanted(void)
{
    return lock_is_split() ? is_wanted(held) : has_waiters(0);
}

void lock_yield(void)
{
    int holding = held;
    unsigned turn = contended_turns;

    /* A mutex is not fair: a thread that polls would take it straight back. */
    UNLOCKED(while (contended_turns == turn && is_wanted(holding)) sched_yield());
}
