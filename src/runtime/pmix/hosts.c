/* Which ranks share a host, as PMIx tells. */
#include "base/error.h"
#include "base/memory.h"
#include "runtime/pmix/client.h"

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
    bool is_read = (given && given->type == PMIX_STRING ? layout_read(given->data.string, job.size, layout)
                                                        : launcher_read_node_map(layout)) ||
                   read_each_host(layout);
    client_release(given);
    return is_read && layout_node_size(layout, layout_node_of(layout, job.rank)) == local_size;
}

int client_find_hosts(void)
{
    struct layout hosts;

    if (!read_hosts(&hosts))
        return error_new(MPI_ERR_OTHER, "the launcher does not say which ranks share a host, or contradicts itself\n"
                                        "Name each host in one way only, and use Weft's mpiexec, prterun or srun.");
    nodes_settle(hosts);
    return MPI_SUCCESS;
}

char *client_host_of(int rank)
{
    pmix_value_t *host = client_get(rank, PMIX_HOSTNAME);
    char *name = host ? memory_format("%s", host->data.string) : NULL;

    client_release(host);
    return name;
}
