#include "ofi/provider.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "ofi/choice.h"
#include "ofi/library.h"
#include "ofi/network.h"
#include "ofi/verbs.h"
#include "runtime/hardware.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <string.h>

/* In order of preference. The last stands for any other. */
static const struct provider_traits known[] = {
    {"cxi", MEDIUM_RDMA, 16 << 10, .atomics = true, .one_network = true, .works_unattended = true},
    {"opx", MEDIUM_RDMA, 8 << 10, .atomics = true, .picks_device = true},
    {"psm2", MEDIUM_RDMA, 16 << 10, .atomics = true, .connects_in_send = true},
    {"efa", MEDIUM_RDMA, 8 << 10, .hoards = true, .one_network = true, .registers_itself = true,
     .works_unattended = true},
    {"verbs;ofi_rxm", MEDIUM_RDMA, 0, .writes_need_a_read = true, .hoards = true, .works_unattended = true},
    {"tcp", MEDIUM_SOCKETS, SOCKET_PAYLOAD, .takes_data_ahead = true},
    {"net", MEDIUM_SOCKETS, SOCKET_PAYLOAD, .takes_data_ahead = true},
    {"tcp;ofi_rxm", MEDIUM_SOCKETS, SOCKET_PAYLOAD, .hoards = true},
    {"shm", MEDIUM_MEMORY, 4000, .atomics = true},
    /* After tcp, because it also runs on sockets, and slower. */
    {"psm3", MEDIUM_RDMA, 16 << 10, .atomics = true, .connects_in_send = true},
    {"", MEDIUM_SOCKETS, 8 << 10, .writes_need_a_read = true, .hoards = true},
};

enum drawback { DRAWBACK_IPV6 = 1, DRAWBACK_DETOUR = 2, DRAWBACK_NO_IP = 4, DRAWBACK_WRONG_REACH = 8 };

static const struct provider_traits *traits_of(const struct fi_info *info)
{
    const struct provider_traits *traits = known;

    while (*traits->name && strcmp(traits->name, info->fabric_attr->prov_name) != 0) traits++;
    return traits;
}

/* `like`, if not NULL, narrows the question to one provider and device, and suits it to that provider. */
static struct fi_info *ask(const struct candidate *like)
{
    struct fi_info *hints = libfabric.dupinfo(NULL), *answers = NULL;

    hints->caps = FI_TAGGED | FI_RMA;
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->tx_attr->op_flags = FI_COMPLETION; /* or opx reports no read, write or atomic, up to libfabric 2.0 */
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    if (like) {
        hints->addr_format = like->info->addr_format;
        hints->fabric_attr->prov_name = memory_format("%s", like->info->fabric_attr->prov_name);
        hints->domain_attr->name = memory_format("%s", like->info->domain_attr->name);
    }
    if (like && like->traits->atomics) {
        hints->caps |= FI_ATOMIC;
        hints->tx_attr->msg_order |= FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAW | FI_ORDER_ATOMIC_WAR;
    }
    if (like && like->traits->registers_itself) hints->domain_attr->mr_mode &= ~FI_MR_LOCAL;

    /* For the interface of 1.17, efa does without the RDMA of its older devices. */
    libfabric.getinfo(like ? MIN(libfabric.version(), FI_VERSION(1, 18)) : LIBFABRIC_INTERFACE, NULL, NULL, 0, hints,
                      &answers);
    libfabric.freeinfo(hints);
    return answers;
}

/* Gives the candidate a description of its own, which is the best that its provider has. */
static void settle(struct candidate *candidate)
{
    const struct provider_traits *traits = candidate->traits;
    struct fi_info *answers = traits->atomics || traits->registers_itself ? ask(candidate) : NULL, *better = answers;

    /* Not every provider heeds the device in a question. */
    while (better && strcmp(better->domain_attr->name, candidate->info->domain_attr->name) != 0) better = better->next;
    candidate->info = libfabric.dupinfo(better ? better : candidate->info);
    libfabric.freeinfo(answers);
    if (!traits->picks_device) candidate->device = candidate->info->domain_attr->name;

    /* opx leaves the kind of its address table open, and before libfabric 1.21 refuses to have it left open. */
    enum fi_av_type *table = &candidate->info->domain_attr->av_type;
    if (!strcmp(traits->name, "opx") && *table == FI_AV_UNSPEC && FI_VERSION_LT(libfabric.version(), FI_VERSION(1, 21)))
        *table = FI_AV_MAP;
}

/* ---- Which are usable ---- */

static bool is_wanted(const struct candidate *candidate)
{
    const struct fid_nic *nic = candidate->info->nic;
    const char *domain = candidate->info->domain_attr->name;

    if (!*settings.device || !strcmp(settings.device, domain)) return true;
    if (nic && nic->device_attr && nic->device_attr->name && !strcmp(settings.device, nic->device_attr->name))
        return true;

    /* opx of libfabric 1.17.0 lists one domain, which has no number. */
    const char *wanted = opx_unit_of(settings.device), *listed = opx_unit_of(domain);
    return candidate->traits->picks_device && wanted && (!listed || !strcmp(wanted, listed));
}

static bool is_local(const struct candidate *candidate)
{
    return candidate->traits->medium == MEDIUM_MEMORY || !strcmp(candidate->device, "lo");
}

static bool is_usable(const struct candidate *candidate)
{
    const struct ofi_network *network = &candidate->network;
    const char *suffix = strrchr(candidate->info->domain_attr->name, '-');

    if (suffix && !strcmp(suffix, "-xrc")) return false; /* the same device again, with another protocol */
    if (network_is_ip(network) && !address_is_routable(candidate->info->src_addr)) return false;
    if (network->family == AF_IB && network->link_layer == LINK_LAYER_ETHERNET) return false;
    return is_wanted(candidate) && !(is_local(candidate) && job.local_size < job.size);
}

static struct candidate candidate_of(struct fi_info *info, int position, bool one_host)
{
    struct candidate candidate = {info, traits_of(info), info->domain_attr->name, network_of(info), 0, position};

    if (candidate.traits->picks_device) candidate.device = *settings.device ? settings.device : "hfi1";
    if (candidate.network.family == AF_INET6) candidate.drawback |= DRAWBACK_IPV6;
    if (candidate.network.family == AF_IB) candidate.drawback |= DRAWBACK_NO_IP;
    if (interface_is_a_detour(candidate.device)) candidate.drawback |= DRAWBACK_DETOUR;
    if (candidate.traits->medium != MEDIUM_RDMA && is_local(&candidate) != one_host)
        candidate.drawback |= DRAWBACK_WRONG_REACH;
    return candidate;
}

/* ---- Which is best ---- */

static size_t speed_of(const struct candidate *candidate)
{
    const struct fid_nic *nic = candidate->info->nic;

    return nic && nic->link_attr ? nic->link_attr->speed : 0;
}

/* Among RDMA devices it goes by the networks and not by the devices' names, so that all nodes come to the same one. */
static int compare_networks(const struct candidate *a, const struct candidate *b)
{
    if (a->traits != b->traits) return a->traits < b->traits ? -1 : 1;
    if (a->drawback != b->drawback) return a->drawback - b->drawback;
    if (a->traits->medium != MEDIUM_RDMA || !(a->network.family || a->traits->one_network)) return 0;
    if (a->network.link_layer != b->network.link_layer) return b->network.link_layer - a->network.link_layer;
    if (speed_of(a) != speed_of(b)) return speed_of(a) > speed_of(b) ? -1 : 1;
    return network_compare_subnets(&a->network, a->info->src_addr, &b->network, b->info->src_addr);
}

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    int order = compare_networks(a, b);

    return order ? order : a->position - b->position;
}

/* Ranks spread only over devices that are known to reach each other. Separate InfiniBand fabrics usually have the same
 * prefix, so only an IP subnet proves that. */
static int count_equals(const struct candidate *candidates, int count)
{
    const struct provider_traits *traits = candidates->traits;
    int equals = 1;

    if (traits->medium != MEDIUM_RDMA || !(traits->one_network || network_is_ip(&candidates->network))) return 1;
    while (equals < count && !compare_networks(candidates, &candidates[equals])) equals++;
    return equals;
}

static const struct fi_pci_attr *pci_address_of(const struct candidate *candidate)
{
    const struct fid_nic *nic = candidate->info->nic;

    return nic && nic->bus_attr && nic->bus_attr->bus_type == FI_BUS_PCI ? &nic->bus_attr->attr.pci : NULL;
}

static void put_nearest_first(struct candidate *candidates, int equals)
{
    if (equals == 1) return;

    hwloc_topology_t topology = hardware_discover(true);
    hwloc_cpuset_t binding = hwloc_bitmap_alloc_full();
    int *distances = NEW_ARRAY(int, equals);
    hwloc_get_cpubind(topology, binding, HWLOC_CPUBIND_THREAD);
    for (int i = 0; i < equals; i++)
        distances[i] = device_distance(topology, binding, candidates[i].device, pci_address_of(&candidates[i]));

    struct candidate first = candidates[0], *nearest = &candidates[nearest_in_turn(distances, equals, job.local_rank)];
    candidates[0] = *nearest;
    *nearest = first;
    free(distances);
    hwloc_bitmap_free(binding);
    hwloc_topology_destroy(topology);
}

static bool is_listed(const struct candidate *candidates, int count, const struct candidate *other)
{
    for (int i = 0; i < count; i++)
        if (!strcmp(candidates[i].info->fabric_attr->prov_name, other->info->fabric_attr->prov_name) &&
            !strcmp(candidates[i].device, other->device))
            return true;
    return false;
}

static int refuse_for_lack_of_providers(void)
{
    const char *wanted = getenv("FI_PROVIDER"), *diagnosis = verbs_diagnosis();
    struct fi_info *all = NULL;
    char names[256] = "";

    libfabric.getinfo(LIBFABRIC_INTERFACE, NULL, NULL, FI_PROV_ATTR_ONLY, NULL, &all);
    for (const struct fi_info *info = all; info; info = info->next) {
        const char *name = info->fabric_attr->prov_name;
        size_t used = strlen(names);
        if (strncmp(name, "ofi_", 4) != 0 && strncmp(name, "off_", 4) != 0)
            snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", name);
    }
    libfabric.freeinfo(all);
    return error_new(MPI_ERR_OTHER,
                     "no provider of libfabric can serve this job, with FI_PROVIDER %s%.60s%s%.60s\n"
                     "This libfabric has %s; weft-info shows which work here.%s%s",
                     wanted ? "set to " : "unset", wanted ? wanted : "",
                     *settings.device ? " and WEFT_DEVICE set to " : "", settings.device, names, diagnosis ? "\n" : "",
                     diagnosis ? diagnosis : "");
}

int provider_candidates(bool one_host, struct candidate **candidates, int *count)
{
    int err = libfabric_load();
    if (err) return err;

    struct fi_info *answers = ask(NULL);
    struct candidate *list = NULL;
    int usable = 0;
    for (struct fi_info *info = answers; info; info = info->next) {
        list = memory_resize(list, usable + 1, sizeof *list);
        list[usable] = candidate_of(info, usable, one_host);
        usable += is_usable(&list[usable]);
    }
    if (usable) qsort(list, usable, sizeof *list, compare_candidates);

    *count = 0;
    for (int i = 0; i < usable; i++) {
        if (is_listed(list, *count, &list[i])) continue;
        list[*count] = list[i];
        settle(&list[(*count)++]);
    }
    libfabric.freeinfo(answers);
    if (!*count) {
        free(list);
        return refuse_for_lack_of_providers();
    }
    put_nearest_first(list, count_equals(list, *count));
    *candidates = list;
    return MPI_SUCCESS;
}

void provider_free_candidates(struct candidate *candidates, int count)
{
    for (int i = 0; i < count; i++) libfabric.freeinfo(candidates[i].info);
    free(candidates);
}
