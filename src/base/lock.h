/* The library's one lock. An entry point takes it when other threads may be inside, so the code below never does: it
 * only lets go of it while it waits, and around the user's callbacks. */
#pragma once

#include <stdbool.h>

/* Takes the lock unless this thread holds it, and says whether it took it. */
bool lock_acquire(void);

/* Lets go of the lock if this thread holds it, and says whether it did. */
bool lock_release(void);

/* Whether another thread is waiting for the lock. */
bool lock_is_wanted(void);

/* Lets any waiting thread have its turn first. */
void lock_yield(void);

/* Runs a statement, such as a user's callback or a blocking system call, without the lock. */
#define UNLOCKED(statement)             \
    do {                                \
        bool was_held = lock_release(); \
        statement;                      \
        if (was_held) lock_acquire();   \
    } while (0)
