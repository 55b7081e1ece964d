#include "base/compiler.h"
#include "runtime/layout.h"
#include "support/unit.h"

enum { MOST = 60, MILLION = 1 << 20 };

/* Holds a layout against the plain table of each rank's host, and frees it. */
static void check(struct layout layout, const int *hosts, int size)
{
    int numbers[MOST], sizes[MOST] = {0}, count = 0, visits = 0, run = 0;
    bool is_regular = true;

    for (int rank = 0; rank < size; rank++) {
        int first = 0;
        while (hosts[first] != hosts[rank]) first++;
        int node = numbers[rank] = first == rank ? count++ : numbers[first];
        CU_ASSERT_EQUAL(layout_node_of(&layout, rank), node);
        CU_ASSERT_EQUAL(layout_position(&layout, rank), sizes[node]);
        CU_ASSERT_EQUAL(layout_member(&layout, node, sizes[node]), rank);
        sizes[node]++;
        visits += !rank || node != numbers[rank - 1];
        run += visits == 1;
    }
    for (int node = 0; node < count; node++) CU_ASSERT_EQUAL(layout_node_size(&layout, node), sizes[node]);
    for (int rank = 0; rank < size; rank++) is_regular &= numbers[rank] == rank / MAX(run, 1) % count;
    CU_ASSERT_EQUAL(layout.size, size);
    CU_ASSERT_EQUAL(layout.node_count, count);
    CU_ASSERT_EQUAL(layout.run, is_regular ? run : 0);
    CU_ASSERT_EQUAL(layout.is_in_blocks, visits == count);
    layout_free(&layout);
}

static void any_placement_is_told_back(void)
{
    uint64_t seed = 1;

    for (int trial = 0; trial < 3000; trial++) {
        int size = 1 + random_below(&seed, MOST), count = 1 + random_below(&seed, size);
        int run = 1 + random_below(&seed, 5), node_size = 1 + random_below(&seed, 4);
        int hosts[MOST], parts[MOST], members[MOST] = {0};

        for (int rank = 0; rank < size; rank++) hosts[rank] = count - 1 - rank / run % count;
        for (int strays = trial % 4 * (trial % 5); strays; strays--)
            hosts[random_below(&seed, size)] = random_below(&seed, count);
        for (int rank = 0; rank < size; rank++) parts[rank] = hosts[rank] * MOST + members[hosts[rank]]++ / node_size;

        struct layout layout = layout_of_hosts(hosts, size);
        check(layout_divided(&layout, node_size), parts, size);
        check(layout, hosts, size);
    }
}

static struct layout read_map(const char *map, int size)
{
    struct layout layout;

    CU_ASSERT_FATAL(layout_read(map, size, &layout));
    return layout;
}

static void maps_of_slurm_and_hydra_are_read(void)
{
    check(read_map("(vector,(0,2,1),(0,1,3))", 5), (int[]){0, 1, 0, 0, 0}, 5);
    check(read_map("(vector,(1,1,1),(0,1,2))", 3), (int[]){1, 0, 0}, 3);
    check(read_map("(vector,(0,2,2))", 7), (int[]){0, 0, 1, 1, 0, 0, 1}, 7);
    check(read_map("(vector,(0,1,1))", 3), (int[]){0, 0, 0}, 3);
    check(read_map("(vector,(0,4,8))", 2), (int[]){0, 0}, 2);
}

static void other_text_is_no_map(void)
{
    static const char *const texts[] = {"",
                                        "(vector",
                                        "(vector)",
                                        "(vector,(0,2",
                                        "(vector,(0,0,1))",
                                        "(vector,(0,2,0))",
                                        "(vector,(-1,2,1))",
                                        "(vector,(0,1,1),x)",
                                        "(vector,(99999999999,1,1))"};

    for (size_t i = 0; i < COUNT_OF(texts); i++) CU_ASSERT_FALSE(layout_read(texts[i], 4, &(struct layout){0}));
}

static void a_million_ranks_take_no_room(void)
{
    struct layout block = read_map("(vector,(0,8192,128))", MILLION), cyclic = read_map("(vector,(0,8192,1))", MILLION);
    struct layout uneven = read_map("(vector,(0,4096,129),(4096,4096,127))", MILLION);

    CU_ASSERT(block.run == 128 && block.node_count == 8192 && !block.stretches);
    CU_ASSERT(cyclic.run == 1 && cyclic.node_count == 8192 && !cyclic.stretches);
    CU_ASSERT_EQUAL(layout_member(&cyclic, 8191, 127), MILLION - 1);
    CU_ASSERT(uneven.is_in_blocks && uneven.stretch_count == 2);
    CU_ASSERT_EQUAL(layout_member(&uneven, 8191, 0), MILLION - 127);
    layout_free(&uneven);
}

UNIT_TESTS(UNIT(any_placement_is_told_back), UNIT(maps_of_slurm_and_hydra_are_read), UNIT(other_text_is_no_map),
           UNIT(a_million_ranks_take_no_room))
