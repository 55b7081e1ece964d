/* A process without a launcher is a job of one, unless it is one of many that a launcher has left without a word. */
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "runtime/launcher.h"

#include <sys/random.h>
#include <unistd.h>

#define OTHER_LAUNCHERS "Use Weft's mpiexec, prterun, srun, Hydra or Flux."

/* A launcher is known by its `mark`. Where it does not give the size, it may have started any number. */
static const struct silent_launcher {
    const char *mark, *rank, *size, *fault, *cure;
} silent_launchers[] = {
    {"PALS_RANKID", "PALS_RANKID", "PMI_SIZE", "PALS speaks only to Cray's library",
     "Have it serve PMIx, with mpiexec --pmi=pmix. " OTHER_LAUNCHERS},
    {"ALPS_APP_PE", "ALPS_APP_PE", "PMI_SIZE", "aprun speaks only to Cray's library", OTHER_LAUNCHERS},
    {"PMI_PORT", "PMI_ID", "PMI_SIZE", "the launcher offers PMI only at a port",
     "Leave out Hydra's -pmi-port. " OTHER_LAUNCHERS},
    {"PMI_FD", "PMI_RANK", "PMI_SIZE", "the launcher's socket, PMI_FD, was closed on the way",
     "Have the script or container pass that descriptor on."},
    {"PMI_SIZE", "PMI_RANK", "PMI_SIZE", "the launcher offers neither PMIx nor PMI's socket", OTHER_LAUNCHERS},
    {"FLUX_JOB_SIZE", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "Flux offers neither PMIx nor PMI", "Use -o pmi=simple."},
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "srun offers neither PMIx nor PMI",
     "Use srun --mpi=pmix or --mpi=pmi2, or set MpiDefault in slurm.conf."},
};

/* The first that is found is the innermost, so it alone decides. */
static int check_for_others(void)
{
    for (size_t i = 0; i < COUNT_OF(silent_launchers); i++) {
        const struct silent_launcher *launcher = &silent_launchers[i];
        const char *mark = launcher_variable(launcher->mark);
        if (!mark || !*mark) continue;
        if (launcher_number(launcher->size, 0) == 1) break;
        job.rank = launcher_number(launcher->rank, 0);
        return error_new(MPI_ERR_OTHER, "%s, so each process would be a job of one\n%s", launcher->fault,
                         launcher->cure);
    }
    return MPI_SUCCESS;
}

static int stand_alone(void)
{
    int err = check_for_others();

    if (err) return err;
    if (getrandom(&job.id, sizeof job.id, 0) < 0) job.id = (uint32_t)clock_now();
    job.size = 1;
    nodes_settle(layout_of_one_node(1));
    return MPI_SUCCESS;
}

/* Other ranks, if there are any, fail in the same way. Their exit might get rank 0 killed before it has spoken. */
static void say_why(int status, const char *reason)
{
    if (reason) log_once("%s", reason);
    if (job.rank) sleep(KILL_PATIENCE);
}

const struct launcher no_launcher = {.join = stand_alone, .abort = say_why, .description = "without a launcher"};
