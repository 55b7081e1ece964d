#include "diagnose/profile/account.h"

#include "base/clock.h"
#include "base/memory.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <string.h>

/* Advice is given on what takes this share of the job's time, in percent. */
enum { NOTABLE_SHARE = 3, MOST_ADVICE = 6 };
enum { SHORT_MESSAGE = 1024, LONG_MESSAGE = 64 << 10, MANY_CALLS = 1000 };

#define PHRASE(...)                                             \
    ({                                                          \
        struct phrase phrase;                                   \
        snprintf(phrase.text, sizeof phrase.text, __VA_ARGS__); \
        phrase;                                                 \
    })

struct phrase phrase_of_time(int64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = (double)nanoseconds;
    size_t unit = 0;

    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++) value /= 1000;
    return PHRASE(value < 100 ? "%.3g %s" : "%.0f %s", value, units[unit]);
}

struct phrase phrase_of_bytes(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;

    for (; value >= 1024; unit++) value /= 1024;
    return PHRASE(value < 100 ? "%.3g %s" : "%.0f %s", value, units[unit]);
}

struct phrase phrase_of_size_class(int class)
{
    return class ? phrase_of_bytes(INT64_C(1) << (class - 1)) : phrase_of_bytes(0);
}

struct phrase phrase_of_latecomer(const struct trail *trail)
{
    if (!trail) return (struct phrase){""};
    if (trail->end == TRAIL_FOUND) return PHRASE("rank %d", trail->last);
    return PHRASE("%s", trail->end == TRAIL_CIRCULAR ? "each other" : "several");
}

/* ---- Advice ---- */

static void tell_of_latecomer(FILE *text, const struct account *account, const struct trail *trail)
{
    int64_t usual = account->summary->outside.sum / account->ranks;
    const struct range *waited = &trail->line->waited;

    fprintf(text, "Rank %d is late. Rank %d waits longest, %s", trail->last, waited->rank_of_most,
            phrase_of_time(waited->most).text);
    if (trail->first_awaited != trail->last)
        fprintf(text, ", for rank %d, which is held up itself", trail->first_awaited);
    if (trail->outside_of_last - usual > waited->most / 4)
        fprintf(text, ". Rank %d spends %s outside MPI, and the average rank %s: give it less work.", trail->last,
                phrase_of_time(trail->outside_of_last).text, phrase_of_time(usual).text);
    else
        fprintf(text, ". Rank %d computes little more than the others, so look at what it does before this call.",
                trail->last);
}

static void advise_on_waiting(FILE *text, const struct account *account, const struct told_site *site)
{
    const struct range *waited = &site->line->waited;
    const struct trail *trail = site->trail;

    fprintf(text, "%.0f%% of the time is waiting in %s. ", percent(waited->sum, account->summary->elapsed.sum),
            site->name);
    if (trail && trail->end == TRAIL_FOUND)
        tell_of_latecomer(text, account, trail);
    else if (trail && trail->end == TRAIL_CIRCULAR)
        fputs("The ranks wait for each other. Even out the work of each step, or compute while the messages travel.",
              text);
    else
        fprintf(text, "Rank %d waits longest, %s, and no single rank is behind that. Synchronise less often.",
                waited->rank_of_most, phrase_of_time(waited->most).text);
}

static void advise_on_cost(FILE *text, const struct account *account, const struct told_site *site)
{
    const struct line *line = site->line;
    int64_t cost = line->time.sum - line->waited.sum, calls = line->calls / line->time.ranks;
    int64_t size = line->bytes / line->calls;
    bool polls = strstr(line->name, "_Test") || strstr(line->name, "_Iprobe") || strstr(line->name, "_Improbe");

    fprintf(text, "%.0f%% of the time is spent in %s itself: %" PRId64 " call%s a rank, of %s",
            percent(cost, account->summary->elapsed.sum), site->name, calls, plural(calls),
            phrase_of_time(cost / line->calls).text);
    if (size) fprintf(text, " and %s", phrase_of_bytes(size).text);
    if (calls >= MANY_CALLS && polls)
        fputs(". Poll less often, or block, which shows who is late.", text);
    else if (calls >= MANY_CALLS && size < SHORT_MESSAGE)
        fputs(size ? ". Combine the data into fewer calls." : ". Make fewer calls.", text);
    else
        fputs(size >= LONG_MESSAGE ? ". Move less data, or compute meanwhile." : ".", text);
}

static void advise(struct account *account, void (*tell)(FILE *, const struct account *, const struct told_site *),
                   const struct told_site *site, int64_t time)
{
    char *sentences;

    if (percent(time, account->summary->elapsed.sum) < NOTABLE_SHARE || account->advice.count == MOST_ADVICE) return;

    FILE *text = open_memstream(&sentences, &(size_t){0});
    if (!text) return;
    tell(text, account, site);
    fclose(text);
    words_add(&account->advice, sentences);
    free(sentences);
}

static void add_advice(struct account *account)
{
    if (job.oversubscribed && percent(account->summary->waited.sum, account->summary->elapsed.sum) >= NOTABLE_SHARE)
        words_add(&account->advice, "There are more ranks than cores, so a late rank may only be waiting for a core.");
    for (const struct told_site *site = account->sites; site < account->sites + account->site_count; site++) {
        advise(account, advise_on_waiting, site, site->line->waited.sum);
        advise(account, advise_on_cost, site, site->line->time.sum - site->line->waited.sum);
    }
    if (!account->advice.count) words_format(&account->advice, "No call site takes %d%% of the time.", NOTABLE_SHARE);
}

/* ---- The account ---- */

static struct told_site tell_site(const struct line *line, const struct trails *trails)
{
    char *where = place_describe(&line->subject.place);
    struct told_site site = {line, NULL, memory_format("%s%.120s", line->name, where)};

    for (int i = 0; i < trails->count; i++)
        if (trails->items[i].line == line) site.trail = &trails->items[i];
    free(where);
    return site;
}

void account_make(struct account *account, const struct summary *summary, const struct trails *trails, bool ended_early)
{
    int count;
    const struct line **sites = summary_rank_lines(summary, true, offsetof(struct line, time), &count);

    *account = (struct account){.summary = summary, .ranks = summary->elapsed.ranks, .ended_early = ended_early};
    account->procedures = summary_rank_lines(summary, false, offsetof(struct line, time), &account->procedure_count);
    for (int i = 0; i < MIN(count, MOST_SITES_TOLD); i++)
        if (i < FEWEST_SITES_TOLD || sites[i]->time.sum >= summary->elapsed.sum / 1000)
            account->sites[account->site_count++] = tell_site(sites[i], trails);
    free(sites);
    add_advice(account);
}

void account_free(struct account *account)
{
    for (int i = 0; i < account->site_count; i++) free(account->sites[i].name);
    free(account->procedures);
    words_free(&account->advice);
}
