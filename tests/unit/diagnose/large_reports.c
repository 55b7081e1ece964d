/* The report of a large job fits a screen, however its ranks differ. */
#include "base/memory.h"
#include "base/tree.h"
#include "diagnose/hangs/report.h"
#include "support/unit.h"

#include <string.h>

enum { RANKS = 1000, SCREEN_LINES = 24 };

static struct stance stances[RANKS];

static void make_ring(void)
{
    for (int rank = 0; rank < RANKS; rank++) {
        stances[rank] = (struct stance){.rank = rank, .awaited_count = 1, .call = "MPI_Recv"};
        stances[rank].awaited[0] = (struct awaited){AWAITS_MESSAGE, (rank + 1) % RANKS, .tag = 5, .comm = "ring"};
    }
}

static void expect_screenful(char *report, const char *const *phrases)
{
    int lines = 0;

    for (const char *at = report; *at; at++) lines += *at == '\n';
    CU_ASSERT(lines <= SCREEN_LINES);
    for (; *phrases; phrases++) CU_ASSERT_PTR_NOT_NULL(strstr(report, *phrases));
    free(report);
}

static void expect_report(const char *const *phrases)
{
    char *report;
    FILE *text = open_memstream(&report, &(size_t){0});

    report_print(text, stances, RANKS, RANKS, true);
    fclose(text);
    expect_screenful(report, phrases);
}

static void the_odd_rank_stands_out(void)
{
    make_ring();
    stances[700].awaited[0].tag = 6;
    expect_report((const char *[]){"999 -> 0 (1000 ranks)", "ranks 0-699, 701-999: MPI_Recv",
                                   "rank 700: MPI_Recv, waiting for tag 6 from rank 701 on ring", NULL});
}

static void each_has_its_own_tag_and_near_miss(void)
{
    make_ring();
    for (int rank = 0; rank < RANKS; rank++) {
        stances[rank].awaited[0].tag = rank;
        COPY_TEXT(stances[rank].near_miss, "it nearly fits");
    }
    expect_report((const char *[]){"ranks 0-999: MPI_Recv, where for example", "There are 996 more", NULL});
}

static void they_are_in_many_calls(void)
{
    make_ring();
    for (int rank = 0; rank < RANKS; rank++) snprintf(stances[rank].call, sizeof stances->call, "call %d", rank % 50);
    expect_report((const char *[]){"ranks 0, 50, 100, 150, 200, 250, ... (20 in all): call 0", "in other calls", NULL});
}

/* ---- Stacks ---- */

enum { MANY_RANKS = 100000, ODD_RANK = 77777 };

static uint64_t (*innermost_of)(int rank);
static int records_to_root;

static void take_record(const struct stack_record *record, void *stacks)
{
    stacks_add(stacks, record);
}

static void take_at_root(const struct stack_record *record, void *stacks)
{
    records_to_root++;
    stacks_add(stacks, record);
}

/* No file has this name, so frames go by their addresses. */
static void gather(int rank, struct stacks *stacks)
{
    struct stack_record own = {
        .stack.function = innermost_of(rank) & ~0xfffU, .range_count = 1, .ranges = {{rank, rank}}};

    backtrace_add(&own.stack.backtrace, "/nowhere/heat", innermost_of(rank));
    backtrace_add(&own.stack.backtrace, "/nowhere/heat", 0x10);
    stacks_add(stacks, &own);
    for (int i = 0; i < tree_children(rank, MANY_RANKS); i++) {
        struct stacks below = {0};
        gather(tree_child(rank, i), &below);
        stacks_drain(&below, rank ? take_record : take_at_root, stacks);
    }
}

static void expect_tree(uint64_t (*innermost)(int), int most_records, const char *const *phrases)
{
    struct stacks stacks = {0};
    char *report;
    FILE *text = open_memstream(&report, &(size_t){0});

    innermost_of = innermost;
    records_to_root = 0;
    gather(0, &stacks);
    CU_ASSERT_EQUAL(stacks.rank_count, MANY_RANKS);
    CU_ASSERT(records_to_root <= most_records);
    stacks_print(text, &stacks, MANY_RANKS);
    stacks_clear(&stacks);
    fclose(text);
    expect_screenful(report, phrases);
}

static uint64_t in_one_loop(int rank)
{
    return rank == ODD_RANK ? 0x2000 : 0x1000 + hash_add(0, rank) % 500;
}

static void the_odd_stack_stands_out(void)
{
    expect_tree(
        in_one_loop, MANY_RANKS / 100,
        (const char *[]){"ranks 0-99999: outside MPI, in\n  heat+0x10\n  ranks 0-77776, 77778-99999: heat+0x1000\n"
                         "  rank 77777: heat+0x2000",
                         NULL});
}

static uint64_t in_many_functions(int rank)
{
    return rank == ODD_RANK ? 0x999000 : 0x1000 * (1 + rank / 1000);
}

static void they_are_in_many_functions(void)
{
    expect_tree(in_many_functions, 200, (const char *[]){"rank 77777: heat+0x999000", "in 90 other places", NULL});
}

UNIT_TESTS(UNIT(the_odd_stack_stands_out), UNIT(they_are_in_many_functions), UNIT(the_odd_rank_stands_out),
           UNIT(each_has_its_own_tag_and_near_miss), UNIT(they_are_in_many_calls))
