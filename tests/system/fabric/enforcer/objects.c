/* Opens the carrier's objects, and puts our operations into them. */
#include "enforcer.h"

#include <stdatomic.h>

/* ---- Names ---- */

static int get_name(struct fid *endpoint, void *bytes, size_t *length)
{
    struct adapter *adapter = endpoint->context;
    struct name name = name_of(&adapter->device);
    int error = adapter->real.names.getname(endpoint, &name.carrier, &(size_t){sizeof name.carrier});

    DEMAND(*length >= sizeof name);
    name.face.ip.sin_port = name.carrier.sin_port;
    memcpy(bytes, &name, *length = sizeof name);
    return error;
}

/* An address of another family is refused. One on another network is taken, and then never connects. */
static int insert_name(struct fid_av *table, const void *bytes, size_t count, fi_addr_t *peer, uint64_t flags,
                       void *context)
{
    struct adapter *adapter = ADAPTER_OF(table);
    const struct name *name = bytes;

    DEMAND(count == 1);
    if (name->face.ip.sin_family != name_of(&adapter->device).face.ip.sin_family) return 0;

    int inserted = adapter->real.addresses.insert(table, &name->carrier, 1, peer, flags, context);
    DEMAND(inserted == 1 && *peer < MOST_PEERS);
    adapter->peers[*peer] = name->network == adapter->device.network ? PEER_KNOWN : PEER_OUT_OF_REACH;
    return inserted;
}

static int remove_names(struct fid_av *table, fi_addr_t *peers, size_t count, uint64_t flags)
{
    struct adapter *adapter = ADAPTER_OF(table);

    for (size_t i = 0; i < count; i++) {
        DEMAND(adapter->peers[peers[i]] != PEER_ABSENT);
        adapter->peers[peers[i]] = PEER_ABSENT;
    }
    return adapter->real.addresses.remove(table, peers, count, flags);
}

static const char *print_name(struct fid_av *table, const void *bytes, char *text, size_t *length)
{
    const struct name *name = bytes;
    const struct sockaddr_in *shown = name->face.ip.sin_family == AF_INET ? &name->face.ip : &name->carrier;

    return ADAPTER_OF(table)->real.addresses.straddr(table, shown, text, length);
}

/* ---- Opening ---- */

static atomic_size_t open_endpoints;

static int open_table(struct fid_domain *domain, struct fi_av_attr *attributes, struct fid_av **table, void *context)
{
    struct adapter *adapter = ADAPTER_OF(domain);

    if (personality()->refuses_unspecified_table && attributes->type == FI_AV_UNSPEC) return -FI_EINVAL;

    int error = adapter->real.domain.av_open(domain, &(struct fi_av_attr){.type = FI_AV_TABLE}, table, adapter);
    if (error) return error;
    (*table)->fid.context = adapter; /* which the carrier forgets */
    INTERPOSE(adapter, addresses, (*table)->ops);
    adapter->ours.addresses.insert = insert_name;
    adapter->ours.addresses.remove = remove_names;
    adapter->ours.addresses.straddr = print_name;
    return 0;
}

static int open_queue(struct fid_domain *domain, struct fi_cq_attr *attributes, struct fid_cq **queue, void *context)
{
    struct adapter *adapter = ADAPTER_OF(domain);

    DEMAND(attributes->format == FI_CQ_FORMAT_TAGGED);
    DEMAND(!attributes->size || attributes->size >= personality()->least_completions);

    int error =
        adapter->real.domain.cq_open(domain, &(struct fi_cq_attr){.format = attributes->format}, queue, adapter);
    if (!error) completions_interpose(adapter->queue = *queue);
    return error;
}

static int close_endpoint(struct fid *endpoint)
{
    struct adapter *adapter = endpoint->context;

    DEMAND(!adapter->bound_regions);
    open_endpoints--;
    return adapter->real.endpoint_life.close(endpoint);
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **endpoint, void *context)
{
    if (open_endpoints == number_from("ENFORCER_ENDPOINTS", SIZE_MAX)) return -FI_EBUSY;

    struct adapter *adapter = ADAPTER_OF(domain);
    struct fi_info *carrier = carrier_info();
    int error = adapter->real.domain.endpoint(domain, carrier, endpoint, adapter);

    REAL(fi_freeinfo)(carrier);
    if (error) return error;
    if (getenv("ENFORCER_DEVICES"))
        fprintf(stderr, "enforcer: rank %zu opens %s%s\n", number_from("PMIX_RANK", 0), adapter->device.name,
                info->fabric_attr->api_version < personality()->rdma_interface ? " without RDMA" : "");
    open_endpoints++;
    adapter->op_flags = info->tx_attr->op_flags;
    INTERPOSE(adapter, endpoint_life, (*endpoint)->fid.ops);
    adapter->ours.endpoint_life.close = close_endpoint;
    INTERPOSE(adapter, names, (*endpoint)->cm);
    adapter->ours.names.getname = get_name;
    transfers_interpose(*endpoint);
    return 0;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain, void *context)
{
    struct adapter *adapter = ADAPTER_OF(fabric);
    struct fi_info *carrier = carrier_info();
    int error = adapter->real.fabric.domain(fabric, carrier, domain, adapter);

    REAL(fi_freeinfo)(carrier);
    if (error) return error;
    DEMAND(!strstr(info->domain_attr->name, "-xrc"));
    adapter->device = device_for(info);
    adapter->region_mode = info->domain_attr->mr_mode;
    INTERPOSE(adapter, domain, (*domain)->ops);
    adapter->ours.domain.av_open = open_table;
    adapter->ours.domain.cq_open = open_queue;
    adapter->ours.domain.endpoint = open_endpoint;
    regions_interpose(*domain);
    return 0;
}

static int close_fabric(struct fid *fabric)
{
    struct adapter *adapter = fabric->context;
    int error = adapter->real.fabric_life.close(fabric);

    DEMAND(!error);
    free(adapter);
    return 0;
}

EXPORTED int fi_fabric(struct fi_fabric_attr *attributes, struct fid_fabric **fabric, void *context)
{
    if (strcmp(attributes->prov_name, personality()->provider) != 0)
        return REAL(fi_fabric)(attributes, fabric, context);

    struct adapter *adapter = calloc(1, sizeof *adapter);
    struct fi_info *carrier = carrier_info();
    DEMAND(!REAL(fi_fabric)(carrier->fabric_attr, fabric, adapter));
    REAL(fi_freeinfo)(carrier);
    adapter->chance = number_from("PMIX_RANK", 0);
    INTERPOSE(adapter, fabric_life, (*fabric)->fid.ops);
    INTERPOSE(adapter, fabric, (*fabric)->ops);
    adapter->ours.fabric_life.close = close_fabric;
    adapter->ours.fabric.domain = open_domain;
    return 0;
}
