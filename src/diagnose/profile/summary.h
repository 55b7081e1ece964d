/* The profile of some ranks, in a size that does not depend on their number. It has no pointers. */
#pragma once

#include "diagnose/call.h"
#include "diagnose/profile/sheet.h"
#include "diagnose/site.h"

enum { MOST_BANDS = 32, HEAVIEST_PAIRS = 8, MOST_SITES = 1024, MOST_LINES = CALL_KINDS + MOST_SITES };

/* Of a value that each of `ranks` ranks has. */
struct range {
    int64_t sum, least, most;
    int rank_of_least, rank_of_most, ranks;
};

struct subject {
    int procedure;
    bool is_site; /* or the procedure, wherever it is called */
    struct place place;
};

struct line {
    struct subject subject;
    char name[40], comm[COMM_NAME_SIZE];
    int64_t calls, bytes;
    struct range time, waited;
};

struct pair {
    int from, to;
    struct volume volume;
};

/* Consecutive ranks, which share a row of the pictures. */
struct band {
    struct range outside;
    int64_t inside, waited;
    struct volume sent[MOST_BANDS];
    int64_t waited_for[MOST_BANDS];
};

struct summary {
    int job_size;
    struct range elapsed, inside, outside, waited, peers;
    struct volume message_sizes[SIZE_CLASSES], collective_sizes[SIZE_CLASSES];
    struct pair pairs[HEAVIEST_PAIRS]; /* by falling bytes */
    struct band bands[MOST_BANDS];
    int line_count;
    struct line lines[MOST_LINES]; /* by subject. Of too many sites, those with the least time are left out. */
};

static inline int summary_band_width(const struct summary *summary)
{
    return (summary->job_size + MOST_BANDS - 1) / MOST_BANDS;
}

static inline int summary_band_count(const struct summary *summary)
{
    return (summary->job_size - 1) / summary_band_width(summary) + 1;
}

/* The bytes at its start that are in use. */
static inline size_t summary_length(const struct summary *summary)
{
    return offsetof(struct summary, lines) + summary->line_count * sizeof(struct line);
}

/* That of one rank, whose threads have filled these sheets. The caller frees it. */
struct summary *summary_of_sheets(const struct sheet *sheets, int rank, int job_size, int64_t elapsed);

/* `other` comes from the wire, and is ignored unless it is sound. */
void summary_merge(struct summary *summary, const struct summary *other, size_t length);

bool subject_has_row(const struct subject *subject, const struct row *row);

/* Each of these lines comes before those that have less of the range at `offset`. The caller frees the array. */
const struct line **summary_rank_lines(const struct summary *summary, bool are_sites, size_t offset, int *count);
