#include "ofi/provider.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "ofi/library.h"

#include <string.h>

enum { RXM_PAYLOAD = (16 << 10) - 128, SOCKET_PAYLOAD = 64 << 10 };

/* In order of preference. The last stands for any other. */
static const struct provider_traits known[] = {
    {"cxi", 16 << 10, .atomics = true},
    {"opx", 8 << 10, .atomics = true},
    {"psm2", 16 << 10, .atomics = true},
    {"efa", 8 << 10, .atomics = false},
    {"verbs;ofi_rxm", RXM_PAYLOAD, .writes_need_a_read = true},
    {"tcp", SOCKET_PAYLOAD, .atomics = false},
    {"net", SOCKET_PAYLOAD, .atomics = false},
    {"tcp;ofi_rxm", SOCKET_PAYLOAD, .atomics = false},
    {"shm", 4000, .atomics = true, .one_host_only = true},
    {"", 8 << 10, .writes_need_a_read = true},
};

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

static bool is_ip(const struct fi_info *info)
{
    return info->addr_format == FI_SOCKADDR_IN || info->addr_format == FI_SOCKADDR_IN6;
}

static bool is_usable(const struct fi_info *info, bool one_host)
{
    const char *provider = info->fabric_attr->prov_name, *device = info->domain_attr->name;

    if (*settings.device) return !strcmp(settings.device, device);
    if (is_ip(info) && !strstr(provider, "verbs")) return one_host == !strcmp(device, "lo");
    return one_host || !traits_of(info)->one_host_only;
}

static struct candidate candidate_of(const struct fi_info *info)
{
    const struct provider_traits *traits = traits_of(info);
    struct fi_info *with_atomics = traits->atomics ? ask(FI_ATOMIC, info) : NULL;
    struct candidate candidate = {libfabric.dupinfo(with_atomics ? with_atomics : info), traits};

    libfabric.freeinfo(with_atomics);
    return candidate;
}

int provider_candidates(bool one_host, struct candidate **candidates, int *count)
{
    int err = libfabric_load();
    if (err) return err;

    struct fi_info *answers = ask(0, NULL);
    *candidates = NULL;
    *count = 0;
    for (const struct provider_traits *traits = known; traits < known + COUNT_OF(known); traits++) {
        for (const struct fi_info *info = answers; info; info = info->next) {
            if (traits_of(info) != traits || !is_usable(info, one_host)) continue;
            *candidates = memory_resize(*candidates, *count + 1, sizeof **candidates);
            (*candidates)[(*count)++] = candidate_of(info);
        }
    }
    libfabric.freeinfo(answers);
    if (*count) return MPI_SUCCESS;

    const char *wanted = getenv("FI_PROVIDER");
    return error_new(MPI_ERR_OTHER,
                     "libfabric has no usable provider (FI_PROVIDER is %s)\nweft-info lists those it has.",
                     wanted ? wanted : "not set");
}

void provider_free_candidates(struct candidate *candidates, int count)
{
    for (int i = 0; i < count; i++) libfabric.freeinfo(candidates[i].info);
    free(candidates);
}
