/* Joining the job and leaving it. */
#include "runtime/runtime.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "runtime/client.h"

#include <stdio_ext.h>
#include <sys/random.h>
#include <unistd.h>

/* Seconds that an aborting rank waits to be killed. prterun can hang when one exits while it is ending the job. */
enum { KILL_PATIENCE = 3 };

struct job job;
struct client client;

static pid_t joined_process; /* a forked child is not the rank */
static bool is_open;
static int exit_status;

pmix_proc_t client_name_of(pmix_rank_t rank)
{
    pmix_proc_t name = client.self;

    name.rank = rank;
    return name;
}

static pmix_value_t *get_without_asking(pmix_rank_t rank, const char *host, const char *key)
{
    pmix_info_t qualifiers[] = {{.key = PMIX_OPTIONAL, .value = {PMIX_BOOL, .data.flag = true}},
                                {.key = PMIX_NODE_INFO, .value = {PMIX_BOOL, .data.flag = true}},
                                {.key = PMIX_HOSTNAME, .value = {PMIX_STRING, .data.string = (char *)host}}};
    pmix_proc_t name = client_name_of(rank);
    pmix_value_t *value;

    return client.launched && PMIx_Get(&name, key, qualifiers, host ? 3 : 1, &value) == PMIX_SUCCESS ? value : NULL;
}

pmix_value_t *client_get(pmix_rank_t rank, const char *key)
{
    return get_without_asking(rank, NULL, key);
}

pmix_value_t *client_get_of_host(const char *host, const char *key)
{
    return get_without_asking(PMIX_RANK_WILDCARD, host, key);
}

void client_release(pmix_value_t *value)
{
    if (value) PMIX_VALUE_RELEASE(value);
}

static int get_number(pmix_rank_t rank, const char *key, int otherwise)
{
    pmix_value_t *value = client_get(rank, key);
    pmix_status_t status = PMIX_ERR_NOT_FOUND;
    int number = 0;

    if (value) PMIX_VALUE_GET_NUMBER(status, value, number, int);
    client_release(value);
    return status == PMIX_SUCCESS ? number : otherwise;
}

static int number_in_environment(const char *name, int otherwise)
{
    const char *text = getenv(name);
    int number;

    return text && text_parse_number(text, &number) ? number : otherwise;
}

/* FNV-1a. */
static uint32_t hash(const char *text)
{
    uint32_t value = 2166136261;

    for (; *text; text++) value = (value ^ (unsigned char)*text) * 16777619;
    return value;
}

static int stand_alone(void)
{
    int tasks = number_in_environment("SLURM_STEP_NUM_TASKS", 1), pmi_size = number_in_environment("PMI_SIZE", 1);

    if (tasks > 1) {
        job.rank = number_in_environment("SLURM_PROCID", 0);
        return error_new(MPI_ERR_OTHER,
                         "srun started %d tasks without PMIx, and each would be a job of one\n"
                         "Use srun --mpi=pmix, or set MpiDefault=pmix in slurm.conf.",
                         tasks);
    }
    if (pmi_size > 1) {
        job.rank = number_in_environment("PMI_RANK", 0);
        return error_new(MPI_ERR_OTHER,
                         "another MPI's launcher started %d processes without PMIx, and each would be a job of one\n"
                         "Use Weft's mpiexec, prterun or srun --mpi=pmix.",
                         pmi_size);
    }
    if (getrandom(&job.id, sizeof job.id, 0) < 0) job.id = (uint32_t)clock_now();
    return MPI_SUCCESS;
}

static void note_exit(int status, void *unused)
{
    exit_status = status;
}

/* PMIx cannot be initialised twice under every launcher, and a session may follow any MPI_Finalize. So it lasts until
 * the process ends, after the program's own exit handlers. Only mpiexec notices a missing MPI_Finalize by itself. */
__attribute__((destructor)) static void leave(void)
{
    char reason[64];

    if (!client.launched || getpid() != joined_process) return;
    if (!is_open) PMIx_Finalize(NULL, 0);
    if (!is_open || client.under_mpiexec) return;
    snprintf(reason, sizeof reason, "exited with status %d without calling MPI_Finalize", exit_status);
    runtime_abort(exit_status ? exit_status : EXIT_FAILURE, reason);
}

static int connect_to_launcher(void)
{
    pmix_status_t status = PMIx_Init(&client.self, NULL, 0);

    if (status != PMIX_SUCCESS) {
        job.rank = number_in_environment("PMIX_RANK", 0);
        return error_new(MPI_ERR_OTHER,
                         "cannot reach the launcher of job %s: %s\n"
                         "If no launcher started this process, unset PMIX_NAMESPACE.",
                         getenv("PMIX_NAMESPACE"), PMIx_Error_string(status));
    }
    client.launched = true;
    job.rank = (int)client.self.rank;
    job.id = hash(client.self.nspace);
    events_open();
    on_exit(note_exit, NULL);

    /* Output now goes into a pipe, where a kill would lose the lines that stdio holds back. */
    if (__fbufsize(stdout) != 1) setvbuf(stdout, NULL, _IOLBF, 0);
    return MPI_SUCCESS;
}

/* Children that fill the universe by themselves have outgrown it, together with their parents. */
static int launchers_universe(void)
{
    int size = get_number(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE, 0);

    return job.spawned && size <= job.size ? 0 : size;
}

static int join(void)
{
    joined_process = getpid();
    gethostname(job.host, sizeof job.host - 1);

    int err = getenv("PMIX_NAMESPACE") ? connect_to_launcher() : stand_alone();
    log_identify(job.rank, job.host);
    if (err) return err;

    job.size = get_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, 1);
    job.app_number = number_in_environment(VARIABLE_APP_NUMBER, get_number(client.self.rank, PMIX_APPNUM, 0));
    job.spawned = getenv(VARIABLE_INHERITANCE);
    job.universe_size = number_in_environment(VARIABLE_UNIVERSE_SIZE, launchers_universe());
    job.initial_errhandler = getenv(VARIABLE_ERRHANDLER);
    job.memory_kinds = getenv(VARIABLE_MEMORY_KINDS);
    return nodes_open();
}

static int join_once(void)
{
    static int result;

    if (!joined_process) result = join();
    return result;
}

void client_control_job(const pmix_info_t *directive)
{
    pmix_info_t *results = NULL;
    size_t count = 0;

    PMIx_Job_control(&client.self, 1, directive, 1, &results, &count);
    if (results) PMIX_INFO_FREE(results, count);
}

void client_tell_mpiexec(bool inside)
{
    static bool was_inside;

    if (client.under_mpiexec && inside != was_inside)
        client_control_job(&(pmix_info_t){.key = KEY_INSIDE, .value = {PMIX_BOOL, .data.flag = inside}});
    was_inside = inside;
}

/* In a larger job, a rank comes inside only when it meets the others at a fence. */
int runtime_open(void)
{
    int err = join_once();

    is_open = !err;
    if (is_open && job.size == 1) client_tell_mpiexec(true);
    return err;
}

void runtime_close(void)
{
    is_open = false;
    client_tell_mpiexec(false);
}

/* Other launchers cannot pick one message among many. So higher ranks hold theirs back, and are killed meanwhile or
 * hear that another has spoken. */
static void say_once(const char *reason)
{
    int milliseconds = MIN(job.rank, 4) * 100 + job.rank % 16 * 25;

    usleep(milliseconds * MILLISECOND / MICROSECOND);
    if (client.another_has_spoken) {
        sleep(KILL_PATIENCE);
        return;
    }
    log_message("%s", reason);
    PMIx_Notify_event(EVENT_SPOKEN, &client.self, PMIX_RANGE_NAMESPACE, NULL, 0, NULL, NULL);
}

void runtime_abort(int status, const char *reason)
{
    if (status % 256 == 0 && status) status = 1; /* an exit status has eight bits */
    fflush(stdout);
    fflush(stderr);

    join_once();
    if (!client.launched) {
        if (reason) log_once("%s", reason); /* other ranks, if there are any, fail in the same way */
    } else if (client.under_mpiexec) {
        PMIx_Abort(status, reason ? reason : "", NULL, 0);
    } else {
        if (reason) say_once(reason);
        PMIx_Abort(status, "", NULL, 0);
        sleep(KILL_PATIENCE);
    }
    _exit(status);
}
