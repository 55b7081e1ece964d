/* The profile of 100,000 ranks, from sheets that are made up. Every 199th rank takes part, or with STRIDE=1 all. */
#include "base/clock.h"
#include "base/memory.h"
#include "diagnose/profile/account.h"
#include "support/unit.h"

#include <string.h>

enum { RANKS = 100000, BUSY_RANK = 199 * 300, PEERS = 64, LARGEST_PAGE = 300 << 10 };

static struct summary *summary_of_rank(int rank)
{
    struct volume volumes[PEERS];
    struct row row = {
        .calls = 10, .time = rank == BUSY_RANK ? SECOND : 5 * SECOND, .name = "MPI_Send", .comm = "<b>\n"};
    struct sheet sheet = {.first_row = &row};

    for (int i = 0; i < PEERS; i++) {
        int peer = (rank + i * (RANKS / PEERS)) % RANKS;
        volumes[i] = (struct volume){1, rank == BUSY_RANK && i == 1 ? 9000 : 100};
        map_enter(&sheet.links, peer + 1)->pointer = &volumes[i];
        row.waited += map_enter(&row.waits, peer + 1)->number = MILLISECOND;
    }
    struct summary *summary = summary_of_sheets(&sheet, rank, RANKS, 10 * SECOND);
    free(sheet.links.slots);
    free(row.waits.slots);
    return summary;
}

static void merge_and_free(struct summary *summary, struct summary *other)
{
    summary_merge(summary, other, summary_length(other));
    free(other);
}

static void the_page_stays_small(void)
{
    int stride = getenv("STRIDE") ? atoi(getenv("STRIDE")) : 199, ranks = 1;
    struct summary *summary = summary_of_rank(0);
    size_t length = summary_length(summary), page_length;

    for (int rank = stride; rank < RANKS; rank += stride, ranks++) merge_and_free(summary, summary_of_rank(rank));
    CU_ASSERT_EQUAL(summary_length(summary), length);
    CU_ASSERT_EQUAL(summary->lines->calls, 10 * ranks);
    CU_ASSERT_EQUAL(summary->outside.rank_of_most, BUSY_RANK);
    CU_ASSERT(summary->pairs->from == BUSY_RANK && summary->pairs->to == BUSY_RANK + RANKS / PEERS);

    struct account account;
    char *text;
    FILE *page = open_memstream(&text, &page_length);
    account_make(&account, summary, &(struct trails){0}, false);
    account_write_page(&account, page);
    fclose(page);
    printf("%d ranks: a summary of %zu bytes, and a page of %zu\n", ranks, length, page_length);
    CU_ASSERT(page_length < LARGEST_PAGE);
    CU_ASSERT_PTR_NOT_NULL(strstr(text, "<small>&#60;b&#62;&#xfffd;</small>"));
    CU_ASSERT_PTR_NOT_NULL(strstr(text, "9 s on rank 59700"));
    CU_ASSERT_PTR_NOT_NULL(strstr(text, "<title>96875-99999 to 0-3124: "));
    account_free(&account);
    free(text);
    free(summary);
}

/* Sites of its own, of which the later take longer. */
static struct summary *summary_of_many_sites(int rank)
{
    struct summary *summary = summary_of_rank(rank);

    for (; summary->line_count < MOST_LINES; summary->line_count++) {
        struct line *line = &summary->lines[summary->line_count];
        *line = line[-1];
        line->subject.place.offset = line->time.sum = rank * MOST_LINES + summary->line_count;
    }
    return summary;
}

static void the_least_of_too_many_sites_are_left_out(void)
{
    struct summary *summary = summary_of_many_sites(0);

    merge_and_free(summary, summary_of_many_sites(1));
    CU_ASSERT_EQUAL(summary->line_count, MOST_LINES);
    CU_ASSERT(!summary->lines[0].subject.is_site && summary->lines[0].calls == 20);
    CU_ASSERT_EQUAL(summary->lines[2].subject.place.offset, MOST_LINES + 2);
    free(summary);
}

static void a_summary_that_is_cut_off_is_ignored(void)
{
    struct summary *summary = summary_of_rank(0), *other = summary_of_rank(1);

    summary_merge(summary, other, summary_length(other) - 1);
    CU_ASSERT_EQUAL(summary->elapsed.ranks, 1);
    free(other);
    free(summary);
}

UNIT_TESTS(UNIT(the_page_stays_small), UNIT(the_least_of_too_many_sites_are_left_out),
           UNIT(a_summary_that_is_cut_off_is_ignored))
