/* The client's side of PMIx, with no server. It describes the job as Slurm does. */
#include "stand_ins.h"

#include <pmix.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>

enum { MOST_VALUES = 4, NAP_MICROSECONDS = 2000 };

struct posted_value {
    char key[64], bytes[1024];
    _Atomic size_t size; /* 0 until it is there */
};

struct cast cast;
struct demands demands;

static struct {
    pthread_barrier_t fence;
    struct posted_value values[][MOST_VALUES];
} * server;

static char job_name[32];
static uint64_t identity;

void give_up(const char *format, ...)
{
    va_list arguments;

    fprintf(stderr, "simulated rank %d: ", cast.rank);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(EXIT_FAILURE);
}

void launcher_open(void)
{
    int real = cast.size - cast.first_real;
    pthread_barrierattr_t shared;

    server = mmap(NULL, sizeof *server + real * sizeof *server->values, PROT_READ | PROT_WRITE,
                  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (server == MAP_FAILED) give_up("no memory for the launcher");
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&server->fence, &shared, real);
    snprintf(job_name, sizeof job_name, "slurm.pmix.%d.0", cast.owner);
    setenv("PMIX_NAMESPACE", job_name, 1);
}

void launcher_start_rank(int rank)
{
    char text[16];

    cast.rank = rank;
    snprintf(text, sizeof text, "%d", rank);
    setenv("PMIX_RANK", text, 1);
}

/* All that the stand-ins know of Weft's formats: a card begins with its rank's identity, whose low half is the rank;
 * and a packet that begins so has its source in the communicator here. */
enum { SOURCE_IN_PACKET = 24 };

void mirror(void *bytes, size_t size, int absent)
{
    uint64_t *words = bytes;
    int32_t *source = (int32_t *)((char *)bytes + SOURCE_IN_PACKET);

    if (size >= SOURCE_IN_PACKET + sizeof *source && *words == identity && *source == cast.rank) *source = absent;
    for (size_t i = 0; i < size / sizeof *words; i++)
        if (words[i] == identity || words[i] == fabric_address()) words[i] += absent - (int64_t)cast.rank;
}

/* ---- What the launcher knows ---- */

static int node_end(int node)
{
    int end = (node + 1) * cast.per_node;

    return end < cast.size ? end : cast.size;
}

static bool describe(pmix_rank_t rank, const char *key, pmix_value_t *value)
{
    int node = cast.rank / cast.per_node;
    size_t length;

    if (!strcmp(key, PMIX_JOB_SIZE)) {
        *value = (pmix_value_t){PMIX_UINT32, .data.uint32 = cast.size};
        return true;
    }
    *value = (pmix_value_t){.type = PMIX_STRING};

    FILE *text = open_memstream(&value->data.string, &length);
    if (!strcmp(key, PMIX_HOSTNAME)) fprintf(text, "%d", (int)rank / cast.per_node);
    if (!strcmp(key, PMIX_ANL_MAP))
        fprintf(text, "(vector,(0,%d,%d))", (cast.size - 1) / cast.per_node + 1, cast.per_node);
    for (int peer = node * cast.per_node; !strcmp(key, PMIX_LOCAL_PEERS) && peer < node_end(node); peer++)
        fprintf(text, peer % cast.per_node ? ",%d" : "%d", peer);
    fclose(text);
    if (!length) free(value->data.string);
    return length;
}

pmix_status_t PMIx_Resolve_peers(const char *host, const pmix_nspace_t job, pmix_proc_t **peers, size_t *count)
{
    int node = (int)strtol(host, NULL, 10), first = node * cast.per_node;

    demands.pmix_calls++;
    *count = node_end(node) - first;
    *peers = calloc(*count, sizeof **peers);
    for (size_t i = 0; i < *count; i++) (*peers)[i].rank = first + i;
    return PMIX_SUCCESS;
}

/* ---- What the ranks tell each other ---- */

pmix_status_t PMIx_Put(pmix_scope_t scope, const char *key, pmix_value_t *value)
{
    struct posted_value *first = server->values[cast.rank - cast.first_real], *place = first;

    demands.pmix_calls++;
    while (place < first + MOST_VALUES && place->size) place++;
    if (place == first + MOST_VALUES || value->type != PMIX_BYTE_OBJECT || value->data.bo.size > sizeof place->bytes)
        give_up("the stand-in for PMIx has no room for %s", key);
    snprintf(place->key, sizeof place->key, "%s", key);
    memcpy(place->bytes, value->data.bo.bytes, value->data.bo.size);
    if (place == first) memcpy(&identity, place->bytes, sizeof identity);
    if ((uint32_t)identity != (uint32_t)cast.rank) give_up("%s does not begin with the rank's identity", key);
    place->size = value->data.bo.size;
    return PMIX_SUCCESS;
}

static void fetch(int rank, const char *key, pmix_value_t *value)
{
    bool is_absent = rank < cast.first_real;
    const struct posted_value *values = server->values[(is_absent ? cast.rank : rank) - cast.first_real];

    for (int i = 0;; i = (i + 1) % MOST_VALUES) {
        size_t size = values[i].size;
        if (i == MOST_VALUES - 1) usleep(NAP_MICROSECONDS);
        if (!size || strcmp(values[i].key, key) != 0) continue;
        *value = (pmix_value_t){PMIX_BYTE_OBJECT, .data.bo = {memcpy(malloc(size), values[i].bytes, size), size}};
        if (is_absent) mirror(value->data.bo.bytes, size, rank);
        return;
    }
}

pmix_status_t PMIx_Get(const pmix_proc_t *owner, const char *key, const pmix_info_t info[], size_t count,
                       pmix_value_t **found)
{
    pmix_value_t value;

    demands.pmix_calls++;
    if (!PMIX_CHECK_RESERVED_KEY(key) && PMIX_RANK_IS_VALID(owner->rank))
        fetch((int)owner->rank, key, &value);
    else if (!describe(owner->rank, key, &value))
        return PMIX_ERR_NOT_FOUND;
    *found = memcpy(malloc(sizeof value), &value, sizeof value);
    return PMIX_SUCCESS;
}

pmix_status_t PMIx_Get_nb(const pmix_proc_t *owner, const char *key, const pmix_info_t info[], size_t count,
                          pmix_value_cbfunc_t finish, void *argument)
{
    pmix_value_t *found = NULL;
    pmix_status_t status = PMIx_Get(owner, key, info, count, &found);

    finish(status, found, argument);
    if (found) PMIX_VALUE_RELEASE(found);
    return PMIX_SUCCESS;
}

pmix_status_t PMIx_Fence_nb(const pmix_proc_t ranks[], size_t rank_count, const pmix_info_t info[], size_t count,
                            pmix_op_cbfunc_t finish, void *argument)
{
    demands.pmix_calls++;
    pthread_barrier_wait(&server->fence);
    finish(PMIX_SUCCESS, argument);
    return PMIX_SUCCESS;
}

/* ---- The rest ---- */

static pmix_status_t count_call(void)
{
    demands.pmix_calls++;
    return PMIX_SUCCESS;
}

pmix_status_t PMIx_Init(pmix_proc_t *self, pmix_info_t info[], size_t count)
{
    *self = (pmix_proc_t){.rank = cast.rank};
    memcpy(self->nspace, job_name, sizeof job_name);
    return count_call();
}

pmix_status_t PMIx_Commit(void)
{
    return count_call();
}

pmix_status_t PMIx_Register_event_handler(pmix_status_t events[], size_t event_count, pmix_info_t info[], size_t count,
                                          pmix_notification_fn_t handler, pmix_hdlr_reg_cbfunc_t finish, void *argument)
{
    return count_call();
}

pmix_status_t PMIx_Abort(int status, const char reason[], pmix_proc_t ranks[], size_t count)
{
    give_up("Weft ends the job with status %d", status);
}
