/* A job as a command of Hydra, in words that both MPICH's and Intel's understand. */
#include "tools/mpiexec/handover.h"
#include "tools/mpiexec/task.h"

#include <stdlib.h>
#include <string.h>

/* The ranks up to the first that goes back to an earlier host. */
static struct hosts *first_round(const struct words *names)
{
    struct hosts *round = NULL;

    for (int rank = 0; rank < names->count; rank++) {
        bool moves_on = rank && strcasecmp(names->items[rank], names->items[rank - 1]) != 0;
        for (int i = 0; moves_on && i < round->count; i++)
            if (!strcasecmp(round->items[i].name, names->items[rank])) return round;
        hosts_add_entry(&round, names->items[rank], "the list of hosts");
    }
    return round;
}

static void add_ranks_per_host(struct words *command, int count)
{
    words_add(command, "-ppn");
    words_format(command, "%d", count);
}

/* Hydra gives each host its number of ranks, and then goes round again. */
static void add_hosts(struct words *command, const struct words *names)
{
    const struct hosts *round = first_round(names);
    bool is_even = true;

    for (int rank = round->slots; rank < names->count; rank++)
        handover_refuse_if(strcasecmp(names->items[rank], names->items[rank - round->slots]), "this order of hosts");
    for (int i = 0; i < round->count; i++) is_even &= round->items[i].slots == round->items->slots;
    if (is_even) {
        handover_add_hosts(command, "-hosts", round);
        add_ranks_per_host(command, round->items->slots);
    } else {
        handover_add_host_file(command, "-machinefile", round, ":"); /* Intel's reads slots only from a file */
    }
}

/* The two read them from different variables, and from no option. */
static void add_shell_arguments(struct words *command)
{
    char *arguments = words_join(&plan.remote_shell_arguments, " ");

    words_add(command, "env");
    words_format(command, "HYDRA_LAUNCHER_EXTRA_ARGS=%s", arguments);
    words_format(command, "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS=%s", arguments);
    free(arguments);
}

void hydra_add_command(struct words *command)
{
    handover_refuse_what_needs_prterun();
    handover_refuse_if(plan.keep_going, "--keep-going");
    handover_refuse_if(plan.ranks_per_part, "this --map-by");
    handover_refuse_if(plan.stdin_rank > 0, "this --stdin");
    if (plan.remote_shell_arguments.count) add_shell_arguments(command);
    ADD(command, HYDRA, "-genv", "I_MPI_PIN", "off"); /* the tasks bind themselves */
    if (plan.remote_shell) ADD(command, "-launcher", "ssh", "-launcher-exec", (char *)plan.remote_shell);
    if (plan.tag_output) words_add(command, "-prepend-rank");
    if (plan.clean_environment) words_add(command, "-genvnone");

    struct words names = handover_hosts_of_ranks();
    if (names.count)
        add_hosts(command, &names);
    else if (plan.ranks_per_host)
        add_ranks_per_host(command, plan.ranks_per_host);
    words_free(&names);
    if (plan_size()) {
        words_add(command, "-n");
        words_format(command, "%d", plan_size());
    }
    task_add_command(command, plan.programs, plan.program_count);
}
