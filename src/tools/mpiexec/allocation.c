#include "tools/mpiexec/allocation.h"

#include "base/memory.h"
#include "base/text.h"
#include "tools/mpiexec/lines.h"

#include <string.h>

static const char *variable(const char *name)
{
    return getenv(name) && *getenv(name) ? getenv(name) : NULL;
}

static int number(const char *name)
{
    int value;

    return variable(name) && text_parse_number(variable(name), &value) ? value : 0;
}

/* Takes pairs of a host and its slots, of which there are at most `most`. */
static void add_pairs(struct hosts **hosts, const char *text, int most, const char *place)
{
    struct words words = {0};

    words_split(&words, text, " \t");
    for (int i = 0; i < words.count && i / 2 < most; i += 2) {
        char *entry = memory_format("%s %s", words.items[i], i + 1 < words.count ? words.items[i + 1] : "");
        hosts_add_entry(hosts, entry, place);
        free(entry);
    }
    words_free(&words);
}

/* After the slots, Grid Engine writes a queue and processors. */
static void take_grid_engine_line(char *line, const char *place, void *hosts)
{
    add_pairs(hosts, line, 1, place);
}

struct hosts *allocation_hosts(void)
{
    static const char *const files[] = {"HYDRA_HOST_FILE", "PBS_NODEFILE", "LSB_DJOB_HOSTFILE"};
    struct hosts *hosts = NULL;

    for (size_t i = 0; i < COUNT_OF(files) && !hosts; i++)
        if (variable(files[i])) hosts_add_file(&hosts, variable(files[i]));
    if (!hosts && variable("LSB_MCPU_HOSTS"))
        add_pairs(&hosts, variable("LSB_MCPU_HOSTS"), MOST_RANKS, "LSB_MCPU_HOSTS");
    if (!hosts && variable("PE_HOSTFILE"))
        lines_read(variable("PE_HOSTFILE"), "host file", take_grid_engine_line, &hosts);
    return hosts;
}

bool allocation_is_of_slurm(void)
{
    return variable("SLURM_JOB_ID");
}

/* Inside a step, srun has placed mpiexec itself, and the other tasks are taken. A terminal's shell is no task. */
static bool has_slurm_tasks(void)
{
    return allocation_is_of_slurm() && (!variable("SLURM_STEP_NUM_TASKS") || variable("SLURM_PTY_PORT"));
}

bool allocation_is_elsewhere(void)
{
    return has_slurm_tasks() && (!variable("SLURMD_NODENAME") || number("SLURM_JOB_NUM_NODES") != 1);
}

int allocation_tasks_here(void)
{
    if (!has_slurm_tasks() || allocation_is_elsewhere()) return 0;
    return number("SLURM_NTASKS") ? number("SLURM_NTASKS") : number("SLURM_TASKS_PER_NODE");
}

int allocation_processors_per_task(void)
{
    return number("SLURM_CPUS_PER_TASK");
}
