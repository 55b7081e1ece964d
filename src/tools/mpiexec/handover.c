#include "tools/mpiexec/handover.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "runtime/program.h"
#include "runtime/protocol.h"
#include "tools/mpiexec/hosts.h"
#include "tools/mpiexec/plan.h"
#include "tools/mpiexec/supervisor.h"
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

static char *directory_of(const struct program *program)
{
    const char *wanted = program->directory ? program->directory : plan.directory;
    char *directory;

    if (wanted && *wanted == '/') return memory_format("%s", wanted); /* it may exist only on the other hosts */

    int err = program_find_directory(wanted, &directory);
    if (err) tool_fail(EXIT_CANNOT_RUN, "%s", error_story(err));
    return directory;
}

/* A program that is not found here may still be on the other hosts. */
static void add_command(struct words *command, const struct program *program, const char *directory)
{
    char *file;

    if (program_find(program->command.items[0], program->path, directory, &file))
        file = memory_format("%s", program->command.items[0]);
    words_add(command, file);
    words_add_all(command, program->command.items + 1);
    free(file);
}

static void add_variables(struct words *command, char *option, const struct words *environment)
{
    for (int i = 0; i < environment->count; i++) ADD(command, option, environment->items[i]);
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

static void add_task_binding(struct words *command)
{
    static const char *const slurm_names[] = {"none", "threads", "cores", "ldoms", "sockets", "sockets"};
    int kind = plan.bind_to ? text_find_choice(plan.bind_to, "none|hwthread|core|numa|socket|package") : -1;

    refuse_if(plan.bind_to && kind < 0, "this --bind-to");
    if (kind >= 0 || plan.report_bindings)
        words_format(command, "--cpu-bind=%s%s%s", plan.report_bindings ? "verbose" : "quiet", kind < 0 ? "" : ",",
                     kind < 0 ? "" : slurm_names[kind]);
    if (plan.cores_per_rank) words_format(command, "--cpus-per-task=%d", plan.cores_per_rank);
    if (plan.ranks_per_part) {
        refuse_if(text_find_choice(plan.spread_over, "socket|package") < 0, "this --map-by");
        words_format(command, "--ntasks-per-socket=%d", plan.ranks_per_part);
    }
}

static void add_tasks(struct words *command)
{
    bool is_plain =
        plan.program_count == 1 && !plan.environment.count && !plan.programs->environment.count && !plan.merge_output;

    if (!is_plain) {
        ADD(command, (char *)tool_own_path(), "--slurm-task");
        if (plan.merge_output) words_add(command, "--merge-stderr-to-stdout");
        add_variables(command, "-x", &plan.environment);
    }
    for (const struct program *program = plan.programs; program < plan.programs + plan.program_count; program++) {
        char *directory = directory_of(program);
        refuse_if(program->process_sets.count, "--pset");
        if (program > plan.programs) words_add(command, TASK_SEPARATOR);
        if (!is_plain && program->count) words_format(command, "-n=%d", program->count);
        words_format(command, is_plain ? "--chdir=%s" : "--wdir=%s", directory);
        add_variables(command, "--env", &program->environment);
        add_command(command, program, directory);
        free(directory);
    }
}

static void build_srun(struct words *command)
{
    refuse_if(plan.keep_going, "--keep-going");
    ADD(command, "srun", "--mpi=pmix", "--kill-on-bad-exit=1");
    if (plan_size()) words_format(command, "--ntasks=%d", plan_size());
    if (plan_size()) words_add(command, "--overcommit");
    if (plan.hosts || plan.programs->hosts) {
        add_task_hosts(command);
    } else {
        if (plan.ranks_per_host) words_format(command, "--ntasks-per-node=%d", plan.ranks_per_host);
        if (plan.placement == PLACE_BY_NODE) words_add(command, "--distribution=cyclic");
    }
    add_task_binding(command);
    words_format(command, plan.stdin_rank == STDIN_NONE ? "--input=none" : "--input=%d", plan.stdin_rank);
    if (plan.tag_output) words_add(command, "--label");
    if (plan.clean_environment) words_add(command, "--export=NONE");
    add_tasks(command);
}

void handover_become_task(void)
{
    const struct program *program = plan.programs;
    const char *task = getenv("SLURM_PROCID");
    int rank;

    if (!task || !text_parse_number(task, &rank)) tool_refuse("--slurm-task is only for tasks that srun starts");
    for (; program < plan.programs + plan.program_count - 1 && rank >= program->count; program++)
        rank -= program->count;

    for (int i = 0; i < plan.environment.count; i++) putenv(plan.environment.items[i]);
    for (int i = 0; i < program->environment.count; i++) putenv(program->environment.items[i]);
    putenv(memory_format(VARIABLE_APP_NUMBER "=%d", (int)(program - plan.programs)));
    if (plan.merge_output) dup2(STDOUT_FILENO, STDERR_FILENO);
    if (program->directory && chdir(program->directory))
        tool_fail(EXIT_CANNOT_RUN, "cannot use %s as the working directory: %s", program->directory, strerror(errno));
    tool_become(program->command.items, "It must have the same path on every host.");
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

static void add_mapping(struct words *command)
{
    const char *place = plan.placement == PLACE_BY_NODE ? "node" : plan.spread_over ? plan.spread_over : "slot";
    char pattern[32] = "", width[32] = "";

    if (plan.ranks_per_part) sprintf(pattern, "ppr:%d:", plan.ranks_per_part);
    if (plan.cores_per_rank) sprintf(width, ":pe=%d", plan.cores_per_rank);
    words_add(command, "--map-by");
    words_format(command, "%s%s%s%s:oversubscribe", pattern, plan.ranks_per_part ? plan.spread_over : place, width,
                 plan.threads_are_cores ? ":hwtcpus" : "");
    if (plan.bind_to) {
        words_add(command, "--bind-to");
        words_format(command, text_find_choice(plan.bind_to, "none") ? "%s:overload-allowed" : "%s", plan.bind_to);
    }
    if (plan.report_bindings) ADD(command, "--display", "bindings");
}

/* As on one host, ranks get mpiexec's environment, but for what describes this host or login. Values stay off the
 * command line, where other users could read them. */
static void add_own_environment(struct words *command)
{
    static const char *const kept_back[] = {"PMIX_", "PRTE_", "SSH_", "XDG_", "BASH_FUNC_", "HOSTNAME=", "PWD=", "_="};

    for (char **variable = environ; *variable && !plan.clean_environment; variable++) {
        bool is_passed = true;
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
    char *directory = directory_of(program), *sets = words_join(&program->process_sets, ",");

    if (program->hosts || plan.hosts) add_host_list(command, program->hosts ? program->hosts : plan.hosts);
    if (program->count) {
        words_add(command, "-n");
        words_format(command, "%d", program->count);
    }
    if (*sets) ADD(command, "--pset", sets);
    ADD(command, "--wdir", directory);
    if (program->environment.count) words_add(command, "env"); /* prterun's -x reaches all programs */
    words_add_all(command, program->environment.items);
    add_command(command, program, directory);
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
    ADD(command, "prterun", "--allow-run-as-root", "--prtemca", "rmaps_default_mapping_policy", ":oversubscribe");
    if (plan.remote_shell)
        ADD(command, "--prtemca", "plm", "ssh", "--prtemca", "plm_ssh_agent", (char *)plan.remote_shell);
    words_add_all(command, plan.prterun_options.items);
    add_mapping(command);
    if (plan.keep_going) ADD(command, "--runtime-options", "recoverable,notifyerrors");
    if (plan.tag_output || plan.merge_output)
        ADD(command, "--output", !plan.merge_output ? "tag" : plan.tag_output ? "tag,merge" : "merge");
    if (plan.stdin_rank) {
        words_add(command, "--stdin");
        words_format(command, plan.stdin_rank == STDIN_NONE ? "none" : "%d", plan.stdin_rank);
    }
    add_own_environment(command);
    add_variables(command, "-x", &plan.environment);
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
        supervisor_release_signals();
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        tool_become(command, LAUNCHER_CURE);
    }
    return launcher;
}

/* The ranks know the deadline and report by themselves. Then the launcher is told to end them, and at last is killed.
 */
static int run_with_time_limit(char **command)
{
    struct pollfd signals = {supervisor_catch_signals(), POLLIN, 0};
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
        while (read(signals.fd, &signal, sizeof signal) > 0)
            if (signal.ssi_signo != SIGCHLD && signal.ssi_code != SI_KERNEL) kill(launcher, (int)signal.ssi_signo);
    }
    if (clock_now() > limit) tool_fail(EXIT_TIMEOUT, "%s", supervisor_describe_timeout());
    return WIFEXITED(how) ? WEXITSTATUS(how) : EXIT_SIGNAL_BASE + WTERMSIG(how);
}

int handover(void)
{
    static struct words command;

    refuse_if(plan.processors, "--cpu-set");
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
