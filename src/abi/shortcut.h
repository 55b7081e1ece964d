/* The short way through the hot calls, for the usual arguments. It calls nothing but Weft's function of C, also for
 * Fortran, and so has next to no registers to save. Each test here says whether an argument allows it. */
#pragma once

#include "abi/call.h"

#pragma GCC visibility push(hidden)

/* `theirs` is Fortran's integer, or C's handle. It looks at one slot only, where nearly all predefined ones are. */
static inline bool is_ready_handle(enum dialect dialect, enum family family, intptr_t theirs, intptr_t *wefts)
{
    const struct slot *slot = &dictionaries[dialect][INWARD][home_of(family, theirs)];

    *wefts = slot->value;
    if (likely(slot->key == key_of(family, dialect == C ? theirs & abi.handle_mask : theirs))) return true;
    *wefts = theirs;
    return dialect == C && is_pointer(family) && !slot->key;
}

/* C's special addresses lie around 0 in every ABI. */
static inline bool is_ordinary_buffer(enum dialect dialect, const void *buffer)
{
    if (dialect == C) return (uintptr_t)buffer + 16 > 32;
    return !is_address(FORTRAN, buffer, ADDRESS_BOTTOM) && !is_address(FORTRAN, buffer, ADDRESS_IN_PLACE);
}

static inline bool is_ordinary_array(const struct descriptor *array)
{
    return !array->version && descriptor_is_plain(array) && is_ordinary_buffer(FORTRAN, array->base);
}

static inline MPI_Status *status_begin(enum dialect dialect, const void *theirs, MPI_Status *room)
{
    if (is_ignored_status(dialect, theirs)) return MPI_STATUS_IGNORE;
    room->MPI_SOURCE = room->MPI_ERROR = UNSET;
    return room;
}

#pragma GCC visibility pop
