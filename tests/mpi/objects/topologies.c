/* For six ranks. */
#include "membership.h"

static void expect_array(const int *actual, const int *expected, int count)
{
    for (int i = 0; i < count; i++) EXPECT_EQUAL(actual[i], expected[i]);
}

static void dimensions_are_balanced(void)
{
    int free_two[] = {0, 0}, one_fixed[] = {0, 3, 0}, tied[] = {0, 0, 0};

    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Dims_create(72, 2, free_two);
    expect_array(free_two, (int[]){9, 8}, 2);
    MPI_Dims_create(60, 3, one_fixed);
    expect_array(one_fixed, (int[]){5, 3, 4}, 3);
    MPI_Dims_create(5040, 3, tied);
    expect_array(tied, (int[]){21, 16, 15}, 3);
    EXPECT_ERROR(MPI_Dims_create(7, 2, (int[]){2, 0}), MPI_ERR_DIMS);
    EXPECT_ERROR(MPI_Dims_create(8, 2, (int[]){2, 2}), MPI_ERR_DIMS);
    EXPECT_ERROR(MPI_Dims_create(1, 0, NULL), MPI_SUCCESS);
}

static void a_grid_wraps_only_where_periodic(void)
{
    int row = world_rank / 3, column = world_rank % 3, lengths[2], periods[2], coordinates[2], from, to, rank;
    MPI_Comm original, grid, line;

    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){2, 3}, (int[]){0, 7}, false, &original);
    MPI_Comm_dup(original, &grid);
    MPI_Comm_free(&original);
    MPI_Comm_set_errhandler(grid, MPI_ERRORS_RETURN);
    MPI_Cart_get(grid, 2, lengths, periods, coordinates);
    expect_array(lengths, (int[]){2, 3}, 2);
    expect_array(periods, (int[]){0, 1}, 2);
    expect_array(coordinates, (int[]){row, column}, 2);
    MPI_Cart_shift(grid, 0, 1, &from, &to);
    EXPECT(from == (row ? column : MPI_PROC_NULL) && to == (row ? MPI_PROC_NULL : column + 3));
    MPI_Cart_shift(grid, 1, -4, &from, &to);
    EXPECT(from == row * 3 + (column + 1) % 3 && to == row * 3 + (column + 2) % 3);
    MPI_Cart_rank(grid, (int[]){1, -1}, &rank);
    EXPECT_EQUAL(rank, 5);
    EXPECT_ERROR(MPI_Cart_rank(grid, (int[]){2, 0}, &rank), MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Graphdims_get(grid, &from, &to), MPI_ERR_TOPOLOGY);
    EXPECT_ERROR(MPI_Cart_create(grid, 3, (int[]){65536, 65536, 65536}, (int[3]){0}, false, &line), MPI_ERR_ARG);

    MPI_Cart_sub(grid, (int[]){true, false}, &line);
    expect_range(line, world_rank, column, 3, 2);
    MPI_Comm_free(&line);
    MPI_Cart_sub(grid, (int[]){false, false}, &line);
    expect_range(line, world_rank, world_rank, 1, 1);
    MPI_Comm_free(&line);
    MPI_Comm_free(&grid);
}

/* With two ranks on each node, the best is that a node has a column of the grid. */
static void reordering_keeps_neighbours_on_a_node(void)
{
    const int lengths[] = {2, 3}, periods[] = {false, false};
    int mapped, rank, node_size, ranks[6], row[3];
    MPI_Comm grid, node, line;

    MPI_Cart_map(MPI_COMM_WORLD, 2, lengths, periods, &mapped);
    MPI_Cart_create(MPI_COMM_WORLD, 2, lengths, periods, true, &grid);
    EXPECT_EQUAL(grid == MPI_COMM_NULL, world_rank >= 6);
    EXPECT_EQUAL(mapped == MPI_UNDEFINED, world_rank >= 6);
    if (grid == MPI_COMM_NULL) return;
    MPI_Comm_rank(grid, &rank);
    EXPECT_EQUAL(rank, mapped);

    MPI_Comm_split_type(grid, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &node_size);
    MPI_Allgather(&rank, 1, MPI_INT, ranks, 1, MPI_INT, node);
    for (int i = 0; i < node_size; i++) EXPECT_EQUAL(ranks[i], node_size == 2 ? rank % 3 + 3 * i : ranks[0] + i);

    MPI_Allgather(&world_rank, 1, MPI_INT, ranks, 1, MPI_INT, grid);
    for (int i = 0; i < 3; i++) row[i] = ranks[rank / 3 * 3 + i];
    MPI_Cart_sub(grid, (int[]){false, true}, &line);
    expect_members(line, world_rank, row, 3);
    MPI_Comm_free(&line);
    MPI_Comm_free(&node);
    MPI_Comm_free(&grid);
}

static void a_graph_leaves_ranks_over(void)
{
    const int ends[] = {2, 3, 3, 6}, edges[] = {1, 3, 0, 0, 3, 0};
    int got_ends[4], got_edges[6] = {0}, count;
    MPI_Comm graph;

    MPI_Graph_create(MPI_COMM_WORLD, 4, ends, edges, false, &graph);
    EXPECT_EQUAL(graph == MPI_COMM_NULL, world_rank >= 4);
    if (graph == MPI_COMM_NULL) return;
    MPI_Graph_neighbors_count(graph, 3, &count);
    EXPECT_EQUAL(count, 3);
    MPI_Graph_neighbors(graph, 0, 1, got_edges);
    expect_array(got_edges, (int[]){1, 0}, 2);
    MPI_Graph_get(graph, 4, 6, got_ends, got_edges);
    expect_array(got_ends, ends, 4);
    expect_array(got_edges, edges, 6);
    expect_range(graph, world_rank, 0, 1, 4);
    MPI_Comm_free(&graph);
}

/* Any rank may state any edge. Each has a weight of its own, by which it is recognised. */
static void edges_reach_both_their_ends(void)
{
    enum { EDGES = 40 };
    int from[EDGES], to[EDGES], sources[EDGES], degrees[EDGES], destinations[EDGES], weights[EDGES], out_weights[EDGES];
    int stated = 0, in = 0, out = 0, got_in, got_out, weighted;
    uint64_t seed = 3;
    MPI_Comm graph;

    for (int edge = 0; edge < EDGES; edge++) {
        out += (from[edge] = random_below(&seed, world_size)) == world_rank;
        in += (to[edge] = random_below(&seed, world_size)) == world_rank;
        if (random_below(&seed, world_size - 1) != world_rank) continue;
        sources[stated] = from[edge], destinations[stated] = to[edge];
        degrees[stated] = 1, weights[stated++] = edge;
    }
    MPI_Dist_graph_create(MPI_COMM_WORLD, stated, sources, degrees, destinations, stated ? weights : MPI_WEIGHTS_EMPTY,
                          MPI_INFO_NULL, false, &graph);
    MPI_Dist_graph_neighbors_count(graph, &got_in, &got_out, &weighted);
    EXPECT(got_in == in && got_out == out && weighted);
    MPI_Dist_graph_neighbors(graph, in, sources, weights, out, destinations, out_weights);
    for (int i = 0; i < in; i++) EXPECT(from[weights[i]] == sources[i] && to[weights[i]] == world_rank);
    for (int i = 0; i < out; i++) EXPECT(to[out_weights[i]] == destinations[i] && from[out_weights[i]] == world_rank);
    MPI_Comm_free(&graph);
}

static void adjacent_edges_keep_their_order(void)
{
    int next = (world_rank + 1) % world_size, previous = (world_rank + world_size - 1) % world_size;
    int sources[] = {previous, world_rank}, got_sources[2], got_destinations[2], in, out, weighted;
    MPI_Comm ring;

    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, sources, MPI_UNWEIGHTED, 2, (int[]){world_rank, next},
                                   MPI_UNWEIGHTED, MPI_INFO_NULL, false, &ring);
    MPI_Dist_graph_neighbors_count(ring, &in, &out, &weighted);
    EXPECT(in == 2 && out == 2 && !weighted);
    MPI_Dist_graph_neighbors(ring, 2, got_sources, MPI_UNWEIGHTED, 2, got_destinations, MPI_UNWEIGHTED);
    expect_array(got_sources, sources, 2);
    expect_array(got_destinations, (int[]){world_rank, next}, 2);
    MPI_Comm_free(&ring);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(dimensions_are_balanced), CASE(a_grid_wraps_only_where_periodic),
          CASE(reordering_keeps_neighbours_on_a_node), CASE(a_graph_leaves_ranks_over),
          CASE(edges_reach_both_their_ends), CASE(adjacent_edges_keep_their_order))
