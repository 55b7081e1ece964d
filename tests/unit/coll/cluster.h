/* A model of a cluster, on which the schedules of an imagined job are given a simulated time. docs/collectives.md
 * states it. */
#pragma once

#include "world.h"

/* Microseconds from when all ranks of the world that was entered last begin until the last has finished. */
double cluster_time(const struct world *world);
