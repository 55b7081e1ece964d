#include "ofi/choice.h"

#include "base/compiler.h"

#include <limits.h>
#include <netinet/in.h>
#include <string.h>

bool address_is_routable(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return !IN6_IS_ADDR_LINKLOCAL(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return address->sa_family == AF_INET;
}

/* By name, because a bridge that holds the host's real interface looks the same to the kernel as Docker's. */
bool interface_is_a_detour(const char *name)
{
    static const char *const prefixes[] = {"docker",  "br-",       "virbr", "veth", "cni", "podman", "lxc",   "lxd",
                                           "flannel", "cali",      "tun",   "tap",  "wg",  "vxlan",  "vmnet", "vbox",
                                           "zt",      "tailscale", "ppp",   "gre",  "sit", "kube"};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (!strncmp(name, prefixes[i], strlen(prefixes[i]))) return true;
    return false;
}

const char *opx_unit_of(const char *device)
{
    static const char *const prefixes[] = {"hfi1_", "ib"};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (strncmp(device, prefixes[i], strlen(prefixes[i])) != 0) continue;

        const char *unit = device + strlen(prefixes[i]);
        if (*unit && !unit[strspn(unit, "0123456789")]) return unit;
    }
    return NULL;
}

static hwloc_obj_t find_device(hwloc_topology_t topology, const char *name, const struct fi_pci_attr *pci)
{
    hwloc_obj_t device =
        pci ? hwloc_get_pcidev_by_busid(topology, pci->domain_id, pci->bus_id, pci->device_id, pci->function_id) : NULL;

    if (device) return device;
    while ((device = hwloc_get_next_osdev(topology, device)))
        if (device->name && !strcmp(device->name, name)) break;
    return device;
}

int device_distance(hwloc_topology_t topology, hwloc_const_cpuset_t binding, const char *name,
                    const struct fi_pci_attr *pci)
{
    hwloc_obj_t device = find_device(topology, name, pci);
    int distance = 0;

    if (!device) return INT_MAX;
    for (hwloc_obj_t home = hwloc_get_non_io_ancestor_obj(topology, device);
         home && !hwloc_bitmap_intersects(home->cpuset, binding); home = home->parent)
        distance++;
    return distance;
}

int nearest_in_turn(const int *distances, int count, int turn)
{
    int least = INT_MAX, ties = 0, index = 0;

    for (int i = 0; i < count; i++) least = MIN(least, distances[i]);
    for (int i = 0; i < count; i++) ties += distances[i] == least;
    for (turn %= ties; distances[index] != least || turn--;) index++;
    return index;
}
