#include "ofi/network.h"

#include "base/error.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { GID_PREFIX_BITS = 64 };

/* The part of a socket address that names the host, padded with zeros. */
struct host {
    uint8_t bytes[16];
};

static struct host host_of(int family, const void *address)
{
    struct host host = {0};

    if (family == AF_INET) memcpy(&host, &((const struct sockaddr_in *)address)->sin_addr, sizeof(struct in_addr));
    if (family == AF_INET6 || family == AF_IB) /* which has its GID in the same place */
        memcpy(&host, &((const struct sockaddr_in6 *)address)->sin6_addr, sizeof host);
    return host;
}

static int compare_prefixes(struct host a, struct host b, int bits)
{
    for (size_t i = 0; i < sizeof a && bits > 0; i++, bits -= 8) {
        int mask = 0xff00 >> MIN(bits, 8), order = (a.bytes[i] & mask) - (b.bytes[i] & mask);
        if (order) return order;
    }
    return 0;
}

/* The prefix length of an interface of this node that has the address, or with `or_subnet`, whose subnet has it. -1
 * when there is none. */
static int find_interface(int family, struct host host, bool or_subnet)
{
    struct ifaddrs *all;
    int found = -1;

    if (getifaddrs(&all)) return -1;
    for (const struct ifaddrs *one = all; one && found < 0; one = one->ifa_next) {
        if (!one->ifa_addr || !one->ifa_netmask || one->ifa_addr->sa_family != family) continue;

        struct host mask = host_of(family, one->ifa_netmask);
        int bits = 0;
        for (size_t i = 0; i < sizeof mask; i++) bits += __builtin_popcount(mask.bytes[i]);
        if (!compare_prefixes(host_of(family, one->ifa_addr), host, or_subnet ? bits : 8 * (int)sizeof host))
            found = bits;
    }
    freeifaddrs(all);
    return found;
}

struct ofi_network network_of(const struct fi_info *info)
{
    const char *layer = info->nic && info->nic->link_attr ? info->nic->link_attr->network_type : NULL;
    struct ofi_network network = {0};

    if (layer && !strcmp(layer, "InfiniBand")) network.link_layer = LINK_LAYER_INFINIBAND;
    if (layer && !strcmp(layer, "Ethernet")) network.link_layer = LINK_LAYER_ETHERNET;
    if (!info->src_addr) return network;
    if (info->addr_format == FI_SOCKADDR_IN) network.family = AF_INET;
    if (info->addr_format == FI_SOCKADDR_IN6) network.family = AF_INET6;
    if (info->addr_format == FI_SOCKADDR_IB) network.family = AF_IB, network.prefix_bits = GID_PREFIX_BITS;
    if (network_is_ip(&network)) {
        int bits = find_interface(network.family, host_of(network.family, info->src_addr), false);
        network.prefix_bits = bits >= 0 ? bits : 8 * (int)sizeof(struct host);
    }
    return network;
}

int network_compare_subnets(const struct ofi_network *a, const void *a_address, const struct ofi_network *b,
                            const void *b_address)
{
    if (a->family != b->family) return a->family - b->family;
    return compare_prefixes(host_of(a->family, a_address), host_of(b->family, b_address),
                            MIN(a->prefix_bits, b->prefix_bits));
}

/* ---- Reach ---- */

enum route { ROUTE_NONE, ROUTE_BY_OUR_DEVICE, ROUTE_BY_ANOTHER };

/* Connecting a datagram socket sends nothing: it only asks the kernel's routes. Those that are for one source address
 * show only to a socket that is `bound` to it. */
static enum route route_to(const struct ofi_address *own, const struct ofi_address *other, bool bound)
{
    int family = own->network.family, asker = socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in6 source; /* IPv4 has its port in the same place */

    if (asker < 0) return ROUTE_BY_OUR_DEVICE;
    memcpy(&source, &own->name, sizeof source);
    source.sin6_port = 0;
    if (bound) (void)!bind(asker, (struct sockaddr *)&source, sizeof source);

    bool exists = !connect(asker, (const struct sockaddr *)&other->name, sizeof source);
    getsockname(asker, (struct sockaddr *)&source, &(socklen_t){sizeof source});
    close(asker);
    if (!exists) return ROUTE_NONE;
    return compare_prefixes(host_of(family, &source), host_of(family, &own->name), 8 * sizeof(struct host))
               ? ROUTE_BY_ANOTHER
               : ROUTE_BY_OUR_DEVICE;
}

/* Ethernet is often routed between racks, so there another subnet is wrong only if it has no route, or for RDMA, if it
 * is the one of another port of ours. Only verbs says which link layer it has. */
static bool reaches(const struct ofi_address *own, const struct ofi_address *other)
{
    const struct ofi_network *ours = &own->network, *theirs = &other->network;

    if (ours->family != theirs->family || (ours->family && ours->link_layer != theirs->link_layer)) return false;
    if (!network_compare_subnets(ours, &own->name, theirs, &other->name)) return true;
    if (!network_is_ip(ours)) return false;
    if (ours->link_layer == LINK_LAYER_INFINIBAND) return route_to(own, other, false) == ROUTE_BY_OUR_DEVICE;
    if (ours->link_layer == LINK_LAYER_ETHERNET &&
        find_interface(ours->family, host_of(ours->family, &other->name), true) >= 0)
        return false;
    return route_to(own, other, true) != ROUTE_NONE;
}

struct description {
    char text[128];
};

static struct description describe(const struct ofi_address *address)
{
    static const char *const layers[] = {"", "Ethernet, ", "InfiniBand, "};
    const struct ofi_network *network = &address->network;
    struct host host = host_of(network->family, &address->name);
    char number[INET6_ADDRSTRLEN] = "";
    struct description description;

    inet_ntop(network->family == AF_INET ? AF_INET : AF_INET6, &host, number, sizeof number);
    snprintf(description.text, sizeof description.text, "%.*s (%s%s%s/%d)", (int)sizeof address->device,
             address->device, layers[network->link_layer % COUNT_OF(layers)],
             network_is_ip(network) ? "" : "no IP address, ", number, network->prefix_bits);
    return description;
}

int ofi_check_reach(const struct ofi_address *own, const struct ofi_address *other, const char *whose)
{
    if (strncmp(other->provider, own->provider, sizeof own->provider) != 0)
        return error_new(MPI_ERR_OTHER,
                         "%s uses the provider \"%.*s\" (%.*s), and this rank \"%s\" (%s)\nSet FI_PROVIDER to one that "
                         "all nodes have, or see with weft-info what a node lacks.",
                         whose, (int)sizeof other->provider, other->provider, (int)sizeof other->device, other->device,
                         own->provider, own->device);
    if (!reaches(own, other))
        return error_new(MPI_ERR_OTHER,
                         "%s uses the device %s, which this rank's %s does not reach\nSet WEFT_DEVICE on each node to "
                         "devices of one network; weft-info lists what a node has.",
                         whose, describe(other).text, describe(own).text);
    if (own->rxm_buffer != other->rxm_buffer)
        return error_new(MPI_ERR_OTHER,
                         "%s has buffers of %u bytes in %s, and this rank of %u\nGive all ranks the same locked-memory "
                         "limit (`ulimit -l`), and the same FI_OFI_RXM_BUFFER_SIZE.",
                         whose, other->rxm_buffer, own->provider, own->rxm_buffer);
    return MPI_SUCCESS;
}
