/* The whole job's profile, put in order and into words. The table and the page both show this. */
#pragma once

#include "base/words.h"
#include "diagnose/profile/latecomers.h"

/* Beyond the fewest, a site is told of only if it takes a thousandth of the time. */
enum { FEWEST_SITES_TOLD = 10, MOST_SITES_TOLD = 30 };

struct account {
    const struct summary *summary;
    int ranks; /* that are in it */
    bool ended_early;
    const struct line **procedures; /* by falling time, as are the sites */
    int procedure_count, site_count;
    struct told_site {
        const struct line *line;
        const struct trail *trail; /* or NULL */
        char *name;                /* such as "MPI_Recv at heat.c:42" */
    } sites[MOST_SITES_TOLD];
    struct words advice; /* sentences */
};

void account_make(struct account *account, const struct summary *summary, const struct trails *trails,
                  bool ended_early);
void account_free(struct account *account);

/* To standard error. */
void account_print(const struct account *account);

/* As one page of HTML. */
void account_write_page(const struct account *account, FILE *page);

/* ---- Numbers for people. Each phrase lasts until the end of the statement that makes it. ---- */

struct phrase {
    char text[48];
};

struct phrase phrase_of_time(int64_t nanoseconds);
struct phrase phrase_of_bytes(int64_t bytes);
struct phrase phrase_of_size_class(int class);

/* Such as "rank 2" or "each other". Empty without a trail. */
struct phrase phrase_of_latecomer(const struct trail *trail);

static inline double percent(int64_t part, int64_t whole)
{
    return 100.0 * (double)part / (double)MAX(whole, 1);
}
