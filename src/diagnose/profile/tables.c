/* The profile as text. */
#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "diagnose/profile/account.h"

#include <inttypes.h>

enum { ROWS_PER_MESSAGE = 60, PAIRS_PRINTED = 3 };

static double seconds(int64_t nanoseconds)
{
    return (double)nanoseconds / SECOND;
}

static void print_heading(FILE *text, const struct account *account)
{
    const struct summary *summary = account->summary;

    fputs("profile of ", text);
    if (account->ranks < summary->job_size) fprintf(text, "%d of the ", account->ranks);
    fprintf(text, "%d rank%s over %.6f s, %.1f%% of it in MPI%s", summary->job_size, plural(summary->job_size),
            seconds(summary->elapsed.most), percent(summary->inside.sum, summary->elapsed.sum),
            account->ended_early ? ", until the job was cut short" : "");
}

static void print_imbalance(FILE *text, const struct range *outside)
{
    int64_t mean = outside->sum / outside->ranks;

    fprintf(text, "\nOutside MPI: %.6f s on average, from %.6f s on rank %d to %.6f s on rank %d", seconds(mean),
            seconds(outside->least), outside->rank_of_least, seconds(outside->most), outside->rank_of_most);
    fprintf(text, "\nImbalance: the busiest rank computes %.1f%% longer than the average",
            percent(outside->most - mean, mean));
}

static void print_procedures(FILE *text, const struct account *account, int first)
{
    print_heading(text, account);
    fprintf(text, "\n%-28s %12s %16s %12s %12s %12s %8s", "function", "calls", "bytes", "mean s", "least s", "most s",
            "on rank");
    for (int i = first; i < MIN(first + ROWS_PER_MESSAGE, account->procedure_count); i++) {
        const struct line *line = account->procedures[i];
        fprintf(text, "\n%-28s %12" PRId64 " %16" PRId64 " %12.6f %12.6f %12.6f %8d", line->name, line->calls,
                line->bytes, seconds(line->time.sum / account->ranks),
                seconds(line->time.ranks < account->ranks ? 0 : line->time.least), seconds(line->time.most),
                line->time.rank_of_most);
    }
    if (!first) print_imbalance(text, &account->summary->outside);
}

static void print_sites(FILE *text, const struct account *account)
{
    fprintf(text, "\n%12s %10s %10s %10s  %-11s %s", "calls", "each", "mean s", "waiting s", "for", "site");
    for (int i = 0; i < MIN(account->site_count, FEWEST_SITES_TOLD); i++) {
        const struct told_site *site = &account->sites[i];
        const struct line *line = site->line;
        fprintf(text, "\n%12" PRId64 " %10s %10.6f %10.6f  %-11s %s", line->calls,
                line->bytes ? phrase_of_bytes(line->bytes / line->calls).text : "-",
                seconds(line->time.sum / account->ranks), seconds(line->waited.sum / account->ranks),
                site->trail ? phrase_of_latecomer(site->trail).text : "-", site->name);
    }
}

static void print_sizes(FILE *text, const char *title, const struct volume *sizes)
{
    bool is_first = true;

    for (int class = 0; class < SIZE_CLASSES; class ++) {
        if (!sizes[class].messages) continue;
        fprintf(text, "%s %" PRId64 " x %s", is_first ? title : ",", sizes[class].messages,
                phrase_of_bytes(sizes[class].bytes / sizes[class].messages).text);
        is_first = false;
    }
}

static void print_pairs(FILE *text, const struct summary *summary)
{
    if (!summary->peers.most) return;
    fprintf(text, "\nPeers: a rank sends to %" PRId64 " at least, and to %" PRId64 " at most (rank %d)\nHeaviest:",
            summary->peers.least, summary->peers.most, summary->peers.rank_of_most);
    for (int i = 0; i < PAIRS_PRINTED && summary->pairs[i].volume.messages; i++) {
        const struct pair *pair = &summary->pairs[i];
        fprintf(text, "%s %d -> %d with %s", i ? "," : "", pair->from, pair->to,
                phrase_of_bytes(pair->volume.bytes).text);
    }
}

static void print_causes(FILE *text, const struct account *account, int unused)
{
    const struct summary *summary = account->summary;

    fprintf(text, "where the time goes: %.1f%% of it is waiting for a late rank",
            percent(summary->waited.sum, summary->elapsed.sum));
    print_sites(text, account);
    print_sizes(text, "\nMessages:", summary->message_sizes);
    print_sizes(text, "\nCollectives:", summary->collective_sizes);
    print_pairs(text, summary);
    for (int i = 0; i < account->advice.count; i++) fprintf(text, "\n* %s", account->advice.items[i]);
}

static void say(void (*print)(FILE *, const struct account *, int), const struct account *account, int first)
{
    char *message;
    FILE *text = open_memstream(&message, &(size_t){0});

    if (!text) return;
    print(text, account, first);
    fclose(text);
    log_message("%s", message);
    free(message);
}

void account_print(const struct account *account)
{
    for (int first = 0; !first || first < account->procedure_count; first += ROWS_PER_MESSAGE)
        say(print_procedures, account, first);
    say(print_causes, account, 0);
}
