/* A rank's death at a moment that it does not choose. */
#pragma once

#include "support/expect.h"

#include <signal.h>
#include <time.h>

static inline void die_within(uint64_t *seed, int microseconds)
{
    long delay = 1 + 1000L * random_below(seed, microseconds);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    timer_t timer;

    EXPECT(!timer_create(CLOCK_MONOTONIC, &event, &timer));
    EXPECT(!timer_settime(timer, 0, &(struct itimerspec){.it_value = {delay / 1000000000, delay % 1000000000}}, NULL));
}
