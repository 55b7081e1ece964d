#include "base/memory.h"
#include "comm/tiling.h"
#include "comm/topologies.h"
#include "object/group.h"
#include "support/unit.h"

enum { DIMENSIONS = 3, MOST_NODES = 1024 };

struct outcome {
    bool is_reordered, is_in_strides;
    int64_t edges_cut;
    int largest_box; /* the points in the smallest box around a node, for the worst node */
};

static int largest_box(const struct grid *grid, const int *nodes, int size)
{
    static int low[MOST_NODES][DIMENSIONS], high[MOST_NODES][DIMENSIONS];
    bool seen[MOST_NODES] = {false};
    int largest = 0, at[DIMENSIONS];

    for (int point = 0; point < size; point++) {
        int node = nodes[point], volume = 1;

        grid_coordinates(grid, point, at);
        for (int i = 0; i < DIMENSIONS; i++) {
            low[node][i] = seen[node] ? MIN(low[node][i], at[i]) : at[i];
            high[node][i] = seen[node] ? MAX(high[node][i], at[i]) : at[i];
            volume *= high[node][i] - low[node][i] + 1;
        }
        seen[node] = true;
        largest = MAX(largest, volume);
    }
    return largest;
}

/* The ranks are dealt round the nodes `run` at a time. */
static struct outcome tile(int x, int y, int z, int node_count, int run, bool is_periodic)
{
    struct grid grid = {DIMENSIONS, (int[]){x, y, z}, (int[]){is_periodic, is_periodic, is_periodic}};
    int size = x * y * z, *hosts = NEW_ARRAY(int, size), *nodes = NEW_ARRAY(int, size), *uses = NEW_ARRAY(int, size);

    for (int rank = 0; rank < size; rank++) hosts[rank] = rank / run % node_count;

    struct placement *placement = placement_new(0, layout_of_hosts(hosts, size));
    int *ranks = tiling_of(&grid, placement), repeated = 0;
    for (int point = 0; point < size; point++) {
        nodes[point] = hosts[rank_in_order(ranks, point)];
        repeated += uses[rank_in_order(ranks, point)]++;
    }
    CU_ASSERT_EQUAL(repeated, 0);

    struct group *group = ranks ? group_of_processes(ranks, size) : group_of_range(0, 1, size);
    struct outcome outcome = {ranks, !group->processes, 0, largest_box(&grid, nodes, size)};
    for (int edge = 0; edge < DIMENSIONS * size; edge++) {
        int point = edge / DIMENSIONS, next = grid_shift(&grid, point, edge % DIMENSIONS, 1);

        outcome.edges_cut += next != MPI_PROC_NULL && nodes[next] != nodes[point];
    }
    for (int point = 0; point < size; point++)
        repeated += group_process(group, point) != rank_in_order(ranks, point) ||
                    group_rank_of(group, rank_in_order(ranks, point)) != point;
    CU_ASSERT_EQUAL(repeated, 0);
    object_release(group);
    object_release(placement);
    free(ranks);
    free(hosts);
    free(nodes);
    free(uses);
    return outcome;
}

static void equal_nodes_get_the_best_boxes(void)
{
    for (int run = 1; run <= 64; run *= 64) {
        struct outcome cubes = tile(32, 32, 32, 512, run, true);

        CU_ASSERT(cubes.is_in_strides);
        CU_ASSERT_EQUAL(cubes.largest_box, 64);
        CU_ASSERT_EQUAL(cubes.edges_cut, 512 * 3 * 16);
    }
    CU_ASSERT_EQUAL(tile(1, 24, 36, 24, 36, false).edges_cut, 3 * 36 + 5 * 24);
    CU_ASSERT_EQUAL(tile(2, 2, 100, 4, 100, false).edges_cut, 3 * 4);
    CU_ASSERT_EQUAL(tile(1, 1, 60, 6, 1, false).edges_cut, 5);
}

static void any_equal_nodes_get_boxes(void)
{
    uint64_t seed = 1;

    for (int trial = 0; trial < 300; trial++) {
        int x = 1 + random_below(&seed, 10), y = 1 + random_below(&seed, 10), z = 1 + random_below(&seed, 10);
        int size = x * y * z, each = 1 + random_below(&seed, size);

        while (size % each) each--;

        struct outcome outcome = tile(x, y, z, size / each, trial % 2 ? each : 1, trial % 3 == 0);
        CU_ASSERT(outcome.is_in_strides);
        CU_ASSERT(!outcome.is_reordered || outcome.largest_box == each);
    }
}

/* A cube of 128 points has three faces of 25.4 towards higher coordinates. */
static void unequal_nodes_get_nearly_cubes(void)
{
    struct outcome outcome = tile(31, 29, 37, 260, 128, true);

    CU_ASSERT(outcome.edges_cut < 260 * 3 * 25.4 * 1.2);
    CU_ASSERT(outcome.largest_box < 3 * 128);
    CU_ASSERT(tile(1, 10, 10, 7, 16, false).edges_cut < 45);
}

static void ranks_stay_where_nothing_is_gained(void)
{
    CU_ASSERT_FALSE(tile(4, 4, 4, 1, 64, false).is_reordered);
    CU_ASSERT_FALSE(tile(4, 4, 4, 64, 1, false).is_reordered);
    CU_ASSERT_FALSE(tile(4, 4, 4, 2, 32, false).is_reordered);
    CU_ASSERT_FALSE(tile(1, 61, 1, 4, 16, true).is_reordered);
}

UNIT_TESTS(UNIT(equal_nodes_get_the_best_boxes), UNIT(any_equal_nodes_get_boxes), UNIT(unequal_nodes_get_nearly_cubes),
           UNIT(ranks_stay_where_nothing_is_gained))
