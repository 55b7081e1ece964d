#include "api/entry.h"

#include "api/tool.h"
#include "base/lock.h"
#include "diagnose/profile.h"
#include "diagnose/profile/meter.h"
#include "diagnose/rescue.h"
#include "diagnose/threads.h"

_Static_assert((int)PROCEDURES <= (int)CALL_KINDS, "the profile needs a row for each procedure");

static const char *const procedure_names[] = {
#define PROCEDURE(name, text) text,
#include "api/procedures.def"
#undef PROCEDURE
};

enum { GUARDS_THAT_LOCK = GUARD_CLOSED | GUARD_THREADS };

atomic_uint entry_guards = GUARD_CLOSED;

void entry_set_guard(enum entry_guard guard, bool on)
{
    if (guard == GUARD_THREADS) threads_share_library = on;
    if (on)
        entry_guards |= guard;
    else
        entry_guards &= ~(unsigned)guard;
    lock_is_taken_by_calls = entry_guards & GUARDS_THAT_LOCK;
}

static bool opens_library(enum procedure procedure)
{
    return procedure == PROCEDURE_Init || procedure == PROCEDURE_Init_thread || procedure == PROCEDURE_Session_init;
}

int entry_begin(struct entry *entry, enum procedure procedure, bool anytime, int lane)
{
    unsigned guards = entry_guards;

    entry->row = NULL;
    entry->held_before = lock_held();
    entry->is_anytime = anytime;
    entry->is_alone = !(guards & GUARDS_THAT_LOCK) && !anytime;
    if (entry->is_alone)
        lock_enter_alone();
    else if (entry->held_before == LOCK_NONE)
        lock_switch(lane);
    call_begin(&entry->call, procedure, procedure_names[procedure]);
    if (likely(!(guards & GUARD_CLOSED))) {
        if (unlikely(guards & GUARD_OBSERVED)) call_observe(&entry->call, anytime);
        if (unlikely(guards & GUARD_PROFILED)) entry->row = METER_BEGIN(procedure, procedure_names[procedure]);
        return MPI_SUCCESS;
    }
    if (opens_library(procedure)) call_observe_opening(&entry->call);
    if (anytime) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER, "MPI is not initialised, or has been finalised\n"
                                    "Make this call after MPI_Init and before MPI_Finalize, or inside a session.");
}

static COLD void guard_for_diagnosis(void)
{
    entry_set_guard(GUARD_OBSERVED, calls_are_observed);
    entry_set_guard(GUARD_PROFILED, profile_start());
    rescue_stand_by();
}

void entry_end(struct entry *entry)
{
    if (unlikely(entry->row)) meter_end();
    if (unlikely(entry->call.is_observed)) {
        call_conclude(&entry->call);
        if (entry->call.opens) guard_for_diagnosis();
    }
    call_end(&entry->call);

    /* A call that any thread may make can run beside one that has no lock. */
    if (unlikely(entry_guards & GUARD_EVENTS) && !entry->is_anytime) tool_deliver_events();
    if (!entry->is_anytime) deputy_summon_if_needed();
    if (entry->is_alone) lock_leave_alone();
    if (unlikely(lock_held() != entry->held_before)) lock_switch(entry->held_before);
}
