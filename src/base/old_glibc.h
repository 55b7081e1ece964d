/* What Weft uses of glibc 2.34 and is missing in 2.28. The build puts this before each file, only for such a glibc. */
#pragma once

#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 30)
#define gettid() ((pid_t)syscall(SYS_gettid))
#define sem_clockwait old_sem_clockwait

/* If the date is set back meanwhile, it waits that much longer. */
static inline int old_sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *end)
{
    const long long second = 1000000000;
    struct timespec now, date;

    clock_gettime(clock, &now);
    clock_gettime(CLOCK_REALTIME, &date);

    long long at = (date.tv_sec + end->tv_sec - now.tv_sec) * second + date.tv_nsec + end->tv_nsec - now.tv_nsec;
    return sem_timedwait(semaphore, &(struct timespec){at / second, at % second});
}

/* search.h is left out, since it takes such names as `struct entry`. */
typedef void old_visitor(const void *node, unsigned when, void *argument);
void old_twalk(const void *root, void (*visit)(const void *node, unsigned when, int depth)) __asm__("twalk");

#define twalk_r(root, visit, argument) old_twalk_r(root, (old_visitor *)(visit), argument)

__attribute__((weak, visibility("hidden"))) _Thread_local struct old_walk {
    old_visitor *visit;
    void *argument;
} old_walk;

static inline void old_visit(const void *node, unsigned when, int depth)
{
    old_walk.visit(node, when, old_walk.argument);
}

static inline void old_twalk_r(const void *root, old_visitor *visit, void *argument)
{
    struct old_walk outer = old_walk;

    old_walk = (struct old_walk){visit, argument};
    old_twalk(root, old_visit);
    old_walk = outer;
}
#endif

#if !__GLIBC_PREREQ(2, 32)
extern const char *const sys_sigabbrev[NSIG]; /* exported, but in no header */

#define sigabbrev_np(number) ((unsigned)(number) < NSIG ? sys_sigabbrev[number] : NULL)
#define sigdescr_np(number) ((unsigned)(number) < NSIG ? sys_siglist[number] : NULL)
#endif

#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef CLOSE_RANGE_CLOEXEC
#define CLOSE_RANGE_CLOEXEC (1U << 2)
#endif
#define close_range(first, last, flags) ((int)syscall(SYS_close_range, first, last, flags))
