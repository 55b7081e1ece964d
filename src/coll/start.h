/* The one door through which every collective starts. */
#pragma once

#include "coll/shared.h"
#include "coll/state.h"

/* Counts a collective, and gives its tag: its form, and its number among those of that form. */
static inline int count_collective(struct comm *comm, enum collective_form form)
{
    enum { NUMBERS = 1 << 29 };

    return (int)(form * NUMBERS + comm->collective_counts[form]++ % NUMBERS);
}

/* Counts one, and gives the way of its messages. */
static inline struct partner collective_route(struct comm *comm, enum collective_form form)
{
    return (struct partner){.comm = comm, .tag = count_collective(comm, form), .channel = CHANNEL_COLLECTIVE};
}

int collective_start_in_general(const struct collective *call, struct request **request);

/* Runs a blocking collective, or gives the request of another form. It is inline so that where the kind and the form
 * are constants, little is left of it. */
static ALWAYS_INLINE int collective_start(const struct collective *call, struct request **request)
{
    const struct coll_state *state = call->comm->coll;

    if (call->form != FORM_BLOCKING || !state || !state->is_direct[call->kind] || collective_observer ||
        !shared_suits(call, state->arena->cell_bytes, false))
        return collective_start_in_general(call, request);
    count_collective(call->comm, FORM_BLOCKING);
    return shared_collective(state->arena, call);
}
