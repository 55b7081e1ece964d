/* The launcher's events, which arrive on PMIx's own thread. */
#include "base/clock.h"
#include "base/text.h"
#include "runtime/pmix/client.h"
#include "runtime/store.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

static struct stored *_Atomic files_to_remove;

static void note_loss(const pmix_info_t *details, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!PMIX_CHECK_KEY(&details[i], PMIX_EVENT_AFFECTED_PROC)) continue;

        const pmix_proc_t *dead = details[i].value.data.proc;
        if (PMIX_RANK_IS_VALID(dead->rank)) news_of_loss(text_hash(dead->nspace) << 32 | dead->rank);
    }
}

bool runtime_announces_all_deaths(void)
{
    return client.under_mpiexec;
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

static void handle(size_t registration, pmix_status_t event, const pmix_proc_t *source, pmix_info_t *details,
                   size_t count, pmix_info_t *results, size_t result_count, pmix_event_notification_cbfunc_fn_t finish,
                   void *finish_argument)
{
    switch (event) {
    case PMIX_ERR_LOST_CONNECTION:
        if (!client.is_leaving) die_with_launcher();
        break;
    case EVENT_REPORT_REQUEST: runtime_request_report(); break;
    case EVENT_SPOKEN: client.another_spoke_at = clock_now(); break;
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
}
