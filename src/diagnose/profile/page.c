/* The profile as one page of HTML, which has no script and loads nothing. */
#include "diagnose/profile/account.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char HEAD[] =
    "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n<style>\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:#1d2733;background:#fff;max-width:1100px;margin:2em auto;"
    "padding:0 1em}\n"
    "h1{font-size:1.6em;margin:0}h2{font-size:1.15em;margin:1.6em 0 .2em}h1,li,.name{overflow-wrap:anywhere}\n"
    "p,ul{margin:.3em 0 .7em}li{margin:.3em 0}small{display:block}small,.note{color:#5b6775}\n"
    "table{border-collapse:collapse;width:100%;font-size:13px;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:2px 8px;text-align:right;white-space:nowrap}th{border-bottom:1px solid #c9d1da}\n"
    ".name{text-align:left;white-space:normal}.bar{width:30%;text-align:left}.wide{width:60%}\n"
    ".bar div{display:flex;height:13px}.key{display:inline-block;width:.8em;height:.8em;margin:0 .3em 0 .6em}\n"
    ".outside{background:#c3ccd6}.busy{background:#2f6fb5;fill:#2f6fb5}.waiting{background:#e07b1a;fill:#e07b1a}\n"
    ".pair{display:grid;grid-template-columns:repeat(auto-fit,minmax(380px,1fr));gap:0 3em}\n"
    "svg{width:100%;max-width:460px}svg text{font-size:11px;fill:#5b6775}\n"
    "</style>\n";

static void put_text(FILE *page, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at == 0x7f)
            fputs("&#xfffd;", page);
        else
            fprintf(page, strchr("<>&\"'", *at) ? "&#%d;" : "%c", *at);
    }
}

static void put_segment(FILE *page, const char *kind, int64_t part, int64_t whole)
{
    if (part > 0) fprintf(page, "<i class=%s style=\"width:%.2f%%\"></i>", kind, percent(part, whole));
}

static void put_bar(FILE *page, int64_t outside, int64_t busy, int64_t waiting, int64_t whole)
{
    fputs("<td class=bar><div>", page);
    put_segment(page, "outside", outside, whole);
    put_segment(page, "busy", busy, whole);
    put_segment(page, "waiting", waiting, whole);
    fputs("</div>", page);
}

static void put_title(FILE *page, const struct account *account)
{
    const struct summary *summary = account->summary;

    for (int i = 0; i < 2; i++) {
        fputs(i ? "<h1>Profile of " : "<title>Profile of ", page);
        put_text(page, program_invocation_short_name);
        fputs(i ? "</h1>\n" : "</title>\n", page);
    }
    fprintf(page, "<p>%d rank%s ran for %s. %.1f%% of the time was in MPI, and %.1f%% was waiting for a late rank.",
            summary->job_size, plural(summary->job_size), phrase_of_time(summary->elapsed.most).text,
            percent(summary->inside.sum, summary->elapsed.sum), percent(summary->waited.sum, summary->elapsed.sum));
    if (account->ended_early) fputs(" <b>The job was cut short.</b>", page);
    if (account->ranks < summary->job_size) fprintf(page, " <b>Only %d of the ranks are counted.</b>", account->ranks);
    fputs("\n<h2>What to change</h2><ul>\n", page);
    for (int i = 0; i < account->advice.count; i++) {
        fputs("<li>", page);
        put_text(page, account->advice.items[i]);
    }
    fputs("</ul>\n", page);
}

/* ---- Time ---- */

#define KEYS "<i class=\"key busy\"></i>in MPI, not waiting <i class=\"key waiting\"></i>waiting for a late rank\n"

static void put_time_heading(FILE *page, const char *title, const char *subject, const char *last)
{
    fprintf(page,
            "<h2>%s</h2><p class=note>Times are means over the ranks. " KEYS
            "<table><tr><th class=name>%s<th><th>Time<th>Waiting<th>Calls<th>Each moves<th>Slowest%s\n",
            title, subject, last);
}

static void put_line(FILE *page, const struct account *account, const struct line *line, const struct line *longest)
{
    put_bar(page, 0, line->time.sum - line->waited.sum, line->waited.sum, longest->time.sum);
    fprintf(page, "<td>%s<td>%s<td>%" PRId64 "<td>%s<td>%s on rank %d",
            phrase_of_time(line->time.sum / account->ranks).text,
            line->waited.sum ? phrase_of_time(line->waited.sum / account->ranks).text : "", line->calls,
            line->bytes ? phrase_of_bytes(line->bytes / line->calls).text : "", phrase_of_time(line->time.most).text,
            line->time.rank_of_most);
}

static void put_sites(FILE *page, const struct account *account)
{
    put_time_heading(page, "Time by call site", "Site", "<th>Waiting for");
    for (const struct told_site *site = account->sites; site < account->sites + account->site_count; site++) {
        fputs("<tr><td class=name>", page);
        put_text(page, site->name);
        fputs(" <small>", page);
        put_text(page, site->line->comm);
        fputs("</small>", page);
        put_line(page, account, site->line, account->sites->line);
        fprintf(page, "<td>%s\n", phrase_of_latecomer(site->trail).text);
    }
    fputs("</table>\n", page);
}

static void put_procedures(FILE *page, const struct account *account)
{
    put_time_heading(page, "Time by function", "Function", "");
    for (int i = 0; i < account->procedure_count; i++) {
        fputs("\n<tr><td class=name>", page);
        put_text(page, account->procedures[i]->name);
        put_line(page, account, account->procedures[i], *account->procedures);
    }
    fputs("</table>\n", page);
}

static struct phrase phrase_of_band(const struct summary *summary, int band)
{
    int width = summary_band_width(summary), last = MIN((band + 1) * width, summary->job_size) - 1;
    struct phrase phrase;

    snprintf(phrase.text, sizeof phrase.text, last > band * width ? "%d-%d" : "%d", band * width, last);
    return phrase;
}

static void put_ranks(FILE *page, const struct summary *summary)
{
    bool are_bands = summary_band_width(summary) > 1;
    int64_t longest = 0;

    for (const struct band *band = summary->bands; band < summary->bands + MOST_BANDS; band++)
        if (band->outside.ranks) longest = MAX(longest, (band->outside.sum + band->inside) / band->outside.ranks);
    fprintf(page,
            "<h2>Time by rank</h2><p class=note>%s<i class=\"key outside\"></i>outside MPI " KEYS
            "<table><tr><th>Rank<th class=wide><th>Outside MPI<th>In MPI<th>Waiting%s\n",
            are_bands ? "Each row is a mean. " : "", are_bands ? "<th>Longest outside" : "");
    for (int i = 0; i < summary_band_count(summary); i++) {
        const struct band *band = &summary->bands[i];
        int ranks = band->outside.ranks;
        if (!ranks) continue;

        int64_t outside = band->outside.sum / ranks, inside = band->inside / ranks, waited = band->waited / ranks;
        fprintf(page, "\n<tr><td>%s", phrase_of_band(summary, i).text);
        put_bar(page, outside, inside - waited, waited, longest);
        fprintf(page, "<td>%s<td>%s<td>%s", phrase_of_time(outside).text, phrase_of_time(inside).text,
                phrase_of_time(waited).text);
        if (are_bands)
            fprintf(page, "<td>%s on rank %d", phrase_of_time(band->outside.most).text, band->outside.rank_of_most);
    }
    fputs("</table>\n", page);
}

/* ---- Pairs of ranks ---- */

enum { MATRIX_SIDE = 384, MATRIX_MARGIN = 64, MOST_LABELS = 8 };

static int64_t cell_of(const struct summary *summary, bool shows_waits, int from, int to)
{
    const struct band *band = &summary->bands[from];

    return shows_waits ? band->waited_for[to] : MAX(band->sent[to].bytes, band->sent[to].messages > 0);
}

static void put_axes(FILE *page, const struct summary *summary, const char *rows, const char *columns)
{
    int count = summary_band_count(summary), width = summary_band_width(summary);
    double side = (double)MATRIX_SIDE / count, shift = width > 1 ? 0 : side / 2;

    fprintf(page,
            "<svg role=img aria-label=\"%s by %s\" viewBox=\"-%d -36 %d %d\"><rect width=%d height=%d fill=#f3f5f8 />"
            "<text x=%d y=-24 text-anchor=middle>%s</text>"
            "<text transform=rotate(-90) x=-%d y=-52 text-anchor=middle>%s</text>\n",
            rows, columns, MATRIX_MARGIN, MATRIX_SIDE + MATRIX_MARGIN, MATRIX_SIDE + 40, MATRIX_SIDE, MATRIX_SIDE,
            MATRIX_SIDE / 2, columns, MATRIX_SIDE / 2, rows);
    for (int i = 0; i < count; i += (count + MOST_LABELS - 1) / MOST_LABELS)
        fprintf(page, "<text x=%.1f y=-6 text-anchor=middle>%d</text><text x=-6 y=%.1f text-anchor=end>%d</text>\n",
                i * side + shift, i * width, i * side + shift + 4, i * width);
}

static void put_matrix(FILE *page, const struct summary *summary, bool shows_waits)
{
    struct phrase (*phrase_of)(int64_t) = shows_waits ? phrase_of_time : phrase_of_bytes;
    int count = summary_band_count(summary);
    double side = (double)MATRIX_SIDE / count;
    int64_t most = 0;

    for (int i = 0; i < count * count; i++) most = MAX(most, cell_of(summary, shows_waits, i / count, i % count));
    fprintf(page, "<div><h2>Who %s whom</h2><p class=note>", shows_waits ? "waits for" : "talks to");
    if (!most) {
        fputs(shows_waits ? "No rank waited.</div>\n" : "There were no messages or one-sided operations.</div>\n",
              page);
        return;
    }
    fprintf(page, "%s. The darkest is %s.</p>", shows_waits ? "In any call" : "Messages and one-sided operations",
            phrase_of(most).text);
    put_axes(page, summary, shows_waits ? "rank that waits" : "sender", shows_waits ? "rank waited for" : "receiver");
    fprintf(page, "<g class=%s transform=scale(%.3f)>\n", shows_waits ? "waiting" : "busy", side);
    for (int i = 0; i < count * count; i++) {
        int from = i / count, to = i % count;
        int64_t value = cell_of(summary, shows_waits, from, to);
        if (!value) continue;
        fprintf(page, "<rect x=%d y=%d width=.96 height=.96 fill-opacity=%.2f><title>%s to %s: %s", to, from,
                0.08 + 0.92 * sqrt((double)value / (double)most), phrase_of_band(summary, from).text,
                phrase_of_band(summary, to).text,
                phrase_of(shows_waits ? value : summary->bands[from].sent[to].bytes).text);
        if (!shows_waits) fprintf(page, " in %" PRId64, summary->bands[from].sent[to].messages);
        fputs("</title></rect>\n", page);
    }
    fputs("</g></svg></div>\n", page);
}

static void put_pairs(FILE *page, const struct summary *summary)
{
    if (!summary->peers.most) return;
    fprintf(page,
            "<h2>The heaviest pairs</h2><p class=note>A rank sends to %" PRId64 " at least, and to %" PRId64
            " at most (rank %d).<table><tr><th>From<th>To<th class=wide><th>Data<th>Messages\n",
            summary->peers.least, summary->peers.most, summary->peers.rank_of_most);
    for (int i = 0; i < HEAVIEST_PAIRS && summary->pairs[i].volume.messages; i++) {
        const struct pair *pair = &summary->pairs[i];
        fprintf(page, "<tr><td>%d<td>%d", pair->from, pair->to);
        put_bar(page, 0, pair->volume.bytes, 0, summary->pairs->volume.bytes);
        fprintf(page, "<td>%s<td>%" PRId64 "\n", phrase_of_bytes(pair->volume.bytes).text, pair->volume.messages);
    }
    fputs("</table>\n", page);
}

/* ---- Sizes ---- */

static void put_sizes(FILE *page, const char *subject, const struct volume *sizes)
{
    struct volume most = {0};

    for (int i = 0; i < SIZE_CLASSES; i++)
        most = (struct volume){MAX(most.messages, sizes[i].messages), MAX(most.bytes, sizes[i].bytes)};
    fprintf(page, "<div><h2>Sizes of %s</h2>%s\n", subject,
            most.messages ? "<table><tr><th>At least<th>Count<th><th>Data<th>" : "<p class=note>There were none.");
    for (int i = 0; i < SIZE_CLASSES; i++) {
        if (!sizes[i].messages) continue;
        fprintf(page, "\n<tr><td>%s<td>%" PRId64, phrase_of_size_class(i).text, sizes[i].messages);
        put_bar(page, 0, sizes[i].messages, 0, most.messages);
        fprintf(page, "<td>%s", phrase_of_bytes(sizes[i].bytes).text);
        put_bar(page, 0, sizes[i].bytes, 0, most.bytes);
    }
    fputs(most.messages ? "</table></div>\n" : "</div>\n", page);
}

void account_write_page(const struct account *account, FILE *page)
{
    const struct summary *summary = account->summary;

    fputs(HEAD, page);
    put_title(page, account);
    put_sites(page, account);
    put_ranks(page, summary);
    fputs("<div class=pair>\n", page);
    put_matrix(page, summary, false);
    put_matrix(page, summary, true);
    put_sizes(page, "messages", summary->message_sizes);
    put_sizes(page, "collectives", summary->collective_sizes);
    fputs("</div>\n", page);
    put_pairs(page, summary);
    put_procedures(page, account);
    fputs("</html>\n", page);
}
