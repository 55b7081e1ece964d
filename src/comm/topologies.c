#include "comm/topologies.h"

#include "base/memory.h"
#include "coll/coll.h"
#include "coll/start.h"
#include "comm/create.h"
#include "comm/tiling.h"
#include "core/device.h"

#include <limits.h>

static void destroy(struct object *object)
{
    struct topology *topology = (struct topology *)object;
    int *arrays[] = {topology->in.ranks,     topology->in.weights,    topology->out.ranks,  topology->out.weights,
                     topology->grid.lengths, topology->grid.periodic, topology->graph.ends, topology->graph.edges};

    for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
    free(topology);
}

static struct topology *topology_attach(struct comm *comm, int kind)
{
    comm->topology = NEW(struct topology);
    object_init(&comm->topology->object, OBJECT_INTERNAL, destroy);
    comm->topology->kind = kind;
    return comm->topology;
}

static int *copy_of(const int *array, int count)
{
    return memory_duplicate(array, count * sizeof *array);
}

static struct neighbours copy_neighbours(const struct neighbours *from)
{
    return (struct neighbours){from->count, copy_of(from->ranks, from->count),
                               from->weights ? copy_of(from->weights, from->count) : NULL};
}

static struct group *first_ranks(const struct comm *comm, int count)
{
    return count == comm->size ? object_retain(comm->local) : group_include_range(comm->local, 0, 1, count);
}

/* Releases the group. */
static int make_of(struct comm *comm, struct group *group, struct comm **made)
{
    int err = comm_of_subgroup(comm, group, made);

    object_release(group);
    return err;
}

int64_t grid_size(const struct grid *grid)
{
    int64_t size = 1;

    for (int i = 0; i < grid->dimensions && size <= INT_MAX; i++) size *= grid->lengths[i];
    return size;
}

void grid_coordinates(const struct grid *grid, int rank, int *coordinates)
{
    for (int i = grid->dimensions - 1; i >= 0; i--) {
        coordinates[i] = rank % grid->lengths[i];
        rank /= grid->lengths[i];
    }
}

int grid_shift(const struct grid *grid, int rank, int dimension, int64_t distance)
{
    int length = grid->lengths[dimension], stride = 1;

    for (int i = dimension + 1; i < grid->dimensions; i++) stride *= grid->lengths[i];

    int64_t from = rank / stride % length, to = from + distance;
    if (grid->periodic[dimension]) to = (to % length + length) % length;
    return to < 0 || to >= length ? MPI_PROC_NULL : (int)(rank + (to - from) * stride);
}

static void attach_grid(struct comm *comm, const struct grid *grid)
{
    struct topology *topology = topology_attach(comm, MPI_CART);
    int dimensions = grid->dimensions;

    topology->grid = (struct grid){dimensions, copy_of(grid->lengths, dimensions), NEW_ARRAY(int, dimensions)};
    for (int i = 0; i < dimensions; i++) topology->grid.periodic[i] = grid->periodic[i] != 0;
    topology->in = (struct neighbours){.count = 2 * dimensions, .ranks = NEW_ARRAY(int, 2 * dimensions)};
    for (int i = 0; i < 2 * dimensions; i++)
        topology->in.ranks[i] = grid_shift(grid, comm->rank, i / 2, i % 2 ? 1 : -1);
    topology->out = copy_neighbours(&topology->in);
}

static struct group *group_of_grid(const struct comm *comm, const struct grid *grid, bool reorders)
{
    struct group *first = first_ranks(comm, (int)grid_size(grid));
    int *ranks = reorders && first->rank != MPI_UNDEFINED ? tiling_of(grid, placement_of_group(first)) : NULL;

    if (!ranks) return first;

    struct group *tiled = group_include(first, ranks, first->size);
    object_release(first);
    free(ranks);
    return tiled;
}

int cartesian_create(struct comm *comm, const struct grid *grid, bool reorders, struct comm **made)
{
    int err = make_of(comm, group_of_grid(comm, grid, reorders), made);

    if (*made) attach_grid(*made, grid);
    return err;
}

int cartesian_map(const struct comm *comm, const struct grid *grid)
{
    struct group *group = group_of_grid(comm, grid, true);
    int rank = group->rank;

    object_release(group);
    return rank;
}

/* The processes that have this one's coordinates in the dimensions that are not kept. */
static struct group *group_of_slice(const struct comm *comm, const int *kept, int size)
{
    const struct grid *grid = &comm->topology->grid;
    int *ranks = NEW_ARRAY(int, size), *own = NEW_ARRAY(int, grid->dimensions);

    grid_coordinates(grid, comm->rank, own);
    for (int member = 0; member < size; member++) {
        for (int i = grid->dimensions - 1, stride = 1, rest = member; i >= 0; stride *= grid->lengths[i--]) {
            ranks[member] += stride * (kept[i] ? rest % grid->lengths[i] : own[i]);
            if (kept[i]) rest /= grid->lengths[i];
        }
    }
    struct group *group = group_include(comm->local, ranks, size);
    free(ranks);
    free(own);
    return group;
}

int cartesian_slice(struct comm *comm, const int *kept, struct comm **made)
{
    const struct grid *grid = &comm->topology->grid;
    struct grid slice = {0, NEW_ARRAY(int, grid->dimensions), NEW_ARRAY(int, grid->dimensions)};

    for (int i = 0; i < grid->dimensions; i++) {
        if (!kept[i]) continue;
        slice.lengths[slice.dimensions] = grid->lengths[i];
        slice.periodic[slice.dimensions++] = grid->periodic[i];
    }

    int err = make_of(comm, group_of_slice(comm, kept, (int)grid_size(&slice)), made);
    if (*made) attach_grid(*made, &slice);
    free(slice.lengths);
    free(slice.periodic);
    return err;
}

struct neighbours graph_neighbours(const struct graph *graph, int node)
{
    int start = node ? graph->ends[node - 1] : 0;

    return (struct neighbours){.count = graph->ends[node] - start, .ranks = graph->edges + start};
}

int graph_create(struct comm *comm, const struct graph *graph, struct comm **made)
{
    int err = make_of(comm, first_ranks(comm, graph->nodes), made);

    if (!*made) return err;

    struct topology *topology = topology_attach(*made, MPI_GRAPH);
    topology->graph = (struct graph){graph->nodes, copy_of(graph->ends, graph->nodes),
                                     copy_of(graph->edges, graph->ends[graph->nodes - 1])};

    struct neighbours own = graph_neighbours(&topology->graph, comm->rank);
    topology->in = copy_neighbours(&own);
    topology->out = copy_neighbours(&own);
    return MPI_SUCCESS;
}

int adjacent_graph_create(struct comm *comm, const struct neighbours *in, const struct neighbours *out,
                          struct comm **made)
{
    int err = comm_duplicate_private(comm, made);

    if (err) return err;

    struct topology *topology = topology_attach(*made, MPI_DIST_GRAPH);
    topology->in = copy_neighbours(in);
    topology->out = copy_neighbours(out);
    return MPI_SUCCESS;
}

/* An edge as one of its two ends hears of it. */
struct edge_end {
    int rank, order, outgoing, neighbour, weight;
};

static int by_rank(const void *a, const void *b)
{
    const struct edge_end *first = a, *second = b;

    return first->rank != second->rank ? first->rank - second->rank : first->order - second->order;
}

/* Sorted by the rank that is to hear of them. `counts` gets how many there are for each. */
static struct edge_end *list_ends(const struct edges *edges, int *counts)
{
    int total = 0, edge = 0;

    for (int i = 0; i < edges->source_count; i++) total += edges->degrees[i];

    struct edge_end *ends = NEW_ARRAY(struct edge_end, 2 * (size_t)total);
    for (int i = 0; i < edges->source_count; i++) {
        for (int last = edge + edges->degrees[i]; edge < last; edge++) {
            int from = edges->sources[i], to = edges->destinations[edge];
            int weight = edges->weighted ? edges->weights[edge] : 0;
            ends[edge] = (struct edge_end){from, edge, true, to, weight};
            ends[total + edge] = (struct edge_end){to, edge, false, from, weight};
            counts[from]++;
            counts[to]++;
        }
    }
    qsort(ends, 2 * (size_t)total, sizeof *ends, by_rank);
    return ends;
}

static int trade_ends(struct comm *comm, const struct edge_end *told, const int *told_counts, struct edge_end *heard,
                      const int *heard_counts)
{
    struct request **requests = NEW_ARRAY(struct request *, 2 * comm->size);
    int count = 0, err = MPI_SUCCESS;

    for (int rank = 0; rank < comm->size; heard += heard_counts[rank], told += told_counts[rank], rank++) {
        struct partner partner = {comm, rank, TAG_UNCOUNTED, CHANNEL_COLLECTIVE};
        struct buffer in = buffer_of_bytes(heard, heard_counts[rank] * sizeof *heard);
        struct buffer out = buffer_of_bytes(told, told_counts[rank] * sizeof *told);
        if (in.count) requests[count++] = device_ireceive(&partner, &in);
        if (out.count) requests[count++] = device_isend(&partner, &out, SEND_STANDARD);
    }
    while (count--) {
        int outcome = device_wait(requests[count]);
        if (!err) err = outcome;
        request_free(requests[count]);
    }
    free(requests);
    return err;
}

static struct neighbours pick_neighbours(const struct edge_end *ends, int count, bool outgoing, bool weighted)
{
    struct neighbours picked = {0, NEW_ARRAY(int, count), weighted ? NEW_ARRAY(int, count) : NULL};

    for (int i = 0; i < count; i++) {
        if (ends[i].outgoing != outgoing) continue;
        if (weighted) picked.weights[picked.count] = ends[i].weight;
        picked.ranks[picked.count++] = ends[i].neighbour;
    }
    return picked;
}

static int learn_neighbours(struct comm *comm, const struct edges *edges)
{
    int *told_counts = NEW_ARRAY(int, comm->size), *heard_counts = NEW_ARRAY(int, comm->size), total = 0;
    struct edge_end *told = list_ends(edges, told_counts);
    int err = coll_alltoall_bytes(comm, told_counts, heard_counts, sizeof *told_counts);

    for (int rank = 0; rank < comm->size && !err; rank++) total += heard_counts[rank];

    struct edge_end *heard = NEW_ARRAY(struct edge_end, total);
    struct topology *topology = topology_attach(comm, MPI_DIST_GRAPH);
    if (!err) err = trade_ends(comm, told, told_counts, heard, heard_counts);
    topology->in = pick_neighbours(heard, total, false, edges->weighted);
    topology->out = pick_neighbours(heard, total, true, edges->weighted);
    free(told);
    free(heard);
    free(told_counts);
    free(heard_counts);
    return err;
}

int distributed_graph_create(struct comm *comm, const struct edges *edges, struct comm **made)
{
    int err = comm_duplicate_private(comm, made);

    if (!err) err = learn_neighbours(*made, edges);
    if (!err) return MPI_SUCCESS;
    object_release(*made);
    *made = NULL;
    return err;
}
