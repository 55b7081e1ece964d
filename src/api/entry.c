#include "api/entry.h"

#include "api/tool.h"
#include "base/lock.h"
#include "diagnose/threads.h"

_Static_assert((int)PROCEDURES <= (int)CALL_KINDS, "the profile needs a row for each procedure");

static const char *const procedure_names[] = {
#define PROCEDURE(name) "MPI_" #name,
#include "api/procedures.def"
#undef PROCEDURE
};

atomic_uint entry_guards = GUARD_CLOSED;

void entry_set_guard(enum entry_guard guard, bool on)
{
    if (on)
        entry_guards |= guard;
    else
        entry_guards &= ~(unsigned)guard;
    if (guard == GUARD_THREADS) threads_share_library = on;
    objects_expect_threads(entry_guards & (GUARD_CLOSED | GUARD_THREADS));
}

static bool opens_library(enum procedure procedure)
{
    return procedure == PROCEDURE_Init || procedure == PROCEDURE_Init_thread || procedure == PROCEDURE_Session_init;
}

int entry_begin(struct entry *entry, enum procedure procedure, bool anytime, int lane)
{
    unsigned guards = entry_guards;

    entry->held_before = lock_held();
    entry->tells_events = guards & GUARD_EVENTS && !anytime;
    if ((guards & (GUARD_CLOSED | GUARD_THREADS) || anytime) && entry->held_before == LOCK_NONE) lock_switch(lane);
    call_begin(&entry->call, procedure, procedure_names[procedure]);
    if (likely(!(guards & GUARD_CLOSED))) {
        if (unlikely(guards & GUARD_OBSERVED)) call_observe(&entry->call, anytime);
        return MPI_SUCCESS;
    }
    if (opens_library(procedure)) call_observe_opening(&entry->call);
    if (anytime) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER, "MPI is not initialised, or has been finalised\n"
                                    "Make this call after MPI_Init and before MPI_Finalize, or inside a session.");
}

void entry_end(struct entry *entry)
{
    if (unlikely(entry->call.is_observed)) {
        call_conclude(&entry->call);
        if (entry->call.opens) entry_set_guard(GUARD_OBSERVED, calls_are_observed);
    }
    call_end(&entry->call);
    if (unlikely(entry->tells_events)) tool_deliver_events();
    if (unlikely(lock_held() != entry->held_before)) lock_switch(entry->held_before);
}
