#include "tools/mpiexec/supervisor.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "runtime/protocol.h"
#include "tools/mpiexec/hosts.h"
#include "tools/mpiexec/output.h"
#include "tools/mpiexec/server.h"
#include "tools/tool.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a rank that has left MPI may go on writing its results after another has failed. */
#define FAREWELL_GRACE (1 * SECOND)

/* The first thing that went wrong decides the status and the one message. */
static struct verdict {
    bool is_reached;
    int status;
    const struct rank *culprit;
    char *message;
} verdict;

static int64_t kill_time, timeout_time;

static void blame(const struct rank *culprit, int status, char *message)
{
    if (verdict.is_reached)
        free(message);
    else
        verdict = (struct verdict){true, status, culprit, message};
}

static void kill_after(int64_t delay)
{
    int64_t time = clock_now() + delay;

    if (!kill_time || time < kill_time) kill_time = time;
}

static char *describe_signal(int number)
{
    const char *name = sigabbrev_np(number);

    return name ? memory_format("SIG%s (%s)", name, strsignal(number)) : memory_format("signal %d", number);
}

static void blame_for_ending(const struct rank *rank, int how)
{
    if (WIFSIGNALED(how)) {
        char *name = describe_signal(WTERMSIG(how));
        const char *hint = WTERMSIG(how) == SIGKILL ? "\nIf nobody sent it, the host may have run out of memory." : "";
        blame(rank, EXIT_SIGNAL_BASE + WTERMSIG(how), memory_format("killed by %s%s", name, hint));
        free(name);
    } else if (rank->stage == INSIDE_MPI) {
        blame(rank, MAX(WEXITSTATUS(how), EXIT_FAILURE),
              memory_format("exited with status %d without calling MPI_Finalize", WEXITSTATUS(how)));
    } else {
        blame(rank, WEXITSTATUS(how), memory_format("exited with status %d", WEXITSTATUS(how)));
    }
}

static void check_attendance(const struct local_job *job)
{
    if (!job->absentee || job->absentee->entries == job->entries) return;
    blame(job->absentee, EXIT_FAILURE, memory_format("exited without initialising MPI, while others wait for it to"));
    kill_after(0);
}

static void judge_ending(struct rank *rank, int how)
{
    struct local_job *job = rank->job;
    bool has_failed = how != 0 || rank->stage == INSIDE_MPI;

    if (has_failed) blame_for_ending(rank, how);
    if (kill_time) return;
    if (rank->stage != INSIDE_MPI && (!job->absentee || rank->entries < job->absentee->entries)) job->absentee = rank;
    check_attendance(job);

    if (!has_failed || (rank->stage == AFTER_MPI && WIFEXITED(how))) return; /* nobody depends on it any more */
    if (!plan.keep_going)
        kill_after(rank->stage == AFTER_MPI ? FAREWELL_GRACE : 0);
    else if (rank->stage == INSIDE_MPI)
        server_announce(PMIX_ERR_PROC_ABORTED, rank);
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
    if (status == PMIX_SUCCESS && jobs_start(programs, request->app_count, &job))
        status = PMIX_ERR_JOB_FAILED_TO_LAUNCH;
    for (int i = 0; i < request->app_count; i++) {
        words_free(&programs[i].command);
        words_free(&programs[i].environment);
    }
    free(programs);
    if (status == PMIX_SUCCESS) job->entries = 1; /* its parent waits for it */
    request->answer(status, job ? job->name : (pmix_nspace_t){""}, request->answer_argument);
}

static void serve_requests(void)
{
    for (struct server_request *request; (request = server_take_request()); free(request)) {
        struct rank *rank = jobs_find_name(&request->sender);
        switch (request->kind) {
        case REQUEST_ENTER:
            rank->stage = INSIDE_MPI;
            rank->entries++;
            rank->job->entries = MAX(rank->job->entries, rank->entries);
            check_attendance(rank->job);
            break;
        case REQUEST_LEAVE: rank->stage = AFTER_MPI; break;
        case REQUEST_ABORT:
            blame(rank, request->status & 0xff, request->reason);
            kill_after(0);
            break;
        case REQUEST_SPAWN: spawn(request); break;
        }
    }
}

static void reap(void)
{
    int how;

    for (pid_t pid; (pid = waitpid(-1, &how, WNOHANG)) > 0;) {
        struct rank *rank = jobs_find_process(pid);
        if (!rank) continue;
        jobs_bury(rank);
        serve_requests(); /* its last words */
        judge_ending(rank, how);
    }
}

static bool asks_for_report(int number)
{
    const char *setting = plan_variable("WEFT_REPORT_SIGNAL");
    char *spellings = memory_format("%s|SIG%s|%d", sigabbrev_np(number), sigabbrev_np(number), number);
    bool is_named = setting && text_find_choice(setting, spellings) >= 0;

    free(spellings);
    return is_named;
}

static void pass_on(const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;

    /* The terminal has sent its interrupt to the ranks as well. */
    if (signal->ssi_code != SI_KERNEL || number == SIGHUP) jobs_signal(number);
    if (number == SIGUSR1 || number == SIGUSR2 || asks_for_report(number)) return;

    char *name = describe_signal(number);
    kill_after(kill_time ? 0 : SIGNAL_GRACE);
    blame(NULL, EXIT_SIGNAL_BASE + number, memory_format("the job was ended by %s", name));
    free(name);
}

char *supervisor_describe_timeout(void)
{
    return memory_format(
        "the job was ended after its time limit of %g s\nGive it longer with --timeout or MPIEXEC_TIMEOUT.",
        (double)plan.timeout / SECOND);
}

static void time_out(void)
{
    timeout_time = 0;
    blame(NULL, EXIT_TIMEOUT, supervisor_describe_timeout());
    server_announce(EVENT_REPORT_REQUEST, NULL);
    kill_after(jobs_first()->entries ? REPORT_GRACE : 0);
}

int supervisor_catch_signals(void)
{
    static const int passed_on[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    sigset_t caught, blocked;

    sigemptyset(&caught);
    sigaddset(&caught, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        struct sigaction action;
        sigaction(passed_on[i], NULL, &action);
        if (passed_on[i] != SIGHUP || action.sa_handler != SIG_IGN) sigaddset(&caught, passed_on[i]); /* nohup */
    }
    blocked = caught;
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    return signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

void supervisor_release_signals(void)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

int supervisor_milliseconds_until(int64_t deadline)
{
    if (!deadline) return -1;

    int64_t milliseconds = (deadline - clock_now() + MILLISECOND - 1) / MILLISECOND;
    return (int)MIN(MAX(milliseconds, 0), INT_MAX);
}

static void watch(int signals, int requests)
{
    struct pollfd sources[] = {{signals, POLLIN, 0}, {requests, POLLIN, 0}};
    struct signalfd_siginfo signal;

    while (running_ranks && supervisor_milliseconds_until(kill_time)) {
        poll(sources, COUNT_OF(sources), supervisor_milliseconds_until(kill_time ? kill_time : timeout_time));
        while (read(signals, &signal, sizeof signal) > 0)
            if (signal.ssi_signo != SIGCHLD) pass_on(&signal);
        serve_requests();
        reap();
        if (running_ranks && !supervisor_milliseconds_until(timeout_time)) time_out();
    }
}

static void pronounce(void)
{
    const struct rank *culprit = verdict.culprit;
    char host[HOST_NAME_MAX + 1] = "", place[sizeof host + 32];

    if (culprit) {
        gethostname(host, sizeof host - 1);
        snprintf(place, sizeof place, culprit->job->number ? "%s, in spawned job %d" : "%s", host,
                 culprit->job->number);
        log_identify(culprit->number, place);
    }
    output_end_error_line();
    log_message("%s", verdict.message);
}

/* mpiexec holds three descriptors for each rank, and a rank may hold one for each peer. */
static void allow_many_files(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, 4 * MOST_LOCAL_RANKS));
    setrlimit(RLIMIT_NOFILE, &limit);
}

int supervise(void)
{
    struct local_job *job;
    sigset_t all_but_pipe;

    allow_many_files();
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    int signals = supervisor_catch_signals(), requests = server_start();
    output_start();
    if (plan.timeout) timeout_time = clock_now() + plan.timeout;

    int err = jobs_start(plan.programs, plan.program_count, &job);
    if (err) blame(NULL, EXIT_CANNOT_RUN, memory_format("%s", error_story(err)));
    watch(signals, requests);

    /* PMIx 4.2 may crash as it loses several clients of one fence, so the ranks are frozen until it has stopped. */
    if (verdict.is_reached) jobs_signal(SIGSTOP);
    server_stop();
    if (verdict.is_reached) jobs_kill();

    /* From here on only a reader that never reads can keep mpiexec alive, so signals end it as they would anyone. */
    sigfillset(&all_but_pipe);
    sigdelset(&all_but_pipe, SIGPIPE);
    while (read(signals, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo)) > 0) continue;
    sigprocmask(SIG_UNBLOCK, &all_but_pipe, NULL);
    int failure = output_finish();
    if (failure && failure != EPIPE) {
        verdict.is_reached &= verdict.status != EXIT_SIGNAL_BASE + SIGPIPE; /* which was only the consequence */
        blame(NULL, EXIT_FAILURE, memory_format("cannot write the job's output: %s", strerror(failure)));
    }
    if (verdict.message) pronounce();
    return verdict.status;
}
