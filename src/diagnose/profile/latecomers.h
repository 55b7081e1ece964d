/* Which rank is late at a site. The one that is waited for is often only waiting itself, as in the tree of a collective
 * or a row of neighbours. So the trail is followed from the rank that waits longest to one that hardly waits there. */
#pragma once

#include "diagnose/courier.h"
#include "diagnose/profile/summary.h"

enum { MOST_TRAILS = 16 };

struct trail {
    const struct line *line;
    enum {
        TRAIL_OPEN,     /* it was too long to follow, or leads to a rank that has not answered */
        TRAIL_FOUND,    /* `last` is late */
        TRAIL_CIRCULAR, /* the ranks wait for each other */
        TRAIL_SCATTERED /* the wait is for no rank in particular */
    } end;
    int first_awaited, last; /* ranks */
    int64_t outside_of_last;
};

struct trails {
    struct trail items[MOST_TRAILS];
    int count;
};

/* Collective. Only rank 0, which has the whole job's summary, gets trails: those of the sites with most waiting. */
void latecomers_find(const struct courier *courier, const struct summary *summary, int64_t own_outside,
                     struct trails *trails);
