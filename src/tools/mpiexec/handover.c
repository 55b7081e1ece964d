#include "tools/mpiexec/handover.h"

#include "base/memory.h"
#include "runtime/program.h"
#include "runtime/protocol.h"
#include "tools/mpiexec/signals.h"
#include "tools/mpiexec/supervisor.h"
#include "tools/tool.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define LAUNCHER_CURE "Jobs on several hosts need Slurm's srun, PRRTE's prterun or Hydra's " HYDRA " in PATH."

/* ---- What the commands share ---- */

void handover_refuse_if(bool given, const char *option)
{
    if (given)
        tool_refuse("%s cannot be passed on to %s\nLeave it out, or run %s yourself.", option, plan.launcher,
                    plan.launcher);
}

void handover_refuse_what_needs_prterun(void)
{
    handover_refuse_if(plan.admits_tools, plan.waits_for_tool ? "--stop-in-init" : "--allow-tools");
    for (int i = 0; i < plan.program_count; i++) {
        handover_refuse_if(plan.programs[i].process_sets.count, "--pset");
        if (hosts_have_ipv6(plan.hosts) || hosts_have_ipv6(plan.programs[i].hosts))
            tool_refuse("%s takes no IPv6 address for a host\nUse the hosts' names.", plan.launcher);
    }
}

struct words handover_hosts_of_ranks(void)
{
    struct words names = {0};

    words_add_all(&names, plan.hosts_of_ranks.items);
    if (plan.hosts && !names.count) hosts_deal(plan.hosts, plan_size(), plan.placement, &names);
    for (int i = 0; i < plan.program_count && !plan.hosts; i++)
        hosts_deal(plan.programs[i].hosts, plan.programs[i].count, plan.placement, &names);
    return names;
}

void handover_add_hosts(struct words *command, const char *option, const struct hosts *hosts)
{
    struct words entries = {0};

    for (int i = 0; i < hosts->count; i++) words_format(&entries, "%s:%d", hosts->items[i].name, hosts->items[i].slots);

    char *list = words_join(&entries, ",");
    words_add(command, option);
    words_add(command, list);
    free(list);
    words_free(&entries);
}

void handover_add_host_file(struct words *command, const char *option, const struct hosts *hosts,
                            const char *before_slots)
{
    struct words lines = {0};

    for (int i = 0; i < hosts->count; i++)
        words_format(&lines, "%s%s%d", hosts->items[i].name, before_slots, hosts->items[i].slots);
    handover_add_file(command, option, lines.items, lines.count);
    words_free(&lines);
}

void handover_add_file(struct words *command, const char *option, char *const *lines, int count)
{
    int file = memfd_create("hosts", 0);

    for (int i = 0; i < count; i++)
        if (dprintf(file, "%s\n", lines[i]) < 0) tool_fail(EXIT_FAILURE, "cannot list the hosts: %m");
    words_add(command, option);
    words_format(command, "/proc/self/fd/%d", file);
}

/* It spares each rank a look at every host. Unless all are filled alike, it would depend on the launcher's order of
 * them. */
void handover_tell_node_map(void)
{
    const struct hosts *hosts = plan.hosts;
    int local_names = 0;

    if (!hosts || plan.rank_file || plan.program_count > 1 || plan.ranks_per_part || plan.prterun_options.count) return;
    for (int i = 0; i < hosts->count; i++) {
        local_names += host_is_local(hosts->items[i].name);
        if (hosts->items[i].slots * (int64_t)hosts->count != plan_size() || local_names > 1) return;
    }
    words_format(&plan.environment, VARIABLE_NODE_MAP "=(vector,(0,%d,%d))", hosts->count,
                 plan.placement == PLACE_BY_NODE ? 1 : hosts->items->slots);
}

/* ---- Running one ---- */

static void visit_users(const struct hosts *hosts, const char **user, bool *is_one_for_all, bool *is_first)
{
    for (int i = 0; hosts && i < hosts->count; i++) {
        const char *own = hosts->items[i].user;
        if (host_is_local(hosts->items[i].name)) continue;
        if (!*is_first) *is_one_for_all &= own && *user ? !strcmp(own, *user) : own == *user;
        if (own) *user = own;
        *is_first = false;
    }
}

/* The launchers give every host's ssh the same arguments. */
static void take_user_of_hosts(void)
{
    const char *user = NULL;
    bool is_one_for_all = true, is_first = true;

    visit_users(plan.hosts, &user, &is_one_for_all, &is_first);
    for (int i = 0; i < plan.program_count; i++) visit_users(plan.programs[i].hosts, &user, &is_one_for_all, &is_first);
    if (user && is_one_for_all)
        words_format(&plan.remote_shell_arguments, "-l %s", user);
    else if (user)
        log_message("warning: user= is ignored, since the hosts differ in it\nName their users in ~/.ssh/config.");
}

static void warn_of_unused(void)
{
    if (!strcmp(plan.launcher, "srun") && (plan.remote_shell || plan.remote_shell_arguments.count))
        log_message("warning: srun uses no ssh, so what was asked of that is ignored\nUse --launcher prterun for ssh.");
    if (strcmp(plan.launcher, "prterun") != 0 && plan.prterun_options.count)
        log_message("warning: --prtemca is ignored, since the launcher is %s", plan.launcher);
}

const char *handover_launcher_over_ssh(void)
{
    char *prterun = program_in_path("prterun"), *hydra = program_in_path(HYDRA);
    const char *launcher = hydra && !prterun ? "hydra" : "prterun";

    free(prterun);
    free(hydra);
    return launcher;
}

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

/* At a SIGTERM srun kills its tasks at once, and prterun within 0.25 s. So ranks that have records to save first get
 * another signal, which those two pass on. It is 0 where there is no need. */
static int signal_before_term(void)
{
    if (!plan_keeps_records() || !strcmp(plan.launcher, "hydra")) return 0;
    return supervisor_asks_for_report(SIGUSR2) ? SIGUSR1 : SIGUSR2;
}

/* Takes the next step towards a launcher's end, and returns when the one after it is due. */
static int64_t urge_to_end(pid_t launcher)
{
    static int steps;
    int step = steps++ + !signal_before_term();

    kill(launcher, step == 0 ? signal_before_term() : step == 1 ? SIGTERM : SIGKILL);
    return clock_now() + (steps == 1 && plan_keeps_records() ? RESCUE_GRACE : 3 * SIGNAL_GRACE);
}

/* The ranks know a time limit, and report by themselves before they are told to end. */
static int run_as_child(char **command)
{
    struct pollfd signals = {signals_catch(), POLLIN, 0};
    struct signalfd_siginfo signal;
    int64_t limit = clock_now() + plan.timeout, deadline = plan.timeout ? limit + REPORT_GRACE : 0;
    pid_t launcher = start_launcher(command);
    bool is_terminated = false;
    int how;

    while (waitpid(launcher, &how, WNOHANG) == 0) {
        if (poll(&signals, 1, supervisor_milliseconds_until(deadline)) == 0) deadline = urge_to_end(launcher);
        while (read(signals.fd, &signal, sizeof signal) > 0) {
            if (signal.ssi_signo == SIGTERM && signal_before_term()) {
                if (!is_terminated) deadline = urge_to_end(launcher);
                is_terminated = true;
            } else if (signal.ssi_signo != SIGCHLD && signal.ssi_code != SI_KERNEL) {
                kill(launcher, (int)signal.ssi_signo);
            }
            if (signal.ssi_signo == SIGTSTP) signals_suspend_self();
        }
    }
    if (plan.timeout && clock_now() > limit) tool_fail(EXIT_TIMEOUT, "%s", supervisor_describe_timeout());
    if (is_terminated) return EXIT_SIGNAL_BASE + SIGTERM;
    return WIFEXITED(how) ? WEXITSTATUS(how) : EXIT_SIGNAL_BASE + WTERMSIG(how);
}

int handover(void)
{
    static struct words command;

    if (plan.timeout)
        words_format(&plan.environment, VARIABLE_DEADLINE "=%lld", (long long)time(NULL) + 1 + plan.timeout / SECOND);
    if (signal_before_term()) words_format(&plan.environment, VARIABLE_TERM_SIGNAL "=%d", signal_before_term());
    take_user_of_hosts();
    warn_of_unused();
    if (!strcmp(plan.launcher, "srun"))
        srun_add_command(&command);
    else if (!strcmp(plan.launcher, "hydra"))
        hydra_add_command(&command);
    else
        prterun_add_command(&command);
    if (plan.show) {
        words_print(&command, stdout);
        return EXIT_SUCCESS;
    }
    if (plan.timeout || signal_before_term()) return run_as_child(command.items);
    tool_become(command.items, LAUNCHER_CURE);
}
