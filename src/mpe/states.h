/* What the numbers of logged events mean, and the slices and named instants that this makes of them. */
#pragma once

#include "diagnose/timeline.h"

#include <mpi.h>

void states_describe(int start, int end, const char *name);
void states_describe_instant(int number, const char *name);

/* An instant that has only its number yet. Its `duration` holds that, for states_apply. */
static inline struct event numbered_event(int number, int data)
{
    return (struct event){EVENT_INSTANT, .duration = number, .value = data};
}

/* Collective. Uses the descriptions of all ranks. A state that is still open ends at `now`. */
int states_apply(struct timeline *timeline, MPI_Comm comm, int64_t now);

/* Forgets the descriptions, and with them the names that the events have been given. */
void states_clear(void);
