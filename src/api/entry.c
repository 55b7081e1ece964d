#include "api/entry.h"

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
}

static bool opens_library(enum procedure procedure)
{
    return procedure == PROCEDURE_Init || procedure == PROCEDURE_Init_thread || procedure == PROCEDURE_Session_init;
}

int entry_begin(struct entry *entry, enum procedure procedure, bool anytime)
{
    unsigned guards = entry_guards;

    entry->locked = (guards & (GUARD_CLOSED | GUARD_THREADS) || anytime) && lock_acquire();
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
    if (entry->locked) lock_release();
}

static bool lock_if_shared(void)
{
    return entry_guards & (GUARD_CLOSED | GUARD_THREADS) && lock_acquire();
}

int handle_to_integer(const void *handle)
{
    bool locked = (uintptr_t)handle >= PREDEFINED_HANDLES && lock_if_shared();
    int integer = object_handle_to_integer(handle);

    if (locked) lock_release();
    return integer;
}

void *handle_from_integer(int integer)
{
    bool locked = (unsigned)integer >= PREDEFINED_HANDLES && lock_if_shared();
    void *handle = object_handle_from_integer(integer);

    if (locked) lock_release();
    return handle;
}
