/* Reordering a Cartesian topology, so that each node gets a compact part of the grid. */
#pragma once

#include "coll/placement.h"
#include "object/topology.h"

/* For each point of the grid, the rank that is to take it. The placement has as many ranks. The caller frees the array,
 * which is NULL unless fewer edges then run between nodes than with the ranks in their order. */
int *tiling_of(const struct grid *grid, const struct placement *placement);
