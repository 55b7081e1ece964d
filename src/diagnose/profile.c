#include "diagnose/profile.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/settings.h"
#include "diagnose/naming.h"

#include <inttypes.h>

enum { ROWS_PER_MESSAGE = 60 };

struct row {
    char name[40];
    int64_t calls, time, bytes;
};

/* One rank's. */
struct sheet {
    int64_t elapsed, inside; /* from the end of the opening call to the closing one */
    struct row rows[CALL_KINDS];
};

_Static_assert(sizeof(struct sheet) <= PIECE_BYTES, "a sheet travels as one piece");

static struct sheet *own;
static int64_t start;

void profile_open(void)
{
    if (settings.profile) own = NEW(struct sheet);
}

void profile_call(const struct call *call, int64_t end)
{
    if (!own) return;
    if (call->opens) {
        start = end;
        return;
    }
    struct row *row = &own->rows[call->procedure];
    if (!row->calls++) COPY_TEXT(row->name, call->name);
    row->time += end - call->start;
    row->bytes += call->bytes;
    if (!call->outer) own->inside += end - call->start;
}

void profile_add_bytes(int procedure, int64_t bytes)
{
    if (own) own->rows[procedure].bytes += bytes;
}

/* ---- All ranks together ---- */

struct range {
    int64_t sum, least, most;
    int rank_of_least, rank_of_most;
};

struct total {
    struct row row;
    struct range time;
};

struct summary {
    struct collection collection;
    bool is_sent;
    struct range elapsed, inside, outside;
    struct total totals[CALL_KINDS];
};

/* Rank 0 comes first. */
static void widen(struct range *range, int rank, int64_t value)
{
    range->sum += value;
    if (!rank || value < range->least) {
        range->least = value;
        range->rank_of_least = rank;
    }
    if (!rank || value > range->most) {
        range->most = value;
        range->rank_of_most = rank;
    }
}

static size_t produce(struct collection *collection, void *piece)
{
    struct summary *summary = CONTAINER_OF(collection, struct summary, collection);

    if (summary->is_sent) return 0;
    summary->is_sent = true;
    memcpy(piece, own, sizeof *own);
    return sizeof *own;
}

static void take(struct collection *collection, int rank, const void *piece, size_t length)
{
    struct summary *summary = CONTAINER_OF(collection, struct summary, collection);
    const struct sheet *sheet = piece;

    if (length != sizeof *sheet) return;
    widen(&summary->elapsed, rank, sheet->elapsed);
    widen(&summary->inside, rank, sheet->inside);
    widen(&summary->outside, rank, MAX(sheet->elapsed - sheet->inside, 0)); /* threads' times add up */
    for (int i = 0; i < CALL_KINDS; i++) {
        const struct row *row = &sheet->rows[i];
        struct total *total = &summary->totals[i];
        if (row->calls) COPY_TEXT(total->row.name, row->name);
        total->row.calls += row->calls;
        total->row.bytes += row->bytes;
        widen(&total->time, rank, row->time);
    }
}

static int by_falling_time(const void *a, const void *b)
{
    const struct total *first = a, *second = b;

    if (first->time.sum != second->time.sum) return first->time.sum < second->time.sum ? 1 : -1;
    return (first->row.calls < second->row.calls) - (first->row.calls > second->row.calls);
}

static double seconds(int64_t nanoseconds)
{
    return (double)nanoseconds / SECOND;
}

static double percent(int64_t part, int64_t whole)
{
    return 100.0 * (double)part / (double)MAX(whole, 1);
}

static void print_imbalance(FILE *text, const struct range *outside, int size)
{
    fprintf(text, "\nOutside MPI: %.6f s on average, from %.6f s on rank %d to %.6f s on rank %d",
            seconds(outside->sum / size), seconds(outside->least), outside->rank_of_least, seconds(outside->most),
            outside->rank_of_most);
    fprintf(text, "\nImbalance: the busiest rank computes %.1f%% longer than the average",
            percent(outside->most - outside->sum / size, outside->sum / size));
}

/* Returns the row after the last that it has printed. */
static int print_page(const struct summary *summary, int size, int first)
{
    char *page;
    FILE *text = open_memstream(&page, &(size_t){0});
    int next = first;

    if (!text) return CALL_KINDS;
    fprintf(text, "\n%-28s %12s %16s %12s %12s %12s %8s", "function", "calls", "bytes", "mean s", "least s", "most s",
            "on rank");
    for (; next < MIN(first + ROWS_PER_MESSAGE, CALL_KINDS) && summary->totals[next].row.calls; next++) {
        const struct total *total = &summary->totals[next];
        fprintf(text, "\n%-28s %12" PRId64 " %16" PRId64 " %12.6f %12.6f %12.6f %8d", total->row.name, total->row.calls,
                total->row.bytes, seconds(total->time.sum / size), seconds(total->time.least),
                seconds(total->time.most), total->time.rank_of_most);
    }
    if (!first) print_imbalance(text, &summary->outside, size);
    fclose(text);
    log_message("profile of %d rank%s over %.6f s, %.1f%% of it in MPI%s", size, plural(size),
                seconds(summary->elapsed.most), percent(summary->inside.sum, summary->elapsed.sum), page);
    free(page);
    return next;
}

void profile_close(const struct courier *courier)
{
    if (!own) return;

    struct summary *summary = NEW(struct summary);
    summary->collection = (struct collection){produce, take};
    own->elapsed = (call_in_view() ? current_call->start : clock_now()) - start;
    if (!courier_collect(courier, &summary->collection) && courier->rank == 0) {
        int next = 0;
        qsort(summary->totals, CALL_KINDS, sizeof *summary->totals, by_falling_time);
        do next = print_page(summary, courier->size, next);
        while (next < CALL_KINDS && summary->totals[next].row.calls);
    }
    free(summary);
    free(own);
    own = NULL;
}
