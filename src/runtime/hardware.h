/* This host's hardware, and where the calling thread is bound in it. hwloc first looks when one of these is called. */
#pragma once

#include <hwloc.h>
#include <stdbool.h>

/* Processors, caches and memory, but no devices. It lasts until the process ends. */
hwloc_topology_t hardware_topology(void);

/* A new topology that the caller destroys, with the PCI and network devices if they are wanted. */
hwloc_topology_t hardware_discover(bool with_devices);

/* The kinds of resource that this host has are numbered from the largest to the smallest, and named like
 * "hwloc://Package", "hwloc://NUMANode", "hwloc://L3Cache", "hwloc://Core" and "hwloc://PU". */
int hardware_kind_count(void);
const char *hardware_kind_name(int kind);
int hardware_kind_members(int kind);

/* The kind for a name in any case, with or without its "hwloc://", or for another of hwloc's names for it, such as
 * "socket". It is -1 if this host has none. */
int hardware_find_kind(const char *name);

/* The number on this host of the one resource of that kind that holds all of the binding, or -1 if it spans several. */
int hardware_instance(int kind);

/* Processors as "core 3", "cores 0-3,8" or "not bound". The caller frees it. */
char *hardware_describe(hwloc_topology_t topology, hwloc_const_cpuset_t processors);
