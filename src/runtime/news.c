/* What other threads and signal handlers have to tell the program's, which hears it in runtime_poll. */
#include "base/memory.h"
#include "runtime/launcher.h"

#include <signal.h>
#include <time.h>

struct loss {
    struct loss *next;
    int rank;
};

atomic_bool runtime_has_news;
static struct loss *_Atomic losses;
static void (*on_rank_lost)(int rank);
static void (*on_report_request)(void);
static void (*_Atomic on_report_request_at_once)(void);
static atomic_bool report_requested;

void runtime_on_rank_lost(void (*handler)(int rank))
{
    on_rank_lost = handler;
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

void runtime_deliver_news(void)
{
    runtime_has_news = false;
    if (atomic_exchange(&report_requested, false) && on_report_request) on_report_request();
    for (struct loss *loss = atomic_exchange(&losses, NULL), *next; loss; loss = next) {
        next = loss->next;
        if (on_rank_lost) on_rank_lost(loss->rank);
        free(loss);
    }
}

void news_of_loss(int rank)
{
    struct loss *loss = NEW(struct loss);

    loss->rank = rank;
    while (!atomic_compare_exchange_weak(&losses, &loss->next, loss)) continue;
    runtime_has_news = true;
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
