/* A thread inherits its name from the one that starts it, so the mark is the end of a name. */
#include "diagnose/threads.h"

#include "base/thread.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { NAME_SIZE = 16 };

bool threads_share_library;
static _Thread_local char own_name[NAME_SIZE];

void threads_begin_marking(void)
{
    char marked[NAME_SIZE];

    prctl(PR_GET_NAME, own_name);
    snprintf(marked, sizeof marked, "%.*s" THREAD_MARK, (int)(NAME_SIZE - sizeof THREAD_MARK), own_name);
    prctl(PR_SET_NAME, marked);
}

void threads_end_marking(void)
{
    prctl(PR_SET_NAME, own_name);
}

static bool is_marked(DIR *tasks, const char *id)
{
    char path[NAME_MAX + sizeof "/comm"], name[NAME_SIZE + 1] = "";

    snprintf(path, sizeof path, "%s/comm", id);
    int descriptor = openat(dirfd(tasks), path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;

    bool marked = read(descriptor, name, NAME_SIZE) > 0 && strstr(name, THREAD_MARK "\n");
    close(descriptor);
    return marked;
}

int threads_count_programs(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    if (!tasks) return INT_MAX;
    for (struct dirent *task; (task = readdir(tasks));)
        count += *task->d_name != '.' && !is_marked(tasks, task->d_name);
    closedir(tasks);
    return count;
}

int threads_of_program(void)
{
    return threads_share_library ? threads_count_programs() : 1;
}
