/* Hooks into the library's opening and closing, for rooms that keep state of their own. */
#pragma once

#include "base/list.h"
#include "object/comm.h"

/* Either function may be NULL. `everyone` is a private communicator of the whole job, which exists in the sessions
 * model too, and lasts from before `opened` until after `closing`. */
struct lifecycle_hook {
    int (*opened)(struct comm *everyone);   /* after the device has opened, in the order of joining */
    void (*closing)(struct comm *everyone); /* before it closes, in the reverse order; it may communicate */
    struct list link;                       /* zero at first */
};

/* Joins for good, from a constructor or on first use; joining again does nothing. A hook that joins while the library
 * is open misses that `opened`. Only hooks that joined from constructors are sure to run on every rank. */
void lifecycle_join(struct lifecycle_hook *hook);

int lifecycle_run_opened(struct comm *everyone);
void lifecycle_run_closing(struct comm *everyone);
