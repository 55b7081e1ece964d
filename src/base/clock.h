/* Monotonic time. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* Nanoseconds since a moment that all processes of a node share. */
static inline int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}
