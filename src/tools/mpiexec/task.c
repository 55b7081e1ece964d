#include "tools/mpiexec/task.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "runtime/program.h"
#include "runtime/protocol.h"
#include "tools/mpiexec/binding.h"
#include "tools/mpiexec/debugger.h"
#include "tools/mpiexec/prebuilt.h"
#include "tools/mpiexec/rank_output.h"
#include "tools/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

void task_add_variables(struct words *environment, struct place place, const struct program *program)
{
    /* Scripts that pick a GPU know the names of Open MPI and Hydra. */
    static const char *const local_names[][2] = {{"MPIEXEC_LOCAL_RANK", "MPIEXEC_LOCAL_SIZE"},
                                                 {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
                                                 {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"}};
    struct words own = {0};

    words_format(&own, "MPIEXEC_RANK=%d", place.rank);
    words_format(&own, "MPIEXEC_SIZE=%d", place.size);
    for (size_t i = 0; i < COUNT_OF(local_names); i++) {
        words_format(&own, "%s=%d", local_names[i][0], place.local_rank);
        words_format(&own, "%s=%d", local_names[i][1], place.local_size);
    }
    words_format(&own, VARIABLE_APP_NUMBER "=%d", place.app_number);
    if (!plan_variable("PYTHONUNBUFFERED")) words_add(&own, "PYTHONUNBUFFERED=1"); /* or a kill would lose lines */
    words_add_all(&own, plan.environment.items);
    words_add_all(&own, program->environment.items);
    for (int i = 0; i < own.count; i++) words_assign(environment, own.items[i]);
    words_free(&own);
}

bool task_is_of_outer_job(const char *variable)
{
    static const char *const prefixes[] = {"PMIX_", "PMI_", "OMPI_COMM_WORLD_", VARIABLE_INHERITANCE "=",
                                           VARIABLE_NODE_MAP "="};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (!strncmp(variable, prefixes[i], strlen(prefixes[i]))) return strncmp(variable, "PMIX_MCA_", 9) != 0;
    return false;
}

/* ---- The command ---- */

char *task_directory(const struct program *program)
{
    const char *wanted = program->directory ? program->directory : plan.directory;
    char *directory;

    if (wanted && *wanted == '/') return memory_format("%s", wanted); /* it may exist only on the other hosts */

    int err = program_find_directory(wanted, &directory);
    if (err) tool_fail(EXIT_CANNOT_RUN, "%s", error_story(err));
    return directory;
}

static void add_variables(struct words *command, const char *option, const struct words *environment)
{
    for (int i = 0; i < environment->count; i++) words_format(command, "%s=%s", option, environment->items[i]);
}

/* Only as many as it takes for them to repeat, since the kernel limits the length of an argument. */
static void add_cores_of_ranks(struct words *command)
{
    enum { LONGEST_ARGUMENT = 100000 };
    char *const *cores = plan.cores_of_ranks.items;
    struct words round = {0};

    for (int rank = 0; rank < plan.cores_of_ranks.count; rank++) {
        if (round.count && !strcmp(cores[rank], cores[rank % round.count])) continue;
        words_add(&round, cores[round.count]);
        rank = round.count - 1;
    }

    char *lists = words_join(&round, "/");
    if (strlen(lists) > LONGEST_ARGUMENT)
        tool_refuse("the slots in %s are too many to pass on\nGive each host the same ones.", plan.rank_file);
    words_format(command, "--cores-of-ranks=%s", lists);
    free(lists);
    words_free(&round);
}

static void add_debugger(struct words *command)
{
    char *quoted;
    FILE *text = plan.debugger.count ? open_memstream(&quoted, &(size_t){0}) : NULL;

    words_format(command, "--gdb=%s", plan.debugged_ranks);
    if (!text) return;
    words_print(&plan.debugger, text);
    fclose(text);
    words_format(command, "--debugger=%.*s", (int)strlen(quoted) - 1, quoted);
    free(quoted);
}

static void add_binding(struct words *command)
{
    if (plan.cores_of_ranks.count) add_cores_of_ranks(command);
    if (plan.bind_to) words_format(command, "--bind-to=%s", plan.bind_to);
    if (plan.ranks_per_part)
        words_format(command, "--map-by=ppr:%d:%s", plan.ranks_per_part, plan.spread_over);
    else if (plan.spread_over)
        words_format(command, "--map-by=%s", plan.spread_over);
    if (plan.numbers_within_parts) words_add(command, "--rank-by=slot");
    if (plan.cores_per_rank) words_format(command, "--cpus-per-rank=%d", plan.cores_per_rank);
    if (plan.processors) words_format(command, "--cpu-set=%s", plan.processors);
    if (plan.threads_are_cores) words_add(command, "--use-hwthread-cpus");
    if (plan.report_bindings) words_add(command, "--report-bindings");
}

/* A program that is not found here may still be on the other hosts. */
static void add_program(struct words *command, const struct program *program)
{
    char *directory = task_directory(program), *file;
    struct words for_prebuilt = {0};

    if (program_find(program->command.items[0], program->path, directory, &file))
        file = memory_format("%s", program->command.items[0]);

    int err = prebuilt_add_variables(&for_prebuilt, program, file);
    if (err) tool_fail(EXIT_CANNOT_RUN, "%s", error_story(err));
    words_format(command, "--wdir=%s", directory);
    add_variables(command, "--env", &program->environment);
    add_variables(command, "--env", &for_prebuilt);
    words_add(command, file);
    words_add_all(command, program->command.items + 1);
    words_free(&for_prebuilt);
    free(file);
    free(directory);
}

void task_add_command(struct words *command, const struct program *programs, int count)
{
    words_add(command, tool_own_path());
    words_format(command, "--task-of=%s", plan.launcher);
    add_binding(command);
    if (plan.stdin_rank == STDIN_NONE)
        words_add(command, "--stdin=none");
    else if (plan.stdin_rank)
        words_format(command, "--stdin=%d", plan.stdin_rank);
    if (plan.merge_output) words_add(command, "--merge-stderr-to-stdout");
    if (plan.output_pattern) words_format(command, "--outfile-pattern=%s", plan.output_pattern);
    if (plan.error_pattern) words_format(command, "--errfile-pattern=%s", plan.error_pattern);
    if (plan.debugged_ranks) add_debugger(command);
    add_variables(command, "-x", &plan.environment);
    if (programs != plan.programs) words_format(command, "-x=" VARIABLE_APP_NUMBER "=%td", programs - plan.programs);
    for (int i = 0; i < count; i++) {
        if (i) words_add(command, TASK_SEPARATOR);
        if (i < count - 1) words_format(command, "-n=%d", programs[i].count);
        add_program(command, &programs[i]);
    }
}

/* ---- The task ---- */

static int given(const char *name)
{
    int number;

    if (!getenv(name) || !text_parse_number(getenv(name), &number))
        tool_refuse("%s has started this task without %s\nIs it really that launcher?", plan.task_of, name);
    return number;
}

/* Slurm lists the tasks of its nodes as in "4(x3),2". */
static int tasks_on_slurm_node(int node)
{
    for (char *at = getenv("SLURM_STEP_TASKS_PER_NODE"); at; at = strchr(at, ',')) {
        int tasks = (int)strtol(at + (*at == ','), &at, 10);
        node -= strncmp(at, "(x", 2) != 0 ? 1 : (int)strtol(at + 2, NULL, 10);
        if (node < 0) return tasks;
    }
    tool_refuse("SLURM_STEP_TASKS_PER_NODE does not list this node");
}

static struct place own_place(void)
{
    if (!strcmp(plan.task_of, "srun"))
        return (struct place){given("SLURM_PROCID"), given("SLURM_STEP_NUM_TASKS"), given("SLURM_LOCALID"),
                              tasks_on_slurm_node(given("SLURM_NODEID")), 0};
    if (!strcmp(plan.task_of, "hydra"))
        return (struct place){given("PMI_RANK"), given("PMI_SIZE"), given("MPI_LOCALRANKID"), given("MPI_LOCALNRANKS"),
                              0};
    return (struct place){given("OMPI_COMM_WORLD_RANK"), given("OMPI_COMM_WORLD_SIZE"),
                          given("OMPI_COMM_WORLD_LOCAL_RANK"), given("OMPI_COMM_WORLD_LOCAL_SIZE"), 0};
}

static void redirect_output(int rank)
{
    int output, error, err = rank_output_open(0, rank, &output, &error);

    if (err) tool_fail(EXIT_CANNOT_RUN, "%s", error_story(err));
    if (output >= 0) dup2(output, STDOUT_FILENO);
    if (error >= 0 || plan.merge_output) dup2(error >= 0 ? error : STDOUT_FILENO, STDERR_FILENO);
}

void task_become(void)
{
    static struct words variables, command;
    struct place place = own_place();
    const struct program *program = plan.programs;

    for (int rank = place.rank; place.app_number < plan.program_count - 1 && rank >= program->count; place.app_number++)
        rank -= program++->count;
    if (place.rank != plan.stdin_rank)
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO); /* Hydra's never ends */
    binding_take(place.local_rank, place.local_size, place.rank);
    redirect_output(place.rank);

    task_add_variables(&variables, place, program);
    for (int i = 0; i < variables.count; i++) putenv(variables.items[i]);
    if (program->directory && (chdir(program->directory) || setenv("PWD", program->directory, true)))
        tool_fail(EXIT_CANNOT_RUN, "cannot use %s as the working directory: %s", program->directory, strerror(errno));
    debugger_add_command(&command, place.rank);
    words_add_all(&command, program->command.items);
    tool_become(command.items, "It must have the same path on every host.");
}
