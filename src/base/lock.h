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

/* UNLOCKED's two halves, and whether this thread is between them. */
int lock_lend(void);
void lock_reclaim(int was_held);
bool lock_is_lent(void);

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
