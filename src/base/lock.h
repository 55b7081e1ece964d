/* The library's lock, which has a part for each lane. An entry point takes its lane's part, or the whole, when other
 * threads may be inside. So the code below never does: it only lets go while it waits, and around the user's callbacks.
 *
 * What belongs to no lane changes only under the whole lock, and so may be read under any part. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>

enum { MOST_LANES = 8 };

/* What a thread holds: one of these, or the number of a lane. */
enum { LOCK_NONE = -2, LOCK_WHOLE = -1 };

extern atomic_int lock_parts;
extern atomic_bool lock_is_taken_by_calls;

static inline bool lock_is_split(void)
{
    return unlikely(atomic_load_explicit(&lock_parts, memory_order_relaxed) > 1);
}

/* For a thread that holds the whole, or is alone. While there is one part, whoever asks for a part gets the whole. */
void lock_split(int parts);

int lock_held(void);

/* Lets go of what this thread holds, takes `wanted`, and returns what it held. It does nothing if they are the same. */
int lock_switch(int wanted);

/* For a thread that holds nothing. */
bool lock_try(int lane);

/* Takes the whole lock if this thread holds a part, and returns what it held. */
static inline int lock_widen(void)
{
    int held = lock_held();

    return held < 0 ? held : lock_switch(LOCK_WHOLE);
}

/* Whether another thread is waiting for what this one holds. */
bool lock_is_wanted(void);

/* Lets such a thread have its turn first. */
void lock_yield(void);

/* ---- Calls that take no lock, and a thread that borrows the library between them ----
 *
 * Such a call only says that it is inside. It has no fence: the borrower pays for both, with membarrier(2). */

extern atomic_bool lock_has_caller_inside, lock_is_borrowed;
COLD void lock_await_borrower(void);

static ALWAYS_INLINE void lock_enter_alone(void)
{
    atomic_store_explicit(&lock_has_caller_inside, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (unlikely(atomic_load_explicit(&lock_is_borrowed, memory_order_acquire))) lock_await_borrower();
}

static ALWAYS_INLINE void lock_leave_alone(void)
{
    atomic_store_explicit(&lock_has_caller_inside, false, memory_order_release);
}

/* Says whether the kernel lets this process borrow. */
bool lock_prepare_to_borrow(void);

/* As lock_try. While calls take no lock, the borrower keeps it even in UNLOCKED, so it may not call the program. */
bool lock_borrow(int lane);
void lock_give_back(void);

/* ---- Letting go ---- */

int lock_lend(void);
void lock_reclaim(int was_held);

/* Runs a statement, such as a user's callback or a blocking system call, without the lock. */
#define UNLOCKED(statement)         \
    do {                            \
        int was_held = lock_lend(); \
        statement;                  \
        lock_reclaim(was_held);     \
    } while (0)

/* Runs a statement that reaches beyond its lane. Other threads may run before and after it. */
#define WITH_WHOLE_LOCK(statement)   \
    do {                             \
        int was_held = lock_widen(); \
        statement;                   \
        lock_switch(was_held);       \
    } while (0)
