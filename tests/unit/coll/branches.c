/* The trees of a big node, on hwloc's synthetic hosts. */
#include "coll/branches.h"

#include "coll/tree.h"
#include "support/unit.h"

#include <stdbool.h>

enum { MOST = 256 };

static cpu_set_t bindings[MOST];
static int16_t parents[MOST];

static hwloc_topology_t host_like(const char *description)
{
    hwloc_topology_t host;

    hwloc_topology_init(&host);
    CU_ASSERT_EQUAL(hwloc_topology_set_synthetic(host, description), 0);
    hwloc_topology_load(host);
    return host;
}

static void bind(int rank, int first, int count)
{
    CPU_ZERO(&bindings[rank]);
    for (int processor = first; processor < first + count; processor++) CPU_SET(processor, &bindings[rank]);
}

static void expect_shallow_tree(int size, int most_depth, int most_children)
{
    int children[MOST] = {0};

    for (int rank = 1; rank < size; rank++) {
        int depth = 0;

        CU_ASSERT_FATAL(parents[rank] < rank);
        for (int at = rank; at; at = parents[at]) depth++;
        CU_ASSERT(depth <= most_depth);
        CU_ASSERT(++children[parents[rank]] <= most_children);
    }
}

/* The edges between different runs of `part` processors. */
static int crossings(const int *processors, int size, int part)
{
    int count = 0;

    for (int rank = 1; rank < size; rank++) count += processors[rank] / part != processors[parents[rank]] / part;
    return count;
}

static void one_edge_leaves_each_socket_and_cache(void)
{
    static const struct {
        const char *description;
        int size, socket, numa, cache;
    } hosts[] = {{"package:2 numa:4 l3:2 core:8 pu:1", 128, 64, 16, 8},
                 {"package:2 numa:2 l3:4 core:6 pu:1", 96, 48, 24, 6},
                 {"package:2 numa:1 l3:8 core:8 pu:2", 256, 128, 128, 16},
                 {"package:4 numa:1 l3:1 core:56 pu:1", 224, 56, 56, 56}};
    uint64_t seed = 1;

    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        hwloc_topology_t host = host_like(hosts[i].description);
        int size = hosts[i].size, processors[MOST];

        /* In order, round the sockets, and at random. */
        for (int mapping = 0; mapping < 3; mapping++) {
            int sockets = size / hosts[i].socket;

            for (int rank = 0; rank < size; rank++) {
                int other = mapping == 2 ? random_below(&seed, rank + 1) : rank;

                if (other != rank) processors[rank] = processors[other];
                processors[other] = mapping == 1 ? rank % sockets * hosts[i].socket + rank / sockets : rank;
            }
            for (int rank = 0; rank < size; rank++) bind(rank, processors[rank], 1);
            branches_by_hardware(host, bindings, size, parents);
            expect_shallow_tree(size, 4, 2 * BRANCHES);
            CU_ASSERT_EQUAL(crossings(processors, size, hosts[i].socket), sockets - 1);
            CU_ASSERT_EQUAL(crossings(processors, size, hosts[i].numa), size / hosts[i].numa - 1);
            CU_ASSERT_EQUAL(crossings(processors, size, hosts[i].cache), size / hosts[i].cache - 1);
        }
        hwloc_topology_destroy(host);
    }
}

static void ranks_that_are_not_bound_make_a_heap(void)
{
    hwloc_topology_t host = host_like("package:2 l3:2 core:4 pu:1");

    for (int rank = 0; rank < MOST; rank++) bind(rank, rank % 2 ? 0 : 100, 16);
    branches_by_hardware(host, bindings, MOST, parents);
    expect_shallow_tree(MOST, 3, BRANCHES);
    hwloc_topology_destroy(host);
}

static bool is_subtree(int size, int begin, int end)
{
    for (int low = 0, high = size; low != begin || high != end;) {
        if (high - low == 1) return false;

        int middle = tree_split(tree_of(size), low, high);
        *(begin < middle ? &high : &low) = middle;
    }
    return true;
}

static void each_rank_combines_a_subtree_of_the_documented_order(void)
{
    int16_t ends[MOST];

    for (int size = 2; size <= MOST; size++) {
        branches_by_rank(size, parents, ends);
        expect_shallow_tree(size, 4, 12);
        for (int rank = 1; rank < size; rank++)
            CU_ASSERT(is_subtree(size, rank, ends[rank]) && ends[rank] <= ends[parents[rank]]);
    }
}

UNIT_TESTS(UNIT(one_edge_leaves_each_socket_and_cache), UNIT(ranks_that_are_not_bound_make_a_heap),
           UNIT(each_rank_combines_a_subtree_of_the_documented_order))
