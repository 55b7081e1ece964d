#include "tools/tool.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void tool_exit(int status)
{
    _exit(fflush(stdout) && !status ? EXIT_FAILURE : status);
}

const char *tool_own_path(void)
{
    static char path[PATH_MAX];

    if (!realpath("/proc/self/exe", path))
        tool_fail(EXIT_FAILURE, "cannot find where Weft is installed: %s\nMount /proc.", strerror(errno));
    return path;
}

void tool_become(char *const *command, const char *cure)
{
    execvp(command[0], command);
    tool_fail(EXIT_CANNOT_RUN, "cannot run %s: %s\n%s", command[0], strerror(errno), cure);
}
