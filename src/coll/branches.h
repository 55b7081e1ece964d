/* The trees along which the ranks of a big node hand data on in their arena. Rank 0 is the root of both, and its own
 * parent. */
#pragma once

#include <hwloc.h>
#include <sched.h>
#include <stdint.h>

/* The most children that a rank has within one core, cache, NUMA node or socket. */
enum { BRANCHES = 8 };

/* Exactly one edge leaves each part of the hardware that has ranks, but for those that have rank 0. */
void branches_by_hardware(hwloc_topology_t hardware, const cpu_set_t *bindings, int size, int16_t *parents);

/* Follows tree.h, two levels at a time. A rank combines the operands from its own up to `ends[rank]`. */
void branches_by_rank(int size, int16_t *parents, int16_t *ends);
