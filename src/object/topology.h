/* A communicator's virtual topology. It never changes, so duplicates share it. src/comm makes them. */
#pragma once

#include "base/object.h"

#include <mpi.h>

struct neighbours {
    int count;
    int *ranks;   /* in the standard's order; in a Cartesian topology some may be MPI_PROC_NULL */
    int *weights; /* NULL unless it is a weighted distributed graph */
};

struct topology {
    struct object object;
    int kind; /* MPI_CART, MPI_GRAPH or MPI_DIST_GRAPH */

    /* In a Cartesian topology, both hold for each dimension the neighbour below and then the one above. */
    struct neighbours in, out;

    struct grid {
        int dimensions;
        int *lengths, *periodic;
    } grid; /* of MPI_CART */

    struct graph {
        int nodes;
        int *ends, *edges; /* the edges of node i end before ends[i] */
    } graph;               /* of MPI_GRAPH */
};

static inline bool topology_is_cartesian(const struct topology *topology)
{
    return topology->kind == MPI_CART;
}
