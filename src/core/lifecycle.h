/* Hooks into the library's opening and closing, for rooms that keep state of their own. */
#pragma once

#include "base/list.h"
#include "object/comm.h"

/* Any function may be NULL. `everyone` is a private communicator of the whole job, which exists in the sessions model
 * too. Each runs once in a process. */
struct lifecycle_hook {
    int (*opened)(struct comm *everyone); /* after the device has opened, in the order of joining; it may not wait */
    int (*met)(struct comm *everyone);    /* in MPI_Init, where it may communicate */

    /* In the reverse order, in MPI_Finalize or without the world model as the process ends. It may communicate. */
    void (*closing)(struct comm *everyone, bool sessions_remain);
    struct list link; /* zero at first */
};

/* Joins for good, from a constructor or on first use; joining again does nothing. A hook that joins while the library
 * is open misses that `opened`. Only hooks that joined from constructors are sure to run on every rank. */
void lifecycle_join(struct lifecycle_hook *hook);

int lifecycle_run_opened(struct comm *everyone);
int lifecycle_run_met(struct comm *everyone);
void lifecycle_run_closing(struct comm *everyone, bool sessions_remain);
