#include "tools/mpiexec/processes.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Of the flags in /proc/PID/stat. */
enum { PF_EXITING = 0x4, PF_SIGNALED = 0x400, FIELDS_FROM_NAME_TO_FLAGS = 7 };

/* In a PID namespace that has kept its parent's /proc, the numbers there are those of other processes. */
static bool proc_is_ours(void)
{
    char self[16] = "";

    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

/* Returns whether any visit did. */
static bool visit_children(pid_t parent, bool (*visit)(pid_t, int), int argument)
{
    char pattern[48], word[16];
    glob_t lists = {0};
    bool found = false;

    sprintf(pattern, "/proc/%d/task/*/children", parent);
    if (proc_is_ours()) glob(pattern, GLOB_NOSORT, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        FILE *file = fopen(lists.gl_pathv[i], "re");
        while (file && fscanf(file, "%15s", word) == 1) found |= visit((pid_t)strtol(word, NULL, 10), argument);
        if (file) fclose(file);
    }
    globfree(&lists);
    return found;
}

static bool signal_family(pid_t pid, int signal_number)
{
    kill(pid, signal_number);
    return visit_children(pid, signal_family, signal_number);
}

void processes_signal(int signal_number)
{
    visit_children(getpid(), signal_family, signal_number);
}

bool process_is_ending(pid_t pid)
{
    char path[32], line[256];

    sprintf(path, "/proc/%d/stat", pid);
    FILE *file = proc_is_ours() ? fopen(path, "re") : NULL;
    const char *field = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;

    if (file) fclose(file);
    for (int i = 0; i < FIELDS_FROM_NAME_TO_FLAGS && field; i++) field = strchr(field + 1, ' ');
    return field && strtoul(field, NULL, 10) & (PF_EXITING | PF_SIGNALED);
}

static bool family_is_ending(pid_t pid, int unused)
{
    return process_is_ending(pid) || process_has_ending_descendant(pid);
}

bool process_has_ending_descendant(pid_t pid)
{
    return visit_children(pid, family_is_ending, 0);
}

/* One that runs as another user cannot be killed, and is left. */
static bool kill_child(pid_t pid, int unused)
{
    return waitpid(pid, NULL, WNOHANG) == pid || (!kill(pid, SIGKILL) && waitpid(pid, NULL, 0) == pid);
}

/* mpiexec is a subreaper, so each generation of orphans becomes its children in turn. */
void processes_kill(void)
{
    while (visit_children(getpid(), kill_child, 0)) continue;
}
