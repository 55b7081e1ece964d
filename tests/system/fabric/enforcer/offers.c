/* The node's devices, and what fi_getinfo says of them. */
#include "enforcer.h"

#include <arpa/inet.h>

#define LIBFABRIC_INTERFACE FI_VERSION(1, 17)

/* Devices are parted by spaces: NAME[,ADDRESS[,LAYER[,GIGABITS[,NETWORK]]]], where the address - is none, and the
 * network is a letter. The nth is on PCI bus n, counting from 1. */
static bool read_device(int index, struct device *device)
{
    const char *list = getenv("ENFORCER_DEVICES") ? getenv("ENFORCER_DEVICES") : personality()->devices;

    for (int i = 0; i < index && list; i++) list = strchr(list + 1, ' ');
    *device = (struct device){.address = "-", .gigabits = 100, .network = 'a', .index = index};
    return list && sscanf(list, " %23[^, ],%15[^, ],%15[^, ],%u,%c", device->name, device->address, /* NOLINT */
                          device->layer, &device->gigabits, &device->network) > 0;
}

struct device device_for(const struct fi_info *info)
{
    struct device device;

    if (personality()->ignores_hints) {
        DEMAND(read_device((int)number_from("FI_OPX_HFI_SELECT", 0), &device));
        return device;
    }
    for (int i = 0;; i++) {
        DEMAND(read_device(i, &device));
        if (!strncmp(device.name, info->domain_attr->name, strlen(device.name))) return device;
    }
}

/* verbs gives a port without an IP address its GID, which has the same prefix on most fabrics. */
struct name name_of(const struct device *device)
{
    struct name name = {.network = device->network};

    if (personality()->address_format != FI_SOCKADDR_IN) return name;
    name.face.ip.sin_family = inet_pton(AF_INET, device->address, &name.face.ip.sin_addr) ? AF_INET : AF_IB;
    if (name.face.ip.sin_family == AF_IB) inet_pton(AF_INET6, "fe80::1", &name.face.gid.sin6_addr);
    return name;
}

struct fi_info *carrier_info(void)
{
    struct fi_info *hints = REAL(fi_dupinfo)(NULL), *answers = NULL;

    hints->caps = FI_TAGGED | FI_RMA | (personality()->atomic_items ? FI_ATOMIC : 0);
    hints->addr_format = FI_SOCKADDR_IN;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->fabric_attr->prov_name = strdup("tcp;ofi_rxm");
    DEMAND(!REAL(fi_getinfo)(LIBFABRIC_INTERFACE, "127.0.0.1", NULL, FI_SOURCE, hints, &answers));
    REAL(fi_freeinfo)(hints);
    return answers;
}

static int close_nic(struct fid *fid)
{
    free(fid);
    return 0;
}

struct nic {
    struct fid_nic face;
    struct fi_device_attr device_attr;
    struct fi_bus_attr bus_attr;
    struct fi_link_attr link_attr;
    struct device device;
};

static struct fid_nic *nic_of(const struct device *device);

static int duplicate_nic(struct fid *fid, int command, void *copy)
{
    DEMAND(command == FI_DUP);
    *(struct fid_nic **)copy = nic_of(&((struct nic *)fid)->device);
    return 0;
}

static struct fid_nic *nic_of(const struct device *device)
{
    static struct fi_ops operations = {sizeof operations, close_nic, .control = duplicate_nic};
    struct nic *nic = malloc(sizeof *nic);

    *nic = (struct nic){{{FI_CLASS_NIC, NULL, &operations}, &nic->device_attr, &nic->bus_attr, &nic->link_attr, NULL},
                        .device_attr = {.name = nic->device.name},
                        .link_attr = {.speed = device->gigabits * (size_t)1e9, .network_type = nic->device.layer},
                        .device = *device};
    if (personality()->lists_pci)
        nic->bus_attr = (struct fi_bus_attr){FI_BUS_PCI, .attr.pci.bus_id = device->index + 1};
    return &nic->face;
}

static struct fi_info *offer(const struct device *device, const char *suffix, const struct fi_info *hints)
{
    const struct personality *played = personality();
    struct fi_info *info = REAL(fi_dupinfo)(NULL);
    struct name name = name_of(device);

    info->caps = hints->caps;
    info->mode = played->mode;
    info->addr_format = name.face.ip.sin_family == AF_IB ? FI_SOCKADDR_IB : played->address_format;
    info->src_addr = memcpy(malloc(sizeof name), &name, info->src_addrlen = sizeof name);
    info->fabric_attr->prov_name = strdup(played->provider);
    if (played->domain_prefix) {
        DEMAND(asprintf(&info->domain_attr->name, "%s%d", played->domain_prefix, device->index) > 0);
    } else {
        DEMAND(asprintf(&info->domain_attr->name, "%s%s", device->name, suffix ? suffix : "") > 0);
        info->nic = nic_of(device);
    }
    info->domain_attr->av_type = hints->domain_attr->av_type;
    info->domain_attr->mr_mode = played->region_mode;
    if (played->takes_local_regions) info->domain_attr->mr_mode |= hints->domain_attr->mr_mode & FI_MR_LOCAL;
    info->ep_attr->max_msg_size = largest_message();
    info->tx_attr->op_flags = hints->tx_attr->op_flags;
    info->tx_attr->inject_size = played->inject_size;
    info->tx_attr->size = info->rx_attr->size = played->queue_size;
    info->tx_attr->msg_order = info->rx_attr->msg_order = played->order;
    return info;
}

static bool suits(const struct fi_info *hints)
{
    const struct personality *played = personality();
    const char *provider = hints->fabric_attr->prov_name;

    return (!provider || !strcmp(provider, played->provider)) && !(played->mode & ~hints->mode) &&
           !(played->region_mode & ~hints->domain_attr->mr_mode) &&
           (played->ignores_hints || !(hints->tx_attr->msg_order & ~played->order)) &&
           (played->atomic_items || !(hints->caps & FI_ATOMIC));
}

static struct fi_info **add_if_asked_for(struct fi_info **end, struct fi_info *info, const struct fi_info *hints)
{
    const char *domain = hints->domain_attr->name;

    if (domain && !personality()->ignores_hints && strcmp(domain, info->domain_attr->name) != 0) {
        REAL(fi_freeinfo)(info);
        return end;
    }
    *end = info;
    return &info->next;
}

/* FI_PROVIDER=tcp, which the carrier needs, gives the personality alone. Unset, the real providers follow it. */
EXPORTED int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                        const struct fi_info *hints, struct fi_info **answers)
{
    bool lists_xrc = personality()->lists_xrc && number_from("FI_OFI_RXM_USE_SRX", 0);
    struct fi_info **end = answers;
    struct device device;

    *answers = NULL;
    if (version > personality()->version) return -FI_ENOSYS;
    for (int i = 0; hints && suits(hints) && read_device(i, &device); i++) {
        end = add_if_asked_for(end, offer(&device, personality()->domain_suffix, hints), hints);
        if (lists_xrc) end = add_if_asked_for(end, offer(&device, "-xrc", hints), hints);
    }
    for (struct fi_info *info = *answers; info; info = info->next) info->fabric_attr->api_version = version;
    if (!hints || !getenv("FI_PROVIDER")) REAL(fi_getinfo)(version, node, service, flags, hints, end);
    return *answers ? 0 : -FI_ENODATA;
}
