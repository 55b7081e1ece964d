/* A job as a command of Slurm's srun. */
#include "base/text.h"
#include "tools/mpiexec/allocation.h"
#include "tools/mpiexec/binding.h"
#include "tools/mpiexec/handover.h"
#include "tools/mpiexec/task.h"

#include <stdlib.h>
#include <string.h>

static void add_task_hosts(struct words *command)
{
    struct words names = handover_hosts_of_ranks();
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
    else if (plan_size() && !plan.keeps_to_slots)
        words_add(command, "--overcommit");
    if (plan.ranks_per_part) {
        handover_refuse_if(text_find_choice(plan.spread_over, "socket|package") < 0, "this --map-by");
        words_format(command, "--ntasks-per-socket=%d", plan.ranks_per_part);
    }
}

/* srun's own variable may choose among those that Weft speaks. Inside a step it says what that step used.
 * Slurm's PMIx plugin kills the step at any error that PMIx reports to it, which may be the death of a task. */
static const char *interface(void)
{
    const char *chosen = getenv("SLURM_MPI_TYPE");

    return chosen && !strncmp(chosen, "pmi", strlen("pmi")) ? chosen : plan.keep_going ? "pmi2" : "pmix";
}

void srun_add_command(struct words *command)
{
    handover_refuse_what_needs_prterun();
    words_add(command, "srun");
    words_format(command, "--mpi=%s", interface());
    if (plan.keep_going)
        ADD(command, "--no-kill", "--kill-on-bad-exit=0", "--wait=0");
    else
        words_add(command, "--kill-on-bad-exit=1");
    add_resources(command);
    if (plan.hosts || plan.programs->hosts) {
        add_task_hosts(command);
        handover_tell_node_map();
    } else {
        if (plan.ranks_per_host) words_format(command, "--ntasks-per-node=%d", plan.ranks_per_host);
        if (plan.placement == PLACE_BY_NODE) words_add(command, "--distribution=cyclic");
    }
    words_format(command, plan.stdin_rank == STDIN_NONE ? "--input=none" : "--input=%d", plan.stdin_rank);
    if (plan.tag_output) words_add(command, "--label");
    if (plan.clean_environment) words_add(command, "--export=NONE");
    task_add_command(command, plan.programs, plan.program_count);
}
