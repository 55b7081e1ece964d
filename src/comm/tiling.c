/* The grid is cut into pencils along its longest dimension, and the nodes take their points from one after another.
 * Equal nodes get equal boxes. Otherwise the way turns at each end, so that a node that spans two pencils holds
 * together. */
#include "comm/tiling.h"

#include "base/memory.h"
#include "coll/blocks.h"
#include "comm/topologies.h"

#include <math.h>

struct axis {
    int parts, trial;
    int begin, end; /* of the part that is being dealt */
    bool is_backwards;
};

struct tiling {
    const struct grid *grid;
    struct axis *axes;
    int longest;
    bool turns;
    double least_cut;
    const int *order; /* of the ranks, node by node */
    int *ranks, dealt;
};

/* The edges that are cut, for each point of the grid, when a dimension is in so many parts. */
static double cut_by(const struct grid *grid, int dimension, double parts)
{
    return parts > 1 ? (parts - !grid->periodic[dimension]) / grid->lengths[dimension] : 0;
}

static void try_boxes(struct tiling *tiling, int dimension, int nodes, double cut)
{
    const struct grid *grid = tiling->grid;

    if (cut >= tiling->least_cut) return;
    if (nodes == 1) {
        tiling->least_cut = cut;
        for (int i = 0; i < grid->dimensions; i++) tiling->axes[i].parts = i < dimension ? tiling->axes[i].trial : 1;
        return;
    }
    for (int parts = dimension < grid->dimensions ? MIN(nodes, grid->lengths[dimension]) : 0; parts; parts--) {
        if (nodes % parts || grid->lengths[dimension] % parts) continue;
        tiling->axes[dimension].trial = parts;
        try_boxes(tiling, dimension + 1, nodes / parts, cut + cut_by(grid, dimension, parts));
    }
}

/* Makes the pencils thinner for as long as that cuts fewer edges. */
static void sharpen_pencils(struct tiling *tiling, double nodes_per_pencil)
{
    const struct grid *grid = tiling->grid;

    for (int i = 0; i < grid->dimensions; i++) tiling->axes[i].parts = 1;
    for (;;) {
        struct axis *best = NULL;
        double most_saved = 0;

        for (int i = 0; i < grid->dimensions; i++) {
            int parts = tiling->axes[i].parts;
            double saved = cut_by(grid, tiling->longest, nodes_per_pencil) + cut_by(grid, i, parts) -
                           cut_by(grid, tiling->longest, nodes_per_pencil * parts / (parts + 1)) -
                           cut_by(grid, i, parts + 1);

            if (i == tiling->longest || parts == grid->lengths[i] || saved <= most_saved) continue;
            best = &tiling->axes[i];
            most_saved = saved;
        }
        if (!best) return;
        nodes_per_pencil *= (double)best->parts / (best->parts + 1);
        best->parts++;
    }
}

static void deal_slice(struct tiling *tiling, int dimension, int point)
{
    if (dimension == tiling->grid->dimensions) {
        tiling->ranks[point] = rank_in_order(tiling->order, tiling->dealt++);
        return;
    }
    for (int at = tiling->axes[dimension].begin; at < tiling->axes[dimension].end; at++)
        deal_slice(tiling, dimension + 1, point * tiling->grid->lengths[dimension] + at);
}

/* The longest dimension comes last, in slices that are one point thick. */
static void deal_parts(struct tiling *tiling, int depth)
{
    const struct grid *grid = tiling->grid;

    if (depth == grid->dimensions) {
        deal_slice(tiling, 0, 0);
        return;
    }
    int dimension = (tiling->longest + 1 + depth) % grid->dimensions, length = grid->lengths[dimension];
    struct axis *axis = &tiling->axes[dimension];
    int parts = dimension == tiling->longest ? length : axis->parts;
    for (int i = 0; i < parts; i++) {
        int part = axis->is_backwards ? parts - 1 - i : i;

        axis->begin = (int)even_cut(length, parts, part);
        axis->end = (int)even_cut(length, parts, part + 1);
        deal_parts(tiling, depth + 1);
    }
    axis->is_backwards ^= tiling->turns;
}

static bool nodes_are_equal(const struct placement *placement)
{
    int nodes = placement->leaders.size, each = placement->all.size / nodes;

    for (int node = 1; node <= nodes; node++)
        if (placement_start(placement, node) != node * each) return false;
    return true;
}

static int64_t edges_between_nodes(const struct grid *grid, const struct layout *nodes, const int *ranks)
{
    int64_t count = 0;

    for (int point = 0; point < nodes->size; point++) {
        int node = layout_node_of(nodes, rank_in_order(ranks, point));

        for (int dimension = 0; dimension < grid->dimensions; dimension++) {
            int next = grid_shift(grid, point, dimension, 1);

            count += next != MPI_PROC_NULL && layout_node_of(nodes, rank_in_order(ranks, next)) != node;
        }
    }
    return count;
}

int *tiling_of(const struct grid *grid, const struct placement *placement)
{
    if (!placement->tiered) return NULL;

    int *order = placement_order(placement), *ranks = NEW_ARRAY(int, placement->all.size);
    struct tiling tiling = {.grid = grid,
                            .axes = NEW_ARRAY(struct axis, grid->dimensions),
                            .turns = !nodes_are_equal(placement),
                            .least_cut = INFINITY,
                            .order = order,
                            .ranks = ranks};
    for (int i = 0; i < grid->dimensions; i++)
        if (grid->lengths[i] > grid->lengths[tiling.longest]) tiling.longest = i;
    if (tiling.turns)
        sharpen_pencils(&tiling, placement->leaders.size);
    else
        try_boxes(&tiling, 0, placement->leaders.size, 0);
    deal_parts(&tiling, 0);
    free(tiling.axes);
    free(order);
    if (edges_between_nodes(grid, &placement->nodes, ranks) < edges_between_nodes(grid, &placement->nodes, NULL))
        return ranks;
    free(ranks);
    return NULL;
}
