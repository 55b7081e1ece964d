/* The judgements by which one network device is preferred to another. */
#pragma once

#include <hwloc.h>
#include <rdma/fabric.h>
#include <stdbool.h>
#include <sys/socket.h>

/* An IP address that is not link-local. */
bool address_is_routable(const struct sockaddr *address);

/* A container's or virtual machine's bridge, or a tunnel: it has an address, but not the way to the other nodes. */
bool interface_is_a_detour(const char *name);

/* The number by which opx is told its device: the "1" of "hfi1_1", or of "ib1", as some of its versions call that.
 * NULL for any other name. */
const char *opx_unit_of(const char *device);

/* 0 for a device on the processors of `binding`, and more the further up the topology the two meet. It is found by its
 * PCI address, if that is not NULL, or as an RDMA device or network interface. One that hwloc lacks is furthest. */
int device_distance(hwloc_topology_t topology, hwloc_const_cpuset_t binding, const char *name,
                    const struct fi_pci_attr *pci);

/* The index of the least distance. Successive turns take the equally near devices in rotation. */
int nearest_in_turn(const int *distances, int count, int turn);
