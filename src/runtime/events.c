/* The launcher's events, which arrive on PMIx's own thread. */
#include "base/memory.h"
#include "runtime/client.h"
#include "runtime/runtime.h"
#include "runtime/store.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

struct loss {
    struct loss *next;
    int rank;
};

atomic_bool runtime_has_news;
static struct loss *_Atomic losses;
static void (*on_rank_lost)(int rank);
static void (*on_report_request)(void);
static atomic_bool report_requested;
static struct stored *_Atomic files_to_remove;

void runtime_on_rank_lost(void (*handler)(int rank))
{
    on_rank_lost = handler;
}

void runtime_on_report_request(void (*handler)(void))
{
    on_report_request = handler;
}

void runtime_request_report(void)
{
    report_requested = true;
    runtime_has_news = true;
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

static void note_loss(const pmix_info_t *details, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!PMIX_CHECK_KEY(&details[i], PMIX_EVENT_AFFECTED_PROC)) continue;

        const pmix_proc_t *dead = details[i].value.data.proc;
        if (!PMIX_CHECK_NSPACE(dead->nspace, client.self.nspace) || !PMIX_RANK_IS_VALID(dead->rank)) continue;

        struct loss *loss = NEW(struct loss);
        loss->rank = (int)dead->rank;
        while (!atomic_compare_exchange_weak(&losses, &loss->next, loss)) continue;
        runtime_has_news = true;
    }
}

void runtime_remove_at_exit(const char *path)
{
    if (!client.launched) return;

    pmix_info_t directive = {.value = {PMIX_STRING, .data.string = (char *)path}};
    strcpy(directive.key, client.under_mpiexec ? KEY_REMOVE : PMIX_REGISTER_CLEANUP);
    client_control_job(&directive);

    /* Should the launcher be killed, this process must outlive it long enough to remove the file itself. */
    struct stored *files = files_to_remove;
    store_add(&files, path, "", 0);
    files_to_remove = files;
    prctl(PR_SET_PDEATHSIG, 0);
}

static void die_with_launcher(void)
{
    for (const struct stored *file = files_to_remove; file; file = file->next) unlink(file->key);
    if (client.has_own_launcher) _exit(own_launcher_wait());
    raise(SIGKILL);
    _exit(EXIT_FAILURE); /* the first process of a PID namespace cannot kill itself */
}

static void on_deadline(union sigval unused)
{
    runtime_request_report();
}

static void watch_deadline(const char *deadline)
{
    struct sigevent action = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_deadline};
    timer_t timer;

    if (timer_create(CLOCK_REALTIME, &action, &timer)) return;
    timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){.it_value.tv_sec = strtoll(deadline, NULL, 10)}, NULL);
}

static void handle(size_t registration, pmix_status_t event, const pmix_proc_t *source, pmix_info_t *details,
                   size_t count, pmix_info_t *results, size_t result_count, pmix_event_notification_cbfunc_fn_t finish,
                   void *finish_argument)
{
    switch (event) {
    case PMIX_ERR_LOST_CONNECTION:
        if (!client.is_leaving) die_with_launcher();
        break;
    case EVENT_REPORT_REQUEST: runtime_request_report(); break;
    case EVENT_SPOKEN: client.another_has_spoken = true; break;
    default: note_loss(details, count);
    }
    if (finish) finish(PMIX_SUCCESS, NULL, 0, NULL, NULL, finish_argument);
}

void events_open(void)
{
    static pmix_status_t events[] = {
        PMIX_ERR_LOST_CONNECTION,  EVENT_REPORT_REQUEST,         EVENT_SPOKEN,
        PMIX_ERR_PROC_ABORTED,     PMIX_ERR_PROC_ABORTED_BY_SIG, PMIX_ERR_PROC_TERM_WO_SYNC,
        PMIX_ERR_EXIT_NONZERO_TERM};

    PMIx_Register_event_handler(events, COUNT_OF(events), NULL, 0, handle, NULL, NULL);
    if (client_variable(VARIABLE_DEADLINE)) watch_deadline(client_variable(VARIABLE_DEADLINE));
}
