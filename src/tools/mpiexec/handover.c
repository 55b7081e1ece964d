#include "tools/mpiexec/handover.h"

#include "base/memory.h"
#include "base/text.h"
#include "runtime/protocol.h"
#include "tools/mpiexec/allocation.h"
#include "tools/mpiexec/binding.h"
#include "tools/mpiexec/signals.h"
#include "tools/mpiexec/supervisor.h"
#include "tools/mpiexec/task.h"
#include "tools/tool.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define ADD(command, ...) words_add_all(command, (char *[]){__VA_ARGS__, NULL})
#define LAUNCHER_CURE "Jobs on several hosts need Slurm's srun or PRRTE's prterun in PATH."

static void refuse_if(bool given, const char *option)
{
    if (given)
        tool_refuse("%s cannot be passed on to %s\nLeave it out, or run %s yourself.", option, plan.launcher,
                    plan.launcher);
}

/* ---- srun ---- */

static void add_task_hosts(struct words *command)
{
    struct words names = {0};

    if (plan.hosts) hosts_deal(plan.hosts, plan_size(), plan.placement, &names);
    for (int i = 0; i < plan.program_count && !plan.hosts; i++)
        hosts_deal(plan.programs[i].hosts, plan.programs[i].count, plan.placement, &names);

    char *list = words_join(&names, ",");
    words_add(command, "--distribution=arbitrary");
    words_format(command, "--nodelist=%s", list);
    free(list);
    words_free(&names);
}

/* The tasks bind themselves, within what the step has on their node. In an allocation that is all of it. Outside one,
 * --overcommit would get a single processor on each node. */
static void add_resources(struct words *command)
{
    words_add(command, "--cpu-bind=none");
    if (plan_size()) words_format(command, "--ntasks=%d", plan_size());
    if (!allocation_is_of_slurm() && !binding_is_declined())
        words_format(command, "--cpus-per-task=%d", binding_cores_asked());
    else if (plan_size())
        words_add(command, "--overcommit");
    if (plan.ranks_per_part) {
        refuse_if(text_find_choice(plan.spread_over, "socket|package") < 0, "this --map-by");
        words_format(command, "--ntasks-per-socket=%d", plan.ranks_per_part);
    }
}

static void build_srun(struct words *command)
{
    refuse_if(plan.keep_going, "--keep-going");
    for (int i = 0; i < plan.program_count; i++) refuse_if(plan.programs[i].process_sets.count, "--pset");
    ADD(command, "srun", "--mpi=pmix", "--kill-on-bad-exit=1");
    add_resources(command);
    if (plan.hosts || plan.programs->hosts) {
        add_task_hosts(command);
    } else {
        if (plan.ranks_per_host) words_format(command, "--ntasks-per-node=%d", plan.ranks_per_host);
        if (plan.placement == PLACE_BY_NODE) words_add(command, "--distribution=cyclic");
    }
    words_format(command, plan.stdin_rank == STDIN_NONE ? "--input=none" : "--input=%d", plan.stdin_rank);
    if (plan.tag_output) words_add(command, "--label");
    if (plan.clean_environment) words_add(command, "--export=NONE");
    task_add_command(command, plan.programs, plan.program_count);
}

/* ---- prterun ---- */

static void add_host_list(struct words *command, const struct hosts *hosts)
{
    struct words entries = {0};

    for (int i = 0; i < hosts->count; i++) words_format(&entries, "%s:%d", hosts->items[i].name, hosts->items[i].slots);

    char *list = words_join(&entries, ",");
    ADD(command, "--host", list);
    free(list);
    words_free(&entries);
}

/* The tasks bind themselves. */
static void add_mapping(struct words *command)
{
    ADD(command, "--bind-to", "none", "--map-by");
    if (plan.ranks_per_part)
        words_format(command, "ppr:%d:%s:oversubscribe", plan.ranks_per_part, plan.spread_over);
    else
        words_format(command, "%s:oversubscribe", plan.placement == PLACE_BY_NODE ? "node" : "slot");
}

/* It spares each rank a look at every host. Unless all are filled alike, it would depend on prterun's order of them. */
static void tell_node_map(void)
{
    const struct hosts *hosts = plan.hosts;
    int local_names = 0;

    if (!hosts || plan.program_count > 1 || plan.ranks_per_part || plan.prterun_options.count) return;
    for (int i = 0; i < hosts->count; i++) {
        local_names += host_is_local(hosts->items[i].name);
        if (hosts->items[i].slots * (int64_t)hosts->count != plan_size() || local_names > 1) return;
    }
    words_format(&plan.environment, VARIABLE_NODE_MAP "=(vector,(0,%d,%d))", hosts->count,
                 plan.placement == PLACE_BY_NODE ? 1 : hosts->items->slots);
}

/* As on one host, ranks get mpiexec's environment, but for what describes this host or login. Values stay off the
 * command line, where other users could read them. */
static void add_own_environment(struct words *command)
{
    static const char *const kept_back[] = {"PMIX_", "PRTE_", "SSH_", "XDG_", "BASH_FUNC_", "HOSTNAME=", "PWD=", "_="};

    for (char **variable = environ; *variable && !plan.clean_environment; variable++) {
        bool is_passed = !task_is_of_outer_job(*variable);
        for (size_t i = 0; i < COUNT_OF(kept_back); i++)
            is_passed &= strncmp(*variable, kept_back[i], strlen(kept_back[i])) != 0;
        if (!is_passed) continue;
        words_add(command, "-x");
        words_format(command, "%.*s", (int)strcspn(*variable, "="), *variable);
    }
    /* Otherwise ranks on other hosts would load the libraries that prterun came with. */
    if (!getenv("LD_LIBRARY_PATH") || plan.clean_environment) ADD(command, "-x", "LD_LIBRARY_PATH=");
}

static void add_application(struct words *command, const struct program *program)
{
    char *directory = task_directory(program), *sets = words_join(&program->process_sets, ",");

    if (program->hosts || plan.hosts) add_host_list(command, program->hosts ? program->hosts : plan.hosts);
    if (program->count) {
        words_add(command, "-n");
        words_format(command, "%d", program->count);
    }
    if (*sets) ADD(command, "--pset", sets);
    ADD(command, "--wdir", directory);
    task_add_command(command, program, 1);
    free(sets);
    free(directory);
}

/* prterun adds up the slots of all programs' lists, so each gets only those that it uses. */
static void share_out_hosts(void)
{
    struct words names = {0};
    int rank = 0;

    hosts_deal(plan.hosts, plan_size(), plan.placement, &names);
    for (struct program *program = plan.programs; program < plan.programs + plan.program_count; program++)
        for (int end = rank + program->count; rank < end; rank++) hosts_add_list(&program->hosts, names.items[rank]);
    words_free(&names);
}

static void build_prterun(struct words *command)
{
    /* Only as Open MPI's launcher does it tell a task its place on the host. */
    ADD(command, "prterun", "--personality", "ompi", "--allow-run-as-root");
    ADD(command, "--prtemca", "rmaps_default_mapping_policy", ":oversubscribe");
    if (plan.remote_shell)
        ADD(command, "--prtemca", "plm", "ssh", "--prtemca", "plm_ssh_agent", (char *)plan.remote_shell);
    words_add_all(command, plan.prterun_options.items);
    add_mapping(command);
    if (plan.keep_going) ADD(command, "--runtime-options", "recoverable,notifyerrors");
    if (plan.tag_output) ADD(command, "--output", "tag");
    if (plan.stdin_rank) {
        words_add(command, "--stdin");
        words_format(command, plan.stdin_rank == STDIN_NONE ? "none" : "%d", plan.stdin_rank);
    }
    add_own_environment(command);
    for (int i = 0; i < plan.environment.count; i++)
        ADD(command, "-x", plan.environment.items[i]); /* for spawned jobs */
    tell_node_map();
    if (plan.hosts && plan.program_count > 1) share_out_hosts();
    for (int i = 0; i < plan.program_count; i++) {
        if (i) words_add(command, ":");
        add_application(command, &plan.programs[i]);
    }
}

/* ---- Either ---- */

static pid_t start_launcher(char **command)
{
    pid_t launcher = fork();

    if (launcher < 0) tool_fail(EXIT_CANNOT_RUN, "cannot run %s: %s", plan.launcher, strerror(errno));
    if (launcher == 0) {
        signals_release();
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        tool_become(command, LAUNCHER_CURE);
    }
    return launcher;
}

/* The ranks know the deadline and report by themselves. Then the launcher is told to end them, and at last is killed.
 */
static int run_with_time_limit(char **command)
{
    struct pollfd signals = {signals_catch(), POLLIN, 0};
    struct signalfd_siginfo signal;
    int64_t limit = clock_now() + plan.timeout, deadline = limit + REPORT_GRACE;
    pid_t launcher = start_launcher(command);
    int how, last_word = SIGTERM;

    while (waitpid(launcher, &how, WNOHANG) == 0) {
        if (poll(&signals, 1, supervisor_milliseconds_until(deadline)) == 0) {
            kill(launcher, last_word);
            last_word = SIGKILL;
            deadline = clock_now() + 3 * SIGNAL_GRACE;
        }
        while (read(signals.fd, &signal, sizeof signal) > 0) {
            if (signal.ssi_signo != SIGCHLD && signal.ssi_code != SI_KERNEL) kill(launcher, (int)signal.ssi_signo);
            if (signal.ssi_signo == SIGTSTP) signals_suspend_self();
        }
    }
    if (clock_now() > limit) tool_fail(EXIT_TIMEOUT, "%s", supervisor_describe_timeout());
    return WIFEXITED(how) ? WEXITSTATUS(how) : EXIT_SIGNAL_BASE + WTERMSIG(how);
}

int handover(void)
{
    static struct words command;

    if (plan.timeout)
        words_format(&plan.environment, VARIABLE_DEADLINE "=%lld", (long long)time(NULL) + 1 + plan.timeout / SECOND);
    (strcmp(plan.launcher, "srun") == 0 ? build_srun : build_prterun)(&command);
    if (plan.show) {
        words_print(&command, stdout);
        return EXIT_SUCCESS;
    }
    if (plan.timeout) return run_with_time_limit(command.items);
    tool_become(command.items, LAUNCHER_CURE);
}
