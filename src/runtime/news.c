/* What other threads and signal handlers have to tell the program's, which hears it in runtime_poll. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "runtime/launcher.h"

#include <signal.h>
#include <time.h>

#define TICK (100 * MILLISECOND)

struct loss {
    struct loss *next;
    uint64_t identity;
    bool is_announced;
};

atomic_bool runtime_has_news;
static struct loss *_Atomic losses;
static void (*_Atomic on_report_request_at_once)(void);
static void (*on_loss)(uint64_t identity, bool is_announced);
static void (*on_report_request)(void), (*on_tick)(void);
static void (*on_ending)(void);
static atomic_bool report_requested, tick_is_due, is_ending;

void runtime_on_loss(void (*handler)(uint64_t identity, bool is_announced))
{
    on_loss = handler;
}

void runtime_on_tick(void (*handler)(void))
{
    on_tick = handler;
}

void runtime_on_report_request(void (*at_once)(void), void (*handler)(void))
{
    on_report_request_at_once = at_once;
    on_report_request = handler;
}

void runtime_request_report(void)
{
    report_requested = true;
    runtime_has_news = true;
    if (on_report_request_at_once) on_report_request_at_once();
}

void runtime_on_ending(void (*handler)(void))
{
    on_ending = handler;
}

void runtime_announce_ending(void)
{
    is_ending = true;
    runtime_has_news = true;
}

void runtime_deliver_news(void)
{
    runtime_has_news = false;
    if (atomic_exchange(&is_ending, false) && on_ending) on_ending();
    if (atomic_exchange(&report_requested, false) && on_report_request) on_report_request();
    for (struct loss *loss = atomic_exchange(&losses, NULL), *next; loss; loss = next) {
        next = loss->next;
        if (on_loss) on_loss(loss->identity, loss->is_announced);
        free(loss);
    }
    if (atomic_exchange(&tick_is_due, false) && on_tick) on_tick();
}

static void add_loss(uint64_t identity, bool is_announced)
{
    struct loss *loss = NEW(struct loss);

    *loss = (struct loss){NULL, identity, is_announced};
    while (!atomic_compare_exchange_weak(&losses, &loss->next, loss)) continue;
    runtime_has_news = true;
}

void news_of_loss(uint64_t identity)
{
    add_loss(identity, true);
}

void runtime_report_loss(uint64_t identity)
{
    add_loss(identity, false);
}

bool news_has_loss_of(int rank)
{
    for (const struct loss *loss = losses; loss; loss = loss->next)
        if (loss->identity == ((uint64_t)job.id << 32 | (uint32_t)rank)) return true;
    return false;
}

static void *keep_time(void *unused)
{
    for (;;) {
        nanosleep(&(struct timespec){.tv_nsec = TICK}, NULL);
        tick_is_due = true;
        runtime_has_news = true;
    }
    return NULL;
}

/* After a failure, the next caller tries again. */
void runtime_start_ticks(void)
{
    static bool is_ticking;
    pthread_t thread;

    if (!is_ticking && (is_ticking = !thread_start(&thread, "clock", keep_time))) pthread_detach(thread);
}

static void on_deadline(union sigval unused)
{
    runtime_request_report();
}

void news_at_deadline(const char *deadline)
{
    struct sigevent action = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_deadline};
    timer_t timer;

    if (timer_create(CLOCK_REALTIME, &action, &timer)) return;
    timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){.it_value.tv_sec = strtoll(deadline, NULL, 10)}, NULL);
}
