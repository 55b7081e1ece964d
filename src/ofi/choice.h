/* The judgements by which one network device is preferred to another. */
#pragma once

#include <hwloc.h>
#include <stdbool.h>
#include <sys/socket.h>

/* An IP address that is not link-local. */
bool address_is_routable(const struct sockaddr *address);

/* A container's or virtual machine's bridge, or a tunnel: it has an address, but not the way to the other nodes. */
bool interface_is_a_detour(const char *name);

/* 0 for a device on the processors of `binding`, and more the further up the topology the two meet. The device is an
 * RDMA device or a network interface, and one that hwloc does not know is furthest. */
int device_distance(hwloc_topology_t topology, hwloc_const_cpuset_t binding, const char *name);

/* The index of the least distance. Successive turns take the equally near devices in rotation. */
int nearest_in_turn(const int *distances, int count, int turn);
