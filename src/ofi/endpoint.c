/* Opens and closes the endpoint, and reads the completion queue. */
#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/settings.h"
#include "ofi/descriptors.h"
#include "ofi/fabric.h"
#include "ofi/library.h"
#include "ofi/verbs.h"
#include "runtime/runtime.h"

#include <limits.h>
#include <pthread.h>
#include <rdma/fi_cm.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

/* rxm takes in up to 32 packets in each poll, and hoards those that the poll does not take from it. */
enum { COMPLETIONS_AT_ONCE = 64, EMPTY_POLLS_PER_WATCH = 16 };

/* Some providers claim no limits. They may still count bytes in an int, and they keep what they are given. */
enum { LARGEST_FRAGMENT = 1 << 30, LONGEST_QUEUE = 1 << 16, MOST_TRANSMITS = 4096 };

/* psm2 and opx keep what they have open in globals, without a lock. */
static pthread_mutex_t opening_or_closing = PTHREAD_MUTEX_INITIALIZER;
static size_t open_count;

int fabric_explain(const struct fabric *fabric, int error_class, const char *what, int error, const char *cure)
{
    const char *diagnosis = descriptors_diagnosis();

    if (!diagnosis && fabric->traits->medium == MEDIUM_RDMA) diagnosis = verbs_diagnosis();
    return error_new(error_class, "%s with %s: %s\n%s", what, fabric->name, libfabric.strerror(abs(error)),
                     diagnosis ? diagnosis : cure);
}

int fabric_error(const struct fabric *fabric, int error, const char *doing)
{
    char what[128];

    snprintf(what, sizeof what, "cannot %s", doing);
    return fabric_explain(fabric, abs(error) == FI_ENOMEM ? MPI_ERR_NO_MEM : MPI_ERR_OTHER, what, error,
                          "FI_LOG_LEVEL=warn makes libfabric say more.");
}

uint64_t fabric_random(void)
{
    uint64_t value;

    while (getentropy(&value, sizeof value)) continue;
    return value;
}

/* libfabric's shm keeps a file, named in the address, that a kill would leave behind. It names the endpoint at once,
 * and makes the file when that is enabled. */
static int arrange_removal(struct fabric *fabric)
{
    char address[NAME_MAX] = "";
    int error = fi_getname(&fabric->endpoint->fid, address, &(size_t){sizeof address - 1});

    if (error) return error;

    const char *name = strstr(address, "://");
    char *path = memory_format("/dev/shm/%s", name ? name + 3 : address);
    runtime_remove_at_exit(path);
    free(path);
    return 0;
}

/* The result is libfabric's. */
static int open_endpoint(struct fabric *fabric)
{
    struct fi_info *info = fabric->info;
    /* The provider chooses its size: cxi's also takes the events of unexpected messages, and must not overflow. */
    struct fi_cq_attr queue = {.format = FI_CQ_FORMAT_TAGGED};
    struct fi_av_attr table = {.type = info->domain_attr->av_type};
    int error = libfabric.fabric(info->fabric_attr, &fabric->fabric, NULL);

    if (!error) error = fi_domain(fabric->fabric, info, &fabric->domain, NULL);
    if (!error) error = fi_cq_open(fabric->domain, &queue, &fabric->completions, NULL);
    if (!error) error = fi_av_open(fabric->domain, &table, &fabric->peers, NULL);
    if (!error) error = fi_endpoint(fabric->domain, info, &fabric->endpoint, NULL);
    if (!error) error = fi_ep_bind(fabric->endpoint, &fabric->completions->fid, FI_TRANSMIT | FI_RECV);
    if (!error) error = fi_ep_bind(fabric->endpoint, &fabric->peers->fid, 0);
    if (!error && fabric->traits->medium == MEDIUM_MEMORY) error = arrange_removal(fabric);
    if (!error) error = fi_enable(fabric->endpoint);
    return error;
}

static int learn_address(struct fabric *fabric, const struct candidate *candidate)
{
    struct ofi_address *address = &fabric->address;
    const char *provider = fabric->info->fabric_attr->prov_name;

    address->secret = fabric_random() & TAG_REST;
    address->network = candidate->network;
    address->rxm_buffer = strstr(provider, "ofi_rxm") ? libfabric.rxm_buffer : 0;
    snprintf(address->provider, sizeof address->provider, "%s", provider);
    snprintf(address->device, sizeof address->device, "%s", candidate->device);

    int error = fi_getname(&fabric->endpoint->fid, address->name.bytes, &(size_t){sizeof address->name});
    return error ? fabric_error(fabric, error, "learn this process's address") : MPI_SUCCESS;
}

static void close_fabric(struct fabric *fabric)
{
    /* A region that is bound to the endpoint must go before it, and any other only once no receive uses it. */
    if (fabric->info->domain_attr->mr_mode & FI_MR_ENDPOINT) regions_close(fabric);
    if (fabric->endpoint) fi_close(&fabric->endpoint->fid);
    regions_close(fabric);
    transfers_free(fabric);
    if (fabric->peers) fi_close(&fabric->peers->fid);
    if (fabric->completions) fi_close(&fabric->completions->fid);
    if (fabric->domain) fi_close(&fabric->domain->fid);
    if (fabric->fabric) fi_close(&fabric->fabric->fid);
    pool_close(&fabric->pool);
    free(fabric->departed);
    libfabric.freeinfo(fabric->info);
    free(fabric);
    open_count--;
}

static struct fabric *fabric_new(const struct candidate *candidate, const struct ofi_options *options)
{
    struct fabric *fabric = NEW(struct fabric);
    struct fi_info *info = libfabric.dupinfo(candidate->info);
    uint64_t after_writes = FI_ORDER_SAW | FI_ORDER_RAW | FI_ORDER_WAW;
    bool registers_locally = info->domain_attr->mr_mode & FI_MR_LOCAL;

    *fabric = (struct fabric){
        .info = info,
        .traits = candidate->traits,
        .options = *options,
        .abilities = {.writes_need_a_read = candidate->traits->writes_need_a_read,
                      .works_unattended = candidate->traits->works_unattended,
                      .orders_writes = (info->tx_attr->msg_order & after_writes) == after_writes,
                      .bulk_by_read = registers_locally},
        .inject_size = info->tx_attr->inject_size,
        .fragment_limit = MIN(info->ep_attr->max_msg_size, LARGEST_FRAGMENT),
        .registers_locally = registers_locally,
        .receives_free = (int64_t)MIN(info->rx_attr->size, LONGEST_QUEUE),
        .transmits_free = (int64_t)MIN(info->tx_attr->size, MOST_TRANSMITS),
    };
    open_count++;
    list_init(&fabric->links);
    list_init(&fabric->regions);
    list_init(&fabric->stalled_links);
    list_init(&fabric->spare_fragments);
    list_init(&fabric->abandoned_fragments);
    snprintf(fabric->name, sizeof fabric->name, "%s (%s)", info->fabric_attr->prov_name, candidate->device);
    if (fabric->traits->medium == MEDIUM_SOCKETS) descriptors_raise_limit();
    return fabric;
}

static int open_candidate(const struct candidate *candidate, const struct ofi_options *options, struct fabric **opened)
{
    enum { ATTEMPTS = 20 };
    struct fabric *fabric = fabric_new(candidate, options);
    int error = open_endpoint(fabric);

    /* Within a range of ports, two ranks may bind the same one, and then only the first can listen. */
    for (int attempts = 1; error == -FI_EADDRINUSE && attempts < ATTEMPTS; attempts++) {
        close_fabric(fabric);
        fabric = fabric_new(candidate, options);
        error = open_endpoint(fabric);
    }

    int err = error ? fabric_error(fabric, error, "open an endpoint") : MPI_SUCCESS;
    if (!err) err = learn_address(fabric, candidate);
    if (!err) err = packets_open(fabric);
    if (err)
        close_fabric(fabric);
    else
        *opened = fabric;
    return err;
}

/* `best` would not open, for the reason `failure`, unless that is 0. */
static void warn_of_second_best(const struct fabric *fabric, const struct candidate *best, int failure)
{
    static bool warned;
    int ports;
    const struct rdma_port *port = verbs_ports(&ports);
    const char *reason = failure ? error_story(failure) : verbs_diagnosis();
    bool on_sockets = fabric->traits->medium == MEDIUM_SOCKETS;

    if (job.local_rank || warned) return;
    warned = true;
    if (fabric->address.rxm_buffer && libfabric.short_of_locked_memory && !on_sockets)
        log_message("warning: %s has to make do with small buffers, which is slower\n%s", fabric->name, reason);
    if (getenv("FI_PROVIDER") || *settings.device) return;
    if (ports && on_sockets)
        log_message("warning: this node has the RDMA device %s, but falls back to %s, which is much slower\n%s",
                    port->device, fabric->name,
                    reason ? reason : "This libfabric has no provider for the device; see weft-info.");
    else if (best->traits != fabric->traits && best->traits->medium == MEDIUM_RDMA)
        log_message("warning: this node falls back to %s\n%s", fabric->name, reason);
}

static int open_best(const struct ofi_options *options, struct fabric **opened)
{
    struct fabric *fabric = NULL;
    struct candidate *candidates;
    int count, first_failure = provider_candidates(options->one_host, &candidates, &count);

    if (first_failure) return first_failure;
    for (int i = 0; i < count && !fabric; i++) {
        int err = open_candidate(&candidates[i], options, &fabric);
        if (!first_failure) first_failure = err;
    }
    if (fabric) warn_of_second_best(fabric, candidates, first_failure);
    provider_free_candidates(candidates, count);
    if (!fabric) return first_failure;
    *opened = fabric;
    return MPI_SUCCESS;
}

int ofi_open(const struct ofi_options *options, struct fabric **opened, struct ofi_address *address)
{
    pthread_mutex_lock(&opening_or_closing);
    int err = open_best(options, opened);
    pthread_mutex_unlock(&opening_or_closing);
    if (!err) *address = (*opened)->address;
    return err;
}

/* Either would otherwise open, and fail later: rxm locks its buffers when they are first used, and two processes that
 * wait to connect on different endpoints wait for ever. */
static int check_room_beside(const struct fabric *first)
{
    if (first->traits->connects_in_send) return fabric_error(first, FI_EOPNOTSUPP, "open a further endpoint");
    if (first->address.rxm_buffer && open_count >= libfabric.rxm_endpoints)
        return fabric_error(first, FI_ENOMEM, "lock the buffers of a further endpoint");
    return MPI_SUCCESS;
}

int ofi_open_beside(const struct fabric *first, const struct ofi_options *options, struct fabric **opened,
                    struct ofi_address *address)
{
    struct candidate same = {.info = first->info,
                             .traits = first->traits,
                             .device = first->address.device,
                             .network = first->address.network};

    pthread_mutex_lock(&opening_or_closing);
    int err = check_room_beside(first);
    if (!err) err = open_candidate(&same, options, opened);
    pthread_mutex_unlock(&opening_or_closing);
    if (!err) *address = (*opened)->address;
    return err;
}

void ofi_close(struct fabric *fabric)
{
    pthread_mutex_lock(&opening_or_closing);
    close_fabric(fabric);
    pthread_mutex_unlock(&opening_or_closing);
}

const char *ofi_name(const struct fabric *fabric)
{
    return fabric->name;
}

const struct ofi_abilities *ofi_abilities(const struct fabric *fabric)
{
    return &fabric->abilities;
}

static bool finish_failure(struct fabric *fabric)
{
    struct fi_cq_err_entry failure = {0};

    if (fi_cq_readerr(fabric->completions, &failure, 0) != 1) return false;

    /* A failure at the target of another's transfer has no context of ours. */
    struct posting *posting = failure.op_context;
    if (posting) posting->finish(fabric, posting, NULL, failure.err ? abs(failure.err) : FI_EOTHER);
    return true;
}

bool ofi_poll(struct fabric *fabric)
{
    struct fi_cq_tagged_entry completions[COMPLETIONS_AT_ONCE];

    packets_repost(fabric);
    bool resumed = links_are_stalled(fabric) && links_resume(fabric);
    ssize_t count = fi_cq_read(fabric->completions, completions, COMPLETIONS_AT_ONCE);
    if (unlikely(count == -FI_EAVAIL)) return finish_failure(fabric);
    if (count <= 0) {
        if (++fabric->empty_polls % EMPTY_POLLS_PER_WATCH == 0) watch(fabric);
        return resumed;
    }
    fabric->completion_count += count;
    for (ssize_t i = 0; i < count; i++) {
        struct posting *posting = completions[i].op_context;
        posting->finish(fabric, posting, &completions[i], 0);
    }
    return true;
}

bool ofi_is_sending(const struct fabric *fabric)
{
    return fabric->in_flight > 0;
}

bool ofi_needs_polling(const struct fabric *fabric)
{
    return fabric->in_flight > 0 || fabric->open_regions > 0 || links_are_stalled(fabric);
}
