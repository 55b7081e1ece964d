/* Opens and closes the endpoint, resolves peers, and reads the completion queue. */
#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/settings.h"
#include "ofi/fabric.h"
#include "ofi/library.h"
#include "ofi/verbs.h"
#include "runtime/runtime.h"

#include <limits.h>
#include <rdma/fi_cm.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

enum { COMPLETIONS_AT_ONCE = 16, EMPTY_POLLS_PER_WATCH = 16 };

static int explain(const struct fabric *fabric, int error_class, const char *what, int error, const char *cure)
{
    const char *diagnosis = fabric->traits->medium == MEDIUM_RDMA ? verbs_diagnosis() : NULL;

    if (diagnosis) cure = diagnosis;
    return error_new(error_class, "%s with %s: %s\n%s", what, fabric->name, libfabric.strerror(abs(error)), cure);
}

int fabric_error(const struct fabric *fabric, int error, const char *doing)
{
    char what[128];

    snprintf(what, sizeof what, "cannot %s", doing);
    return explain(fabric, abs(error) == FI_ENOMEM ? MPI_ERR_NO_MEM : MPI_ERR_OTHER, what, error,
                   "FI_LOG_LEVEL=warn makes libfabric say more.");
}

int fabric_lose(struct ofi_link *link, int error)
{
    struct fabric *fabric = link->fabric;
    char from[96], to[96], what[256];

    fi_av_straddr(fabric->peers, fabric->address.name, from, &(size_t){sizeof from});
    fi_av_straddr(fabric->peers, link->address->name, to, &(size_t){sizeof to});
    snprintf(what, sizeof what, "no way from %s to %s", from, to);

    int err = explain(fabric, MPI_ERR_PROC_ABORTED, what, error,
                      "Check that its node is up and that no firewall is between the two. WEFT_DEVICE "
                      "chooses another network, and WEFT_PEER_TIMEOUT how long to try.");
    fabric->options.lose(fabric->options.context, link, err);
    return err;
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

static int open_endpoint(struct fabric *fabric)
{
    struct fi_info *info = fabric->info;
    struct fi_cq_attr queue = {.format = FI_CQ_FORMAT_TAGGED, .size = info->tx_attr->size + info->rx_attr->size};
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
    return error ? fabric_error(fabric, error, "open an endpoint") : MPI_SUCCESS;
}

static int open_candidate(struct fabric *fabric, const struct candidate *candidate, const struct ofi_options *options)
{
    struct fi_info *info = libfabric.dupinfo(candidate->info);
    uint64_t after_writes = FI_ORDER_SAW | FI_ORDER_RAW | FI_ORDER_WAW;
    bool registers_locally = info->domain_attr->mr_mode & FI_MR_LOCAL;

    *fabric = (struct fabric){
        .info = info,
        .traits = candidate->traits,
        .options = *options,
        .abilities = {.writes_need_a_read = candidate->traits->writes_need_a_read,
                      .orders_writes = (info->tx_attr->msg_order & after_writes) == after_writes,
                      .bulk_by_read = registers_locally},
        .secret = fabric_random() & TAG_REST,
        .receives_free = info->rx_attr->size,
    };
    list_init(&fabric->links);
    list_init(&fabric->regions);
    list_init(&fabric->stalled_links);
    list_init(&fabric->spare_fragments);
    list_init(&fabric->abandoned_fragments);
    snprintf(fabric->name, sizeof fabric->name, "%s (%s)", info->fabric_attr->prov_name, info->domain_attr->name);

    int err = open_endpoint(fabric);
    if (err) return err;

    struct ofi_address *address = &fabric->address;
    address->secret = fabric->secret;
    address->packet_limit = options->packet_limit ? options->packet_limit : fabric->traits->packet_limit;
    address->packet_limit = MIN(address->packet_limit, info->ep_attr->max_msg_size - CACHE_LINE);
    snprintf(address->provider, sizeof address->provider, "%s", info->fabric_attr->prov_name);
    snprintf(address->device, sizeof address->device, "%s", info->domain_attr->name);
    int error = fi_getname(&fabric->endpoint->fid, address->name, &(size_t){sizeof address->name});
    return error ? fabric_error(fabric, error, "learn this process's address")
                 : packets_open(fabric, address->packet_limit);
}

static void warn_of_unused_device(const struct fabric *fabric, int failure)
{
    int ports;
    const struct rdma_port *port = verbs_ports(&ports);
    const char *reason = failure ? error_story(failure) : verbs_diagnosis();

    if (!ports || job.local_rank || getenv("FI_PROVIDER") || *settings.device) return;
    log_message("warning: this node has the RDMA device %s, but falls back to %s, which is much slower\n%s",
                port->device, fabric->name,
                reason ? reason : "This libfabric has no provider for the device; see weft-info.");
}

int ofi_open(const struct ofi_options *options, struct fabric **opened, struct ofi_address *address)
{
    struct fabric *fabric = NULL;
    struct candidate *candidates;
    int count, first_failure = provider_candidates(options->one_host, &candidates, &count);

    if (first_failure) return first_failure;
    for (int i = 0; i < count; i++) {
        fabric = NEW(struct fabric);
        int err = open_candidate(fabric, &candidates[i], options);
        if (!err) break;
        ofi_close(fabric);
        fabric = NULL;
        if (!first_failure) first_failure = err;
    }
    provider_free_candidates(candidates, count);
    if (!fabric) return first_failure;
    if (fabric->traits->medium == MEDIUM_SOCKETS) warn_of_unused_device(fabric, first_failure);
    *opened = fabric;
    *address = fabric->address;
    return MPI_SUCCESS;
}

void ofi_close(struct fabric *fabric)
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
    packets_free(fabric);
    libfabric.freeinfo(fabric->info);
    free(fabric);
}

const char *ofi_name(const struct fabric *fabric)
{
    return fabric->name;
}

const struct ofi_abilities *ofi_abilities(const struct fabric *fabric)
{
    return &fabric->abilities;
}

int ofi_check_reach(const struct ofi_address *own, const struct ofi_address *other, const char *whose)
{
    if (!strncmp(other->provider, own->provider, sizeof own->provider)) return MPI_SUCCESS;
    return error_new(
        MPI_ERR_OTHER,
        "%s uses the provider \"%.15s\" (%.19s), and this rank \"%s\" (%s)\nSet FI_PROVIDER to one that all "
        "nodes have, or see with weft-info what a node lacks.",
        whose, other->provider, other->device, own->provider, own->device);
}

int ofi_connect(struct fabric *fabric, struct ofi_link *link, const struct ofi_address *address)
{
    int err = ofi_check_reach(&fabric->address, address, "it");
    if (err) return err;

    int inserted = fi_av_insert(fabric->peers, address->name, 1, &link->handle, 0, NULL);
    if (inserted != 1) return fabric_error(fabric, inserted ? inserted : FI_EADDRNOTAVAIL, "resolve its address");
    link->secret = address->secret & TAG_REST;
    link->state = LINK_RESOLVED;
    link->fabric = fabric;
    link->address = address;
    list_append(&fabric->links, &link->connected);
    list_init(&link->transfers_waiting);
    list_init(&link->transfers_posted);
    return MPI_SUCCESS;
}

void ofi_disconnect(struct ofi_link *link, int error)
{
    packets_forget(link);
    if (link->state == LINK_UNUSED) return;
    link->state = LINK_UNUSED;
    transfers_abandon(link, error);
    watch_stop(link);
    list_remove(&link->connected);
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
    bool resumed = transfers_resume(fabric);
    ssize_t count = fi_cq_read(fabric->completions, completions, COMPLETIONS_AT_ONCE);
    if (unlikely(count == -FI_EAVAIL)) return finish_failure(fabric);
    if (count <= 0) {
        if (++fabric->empty_polls % EMPTY_POLLS_PER_WATCH == 0) watch_links(fabric);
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
    return fabric->in_flight > 0 || fabric->open_regions > 0;
}
