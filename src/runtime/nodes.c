/* Which ranks share a node. */
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/words.h"
#include "runtime/client.h"
#include "runtime/runtime.h"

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

static void judge_crowding(void)
{
    pmix_value_t *verdict = client_get(PMIX_RANK_WILDCARD, KEY_OVERSUBSCRIBED);

    client.under_mpiexec = verdict;
    job.oversubscribed =
        verdict ? verdict->data.flag : job.local_size > 1 && job.local_size > count_permitted_processors();
    job.cores = count_own_cores();
    client_release(verdict);
}

/* Goes through a list such as "0,2,4". Returns how many ranks it has, and gives them `host` unless `hosts` is NULL. */
static int enter_peers(const pmix_value_t *peers, int host, int *hosts)
{
    int count = 0;

    for (char *at = peers && peers->type == PMIX_STRING ? peers->data.string : NULL; at && *at; at += *at != '\0') {
        unsigned long rank = strtoul(at, &at, 10);
        if (rank >= (unsigned long)job.size) continue;
        if (hosts) hosts[rank] = host;
        count++;
    }
    return count;
}

/* The hosts' lists are part of what the launcher said at start-up, whereas PMIx_Resolve_peers may ask its server. Nor
 * will PMIX_NODEID do: for every rank, Slurm 22.05 gives that of the one who asks. */
static bool read_each_host(struct layout *layout)
{
    pmix_value_t *list = client_get(PMIX_RANK_WILDCARD, PMIX_NODE_LIST);
    int *hosts = NEW_ARRAY(int, job.size), placed = 0, used = 0;
    struct words names = {0};

    if (list) words_split(&names, list->data.string, ",");
    for (int i = 0; i < names.count && placed < job.size; i++) {
        pmix_value_t *peers = client_get_of_host(names.items[i], PMIX_LOCAL_PEERS);
        int count = enter_peers(peers, used, hosts);
        placed += count;
        used += count > 0;
        client_release(peers);
    }
    if (placed == job.size) *layout = layout_of_hosts(hosts, job.size);
    words_free(&names);
    free(hosts);
    client_release(list);
    return placed == job.size;
}

static bool read_hosts(struct layout *layout)
{
    pmix_value_t *peers = client_get(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS);
    int local_size = job.size == 1 ? 1 : enter_peers(peers, 0, NULL);

    client_release(peers);
    *layout = layout_of_one_node(job.size);
    if (local_size == job.size) return true;

    pmix_value_t *given = client_get(PMIX_RANK_WILDCARD, PMIX_ANL_MAP);
    const char *map = given && given->type == PMIX_STRING ? given->data.string
                      : job.spawned                       ? NULL
                                                          : client_variable(VARIABLE_NODE_MAP);
    bool is_read = (map && layout_read(map, job.size, layout)) || read_each_host(layout);
    client_release(given);
    return is_read && layout_node_size(layout, layout_node_of(layout, job.rank)) == local_size;
}

int nodes_open(void)
{
    struct layout hosts;

    if (!read_hosts(&hosts))
        return error_new(MPI_ERR_OTHER, "the launcher does not say which ranks share a host, or contradicts itself\n"
                                        "Name each host in one way only, and use Weft's mpiexec, prterun or srun.");
    job.local_rank = layout_position(&hosts, job.rank);
    job.local_size = layout_node_size(&hosts, layout_node_of(&hosts, job.rank));
    job.nodes = settings.node_size ? layout_divided(&hosts, settings.node_size) : hosts;
    if (settings.node_size) layout_free(&hosts);
    judge_crowding();
    return MPI_SUCCESS;
}
