#include "diagnose/profile/summary.h"

#include "base/memory.h"

#include <string.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static struct range range_of(int rank, int64_t value)
{
    return (struct range){value, value, value, rank, rank, 1};
}

static void widen(struct range *range, const struct range *other)
{
    if (!other->ranks) return;
    if (!range->ranks || other->least < range->least) {
        range->least = other->least;
        range->rank_of_least = other->rank_of_least;
    }
    if (!range->ranks || other->most > range->most) {
        range->most = other->most;
        range->rank_of_most = other->rank_of_most;
    }
    range->sum += other->sum;
    range->ranks += other->ranks;
}

static void add_volumes(struct volume *sums, const struct volume *volumes, int count)
{
    for (int i = 0; i < count; i++) {
        sums[i].messages += volumes[i].messages;
        sums[i].bytes += volumes[i].bytes;
    }
}

static bool is_heavier(struct volume a, struct volume b)
{
    return a.bytes != b.bytes ? a.bytes > b.bytes : a.messages > b.messages;
}

static void offer_pair(struct summary *summary, struct pair pair)
{
    for (struct pair *place = summary->pairs; place < summary->pairs + HEAVIEST_PAIRS; place++) {
        if (!is_heavier(pair.volume, place->volume)) continue;
        memmove(place + 1, place, (summary->pairs + HEAVIEST_PAIRS - 1 - place) * sizeof pair);
        *place = pair;
        return;
    }
}

/* ---- Lines ---- */

static int by_subject(const void *a, const void *b)
{
    const struct subject *first = a, *second = b;

    if (first->is_site != second->is_site) return ORDER(first->is_site, second->is_site);
    if (first->procedure != second->procedure) return ORDER(first->procedure, second->procedure);
    if (first->place.offset != second->place.offset) return ORDER(first->place.offset, second->place.offset);
    return strcmp(first->place.module, second->place.module);
}

static struct subject subject_of(const struct row *row)
{
    return (struct subject){row->procedure, true, row->site ? place_of(row->site) : (struct place){0}};
}

bool subject_has_row(const struct subject *subject, const struct row *row)
{
    if (row->procedure != subject->procedure) return false;

    struct subject own = subject_of(row);
    return !by_subject(subject, &own);
}

/* The procedures first. */
static int by_importance(const void *a, const void *b)
{
    const struct line *first = a, *second = b;

    if (first->subject.is_site != second->subject.is_site) return by_subject(a, b);
    return ORDER(second->time.sum, first->time.sum);
}

/* Times of the same rank add up. */
static void join_times(struct range *range, const struct range *other, bool are_of_one_rank)
{
    if (are_of_one_rank)
        *range = range_of(range->rank_of_most, range->sum + other->sum);
    else
        widen(range, other);
}

/* Joins the lines that have the same subject, and makes them the summary's. */
static void take_lines(struct summary *summary, struct line *lines, size_t count, bool are_of_one_rank)
{
    size_t kept = 0;

    qsort(lines, count, sizeof *lines, by_subject);
    for (const struct line *line = lines; line < lines + count; line++) {
        if (!kept || by_subject(&lines[kept - 1], line)) {
            lines[kept++] = *line;
            continue;
        }
        struct line *same = &lines[kept - 1];
        same->calls += line->calls;
        same->bytes += line->bytes;
        join_times(&same->time, &line->time, are_of_one_rank);
        join_times(&same->waited, &line->waited, are_of_one_rank);
        if (!*same->comm) memcpy(same->comm, line->comm, sizeof same->comm);
    }
    if (kept > MOST_LINES) {
        qsort(lines, kept, sizeof *lines, by_importance);
        qsort(lines, kept = MOST_LINES, sizeof *lines, by_subject);
    }
    memcpy(summary->lines, lines, kept * sizeof *lines);
    summary->line_count = (int)kept;
    free(lines);
}

static int by_falling_range(const void *a, const void *b, void *offset)
{
    const struct line *first = *(const struct line *const *)a, *second = *(const struct line *const *)b;
    const struct range *of_first = (const void *)((const char *)first + *(size_t *)offset);
    const struct range *of_second = (const void *)((const char *)second + *(size_t *)offset);

    return of_first->sum != of_second->sum ? ORDER(of_second->sum, of_first->sum) : ORDER(second->calls, first->calls);
}

const struct line **summary_rank_lines(const struct summary *summary, bool are_sites, size_t offset, int *count)
{
    const struct line **lines = NEW_ARRAY(const struct line *, summary->line_count);

    *count = 0;
    for (int i = 0; i < summary->line_count; i++)
        if (summary->lines[i].subject.is_site == are_sites) lines[(*count)++] = &summary->lines[i];
    qsort_r(lines, *count, sizeof *lines, by_falling_range, &offset);
    return lines;
}

/* ---- One rank ---- */

static struct line line_of(const struct row *row, int rank)
{
    struct line line = {subject_of(row), .calls = row->calls, .bytes = row->bytes + row->bytes_after_return,
                        .time = range_of(rank, row->time), .waited = range_of(rank, row->waited)};

    COPY_TEXT(line.name, row->name);
    COPY_TEXT(line.comm, row->comm);
    return line;
}

static void add_rows(struct summary *summary, const struct sheet *sheets, int rank)
{
    int width = summary_band_width(summary);
    struct band *band = &summary->bands[rank / width];
    struct line *lines = NEW(struct line);
    size_t count = 0, capacity = 0;

    for (const struct sheet *sheet = sheets; sheet; sheet = sheet->next) {
        for_each_row(row, sheet) {
            if (count == capacity) lines = memory_resize(lines, capacity = 2 * capacity + 2, sizeof *lines);
            lines[count++] = line_of(row, rank);
            lines[count] = lines[count - 1];
            lines[count++].subject = (struct subject){.procedure = row->procedure};
            band->inside += row->time;
            band->waited += row->waited;
            for_each_mapping(wait, &row->waits) band->waited_for[(wait->key - 1) / width] += wait->number;
        }
    }
    take_lines(summary, lines, count, true);
}

static void add_links(struct summary *summary, const struct sheet *sheets, int rank)
{
    int width = summary_band_width(summary);
    struct map peers = {0};

    for (const struct sheet *sheet = sheets; sheet; sheet = sheet->next) {
        add_volumes(summary->message_sizes, sheet->message_sizes, SIZE_CLASSES);
        add_volumes(summary->collective_sizes, sheet->collective_sizes, SIZE_CLASSES);
        for_each_mapping(link, &sheet->links)
            if (link->key <= (uint64_t)summary->job_size) map_enter(&peers, link->key);
    }
    for_each_mapping(peer, &peers) {
        struct pair pair = {.from = rank, .to = (int)peer->key - 1};
        for (const struct sheet *sheet = sheets; sheet; sheet = sheet->next) {
            const struct mapping *link = map_find(&sheet->links, peer->key);
            if (link) add_volumes(&pair.volume, link->pointer, 1);
        }
        add_volumes(&summary->bands[rank / width].sent[pair.to / width], &pair.volume, 1);
        offer_pair(summary, pair);
    }
    summary->peers = range_of(rank, peers.count);
    free(peers.slots);
}

struct summary *summary_of_sheets(const struct sheet *sheets, int rank, int job_size, int64_t elapsed)
{
    struct summary *summary = NEW(struct summary);

    summary->job_size = job_size;
    add_rows(summary, sheets, rank);
    add_links(summary, sheets, rank);

    struct band *band = &summary->bands[rank / summary_band_width(summary)];
    summary->elapsed = range_of(rank, elapsed);
    summary->inside = range_of(rank, band->inside);
    summary->waited = range_of(rank, band->waited);
    summary->outside = band->outside = range_of(rank, MAX(elapsed - band->inside, 0)); /* threads' times add up */
    return summary;
}

/* ---- Several ---- */

static void add_band(struct band *band, const struct band *other)
{
    if (!other->outside.ranks) return;
    widen(&band->outside, &other->outside);
    band->inside += other->inside;
    band->waited += other->waited;
    add_volumes(band->sent, other->sent, MOST_BANDS);
    for (int i = 0; i < MOST_BANDS; i++) band->waited_for[i] += other->waited_for[i];
}

void summary_merge(struct summary *summary, const struct summary *other, size_t length)
{
    if (length < offsetof(struct summary, lines) || (unsigned)other->line_count > MOST_LINES ||
        length != summary_length(other))
        return;
    widen(&summary->elapsed, &other->elapsed);
    widen(&summary->inside, &other->inside);
    widen(&summary->outside, &other->outside);
    widen(&summary->waited, &other->waited);
    widen(&summary->peers, &other->peers);
    add_volumes(summary->message_sizes, other->message_sizes, SIZE_CLASSES);
    add_volumes(summary->collective_sizes, other->collective_sizes, SIZE_CLASSES);
    for (int i = 0; i < HEAVIEST_PAIRS; i++) offer_pair(summary, other->pairs[i]);
    for (int i = 0; i < MOST_BANDS; i++) add_band(&summary->bands[i], &other->bands[i]);

    size_t count = summary->line_count + other->line_count;
    struct line *lines = memory_allocate(count * sizeof *lines);
    memcpy(mempcpy(lines, summary->lines, summary->line_count * sizeof *lines), other->lines,
           other->line_count * sizeof *lines);
    for (struct line *line = lines + summary->line_count; line < lines + count; line++) {
        END_TEXT(line->name);
        END_TEXT(line->comm);
        END_TEXT(line->subject.place.module);
    }
    take_lines(summary, lines, count, false);
}
