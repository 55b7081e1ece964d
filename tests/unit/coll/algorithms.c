#include "base/error.h"
#include "coll/algorithm.h"
#include "coll/placement.h"
#include "support/unit.h"

static void lists_are_read_as_people_type_them(void)
{
    CU_ASSERT_EQUAL(algorithms_force(" AllReduce = Halving ,bcast=scatter; reduce_scatter=shared,\r\n"), MPI_SUCCESS);
    CU_ASSERT_EQUAL(forced_algorithms[COLL_ALLREDUCE], ALGORITHM_HALVING);
    CU_ASSERT_EQUAL(forced_algorithms[COLL_BCAST], ALGORITHM_SCATTER);
    CU_ASSERT_EQUAL(forced_algorithms[COLL_REDUCE_SCATTER], ALGORITHM_SHARED);
    CU_ASSERT_EQUAL(forced_algorithms[COLL_REDUCE], ALGORITHM_AUTO);
    CU_ASSERT_EQUAL(algorithms_force(""), MPI_SUCCESS);
    CU_ASSERT_EQUAL(forced_algorithms[COLL_ALLREDUCE], ALGORITHM_AUTO);
}

static bool is_refused_with(const char *list, const char *advice)
{
    const char *story = error_story(algorithms_force(list));

    return story && strstr(story, advice);
}

static void a_bad_name_lists_the_good_ones(void)
{
    CU_ASSERT(is_refused_with("bcast=scatter,allreduce=bruck", "auto|doubling|halving|pairwise|rails|shared"));
    CU_ASSERT(is_refused_with("allreduce", "auto|doubling|halving|pairwise|rails|shared"));
    CU_ASSERT(is_refused_with("broadcast=binomial", "barrier|bcast|reduce|"));
    CU_ASSERT(is_refused_with("gatherv=linear", "|gather|scatter."));
    CU_ASSERT_EQUAL(forced_algorithms[COLL_BCAST], ALGORITHM_AUTO);
}

static void nodes_are_ordered_by_their_lowest_rank(void)
{
    struct placement *placement = placement_new(4, layout_of_hosts((int[]){5, 3, 5, 0, 3, 3}, 6));
    struct tiers tiers = placement_tiers(placement, 4);

    CU_ASSERT(placement->tiered && !placement->nodes.is_in_blocks);
    CU_ASSERT(placement->node.rank == 1 && placement->node.size == 3);
    CU_ASSERT(!memcmp(placement->node.members, (int[]){1, 4, 5}, 3 * sizeof(int)));
    CU_ASSERT(placement->leaders.rank == 1 && placement->leaders.size == 3);
    CU_ASSERT(!memcmp(placement->leaders.members, (int[]){0, 1, 3}, 3 * sizeof(int)));
    CU_ASSERT(tiers.leads && tiers.node_root == 1 && team_member(&tiers.leaders, tiers.leaders_root) == 4);
    CU_ASSERT(!placement_tiers(placement, 2).leads);
    object_release(placement);
}

static void regular_placements_keep_no_tables(void)
{
    static const char *const maps[] = {"(vector,(0,8192,128))", "(vector,(0,8192,1))"};

    for (int cyclic = 0; cyclic < 2; cyclic++) {
        struct layout nodes;

        CU_ASSERT_FATAL(layout_read(maps[cyclic], (1 << 20) - 5, &nodes));

        struct placement *placement = placement_new(8193, nodes);
        CU_ASSERT(!placement->node.members && !placement->leaders.members && !placement->starts);
        CU_ASSERT_EQUAL(team_member(&placement->node, 2), cyclic ? 16385 : 8194);
        CU_ASSERT_EQUAL(team_member(&placement->leaders, 3), cyclic ? 3 : 384);
        CU_ASSERT_EQUAL(placement_start(placement, 8191), (1 << 20) - 5 - (cyclic ? 127 : 123));
        object_release(placement);
    }
}

UNIT_TESTS(UNIT(regular_placements_keep_no_tables), UNIT(lists_are_read_as_people_type_them),
           UNIT(a_bad_name_lists_the_good_ones), UNIT(nodes_are_ordered_by_their_lowest_rank))
