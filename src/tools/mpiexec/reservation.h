/* The cores that jobs on this host have taken. A reservation is the name of an abstract Unix socket, so it holds among
 * all users, leaves no file, and ends with mpiexec however that ends. */
#pragma once

#include <hwloc.h>
#include <stdbool.h>

/* All the cores that have any of these processors, or none of them. */
bool reservation_add(hwloc_topology_t topology, hwloc_const_cpuset_t processors);

void reservations_cancel(void);
