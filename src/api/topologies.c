#include "comm/topologies.h"

#include "api/results.h"
#include "base/memory.h"
#include "comm/hints.h"

#include <limits.h>

static int check_topology(MPI_Comm handle, int kind, struct comm **comm)
{
    int err = check_comm(handle, comm);

    if (err || ((*comm)->topology && (*comm)->topology->kind == kind)) return err;
    return error_new(MPI_ERR_TOPOLOGY, "comm has no %s topology",
                     kind == MPI_CART    ? "Cartesian"
                     : kind == MPI_GRAPH ? "graph"
                                         : "distributed graph");
}

/* Fills as much of the user's array as there is room for. */
static int deliver(const int *values, int count, int *array, int room, const char *argument)
{
    if (room < 0) return error_new(MPI_ERR_ARG, "the length of %s is %d, and may not be negative", argument, room);

    int err = check_array(array, MIN(count, room), argument);
    for (int i = 0; i < MIN(count, room) && !err; i++) array[i] = values[i];
    return err;
}

static int check_ranks(const struct comm *comm, const int *ranks, int count, const char *argument)
{
    int err = check_array(ranks, count, argument);

    for (int i = 0; i < count && !err; i++)
        if (ranks[i] < 0 || ranks[i] >= comm->size)
            err = error_new(MPI_ERR_RANK, "%s[%d] is %d, but the ranks are 0 to %d", argument, i, ranks[i],
                            comm->size - 1);
    return err;
}

static int check_at_least(const int *values, int count, int least, int error_class, const char *argument)
{
    int err = check_array(values, count, argument);

    for (int i = 0; i < count && !err; i++)
        if (values[i] < least)
            err = error_new(error_class, "%s[%d] is %d, and must be at least %d", argument, i, values[i], least);
    return err;
}

int api_topo_test(MPI_Comm handle, int *status)
{
    struct comm *comm;
    int err = check_comm(handle, &comm);

    if (!err) *status = comm->topology ? comm->topology->kind : MPI_UNDEFINED;
    return err;
}

int api_dims_create(int nodes, int dimensions, int lengths[])
{
    int rest = nodes, open = 0;
    int err = nodes > 0 ? MPI_SUCCESS : error_new(MPI_ERR_ARG, "nnodes is %d, and must be positive", nodes);

    if (!err) err = check_not_negative(dimensions, MPI_ERR_DIMS, "ndims");
    if (!err) err = check_at_least(lengths, dimensions, 0, MPI_ERR_DIMS, "dims");
    if (err) return err;
    for (int i = 0; i < dimensions; i++) {
        if (lengths[i] && rest % lengths[i])
            return error_new(MPI_ERR_DIMS, "nnodes is %d, which the given dims do not divide", nodes);
        open += !lengths[i];
        rest /= MAX(lengths[i], 1);
    }
    if (!open && rest > 1)
        return error_new(MPI_ERR_DIMS, "nnodes is %d, but the given dims make %d", nodes, nodes / rest);

    int *factors = NEW_ARRAY(int, open);
    balanced_factors(rest, open, factors);
    for (int i = 0, next = 0; i < dimensions; i++)
        if (!lengths[i]) lengths[i] = factors[next++];
    free(factors);
    return MPI_SUCCESS;
}

static int check_grid(MPI_Comm handle, const struct grid *grid, struct comm **comm)
{
    int err = check_intracomm(handle, comm);

    if (!err) err = check_not_negative(grid->dimensions, MPI_ERR_DIMS, "ndims");
    if (!err) err = check_at_least(grid->lengths, grid->dimensions, 1, MPI_ERR_DIMS, "dims");
    if (!err) err = check_array(grid->periodic, grid->dimensions, "periods");
    if (err || grid_size(grid) <= (*comm)->size) return err;
    return error_new(MPI_ERR_ARG, "the grid has more points than comm's %d processes", (*comm)->size);
}

int api_cart_create(MPI_Comm handle, int dimensions, const int lengths[], const int periods[], int reorder,
                    MPI_Comm *result)
{
    struct grid grid = {dimensions, (int *)lengths, (int *)periods};
    struct comm *comm, *made = NULL;
    int err = check_grid(handle, &grid, &comm);

    if (!err) err = cartesian_create(comm, &grid, reorder, &made);
    *result = comm_handle(made);
    return err;
}

int api_cart_map(MPI_Comm handle, int dimensions, const int lengths[], const int periods[], int *rank)
{
    struct grid grid = {dimensions, (int *)lengths, (int *)periods};
    struct comm *comm;
    int err = check_grid(handle, &grid, &comm);

    if (!err) *rank = cartesian_map(comm, &grid);
    return err;
}

int api_cart_sub(MPI_Comm handle, const int kept[], MPI_Comm *result)
{
    struct comm *comm, *made = NULL;
    int err = check_topology(handle, MPI_CART, &comm);

    if (!err) err = check_array(kept, comm->topology->grid.dimensions, "remain_dims");
    if (!err) err = cartesian_slice(comm, kept, &made);
    *result = comm_handle(made);
    return err;
}

int api_cartdim_get(MPI_Comm handle, int *dimensions)
{
    struct comm *comm;
    int err = check_topology(handle, MPI_CART, &comm);

    if (!err) *dimensions = comm->topology->grid.dimensions;
    return err;
}

int api_cart_coords(MPI_Comm handle, int rank, int room, int coordinates[])
{
    struct comm *comm;
    int err = check_topology(handle, MPI_CART, &comm);

    if (!err) err = check_rank(comm, rank, MPI_ERR_RANK, "rank");
    if (err) return err;

    const struct grid *grid = &comm->topology->grid;
    if (room < grid->dimensions)
        return error_new(MPI_ERR_ARG, "maxdims is %d, but the grid has %d dimensions", room, grid->dimensions);
    err = check_array(coordinates, grid->dimensions, "coords");
    if (!err) grid_coordinates(grid, rank, coordinates);
    return err;
}

int api_cart_get(MPI_Comm handle, int room, int lengths[], int periods[], int coordinates[])
{
    struct comm *comm;
    int err = check_topology(handle, MPI_CART, &comm);

    if (err) return err;

    const struct grid *grid = &comm->topology->grid;
    err = api_cart_coords(handle, comm->rank, room, coordinates);
    if (!err) err = deliver(grid->lengths, grid->dimensions, lengths, room, "dims");
    return err ? err : deliver(grid->periodic, grid->dimensions, periods, room, "periods");
}

int api_cart_rank(MPI_Comm handle, const int coordinates[], int *rank)
{
    struct comm *comm;
    int err = check_topology(handle, MPI_CART, &comm);

    if (!err) err = check_array(coordinates, comm->topology->grid.dimensions, "coords");
    if (err) return err;

    const struct grid *grid = &comm->topology->grid;
    *rank = 0;
    for (int i = 0; i < grid->dimensions; i++) {
        *rank = grid_shift(grid, *rank, i, coordinates[i]);
        if (*rank == MPI_PROC_NULL)
            return error_new(MPI_ERR_ARG, "coords[%d] is %d, but that dimension is not periodic and runs from 0 to %d",
                             i, coordinates[i], grid->lengths[i] - 1);
    }
    return MPI_SUCCESS;
}

int api_cart_shift(MPI_Comm handle, int direction, int distance, int *source, int *destination)
{
    struct comm *comm;
    int err = check_topology(handle, MPI_CART, &comm);

    if (err) return err;

    const struct grid *grid = &comm->topology->grid;
    if (direction < 0 || direction >= grid->dimensions)
        return error_new(MPI_ERR_ARG, "direction is %d, but the grid has %d dimensions", direction, grid->dimensions);
    *source = grid_shift(grid, comm->rank, direction, -(int64_t)distance);
    *destination = grid_shift(grid, comm->rank, direction, distance);
    return MPI_SUCCESS;
}

static int check_graph(MPI_Comm handle, const struct graph *graph, struct comm **comm)
{
    int err = check_intracomm(handle, comm), edges = 0;

    if (!err && (graph->nodes < 0 || graph->nodes > (*comm)->size))
        err = error_new(MPI_ERR_ARG, "nnodes is %d, but comm has %d processes", graph->nodes, (*comm)->size);
    if (!err) err = check_array(graph->ends, graph->nodes, "index");
    for (int i = 0; i < graph->nodes && !err; edges = graph->ends[i++])
        if (graph->ends[i] < edges)
            err = error_new(MPI_ERR_ARG, "index[%d] is %d, and must be at least %d", i, graph->ends[i], edges);
    if (!err) err = check_array(graph->edges, edges, "edges");
    for (int i = 0; i < edges && !err; i++)
        if (graph->edges[i] < 0 || graph->edges[i] >= graph->nodes)
            err = error_new(MPI_ERR_ARG, "edges[%d] is %d, but the nodes are 0 to %d", i, graph->edges[i],
                            graph->nodes - 1);
    return err;
}

int api_graph_create(MPI_Comm handle, int nodes, const int ends[], const int edges[], int reorder, MPI_Comm *result)
{
    struct graph graph = {nodes, (int *)ends, (int *)edges};
    struct comm *comm, *made = NULL;
    int err = check_graph(handle, &graph, &comm);

    if (!err) err = graph_create(comm, &graph, &made);
    *result = comm_handle(made);
    return err;
}

int api_graph_map(MPI_Comm handle, int nodes, const int ends[], const int edges[], int *rank)
{
    struct comm *comm;
    int err = check_graph(handle, &(struct graph){nodes, (int *)ends, (int *)edges}, &comm);

    if (!err) *rank = comm->rank < nodes ? comm->rank : MPI_UNDEFINED;
    return err;
}

int api_graphdims_get(MPI_Comm handle, int *nodes, int *edges)
{
    struct comm *comm;
    int err = check_topology(handle, MPI_GRAPH, &comm);

    if (err) return err;
    *nodes = comm->size;
    *edges = comm->topology->graph.ends[comm->size - 1];
    return MPI_SUCCESS;
}

int api_graph_get(MPI_Comm handle, int ends_room, int edges_room, int ends[], int edges[])
{
    struct comm *comm;
    int err = check_topology(handle, MPI_GRAPH, &comm);

    if (err) return err;

    const struct graph *graph = &comm->topology->graph;
    err = deliver(graph->ends, graph->nodes, ends, ends_room, "index");
    return err ? err : deliver(graph->edges, graph->ends[graph->nodes - 1], edges, edges_room, "edges");
}

static int check_node(MPI_Comm handle, int rank, struct neighbours *neighbours)
{
    struct comm *comm;
    int err = check_topology(handle, MPI_GRAPH, &comm);

    if (!err) err = check_rank(comm, rank, MPI_ERR_RANK, "rank");
    if (!err) *neighbours = graph_neighbours(&comm->topology->graph, rank);
    return err;
}

int api_graph_neighbors_count(MPI_Comm handle, int rank, int *count)
{
    struct neighbours neighbours;
    int err = check_node(handle, rank, &neighbours);

    if (!err) *count = neighbours.count;
    return err;
}

int api_graph_neighbors(MPI_Comm handle, int rank, int room, int ranks[])
{
    struct neighbours neighbours;
    int err = check_node(handle, rank, &neighbours);

    return err ? err : deliver(neighbours.ranks, neighbours.count, ranks, room, "neighbors");
}

static int check_weights(const int *weights, int count, const char *argument)
{
    if (weights == MPI_UNWEIGHTED || !count) return MPI_SUCCESS;
    if (weights == MPI_WEIGHTS_EMPTY)
        return error_new(MPI_ERR_ARG, "%s is MPI_WEIGHTS_EMPTY, but there are %d edges", argument, count);
    return check_at_least(weights, count, 0, MPI_ERR_ARG, argument);
}

static int check_edges(const struct comm *comm, const struct edges *edges)
{
    int64_t total = 0;
    int err = check_not_negative(edges->source_count, MPI_ERR_ARG, "n");

    if (!err) err = check_ranks(comm, edges->sources, edges->source_count, "sources");
    if (!err) err = check_at_least(edges->degrees, edges->source_count, 0, MPI_ERR_ARG, "degrees");
    for (int i = 0; i < edges->source_count && !err; i++) total += edges->degrees[i];
    if (total > INT_MAX / 2) err = error_new(MPI_ERR_ARG, "degrees add up to %" PRId64 ", which is too many", total);
    if (!err) err = check_ranks(comm, edges->destinations, (int)total, "destinations");
    return err ? err : check_weights(edges->weights, (int)total, "weights");
}

int api_dist_graph_create(MPI_Comm handle, int n, const int sources[], const int degrees[], const int destinations[],
                          const int weights[], MPI_Info info, int reorder, MPI_Comm *result)
{
    struct edges edges = {n, sources, degrees, destinations, weights, weights != MPI_UNWEIGHTED};
    struct comm *comm, *made = NULL;
    struct info *hints = NULL;
    int err = check_intracomm(handle, &comm);

    if (!err) err = check_edges(comm, &edges);
    if (!err) err = check_hints(info, &hints);
    if (!err) err = distributed_graph_create(comm, &edges, &made);
    comm_take_hints(made, hints);
    *result = comm_handle(made);
    return err;
}

/* With no edges, any address but MPI_UNWEIGHTED says that the graph has weights. */
static struct neighbours neighbours_of(int count, const int *ranks, const int *weights)
{
    if (!count && !weights) weights = MPI_WEIGHTS_EMPTY;
    return (struct neighbours){count, (int *)ranks, weights == MPI_UNWEIGHTED ? NULL : (int *)weights};
}

int api_dist_graph_create_adjacent(MPI_Comm handle, int indegree, const int sources[], const int source_weights[],
                                   int outdegree, const int destinations[], const int destination_weights[],
                                   MPI_Info info, int reorder, MPI_Comm *result)
{
    struct neighbours in = neighbours_of(indegree, sources, source_weights);
    struct neighbours out = neighbours_of(outdegree, destinations, destination_weights);
    struct comm *comm, *made = NULL;
    struct info *hints = NULL;
    int err = check_intracomm(handle, &comm);

    if (!err) err = check_not_negative(indegree, MPI_ERR_ARG, "indegree");
    if (!err) err = check_not_negative(outdegree, MPI_ERR_ARG, "outdegree");
    if (!err) err = check_ranks(comm, sources, indegree, "sources");
    if (!err) err = check_ranks(comm, destinations, outdegree, "destinations");
    if (!err) err = check_weights(source_weights, indegree, "sourceweights");
    if (!err) err = check_weights(destination_weights, outdegree, "destweights");
    if (!err) err = check_hints(info, &hints);
    if (!err) err = adjacent_graph_create(comm, &in, &out, &made);
    comm_take_hints(made, hints);
    *result = comm_handle(made);
    return err;
}

int api_dist_graph_neighbors_count(MPI_Comm handle, int *indegree, int *outdegree, int *weighted)
{
    struct comm *comm;
    int err = check_topology(handle, MPI_DIST_GRAPH, &comm);

    if (err) return err;
    *indegree = comm->topology->in.count;
    *outdegree = comm->topology->out.count;
    *weighted = comm->topology->in.weights && comm->topology->out.weights;
    return MPI_SUCCESS;
}

static int deliver_neighbours(const struct neighbours *neighbours, int room, int *ranks, int *weights,
                              const char *argument)
{
    int err = deliver(neighbours->ranks, neighbours->count, ranks, room, argument);

    if (err || !neighbours->weights || weights == MPI_UNWEIGHTED || weights == MPI_WEIGHTS_EMPTY) return err;
    return deliver(neighbours->weights, neighbours->count, weights, room, "an array of weights");
}

int api_dist_graph_neighbors(MPI_Comm handle, int in_room, int sources[], int source_weights[], int out_room,
                             int destinations[], int destination_weights[])
{
    struct comm *comm;
    int err = check_topology(handle, MPI_DIST_GRAPH, &comm);

    if (!err) err = deliver_neighbours(&comm->topology->in, in_room, sources, source_weights, "sources");
    if (!err)
        err = deliver_neighbours(&comm->topology->out, out_room, destinations, destination_weights, "destinations");
    return err;
}
