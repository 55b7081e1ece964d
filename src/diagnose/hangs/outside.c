#include "diagnose/hangs/outside.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "core/deputy.h"
#include "diagnose/hangs/survey.h"
#include "diagnose/program/errand.h"
#include "diagnose/site.h"

#include <errno.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <unwind.h>

enum { NAP_MICROSECONDS = 10000, SAMPLE_MILLISECONDS = 700 };

static pid_t programs_thread;
static sem_t calls;
static atomic_bool has_listener;

/* Only one who holds the library may summon the deputy. */
static void *answer_calls(void *unused)
{
    pthread_detach(pthread_self());
    while (!TEMP_FAILURE_RETRY(sem_wait(&calls)) && lock_prepare_to_borrow()) {
        bool has_summoned = false;

        for (int64_t start = clock_now(); clock_now() - start < SURVEY_DEADLINE; usleep(NAP_MICROSECONDS)) {
            if (has_summoned || !lock_borrow(0)) continue;
            deputy_count_duty(1);
            deputy_summon();
            lock_give_back();
            has_summoned = true;
        }
        if (has_summoned) deputy_count_duty(-1);
    }
    return NULL;
}

static void start_listener(void)
{
    pthread_t thread;

    if (!atomic_exchange(&has_listener, true)) thread_start(&thread, "report", answer_calls);
}

void outside_open(bool expects_signal)
{
    if (!programs_thread) sem_init(&calls, 0, 0);
    programs_thread = gettid();
    if (expects_signal) start_listener();
}

void outside_call_deputy(void)
{
    start_listener();
    sem_post(&calls);
}

/* Yama lets a child trace its parent only if asked to, which would undo what the program may have asked. */
static bool sample(struct errand *errand)
{
    *errand = (struct errand){ERRAND_SAMPLE, SAMPLE_MILLISECONDS, .process = getpid(), .thread = programs_thread};
    return errand_run(errand) ||
           (errand->outcome == ERRAND_FORBIDDEN && !prctl(PR_SET_PTRACER, getpid()) && errand_run(errand));
}

void outside_take_stack(struct stack *stack)
{
    struct errand *errand = NEW(struct errand);

    *stack = (struct stack){0};
    if (sample(errand) && errand->frame_count) {
        uintptr_t pc = errand->frames->pc, entry = (uintptr_t)_Unwind_FindEnclosingFunction((void *)(pc + 1));

        site_trace(&stack->backtrace, errand->frames, errand->frame_count);
        stack->function = entry ? *stack->backtrace.offsets - (pc - entry) : 0;
    }
    free(errand);
}
