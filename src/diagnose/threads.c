/* A thread inherits its name from the one that starts it, so the mark is the end of a name. */
#include "diagnose/threads.h"

#include "base/clock.h"
#include "base/thread.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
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

struct census {
    int programs, running;
    int64_t librarys_ticks;
    bool is_in_io;
};

/* The line begins "pid (name) state", and its 14th and 15th fields are times. */
static void count_thread(DIR *tasks, const char *id, struct census *census)
{
    char path[NAME_MAX + sizeof "/stat"], line[512] = "";

    snprintf(path, sizeof path, "%s/stat", id);
    int descriptor = openat(dirfd(tasks), path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        (void)!read(descriptor, line, sizeof line - 1);
        close(descriptor);
    }

    char *field = strrchr(line, ')');
    if (!field || !strstr(line, THREAD_MARK ") ")) {
        census->programs++;
        census->running += field && !strncmp(field, ") R", 3);
        census->is_in_io |= field && !strncmp(field, ") D", 3);
        return;
    }
    for (int number = 3; number <= 15 && (field = strchr(field + 1, ' ')); number++)
        if (number >= 14) census->librarys_ticks += strtoll(field, NULL, 10);
}

static struct census take_census(void)
{
    DIR *tasks = opendir("/proc/self/task");
    struct census census = {0};

    if (!tasks) return (struct census){.programs = INT_MAX};
    for (struct dirent *task; (task = readdir(tasks));)
        if (*task->d_name != '.') count_thread(tasks, task->d_name, &census);
    closedir(tasks);
    return census;
}

int threads_count_programs(void)
{
    return take_census().programs;
}

struct work threads_measure_work(void)
{
    struct census census = take_census();

    return (struct work){clock_read(CLOCK_PROCESS_CPUTIME_ID) - census.librarys_ticks * (SECOND / sysconf(_SC_CLK_TCK)),
                         census.running, census.is_in_io};
}

int threads_of_program(void)
{
    return threads_share_library ? threads_count_programs() : 1;
}
