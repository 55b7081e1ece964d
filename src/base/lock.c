#include "base/lock.h"

#include "base/compiler.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static pthread_mutex_t mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static atomic_int waiting;
static atomic_uint contended_turns;
static _Thread_local bool holding;

bool lock_acquire(void)
{
    if (holding) return false;
    if (unlikely(pthread_mutex_trylock(&mutex))) {
        waiting++;
        pthread_mutex_lock(&mutex);
        waiting--;
        contended_turns++;
    }
    return holding = true;
}

bool lock_release(void)
{
    if (!holding) return false;
    holding = false;
    pthread_mutex_unlock(&mutex);
    return true;
}

bool lock_is_wanted(void)
{
    return atomic_load_explicit(&waiting, memory_order_relaxed) > 0;
}

void lock_yield(void)
{
    if (!lock_is_wanted()) return;

    /* The mutex is not fair: a thread that polls would take it straight back. */
    unsigned turn = contended_turns;
    UNLOCKED(while (contended_turns == turn && lock_is_wanted()) sched_yield());
}
