/* The report of a thousand ranks fits a screen, however they differ. */
#include "base/memory.h"
#include "diagnose/report.h"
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

static void expect_report(const char *const *phrases)
{
    char *report;
    FILE *text = open_memstream(&report, &(size_t){0});
    int lines = 0;

    report_print(text, stances, RANKS, RANKS, true);
    fclose(text);
    for (const char *at = report; *at; at++) lines += *at == '\n';
    CU_ASSERT(lines <= SCREEN_LINES);
    for (; *phrases; phrases++) CU_ASSERT_PTR_NOT_NULL(strstr(report, *phrases));
    free(report);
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

UNIT_TESTS(UNIT(the_odd_rank_stands_out), UNIT(each_has_its_own_tag_and_near_miss), UNIT(they_are_in_many_calls))
