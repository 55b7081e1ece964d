/* Making virtual topologies. Arguments have been checked, and are copied. */
#pragma once

#include "object/comm.h"
#include "object/topology.h"

/* Each is collective, and gives NULL in the processes that are left over. */
int cartesian_create(struct comm *comm, const struct grid *grid, bool reorders, struct comm **made);
int cartesian_slice(struct comm *comm, const int *kept, struct comm **made);
int graph_create(struct comm *comm, const struct graph *graph, struct comm **made);
int adjacent_graph_create(struct comm *comm, const struct neighbours *in, const struct neighbours *out,
                          struct comm **made);

/* The rank that cartesian_create gives this process when it reorders, or MPI_UNDEFINED. */
int cartesian_map(const struct comm *comm, const struct grid *grid);

/* Any edges of a distributed graph: `degrees[i]` of them lead from `sources[i]`. */
struct edges {
    int source_count;
    const int *sources, *degrees, *destinations, *weights;
    bool weighted;
};

int distributed_graph_create(struct comm *comm, const struct edges *edges, struct comm **made);

/* The number of points, or more than INT_MAX if it is larger than that. */
int64_t grid_size(const struct grid *grid);

void grid_coordinates(const struct grid *grid, int rank, int *coordinates);

/* The rank that is `distance` on from `rank` in one dimension, or MPI_PROC_NULL beyond an edge. */
int grid_shift(const struct grid *grid, int rank, int dimension, int64_t distance);

/* The neighbours of a node, which point into the graph. */
struct neighbours graph_neighbours(const struct graph *graph, int node);

/* Splits `number` into `count` factors in falling order, with the least gap between the first and the last, and
 * among such the larger small ones. */
void balanced_factors(int number, int count, int *factors);
