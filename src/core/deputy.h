/* The progress thread: a deputy that serves the lanes while the program computes.
 *
 * It is summoned when a call leaves something behind that other ranks may wait for, and retires once there has been
 * nothing of the kind for a second. It borrows the library between the program's calls, which need no lock for that. */
#pragma once

#include "base/clock.h"
#include "base/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>

/* The choices of WEFT_PROGRESS_THREAD. */
enum { DEPUTY_OFF, DEPUTY_ON, DEPUTY_AUTO };

extern atomic_int deputy_duties, deputy_restraints;
extern atomic_bool deputy_has_new_duty;

/* Counts, or with -1 counts off, something that moves only while this process polls. */
static inline void deputy_count_duty(int change)
{
    deputy_duties += change;
    if (change > 0) atomic_store_explicit(&deputy_has_new_duty, true, memory_order_relaxed);
}

/* The same for something that will call the program back. The program expects that in a thread of its own, so a deputy
 * that it has not asked for stands still meanwhile. */
static inline void deputy_count_restraint(int change)
{
    deputy_restraints += change;
}

/* As MPI opens, and closes. */
int deputy_open(void);
void deputy_close(void);

void deputy_summon(void);

/* Until it is closed it stays, to hear the launcher's news. Without a duty it polls only once the program has not for
 * this long, so that transfers move much as they would without it. */
#define WATCH_PATIENCE (2 * SECOND)
void deputy_keep_watch(void);

/* As a call ends. */
static inline void deputy_summon_if_needed(void)
{
    if (unlikely(atomic_load_explicit(&deputy_has_new_duty, memory_order_relaxed))) deputy_summon();
}
