/* Which ranks share a node. */
#include "base/compiler.h"
#include "base/settings.h"
#include "runtime/launcher.h"
#include "runtime/protocol.h"

#include <sched.h>

int runtime_node_of(int rank)
{
    return layout_member(&job.nodes, layout_node_of(&job.nodes, rank), 0);
}

bool runtime_is_one_node(void)
{
    return job.nodes.node_count == 1;
}

/* The processors that the launcher had to share out: all that the kernel would let this process bind itself to. */
static int count_permitted_processors(void)
{
    cpu_set_t bound, permitted;

    if (sched_getaffinity(0, sizeof bound, &bound)) return CPU_SETSIZE;
    memset(&permitted, 0xff, sizeof permitted);
    sched_setaffinity(0, sizeof permitted, &permitted);
    sched_getaffinity(0, sizeof permitted, &permitted);
    sched_setaffinity(0, sizeof bound, &bound);
    return CPU_COUNT(&permitted);
}

static int count_own_cores(void)
{
    cpu_set_t bound;

    if (sched_getaffinity(0, sizeof bound, &bound)) return 0;
    return MIN(CPU_COUNT(&bound), count_permitted_processors() / job.local_size);
}

bool launcher_read_node_map(struct layout *hosts)
{
    const char *map = job.spawned ? NULL : launcher_variable(VARIABLE_NODE_MAP);

    return map && layout_read(map, job.size, hosts);
}

void nodes_settle(struct layout hosts)
{
    job.local_rank = layout_position(&hosts, job.rank);
    job.local_size = layout_node_size(&hosts, layout_node_of(&hosts, job.rank));
    job.nodes = settings.node_size ? layout_divided(&hosts, settings.node_size) : hosts;
    if (settings.node_size) layout_free(&hosts);
    job.oversubscribed = job.local_size > 1 && job.local_size > count_permitted_processors();
    job.cores = count_own_cores();
}
