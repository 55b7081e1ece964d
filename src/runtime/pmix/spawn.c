/* Asking the launcher for more processes. */
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "runtime/dynamic.h"
#include "runtime/pmix/client.h"
#include "runtime/program.h"

#include <unistd.h>

bool runtime_spawns_on_this_host(void)
{
    return client.under_mpiexec || membership.launcher == &no_launcher;
}

const char *runtime_inheritance(void)
{
    return launcher_variable(VARIABLE_INHERITANCE);
}

static char **environment_for(const struct spawn_command *command, const char *inheritance)
{
    static const char *const passed_on[] = {"WEFT_", "FI_", "LD_LIBRARY_PATH=", "LD_AUDIT="};
    struct words environment = {0};

    for (char **variable = environ; *variable; variable++)
        for (size_t i = 0; i < COUNT_OF(passed_on); i++)
            if (!strncmp(*variable, passed_on[i], strlen(passed_on[i]))) words_add(&environment, *variable);
    words_format(&environment, VARIABLE_INHERITANCE "=%s", inheritance);
    if (command->initial_errhandler) words_format(&environment, VARIABLE_ERRHANDLER "=%s", command->initial_errhandler);
    if (command->memory_kinds) words_format(&environment, VARIABLE_MEMORY_KINDS "=%s", command->memory_kinds);
    return environment.items;
}

/* The program is looked for here, because some launchers end the parent's job too when they cannot find it. */
static int describe(const struct spawn_command *command, const char *inheritance, pmix_app_t *app)
{
    struct words arguments = {0};
    int err = program_find_directory(command->directory, &app->cwd);

    if (!err) err = program_find(command->program, command->path, app->cwd, &app->cmd);
    if (err) return err;

    words_add(&arguments, app->cmd);
    words_add_all(&arguments, command->arguments);
    app->argv = arguments.items;
    app->env = environment_for(command, inheritance);
    app->maxprocs = command->count;
    if (command->host) {
        PMIX_INFO_CREATE(app->info, 1);
        PMIx_Info_load(&app->info[app->ninfo++], PMIX_HOST, command->host, PMIX_STRING);
    }
    return MPI_SUCCESS;
}

static int explain(pmix_status_t status, const char *program)
{
    if (status == PMIX_SUCCESS) return MPI_SUCCESS;
    if (status == PMIX_ERR_NOT_SUPPORTED)
        return error_new(MPI_ERR_SPAWN, "this job's launcher cannot start more processes\n"
                                        "Start the program with mpiexec on one host, or with prterun on several.");
    if (status == PMIX_ERR_JOB_FAILED_TO_MAP)
        return error_new(MPI_ERR_SPAWN,
                         "the launcher has no place for %s\nName only hosts of this job, and leave slots free.",
                         program);
    if (status == PMIX_ERR_OUT_OF_RESOURCE)
        return error_new(MPI_ERR_SPAWN,
                         "the launcher lacks the resources for %s\nSpawn fewer at a time, or raise `ulimit -n`.",
                         program);
    return error_new(MPI_ERR_SPAWN, "the launcher could not start %s: %s", program, PMIx_Error_string(status));
}

static void ignore_answer(pmix_status_t status, void *unused)
{
}

/* PMIx keeps some 35 KiB about each job that it has spawned, of which Weft needs nothing. It drops them as it begins to
 * disconnect, which mpiexec then declines. Another launcher would wait for the children to disconnect too. */
static void forget(const pmix_nspace_t children)
{
    pmix_proc_t all = {.rank = PMIX_RANK_WILDCARD};

    PMIX_LOAD_NSPACE(all.nspace, children);
    if (client.under_mpiexec) PMIx_Disconnect_nb(&all, 1, NULL, 0, ignore_answer, NULL);
}

int runtime_spawn(const struct spawn_command *commands, int count, const char *inheritance)
{
    pmix_info_t survival = {.key = PMIX_RUNTIME_OPTIONS, .value = {PMIX_STRING, .data.string = OPTIONS_TO_KEEP_GOING}};
    pmix_app_t *apps;
    pmix_nspace_t children;
    int err = MPI_SUCCESS;

    PMIX_APP_CREATE(apps, count);
    for (int i = 0; i < count && !err; i++) err = describe(&commands[i], inheritance, &apps[i]);
    if (!err && membership.launcher == &launcher_of_pmi) err = explain(PMIX_ERR_NOT_SUPPORTED, NULL);
    if (!err && !client.launched) err = own_launcher_start();
    if (!err) err = explain(PMIx_Spawn(&survival, settings.keep_going, apps, count, children), commands[0].program);
    if (!err) forget(children);
    PMIX_APP_FREE(apps, (size_t)count);
    return err;
}
