/* The one door through which every collective starts. */
#pragma once

#include "coll/shared.h"
#include "coll/state.h"

enum { NUMBERS_OF_FORM = 1 << 29, TAG_UNCOUNTED = FORMS * NUMBERS_OF_FORM };

/* Counts a collective, and gives its tag: its form, and its number among those of that form. */
static inline int count_collective(struct comm *comm, enum collective_form form)
{
    return (int)(form * NUMBERS_OF_FORM + comm->collective_counts[form]++ % NUMBERS_OF_FORM);
}

/* Counts one, and gives the way of its messages. */
static inline struct partner collective_route(struct comm *comm, enum collective_form form)
{
    return (struct partner){.comm = comm, .tag = count_collective(comm, form), .channel = CHANNEL_COLLECTIVE};
}

/* The observer would take a collective that is about to be refused for a mismatch. */
static inline int collective_announce(const struct collective *call)
{
    return collective_observer && !call->comm->collective_failure ? collective_observer(call) : MPI_SUCCESS;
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
