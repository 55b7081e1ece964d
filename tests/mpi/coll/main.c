/* Holds every collective against a model, on communicators of every kind. */
#include "cases.h"
#include "trial.h"

/* The rank's place when the world is dealt out like cards, which mixes the nodes. */
static int shuffled_rank(void)
{
    return world_rank % 2 ? world_rank / 2 : world_size - 1 - world_rank / 2;
}

/* Cuts the world into runs of these sizes. The last has whoever is left. */
static MPI_Comm part_of_world(const int *sizes, bool shuffled, int *part)
{
    int place = shuffled ? shuffled_rank() : world_rank, end = sizes[0];
    MPI_Comm comm;

    for (*part = 0; sizes[*part] && place >= end;) end += sizes[++*part];
    MPI_Comm_split(MPI_COMM_WORLD, *part, shuffled ? world_rank % 3 : 0, &comm);
    return comm;
}

static void try_everything(MPI_Comm comm, bool in_second_group, uint64_t seed, int repeats)
{
    for (int i = 0; i < repeats * (MOVEMENTS + REDUCTIONS); i++) {
        struct trial trial = trial_new(comm, in_second_group, random_next(&seed));
        int which = i % (MOVEMENTS + REDUCTIONS);

        if (which < MOVEMENTS)
            try_movement(&trial, which);
        else
            try_reduction(&trial, which - MOVEMENTS);
    }
}

/* A small job has time for more. */
static int repeats(void)
{
    return world_size > 9 ? 3 : world_size > 2 ? 8 : 50;
}

static void intracommunicators(void)
{
    static const int partitions[][5] = {{0}, {1, 16}, {8, 9}, {4, 6, 7}, {2, 3, 5, 7}};

    layouts_create();
    for (int i = 0; i < 5; i++) {
        int part;
        MPI_Comm comm = part_of_world(partitions[i], i % 2, &part);

        /* These bring it to where blocking collectives share memory. */
        for (int barrier = 0; barrier < 16; barrier++) MPI_Barrier(comm);
        try_everything(comm, false, 1000 * world_size + 10 * i + part, repeats());
        MPI_Comm_free(&comm);
    }
    layouts_free();
}

/* On a node of this size the arena is a tree, and what has only a part of it has small cells. */
static void a_large_world(void)
{
    int part;
    MPI_Comm comms[] = {MPI_COMM_WORLD, part_of_world((int[]){5, 37, 0}, true, &part)};

    layouts_create();
    for (int i = 0; i < 2; i++) {
        for (int barrier = 0; barrier < 32; barrier++) MPI_Barrier(comms[i]);
        try_everything(comms[i], false, world_size + i * (part + 1), 1);
    }
    MPI_Comm_free(&comms[1]);
    layouts_free();
}

static void intercommunicators(void)
{
    layouts_create();
    for (int first_size = 1; first_size <= world_size / 2; first_size += 3) {
        int part;
        MPI_Comm local = part_of_world((int[]){first_size, 0}, false, &part), inter;

        MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, part ? 0 : first_size, 0, &inter);
        MPI_Barrier(inter);
        try_everything(inter, part, first_size, repeats());
        MPI_Comm_free(&inter);
        MPI_Comm_free(&local);
    }
    layouts_free();
}

static void try_neighbourhood(MPI_Comm comm, const struct edges *edges)
{
    layouts_create();
    for (int i = 0; i < repeats() * NEIGHBOUR_MOVEMENTS; i++) {
        struct trial trial = trial_new(comm, false, i + 77 * world_size);

        try_neighbour_movement(&trial, i % NEIGHBOUR_MOVEMENTS, edges);
    }
    layouts_free();
    MPI_Comm_free(&comm);
}

/* Around the dimensions of lengths 1 and 2, both neighbours are the same rank. The last dimension has ends. */
static void cartesian_neighbours(void)
{
    int width = world_size > 1 ? 2 : 1;
    struct edges edges = {.in = 6, .out = 6};
    MPI_Comm grid;

    MPI_Cart_create(MPI_COMM_WORLD, 3, (int[]){1, width, world_size / width}, (int[]){1, 1, 0}, 0, &grid);
    if (grid == MPI_COMM_NULL) return;
    for (int i = 0; i < edges.in; i++) {
        MPI_Cart_shift(grid, i / 2, 1, &edges.sources[i & ~1], &edges.sources[i | 1]);
        edges.source_edges[i] = i ^ 1;
    }
    try_neighbourhood(grid, &edges);
}

static void graph_neighbours(void)
{
    int ends[MOST_BLOCKS], targets[2 * MOST_BLOCKS], count = 0;
    struct edges edges = {0};
    MPI_Comm star;

    for (int rank = 0; rank < world_size; rank++) {
        for (int other = rank ? 0 : 1; other < (rank ? 1 : world_size); other++) {
            targets[count++] = other;
            if (rank != world_rank) continue;
            edges.sources[edges.in] = other;
            edges.source_edges[edges.in++] = rank ? rank - 1 : 0;
        }
        ends[rank] = count;
    }
    edges.out = edges.in;
    MPI_Graph_create(MPI_COMM_WORLD, world_size, ends, targets, 0, &star);
    try_neighbourhood(star, &edges);
}

/* Some ranks have no edges, some have several to one rank, and some have one to themselves. */
static void distributed_graph_neighbours(void)
{
    int destinations[MOST_BLOCKS], weights[MOST_BLOCKS] = {0};
    struct edges edges = {0};
    uint64_t seed = world_size;
    MPI_Comm graph;

    for (int from = 0; from < world_size; from++) {
        for (int edge = 0; edge < (from + 3) % 4; edge++) {
            int to = random_below(&seed, 2) ? (from + 1) % world_size : random_below(&seed, world_size);

            if (from == world_rank) destinations[edges.out++] = to;
            if (to != world_rank) continue;
            edges.sources[edges.in] = from;
            edges.source_edges[edges.in++] = edge;
        }
    }
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, edges.in, edges.sources, weights, edges.out, destinations, weights,
                                   MPI_INFO_NULL, 0, &graph);
    try_neighbourhood(graph, &edges);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(intracommunicators), CASE(a_large_world), CASE(intercommunicators),
          CASE(cartesian_neighbours), CASE(graph_neighbours), CASE(distributed_graph_neighbours),
          CASE(sums_have_the_documented_bits), CASE(pairs_with_padding_are_reduced),
          CASE(no_rank_leaves_a_barrier_early), CASE(many_are_pending_at_once),
          CASE(persistent_ones_start_in_any_order), CASE(arguments_may_be_freed_while_pending),
          CASE(roots_run_ahead_of_slow_ranks), CASE(more_busy_communicators_than_arenas),
          CASE(forms_never_match_each_other), CASE(addresses_may_be_absolute), CASE(bad_arguments_are_refused),
          CASE(sizes_that_differ_are_errors))
