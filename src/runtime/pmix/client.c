#include "runtime/pmix/client.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "runtime/streams.h"

#include <unistd.h>

struct client client;

/* ---- What the launcher said at start-up ---- */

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

/* ---- Joining ---- */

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
    leaks_excuse_start();
    pmix_status_t status = PMIx_Init(&client.self, NULL, 0);
    leaks_excuse_thread();
    swap_variables(&allowances);
    swap_variables(contact);
    words_free(&allowances);
    if (status != PMIX_SUCCESS)
        return error_new(MPI_ERR_OTHER,
                         "cannot reach the launcher: %s\nA container must share its network, and under srun or prterun "
                         "keep the user's id. If no launcher started this process, unset PMIX_NAMESPACE.",
                         PMIx_Error_string(status));
    client.launched = true;
    membership.launcher = &launcher_of_pmix;
    events_open();
    streams_pass_on_lines();
    return MPI_SUCCESS;
}

/* Children that fill the universe by themselves have outgrown it, together with their parents. */
static int launchers_universe(void)
{
    int size = get_number(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE, 0);

    return job.spawned && size <= job.size ? 0 : size;
}

static void recognise_mpiexec(void)
{
    pmix_value_t *verdict = client_get(PMIX_RANK_WILDCARD, KEY_OVERSUBSCRIBED);

    client.under_mpiexec = verdict;
    if (verdict) job.oversubscribed = verdict->data.flag;
    client_release(verdict);
}

static int join(void)
{
    int err = client_connect(&(struct words){0});

    job.rank = err ? launcher_number("PMIX_RANK", 0) : (int)client.self.rank;
    if (err) return err;
    job.id = (uint32_t)text_hash(client.self.nspace);
    job.size = get_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, 1);
    job.app_number = get_number(client.self.rank, PMIX_APPNUM, 0);
    job.universe_size = launchers_universe();
    err = client_find_hosts();
    recognise_mpiexec();
    return err;
}

/* ---- Attendance ---- */

pmix_status_t client_control_job(const pmix_info_t *directive)
{
    pmix_info_t *results = NULL;
    size_t count = 0;
    pmix_status_t status = PMIx_Job_control(&client.self, 1, directive, 1, &results, &count);

    if (results) PMIX_INFO_FREE(results, count);
    return status;
}

static enum presence last_told;

/* mpiexec remembers a meeting, so that only the first is news. */
void client_tell_mpiexec(enum presence presence)
{
    static bool has_met;
    bool is_meeting = presence == PRESENCE_MEETING;

    if (client.under_mpiexec && (is_meeting ? !has_met : presence != last_told))
        client_control_job(&(pmix_info_t){.key = KEY_PRESENCE, .value = {PMIX_INT, .data.integer = presence}});
    has_met |= is_meeting;
    if (!is_meeting) last_told = presence;
}

/* A rank with peers first comes inside when it publishes, since the runtime is also opened just to learn the job. */
static void note_presence(void)
{
    if (job.size == 1 || last_told != PRESENCE_NONE)
        client_tell_mpiexec(membership.is_open ? PRESENCE_INSIDE : PRESENCE_LEFT);
}

bool runtime_has_ended(int rank, struct vigil *vigil)
{
    if (!client.under_mpiexec || vigil->is_over || clock_now() < vigil->next_inquiry) return vigil->is_over;

    pmix_info_t question = {.key = KEY_HAS_ENDED, .value = {PMIX_INT, .data.integer = rank}};
    vigil->is_over = vigil->has_ended;
    if (vigil->next_inquiry) vigil->has_ended = client_control_job(&question) == PMIX_ERR_NOT_FOUND;
    vigil->next_inquiry = clock_now() + SECOND;
    return vigil->is_over;
}

/* ---- Leaving ---- */

/* As mpiexec would, this process ends last, and fails if any of them did. */
static void outlive_children(void)
{
    client.is_leaving = true;
    fflush(stdout);

    int status = own_launcher_wait();
    if (!status || membership.exit_status) return;
    streams_flush();
    _exit(status);
}

static void leave(void)
{
    if (!client.under_mpiexec) launcher_check_exit();
    if (!membership.is_open) PMIx_Finalize(NULL, 0);
    if (client.has_own_launcher) outlive_children();
}

/* Slurm's server has a handler for all other events, which takes each for an error. */
void runtime_take_floor(void)
{
    pmix_info_t only_if_wanted = {.key = PMIX_EVENT_NON_DEFAULT, .value = {PMIX_BOOL, .data.flag = true}};

    if (client.launched)
        PMIx_Notify_event(EVENT_SPOKEN, &client.self, PMIX_RANGE_NAMESPACE, &only_if_wanted, 1, NULL, NULL);
}

/* A job may outlive a crash. */
bool runtime_another_has_spoken(void)
{
    return client.another_spoke_at && clock_now() - client.another_spoke_at < 10 * SECOND;
}

static void say_once(const char *reason)
{
    launcher_await_turn_to_speak();
    if (runtime_another_has_spoken()) {
        sleep(KILL_PATIENCE);
        return;
    }
    log_message("%s", reason);
    runtime_take_floor();
}

static void abort_job(int status, const char *reason)
{
    if (reason && !client.under_mpiexec) say_once(reason);
    PMIx_Abort(status, reason && client.under_mpiexec ? reason : "", NULL, 0);
    if (client.has_own_launcher) _exit(own_launcher_wait());
    sleep(KILL_PATIENCE);
}

const struct launcher launcher_of_pmix = {.join = join,
                                          .abort = abort_job,
                                          .note_presence = note_presence,
                                          .leave = leave,
                                          .host_of = client_host_of,
                                          .offer = client_offer,
                                          .publish = client_publish,
                                          .fetch = client_fetch,
                                          .fence = client_fence,
                                          .description = "started through PMIx"};
