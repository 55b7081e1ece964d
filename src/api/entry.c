#include "api/entry.h"

#include "base/lock.h"

atomic_uint entry_guards = GUARD_CLOSED;

void entry_set_guard(enum entry_guard guard, bool on)
{
    if (on)
        entry_guards |= guard;
    else
        entry_guards &= ~(unsigned)guard;
}

int entry_begin(struct entry *entry, enum procedure procedure, bool anytime)
{
    unsigned guards = entry_guards;

    entry->procedure = procedure;
    entry->locked = (guards & (GUARD_CLOSED | GUARD_THREADS) || anytime) && lock_acquire();
    if (likely(!(guards & GUARD_CLOSED)) || anytime) return MPI_SUCCESS;
    return error_new(MPI_ERR_OTHER, "MPI is not initialised, or has been finalised\n"
                                    "Make this call after MPI_Init and before MPI_Finalize, or inside a session.");
}

void entry_end(struct entry *entry)
{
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
