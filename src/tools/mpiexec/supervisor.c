#include "tools/mpiexec/supervisor.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "runtime/protocol.h"
#include "tools/mpiexec/adoption.h"
#include "tools/mpiexec/descriptors.h"
#include "tools/mpiexec/output.h"
#include "tools/mpiexec/processes.h"
#include "tools/mpiexec/server.h"
#include "tools/mpiexec/signals.h"
#include "tools/mpiexec/verdict.h"
#include "tools/tool.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a rank that has left MPI may go on writing its results after another has failed. */
#define FAREWELL_GRACE (1 * SECOND)

static int64_t kill_time, timeout_time;
static bool is_ending; /* the server has been stopped */

static void kill_after(int64_t delay)
{
    int64_t time = clock_now() + delay;

    if (!kill_time || time < kill_time) kill_time = time;
}

static void check_attendance(const struct local_job *job)
{
    if (!job->absentee || !job->is_meeting) return;
    verdict_blame_rank(job->absentee, EXIT_FAILURE,
                       memory_format("exited without calling MPI_Init, while others wait for it to"));
    kill_after(0);
}

static void judge_ending(struct rank *rank, int how)
{
    struct local_job *job = rank->job;
    bool has_failed = how != 0 || rank->stage == INSIDE_MPI;

    if (has_failed) verdict_blame_ending(rank, how);
    if (kill_time) return;
    if (!rank->has_met && !job->absentee) job->absentee = rank;
    check_attendance(job);

    if (!has_failed || (rank->stage == AFTER_MPI && WIFEXITED(how))) return; /* nobody depends on it any more */
    if (!plan.keep_going) {
        kill_after(rank->stage == AFTER_MPI ? FAREWELL_GRACE : 0);
    } else if (rank->stage == INSIDE_MPI && !kill_time) {
        verdict_outlive();
        server_announce(PMIX_ERR_PROC_ABORTED, rank);
    }
}

static bool asks_for_other_host(const pmix_app_t *app)
{
    for (size_t i = 0; i < app->ninfo; i++)
        if (PMIX_CHECK_KEY(&app->info[i], PMIX_HOST) && !host_is_local(app->info[i].value.data.string)) return true;
    return false;
}

static void spawn(const struct server_request *request)
{
    struct program *programs = NEW_ARRAY(struct program, request->app_count);
    struct local_job *job = NULL;
    pmix_status_t status = PMIX_SUCCESS;
    int64_t total = running_ranks;

    for (int i = 0; i < request->app_count; i++) {
        const pmix_app_t *app = &request->apps[i];
        programs[i] = (struct program){.count = app->maxprocs, .directory = app->cwd};
        words_add_all(&programs[i].command, app->argv);
        words_add_all(&programs[i].environment, app->env);
        total += app->maxprocs;
        if (asks_for_other_host(app) || total > MOST_LOCAL_RANKS) status = PMIX_ERR_JOB_FAILED_TO_MAP;
    }
    if (status == PMIX_SUCCESS && descriptors_check((int)total)) status = PMIX_ERR_OUT_OF_RESOURCE;
    if (status == PMIX_SUCCESS && jobs_start(programs, request->app_count, &job))
        status = PMIX_ERR_JOB_FAILED_TO_LAUNCH;
    for (int i = 0; i < request->app_count; i++) {
        words_free(&programs[i].command);
        words_free(&programs[i].environment);
    }
    free(programs);
    if (status == PMIX_SUCCESS) job->is_meeting = true;
    request->answer(status, job ? job->name : (pmix_nspace_t){""}, request->answer_argument);
    if (job) jobs_forget_if_gone(job);
}

static void serve(struct rank *rank, const struct server_request *request)
{
    switch (request->kind) {
    case REQUEST_ENTER:
        rank->stage = INSIDE_MPI;
        rank->job->has_used_mpi = true;
        rank->has_met |= rank->job->size == 1;
        break;
    case REQUEST_MEET:
        rank->has_met = rank->job->is_meeting = true;
        check_attendance(rank->job);
        break;
    case REQUEST_LEAVE: rank->stage = AFTER_MPI; break;
    case REQUEST_REMOVE: words_add(&rank->leftovers, request->text); break;
    case REQUEST_ABORT:
        verdict_blame_rank(rank, request->status & 0xff, request->text ? memory_format("%s", request->text) : NULL);
        kill_after(0);
        break;
    case REQUEST_SPAWN:
        if (!is_ending) spawn(request);
        break;
    }
}

/* A process that a rank left behind may speak for a job that is gone. */
static void serve_requests(void)
{
    for (struct server_request *request; (request = server_take_request()); free(request)) {
        struct rank *rank = jobs_find_name(&request->sender);
        if (rank || request->kind == REQUEST_SPAWN) serve(rank, request);
        free(request->text);
    }
}

/* A process is reaped only after the requests that came before its end, which the verdict weighs against it. */
static void reap(void)
{
    for (siginfo_t child = {0}; !waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) && child.si_pid;) {
        int how;

        serve_requests();
        struct rank *rank = jobs_find_process(child.si_pid);
        if (waitpid(child.si_pid, &how, WNOHANG) <= 0 || !rank) continue;
        jobs_bury(rank);
        judge_ending(rank, how);
        jobs_forget_if_gone(rank->job);
    }
}

/* How an adopted parent ended is for its own shell to say, unless it leaves children in the lurch. */
static void part_from_parent(void)
{
    struct rank *parent = jobs_first()->ranks;

    serve_requests();
    jobs_bury(parent);
    if (parent->stage != INSIDE_MPI || !running_ranks) return;
    verdict_blame_rank(parent, EXIT_FAILURE, memory_format("ended without calling MPI_Finalize"));
    kill_after(0);
}

bool supervisor_asks_for_report(int number)
{
    const char *setting = plan_variable("WEFT_REPORT_SIGNAL");
    char *spellings = memory_format("%s|SIG%s|%d", sigabbrev_np(number), sigabbrev_np(number), number);
    bool is_named = setting && text_find_choice(setting, spellings) >= 0;

    free(spellings);
    return is_named;
}

/* The time limits stand still meanwhile. */
static void suspend(void)
{
    int64_t start = clock_now();

    processes_signal(SIGSTOP);
    signals_suspend_self();
    processes_signal(SIGCONT);
    if (timeout_time) timeout_time += clock_now() - start;
    if (kill_time) kill_time += clock_now() - start;
}

static void pass_on(const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;

    if (number == SIGTSTP) suspend();

    /* What an adopted parent makes of a signal to its process group is its own affair. */
    if (number == SIGTSTP || number == SIGCHLD || plan.adopts_parent) return;

    /* An event, unlike the signal, interrupts no system call and kills no script. */
    if (supervisor_asks_for_report(number)) {
        server_announce(EVENT_REPORT_REQUEST, NULL);
        return;
    }

    /* The terminal has sent its interrupt to the ranks as well. */
    if (signal->ssi_code != SI_KERNEL || number == SIGHUP) jobs_signal(number);
    if (number == SIGCONT || number == SIGUSR1 || number == SIGUSR2) return;

    /* timeout(1) sends its SIGTERM twice. */
    bool is_impatient = kill_time && !(number == SIGTERM && plan_keeps_records());
    kill_after(is_impatient ? 0 : plan_keeps_records() ? RESCUE_GRACE : SIGNAL_GRACE);
    verdict_blame_signal(number);
}

char *supervisor_describe_timeout(void)
{
    return memory_format(
        "the job was ended after its time limit of %g s\nGive it longer with --timeout or MPIEXEC_TIMEOUT.",
        (double)plan.timeout / SECOND);
}

/* Ranks that keep records get a SIGTERM after their report, as they do under other launchers. */
static void time_out(void)
{
    bool rescues = jobs_first()->has_used_mpi && plan_keeps_records(), has_reported = rescues && kill_time;

    timeout_time = rescues && !has_reported ? clock_now() + REPORT_GRACE : 0;
    if (has_reported) {
        jobs_signal(SIGTERM);
        return;
    }
    verdict_blame_job(EXIT_TIMEOUT, supervisor_describe_timeout());
    server_announce(EVENT_REPORT_REQUEST, NULL);
    kill_after(rescues ? RESCUE_GRACE : jobs_first()->has_used_mpi ? REPORT_GRACE : 0);
}

int supervisor_milliseconds_until(int64_t deadline)
{
    if (!deadline) return -1;

    int64_t milliseconds = (deadline - clock_now() + MILLISECOND - 1) / MILLISECOND;
    return (int)MIN(MAX(milliseconds, 0), INT_MAX);
}

static int64_t end_time(void)
{
    int64_t pending = kill_time ? verdict_pending_until() : 0;

    return MAX(kill_time, pending);
}

static void watch(int signals, int requests)
{
    struct pollfd sources[] = {
        {signals, POLLIN, 0}, {requests, POLLIN, 0}, {plan.adopts_parent ? STDIN_FILENO : -1, POLLIN, 0}};
    struct pollfd *parent = &sources[2];
    struct signalfd_siginfo signal;

    while (running_ranks && supervisor_milliseconds_until(end_time())) {
        int64_t next = !kill_time ? timeout_time : timeout_time ? MIN(timeout_time, end_time()) : end_time();
        poll(sources, COUNT_OF(sources), supervisor_milliseconds_until(next));
        while (read(signals, &signal, sizeof signal) > 0) pass_on(&signal);
        serve_requests();
        reap();
        if (parent->revents) {
            *parent = (struct pollfd){.fd = -1};
            part_from_parent();
        }
        if (running_ranks && !supervisor_milliseconds_until(timeout_time)) time_out();
    }
}

/* The ranks are frozen first, so that none of them complains of the others' deaths. */
static void end_ranks(void)
{
    jobs_signal(SIGSTOP);
    processes_signal(SIGSTOP);
    server_stop();
    is_ending = true;
    serve_requests(); /* for the files to remove */
    jobs_kill();
}

int supervise(void)
{
    struct local_job *job;

    descriptors_allow_many();
    int err = descriptors_check(MAX(plan_size(), 1));
    if (err) tool_fail(EXIT_CANNOT_RUN, "%s", error_story(err));
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    int signals = signals_catch(), requests = server_start();
    output_start();
    if (plan.timeout) timeout_time = clock_now() + plan.timeout;

    err = plan.adopts_parent ? jobs_adopt(&job) : jobs_start(plan.programs, plan.program_count, &job);
    if (err) {
        verdict_blame_job(EXIT_CANNOT_RUN, memory_format("%s", error_story(err)));
        kill_after(0);
    } else if (plan.adopts_parent) {
        adoption_send_contact(job->ranks);
    }
    watch(signals, requests);
    if (verdict_is_reached()) end_ranks();

    /* From here on only a reader that never reads can keep mpiexec alive. */
    signals_stop_catching(signals);
    int failure = output_finish();
    if (failure && failure != EPIPE) verdict_blame_output(failure);

    int status = verdict_pronounce();
    if (plan.adopts_parent) adoption_send_status(status);
    return status;
}
