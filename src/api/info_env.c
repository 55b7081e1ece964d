#include "api/info_env.h"

#include "api/results.h"
#include "base/memory.h"
#include "base/words.h"
#include "comm/memory_kinds.h"
#include "comm/resources.h"
#include "comm/session.h"
#include "runtime/runtime.h"

#include <sys/utsname.h>
#include <unistd.h>

static struct info environment;

__attribute__((constructor)) static void predefine(void)
{
    object_init(&environment.object, OBJECT_INFO, NULL);
    object_predefine(&environment.object, MPI_INFO_ENV);
}

static void read_command_line(struct words *line)
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    char *word = NULL;
    size_t capacity;

    if (!file) return;
    while (getdelim(&word, &capacity, '\0', file) > 0) words_add(line, word);
    free(word);
    fclose(file);
}

/* Frees the value. One that is NULL, empty or too long for an info object is left out. */
static void offer(struct info *info, const char *key, char *value)
{
    if (value && *value && strlen(value) <= MPI_MAX_INFO_VAL) info_set(info, key, value);
    free(value);
}

static void describe(struct info *info, int argc, char **argv)
{
    struct words line = {0};
    struct utsname system;

    for (int i = 0; argv && i < argc && argv[i]; i++) words_add(&line, argv[i]);
    if (!line.count) read_command_line(&line);
    if (line.count) {
        offer(info, "command", memory_format("%s", line.items[0]));
        offer(info, "argv", words_join(&(struct words){line.items + 1, line.count - 1}, " "));
    }
    words_free(&line);
    if (job.size) info_set_number(info, "maxprocs", job.size);
    uname(&system);
    info_set(info, "host", system.nodename);
    info_set(info, "arch", system.machine);
    offer(info, "wdir", get_current_dir_name());
    if (job.initial_errhandler) offer(info, "mpi_initial_errhandler", memory_format("%s", job.initial_errhandler));
    offer(info, MEMORY_KINDS, memory_kinds_granted(job.memory_kinds));
}

void info_env_update(void)
{
    describe(&environment, 0, NULL);
    if (world_session) info_set(&environment, "thread_level", thread_level_name(world_session->thread_level));
}

int api_info_create_env(int argc, char **argv, MPI_Info *handle)
{
    struct info *info = info_new();

    job_learn();
    describe(info, argc, argv);
    *handle = info_handle(info);
    return MPI_SUCCESS;
}

int api_get_hw_resource_info(MPI_Info *handle)
{
    *handle = info_handle(resources_describe());
    return MPI_SUCCESS;
}
