/* The plan and the report of `weft-info check`, for jobs that no test can start. */
#include "base/memory.h"
#include "support/unit.h"
#include "tools/check/report.h"

enum { NODES = 1000, PER_NODE = 128 };

static int in_blocks(int rank)
{
    return rank - rank % PER_NODE;
}

static int in_turns(int rank)
{
    return rank % 7;
}

static int alone(int rank)
{
    return rank;
}

/* Returns how many nodes each sends to. */
static int expect_sound_meetings(int size, int (*leader_of)(int), int most_per_rank)
{
    struct roster roster = roster_make(size, leader_of);
    bool *is_covered = NEW_ARRAY(bool, roster.node_count), is_sound = true;
    int *sends = NEW_ARRAY(int, size), covered = 0;

    for (int meeting = 0; meeting < roster.meetings; meeting++) {
        int distance = roster_distance(&roster, meeting);
        is_sound &= distance > 0 && distance < roster.node_count;
        covered += !is_covered[distance];
        is_covered[distance] = true;
        for (int node = 0; node < roster.node_count; node++) sends[roster_rank_at(&roster, node, meeting)]++;
    }
    for (int rank = 0; rank < size; rank++) {
        is_sound &= sends[rank] >= 1 && sends[rank] <= most_per_rank;
        is_sound &= roster_rank_at(&roster, roster.node_of[rank], 0) == leader_of(rank);
    }
    CU_ASSERT(is_sound);
    roster_free(&roster);
    free(is_covered);
    free(sends);
    return covered;
}

static void few_connections_cover_all_pairs_of_nodes(void)
{
    CU_ASSERT_EQUAL(expect_sound_meetings(NODES * PER_NODE, in_blocks, 8), NODES - 1);
    CU_ASSERT_EQUAL(expect_sound_meetings(2 * PER_NODE, in_blocks, 1), 1);
    CU_ASSERT_EQUAL(expect_sound_meetings(24, in_turns, 2), 6);
    CU_ASSERT_EQUAL(expect_sound_meetings(10000, alone, 32), 32);
}

static void every_node_is_timed_with_several_partners(void)
{
    for (int count = 2; count <= 40; count++) {
        struct roster roster = roster_make(count, alone);
        for (int node = 0; node < count; node++) {
            uint64_t partners = 0;
            for (int round = 0; round < roster_rounds(&roster); round++) {
                int partner = roster_partner(&roster, node, round);
                if (partner < 0) continue;
                CU_ASSERT_EQUAL(roster_partner(&roster, partner, round), node);
                partners |= UINT64_C(1) << partner;
            }
            CU_ASSERT(__builtin_popcountll(partners) >= MIN(count - 1, 4));
        }
        roster_free(&roster);
    }
}

static void ranks_that_are_alike_share_a_line(void)
{
    struct findings *node = NEW(struct findings), *ranks = NEW_ARRAY(struct findings, PER_NODE);

    for (int i = 0; i < PER_NODE; i++) {
        ranks[i].has_arrived = i != 100;
        sprintf(ranks[i].transports, "mlx5_%d", i >= 64);
        sprintf(ranks[i].binding, i < 100 ? "cores %d-%d" : "core 7", 2 * i, 2 * i + 1);
    }
    findings_describe_ranks(node, ranks, PER_NODE);
    CU_ASSERT_STRING_EQUAL(node->layout, "local ranks 0-63: mlx5_0; cores 0-127, 2 each\n"
                                         "local ranks 64-99: mlx5_1; cores 128-199, 2 each\n"
                                         "local ranks 101-127: mlx5_1; core 7, shared\n");
    free(node);
    free(ranks);
}

/* The report on sound nodes, after `spoil` has had each. */
static void expect_report(void (*spoil)(struct findings *, int node), const char *expected, bool is_bad)
{
    struct roster roster = roster_make(NODES * PER_NODE, in_blocks);
    char *text, *names[NODES];
    size_t length, lines = 0;
    struct report report = {open_memstream(&text, &length), &roster, names, NEW_ARRAY(struct findings, NODES), false};

    for (int node = 0; node < NODES; node++) {
        names[node] = memory_format("n%d", node);
        report.nodes[node] = (struct findings){true, .between = {1e-6 + node * 1e-9, 24e9 - node * 1e6}, .layout = "a"};
        spoil(&report.nodes[node], node);
    }
    report_layouts(&report);
    CU_ASSERT_EQUAL(report_faults(&report) || report_speeds(&report), is_bad);
    fclose(report.out);
    for (const char *at = text; *at; at++) lines += *at == '\n';
    CU_ASSERT(lines < 40 && length < 2000);
    CU_ASSERT_PTR_NOT_NULL(strstr(text, expected));
    for (int node = 0; node < NODES; node++) free(names[node]);
    free(text);
    free(report.nodes);
    roster_free(&roster);
}

static void differ(struct findings *findings, int node)
{
    sprintf(findings->layout, "kind %d", node);
}

static void lose_lanes(struct findings *findings, int node)
{
    if (node == 700) findings->between.bandwidth /= 2;
}

static void lose_a_rack(struct findings *findings, int node)
{
    findings->has_arrived = node / 50 != 3;
}

static void lose_a_second_device(struct findings *findings, int node)
{
    for (int i = 0; i < (node == 31 ? 64 : node % 2); i++)
        findings_add_fault(findings, node * PER_NODE + 64 + i, (node == 31 ? 2 * i + 33 : 31) * PER_NODE, "late");
}

static void reports_stay_short_and_name_the_node(void)
{
    expect_report(differ, "and 992 more kinds", false);
    expect_report(lose_lanes, "SLOW between nodes: n700, with 1.70 us", true);
    expect_report(lose_a_rack, "UNREACHABLE from n0: n150, n151", true);
    expect_report(lose_a_second_device, " faults: n31\n", true);
}

UNIT_TESTS(UNIT(few_connections_cover_all_pairs_of_nodes), UNIT(every_node_is_timed_with_several_partners),
           UNIT(ranks_that_are_alike_share_a_line), UNIT(reports_stay_short_and_name_the_node))
