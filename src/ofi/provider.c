#include "ofi/provider.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "ofi/choice.h"
#include "ofi/library.h"
#include "ofi/verbs.h"
#include "runtime/hardware.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <string.h>

enum { RXM_PAYLOAD = (16 << 10) - 128, SOCKET_PAYLOAD = 64 << 10 };

/* In order of preference. The last stands for any other. */
static const struct provider_traits known[] = {
    {"cxi", MEDIUM_RDMA, 16 << 10, .atomics = true},
    {"opx", MEDIUM_RDMA, 8 << 10, .atomics = true},
    {"psm2", MEDIUM_RDMA, 16 << 10, .atomics = true},
    {"efa", MEDIUM_RDMA, 8 << 10, .atomics = false},
    {"verbs;ofi_rxm", MEDIUM_RDMA, RXM_PAYLOAD, .writes_need_a_read = true},
    {"tcp", MEDIUM_SOCKETS, SOCKET_PAYLOAD, .atomics = false},
    {"net", MEDIUM_SOCKETS, SOCKET_PAYLOAD, .atomics = false},
    {"tcp;ofi_rxm", MEDIUM_SOCKETS, SOCKET_PAYLOAD, .atomics = false},
    {"shm", MEDIUM_MEMORY, 4000, .atomics = true},
    {"psm3", MEDIUM_RDMA, 16 << 10, .atomics = true}, /* after tcp, because it also runs on sockets, and slower */
    {"", MEDIUM_SOCKETS, 8 << 10, .writes_need_a_read = true},
};

enum drawback { DRAWBACK_NONE, DRAWBACK_IPV6, DRAWBACK_DETOUR, DRAWBACK_WRONG_REACH = 4, DRAWBACK_UNUSABLE = 8 };

static const struct provider_traits *traits_of(const struct fi_info *info)
{
    const struct provider_traits *traits = known;

    while (*traits->name && strcmp(traits->name, info->fabric_attr->prov_name) != 0) traits++;
    return traits;
}

/* `like`, if not NULL, narrows the question to one provider and device. */
static struct fi_info *ask(uint64_t extra_capabilities, const struct fi_info *like)
{
    struct fi_info *hints = libfabric.dupinfo(NULL), *answers = NULL;

    hints->caps = FI_TAGGED | FI_RMA | extra_capabilities;
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    if (extra_capabilities & FI_ATOMIC)
        hints->tx_attr->msg_order |= FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAW | FI_ORDER_ATOMIC_WAR;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    if (like) {
        hints->addr_format = like->addr_format;
        hints->fabric_attr->prov_name = memory_format("%s", like->fabric_attr->prov_name);
        hints->domain_attr->name = memory_format("%s", like->domain_attr->name);
    }
    libfabric.getinfo(LIBFABRIC_INTERFACE, NULL, NULL, 0, hints, &answers);
    libfabric.freeinfo(hints);
    return answers;
}

static int drawback_of(const struct fi_info *info, bool one_host)
{
    const char *device = info->domain_attr->name;
    enum medium medium = traits_of(info)->medium;
    bool is_ip = info->src_addr && (info->addr_format == FI_SOCKADDR_IN || info->addr_format == FI_SOCKADDR_IN6);
    bool is_local = medium == MEDIUM_MEMORY || !strcmp(device, "lo");

    if (*settings.device && strcmp(settings.device, device) != 0) return DRAWBACK_UNUSABLE;
    if (is_ip && !address_is_routable(info->src_addr)) return DRAWBACK_UNUSABLE;
    if (is_local && job.local_size < job.size) return DRAWBACK_UNUSABLE;
    return (info->addr_format == FI_SOCKADDR_IN6 ? DRAWBACK_IPV6 : 0) |
           (interface_is_a_detour(device) ? DRAWBACK_DETOUR : 0) |
           (medium != MEDIUM_RDMA && is_local != one_host ? DRAWBACK_WRONG_REACH : 0);
}

static bool is_listed(const struct candidate *candidates, int count, const struct fi_info *info)
{
    for (int i = 0; i < count; i++)
        if (!strcmp(candidates[i].info->fabric_attr->prov_name, info->fabric_attr->prov_name) &&
            !strcmp(candidates[i].info->domain_attr->name, info->domain_attr->name))
            return true;
    return false;
}

static struct candidate candidate_of(const struct fi_info *info, int drawback)
{
    const struct provider_traits *traits = traits_of(info);
    struct fi_info *with_atomics = traits->atomics ? ask(FI_ATOMIC, info) : NULL;
    struct candidate candidate = {libfabric.dupinfo(with_atomics ? with_atomics : info), traits, drawback};

    libfabric.freeinfo(with_atomics);
    return candidate;
}

/* Only among RDMA devices: a host's other interfaces are usually on different networks. */
static void put_nearest_first(struct candidate *candidates, int count)
{
    int equals = 1;

    while (equals < count && candidates[equals].traits == candidates->traits &&
           candidates[equals].drawback == candidates->drawback)
        equals++;
    if (equals == 1 || candidates->traits->medium != MEDIUM_RDMA) return;

    hwloc_topology_t topology = hardware_discover(true);
    hwloc_cpuset_t binding = hwloc_bitmap_alloc_full();
    int *distances = NEW_ARRAY(int, equals);
    hwloc_get_cpubind(topology, binding, HWLOC_CPUBIND_THREAD);
    for (int i = 0; i < equals; i++)
        distances[i] = device_distance(topology, binding, candidates[i].info->domain_attr->name);

    struct candidate first = candidates[0], *nearest = &candidates[nearest_in_turn(distances, equals, job.local_rank)];
    candidates[0] = *nearest;
    *nearest = first;
    free(distances);
    hwloc_bitmap_free(binding);
    hwloc_topology_destroy(topology);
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

    struct fi_info *answers = ask(0, NULL);
    *candidates = NULL;
    *count = 0;
    for (const struct provider_traits *traits = known; traits < known + COUNT_OF(known); traits++) {
        for (int drawback = DRAWBACK_NONE; drawback < DRAWBACK_UNUSABLE; drawback++) {
            for (const struct fi_info *info = answers; info; info = info->next) {
                if (traits_of(info) != traits || drawback_of(info, one_host) != drawback ||
                    is_listed(*candidates, *count, info))
                    continue;
                *candidates = memory_resize(*candidates, *count + 1, sizeof **candidates);
                (*candidates)[(*count)++] = candidate_of(info, drawback);
            }
        }
    }
    libfabric.freeinfo(answers);
    if (!*count) return refuse_for_lack_of_providers();
    put_nearest_first(*candidates, *count);
    return MPI_SUCCESS;
}

void provider_free_candidates(struct candidate *candidates, int count)
{
    for (int i = 0; i < count; i++) libfabric.freeinfo(candidates[i].info);
    free(candidates);
}
