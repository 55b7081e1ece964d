/* The way into the library. The generated entry points call these around each body. */
#pragma once

#include "api/check.h"
#include "core/deputy.h"
#include "diagnose/call.h"

#include <limits.h>
#include <stdatomic.h>

enum procedure {
#define PROCEDURE(name, text) PROCEDURE_##name,
#include "api/procedures.def"
#undef PROCEDURE
    PROCEDURES
};

/* The reasons why a call cannot go straight to its body. */
enum entry_guard {
    GUARD_CLOSED = 1,    /* MPI is not initialised, or is finalised */
    GUARD_THREADS = 2,   /* other threads may be in the library */
    GUARD_OBSERVED = 4,  /* calls are being checked or traced */
    GUARD_EVENTS = 8,    /* a tool is told of events as a call returns */
    GUARD_PROFILED = 16, /* by itself, it leaves a hot call nearly as it is */
};

extern atomic_uint entry_guards;

static inline bool entry_is_guarded(void)
{
    return atomic_load_explicit(&entry_guards, memory_order_relaxed);
}

static inline bool entry_is_only_profiled(void)
{
    return atomic_load_explicit(&entry_guards, memory_order_relaxed) == GUARD_PROFILED;
}

void entry_set_guard(enum entry_guard guard, bool on);

struct entry {
    struct call call;
    struct row *row; /* NULL unless it is profiled */
    int held_before;
    bool is_anytime, is_alone;
};

/* Takes the lock when it is needed: `lane` is the part that will do, or LOCK_WHOLE, or LOCK_NONE. A procedure that may
 * be called at any time, from any thread, always takes it. */
int entry_begin(struct entry *entry, enum procedure procedure, bool anytime, int lane);
void entry_end(struct entry *entry);

/* What the `int` form of a call reports for a result of the `_c` form. */
static inline int entry_narrow(int64_t value)
{
    return value > INT_MAX ? MPI_UNDEFINED : (int)value;
}
