#include "diagnose/program/errand.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static char program[PATH_MAX + sizeof ERRAND_PROGRAM];

void errands_open(void)
{
    Dl_info library;

    if (dladdr(program, &library) && realpath(library.dli_fname, program))
        strcpy(strrchr(program, '/') + 1, ERRAND_PROGRAM);
}

/* It is all that the program gets of the environment, which may preload tools that are meant for ranks. */
static char *library_path(void)
{
    char **variable = environ;

    while (variable && *variable && strncmp(*variable, "LD_LIBRARY_PATH=", strlen("LD_LIBRARY_PATH=")) != 0) variable++;
    return variable ? *variable : NULL;
}

/* posix_spawn allocates nothing while it has no file actions. */
bool errand_run(struct errand *errand)
{
    int file = memfd_create("errand", 0);
    char descriptor[16];
    pid_t child;

    errand->outcome = ERRAND_FAILED;
    if (file < 0) return false;
    snprintf(descriptor, sizeof descriptor, "%d", file);
    if (write(file, errand, sizeof *errand) == sizeof *errand &&
        !posix_spawn(&child, program, NULL, NULL, (char *[]){program, descriptor, NULL},
                     (char *[]){library_path(), NULL})) {
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
        (void)!pread(file, errand, sizeof *errand, 0);
    }
    close(file);
    return errand->outcome == ERRAND_DONE;
}
