/* Which ranks share a node. Only the hosts that are asked about are looked up. */
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/words.h"
#include "runtime/client.h"
#include "runtime/runtime.h"

#include <sched.h>

enum { UNKNOWN = -1 };

static int *leaders; /* for each rank, the lowest rank on its node */

static int compare_ranks(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static void enter_host(int *ranks, int count)
{
    int node_size = settings.node_size ? settings.node_size : count;

    qsort(ranks, count, sizeof *ranks, compare_ranks);
    for (int i = 0; i < count; i++) leaders[ranks[i]] = ranks[i - i % node_size];
}

static void enter_host_of(int rank)
{
    pmix_value_t *host = client_get(rank, PMIX_HOSTNAME);
    pmix_proc_t *peers = NULL;
    size_t count = 0;

    if (host && PMIx_Resolve_peers(host->data.string, client.self.nspace, &peers, &count) == PMIX_SUCCESS) {
        int *ranks = NEW_ARRAY(int, count);
        for (size_t i = 0; i < count; i++) ranks[i] = (int)peers[i].rank;
        enter_host(ranks, (int)count);
        free(ranks);
        free(peers);
    }
    client_release(host);
    if (leaders[rank] == UNKNOWN) leaders[rank] = rank;
}

int runtime_node_of(int rank)
{
    if (leaders[rank] == UNKNOWN) enter_host_of(rank);
    return leaders[rank];
}

bool runtime_is_one_node(void)
{
    return job.local_size == job.size && leaders[job.size - 1] == 0;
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

static void judge_crowding(void)
{
    pmix_value_t *verdict = client_get(PMIX_RANK_WILDCARD, KEY_OVERSUBSCRIBED);

    client.under_mpiexec = verdict;
    job.oversubscribed =
        verdict ? verdict->data.flag : job.local_size > 1 && job.local_size > count_permitted_processors();
    client_release(verdict);
}

int nodes_open(void)
{
    pmix_value_t *peers = client_get(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS);
    struct words names = {0};

    if (!peers && job.size > 1)
        return error_new(MPI_ERR_OTHER, "the launcher does not say which ranks share this host\n"
                                        "Use Weft's mpiexec, prterun or srun --mpi=pmix.");
    words_split(&names, peers ? peers->data.string : "0", ",");
    client_release(peers);

    int *ranks = NEW_ARRAY(int, names.count);
    for (int i = 0; i < names.count; i++) {
        ranks[i] = (int)strtol(names.items[i], NULL, 10);
        job.local_rank += ranks[i] < job.rank;
    }
    job.local_size = names.count;

    leaders = NEW_ARRAY(int, job.size);
    for (int rank = 0; rank < job.size; rank++) leaders[rank] = UNKNOWN;
    enter_host(ranks, job.local_size);
    free(ranks);
    words_free(&names);
    judge_crowding();
    return MPI_SUCCESS;
}
