#include "tools/mpiexec/descriptors.h"

#include "base/error.h"
#include "base/memory.h"
#include "tools/mpiexec/hosts.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { FOR_EACH_RANK = 3, FOR_ITSELF = 24 };

static int *inherited, inherited_count;

static void for_each_open(void (*visit)(int descriptor))
{
    DIR *list = opendir("/proc/self/fd");

    for (const struct dirent *entry; list && (entry = readdir(list));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > STDERR_FILENO) visit(descriptor);
    }
    if (list) closedir(list);
}

static void note_if_inherited(int descriptor)
{
    if (fcntl(descriptor, F_GETFD)) return;
    inherited = memory_resize(inherited, inherited_count + 1, sizeof *inherited);
    inherited[inherited_count++] = descriptor;
}

void descriptors_start(void)
{
    /* Otherwise a pipe or socket could take a standard stream's number. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
    for_each_open(note_if_inherited);
}

static void withhold(int descriptor)
{
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

void descriptors_withhold_own(void)
{
    if (close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC)) for_each_open(withhold); /* before Linux 5.11 */
    for (int i = 0; i < inherited_count; i++) fcntl(inherited[i], F_SETFD, 0);
}

bool descriptors_is_inherited(int descriptor)
{
    for (int i = 0; i < inherited_count; i++)
        if (inherited[i] == descriptor) return true;
    return descriptor <= STDERR_FILENO;
}

void descriptors_close_inherited(void)
{
    while (inherited_count) close(inherited[--inherited_count]);
}

void descriptors_allow_many(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, (FOR_EACH_RANK + 1) * MOST_LOCAL_RANKS));
    setrlimit(RLIMIT_NOFILE, &limit);
}

int descriptors_check(int ranks)
{
    int needed = FOR_ITSELF + inherited_count + FOR_EACH_RANK * ranks;
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_cur >= (rlim_t)needed) return MPI_SUCCESS;
    return error_new(
        MPI_ERR_SPAWN,
        "mpiexec needs %d open files for %d ranks, and may have %d\nAsk for fewer ranks, or raise `ulimit -n`.", needed,
        ranks, (int)limit.rlim_cur);
}
