/* A job as a command of PRRTE's prterun. */
#include "runtime/protocol.h"
#include "tools/mpiexec/handover.h"
#include "tools/mpiexec/task.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* prterun reads only one file of hosts. Where they need one, the programs are one application, with a line a rank. */
static bool lists_every_rank(void)
{
    bool has_ipv6 = hosts_have_ipv6(plan.hosts);

    for (int i = 0; i < plan.program_count; i++) has_ipv6 |= hosts_have_ipv6(plan.programs[i].hosts);
    return plan.rank_file || (has_ipv6 && plan.program_count > 1);
}

static void add_listed_ranks(struct words *command)
{
    struct words names = handover_hosts_of_ranks();

    for (int i = 0; i < plan.program_count; i++) handover_refuse_if(plan.programs[i].process_sets.count, "this --pset");
    handover_add_file(command, "--hostfile", names.items, names.count);
    words_add(command, "-n");
    words_format(command, "%d", names.count);
    task_add_command(command, plan.programs, plan.program_count);
    words_free(&names);
}

/* The tasks bind themselves. */
static void add_mapping(struct words *command)
{
    ADD(command, "--bind-to", "none", "--map-by");
    if (lists_every_rank())
        words_add(command, "seq:oversubscribe");
    else if (plan.ranks_per_part)
        words_format(command, "ppr:%d:%s:oversubscribe", plan.ranks_per_part, plan.spread_over);
    else
        words_format(command, "%s:oversubscribe", plan.placement == PLACE_BY_NODE ? "node" : "slot");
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
    const struct hosts *hosts = program->hosts ? program->hosts : plan.hosts;

    if (hosts_have_ipv6(hosts))
        handover_add_host_file(command, "--hostfile", hosts, " slots="); /* in a list it takes a colon for slots */
    else if (hosts)
        handover_add_hosts(command, "--host", hosts);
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
    struct words names = handover_hosts_of_ranks();
    int rank = 0;

    for (struct program *program = plan.programs; program < plan.programs + plan.program_count; program++)
        for (int end = rank + program->count; rank < end; rank++) hosts_add_list(&program->hosts, names.items[rank]);
    words_free(&names);
}

void prterun_add_command(struct words *command)
{
    /* Only as Open MPI's launcher does it tell a task its place on the host. */
    ADD(command, "prterun", "--personality", "ompi", "--allow-run-as-root");
    ADD(command, "--prtemca", "rmaps_default_mapping_policy", ":oversubscribe");
    if (plan.remote_shell)
        ADD(command, "--prtemca", "plm", "ssh", "--prtemca", "plm_ssh_agent", (char *)plan.remote_shell);
    if (plan.remote_shell_arguments.count) {
        char *arguments = words_join(&plan.remote_shell_arguments, " ");
        ADD(command, "--prtemca", "plm_ssh_args", arguments);
        free(arguments);
    }
    words_add_all(command, plan.prterun_options.items);
    add_mapping(command);
    if (plan.keep_going || plan.waits_for_tool) {
        words_add(command, "--runtime-options");
        words_format(command, "%s%s%s", plan.keep_going ? OPTIONS_TO_KEEP_GOING : "",
                     plan.keep_going && plan.waits_for_tool ? "," : "", plan.waits_for_tool ? "stop-in-init" : "");
    }
    if (plan.tag_output) ADD(command, "--output", "tag");
    if (plan.stdin_rank) {
        words_add(command, "--stdin");
        words_format(command, plan.stdin_rank == STDIN_NONE ? "none" : "%d", plan.stdin_rank);
    }
    add_own_environment(command);
    for (int i = 0; i < plan.environment.count; i++)
        ADD(command, "-x", plan.environment.items[i]); /* for spawned jobs */
    handover_tell_node_map();
    if (lists_every_rank()) {
        add_listed_ranks(command);
        return;
    }
    if (plan.hosts && plan.program_count > 1) share_out_hosts();
    for (int i = 0; i < plan.program_count; i++) {
        if (i) words_add(command, ":");
        add_application(command, &plan.programs[i]);
    }
}
