#include "tools/mpiexec/debugger.h"

#include "base/text.h"
#include "runtime/program.h"
#include "tools/mpiexec/handover.h"
#include "tools/mpiexec/ranges.h"
#include "tools/tool.h"

#include <string.h>

/* The rank that is chosen alone, or -1. */
static int lone_rank(void)
{
    int rank;

    return plan.debugged_ranks && !plan.debugger.count && text_parse_number(plan.debugged_ranks, &rank) ? rank : -1;
}

void debugger_prepare(void)
{
    if (plan.debugger.count && !plan.debugged_ranks) plan.debugged_ranks = "all";
    if (!plan.debugged_ranks) return;
    if (plan_size() && ranges_highest(plan.debugged_ranks) >= plan_size())
        tool_refuse("--gdb names rank %d in a job of %d ranks", ranges_highest(plan.debugged_ranks), plan_size());
    if (lone_rank() >= 0 && !plan.has_stdin_rank) plan.stdin_rank = lone_rank();

    const char *name = plan.debugger.count ? *plan.debugger.items : "gdb";
    char *file = strchr(name, '/') ? NULL : program_in_path(name);
    if (!file && !strchr(name, '/') && !strcmp(plan.launcher, "local"))
        tool_fail(EXIT_CANNOT_RUN, "cannot find %s\nInstall it, or name another with --debugger.", name);
    free(file);
}

bool debugger_is_interactive(int rank)
{
    return rank == lone_rank() && rank == plan.stdin_rank;
}

/* Unattended, it stops only for a crash. */
void debugger_add_command(struct words *command, int rank)
{
    if (!plan.debugged_ranks || !ranges_contain(plan.debugged_ranks, rank)) return;
    if (plan.debugger.count) {
        words_add_all(command, plan.debugger.items);
        return;
    }
    ADD(command, "gdb", "-quiet", "-return-child-result", "-iex", "set print thread-events off");
    if (!debugger_is_interactive(rank))
        ADD(command, "-batch", "-ex", "handle SIGUSR1 SIGUSR2 SIGPIPE SIGTERM nostop noprint", "-ex", "run", "-ex",
            "thread apply all backtrace");
    words_add(command, "--args");
}
