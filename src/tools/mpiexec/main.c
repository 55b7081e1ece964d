/* mpiexec: runs a job on this host, or hands it to a launcher that reaches others. */
#include "tools/mpiexec/binding.h"
#include "tools/mpiexec/hosts.h"
#include "tools/mpiexec/plan.h"
#include "tools/mpiexec/supervisor.h"
#include "tools/tool.h"

#include <unistd.h>

int main(int argc, char **argv)
{
    plan_read(argv + 1);
    for (int i = 0; i < plan.program_count; i++)
        if (!plan.programs[i].count) plan.programs[i].count = 1;
    if (!plan.universe_size) plan.universe_size = MAX(plan_size(), binding_core_count());
    _exit(supervise());
}
