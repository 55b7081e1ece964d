/* Joining the job and leaving it. */
#include "runtime/runtime.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "runtime/client.h"
#include "runtime/streams.h"

#include <sys/random.h>
#include <unistd.h>

/* Seconds that an aborting rank waits to be killed. Its exit would make others fail, who might get the blame; and
 * prterun can hang when one exits while it is ending the job. */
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

const char *client_variable(const char *name)
{
    return client.is_helper ? NULL : getenv(name);
}

static int number_in_environment(const char *name, int otherwise)
{
    const char *text = client_variable(name);
    int number;

    return text && text_parse_number(text, &number) ? number : otherwise;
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

/* As mpiexec would, this process ends last, and fails if any of them did. */
static void outlive_children(void)
{
    client.is_leaving = true;
    fflush(stdout);

    int status = own_launcher_wait();
    if (!status || exit_status) return;
    streams_flush();
    _exit(status);
}

/* PMIx cannot be initialised twice under every launcher, and a session may follow any MPI_Finalize. So it lasts until
 * the process ends, after the program's own exit handlers. Only mpiexec notices a missing MPI_Finalize by itself. */
__attribute__((destructor)) static void leave(void)
{
    char reason[64];

    if (!client.launched || getpid() != joined_process) return;
    if (!is_open) PMIx_Finalize(NULL, 0);
    if (client.has_own_launcher) outlive_children();
    if (!is_open || client.under_mpiexec) return;
    snprintf(reason, sizeof reason, "exited with status %d without calling MPI_Finalize", exit_status);
    runtime_abort(exit_status ? exit_status : EXIT_FAILURE, reason);
}

/* Exchanges the values in the environment with those of `variables`, where a bare name stands for none. */
static void swap_variables(struct words *variables)
{
    for (char **variable = variables->items; variable && *variable; variable++) {
        char *name = *variable, *value = strchr(name, '=');
        if (value) *value++ = '\0';
        *variable = getenv(name) ? memory_format("%s=%s", name, getenv(name)) : memory_format("%s", name);
        if (value)
            setenv(name, value, true);
        else
            unsetenv(name);
        free(name);
    }
}

/* A container may have other user ids than the server knows, and lack the files in which that keeps the job's data. */
static void allow_for_container(struct words *contact)
{
    const char *checks = getenv("PMIX_SECURITY_MODE"), *files = getenv("PMIX_SERVER_TMPDIR");

    if (checks && strstr(checks, "none")) words_assign(contact, "PMIX_MCA_psec=none");
    if (files && access(files, X_OK)) words_assign(contact, "PMIX_MCA_gds=hash");
}

int client_connect(struct words *contact)
{
    struct words allowances = {0};

    swap_variables(contact);
    allow_for_container(&allowances);
    swap_variables(&allowances);
    pmix_status_t status = PMIx_Init(&client.self, NULL, 0);
    swap_variables(&allowances);
    swap_variables(contact);
    words_free(&allowances);
    if (status != PMIX_SUCCESS)
        return error_new(MPI_ERR_OTHER,
                         "cannot reach the launcher: %s\nA container must share its network, and under srun or prterun "
                         "keep the user's id. If no launcher started this process, unset PMIX_NAMESPACE.",
                         PMIx_Error_string(status));
    client.launched = true;
    events_open();
    on_exit(note_exit, NULL);
    streams_pass_on_lines();
    return MPI_SUCCESS;
}

/* Lines that are printed before MPI_Init count too. */
__attribute__((constructor)) static void arrive(void)
{
    if (getenv("PMIX_NAMESPACE")) streams_pass_on_lines();
}

static int connect_to_launcher(void)
{
    int err = client_connect(&(struct words){0});

    job.rank = err ? number_in_environment("PMIX_RANK", 0) : (int)client.self.rank;
    job.id = (uint32_t)text_hash(client.self.nspace);
    return err;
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
    client.is_helper = !seat_take();

    int err = client_variable("PMIX_NAMESPACE") ? connect_to_launcher() : stand_alone();
    log_identify(job.rank, job.host);
    if (err) return err;

    job.size = get_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, 1);
    job.app_number = number_in_environment(VARIABLE_APP_NUMBER, get_number(client.self.rank, PMIX_APPNUM, 0));
    job.spawned = client_variable(VARIABLE_INHERITANCE);
    job.universe_size = number_in_environment(VARIABLE_UNIVERSE_SIZE, launchers_universe());
    job.initial_errhandler = client_variable(VARIABLE_ERRHANDLER);
    job.memory_kinds = client_variable(VARIABLE_MEMORY_KINDS);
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

    /* Slurm's server has a handler for all other events, which takes each for an error. */
    pmix_info_t only_if_wanted = {.key = PMIX_EVENT_NON_DEFAULT, .value = {PMIX_BOOL, .data.flag = true}};
    PMIx_Notify_event(EVENT_SPOKEN, &client.self, PMIX_RANGE_NAMESPACE, &only_if_wanted, 1, NULL, NULL);
}

void runtime_abort(int status, const char *reason)
{
    if (status % 256 == 0 && status) status = 1; /* an exit status has eight bits */
    streams_flush();

    join_once();
    if (!client.launched) {
        if (reason) log_once("%s", reason); /* other ranks, if there are any, fail in the same way */
    } else if (client.under_mpiexec) {
        PMIx_Abort(status, reason ? reason : "", NULL, 0);
        if (client.has_own_launcher) _exit(own_launcher_wait());
    } else {
        if (reason) say_once(reason);
        PMIx_Abort(status, "", NULL, 0);
    }
    if (client.launched) sleep(KILL_PATIENCE);
    _exit(status);
}
