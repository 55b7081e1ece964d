#include "diagnose/busy_buffers.h"

#include "base/log.h"
#include "base/memory.h"
#include "diagnose/finding.h"
#include "diagnose/site.h"
#include "runtime/runtime.h"

#include <search.h>

/* Of a scattered receive buffer, only so many runs are watched. */
enum { MOST_RUNS = 4096 };

struct run {
    struct run *next;
    uintptr_t start, end;
    const struct busy_buffers *owner;
};

static void *busy_runs; /* a tree; no two of them overlap */

static int by_address(const void *a, const void *b)
{
    const struct run *first = a, *second = b;

    return first->end <= second->start ? -1 : first->start >= second->end;
}

static void report_overlap(const struct busy_buffers *later, const struct busy_buffers *earlier)
{
    if (!finding_is_new(FINDING_OVERLAP, (uintptr_t)later->site)) return;

    char *first = site_describe(earlier->call, earlier->site), *second = site_describe(later->call, later->site);
    if (later == earlier)
        log_message("check: the receive buffer of %s on rank %d overlaps itself\nIts datatype names a byte twice.",
                    first, job.rank);
    else
        log_message("check: receive buffers overlap on rank %d\n%s receives into memory that a pending %s has\n"
                    "Complete the first before starting the second, or give each a buffer of its own.",
                    job.rank, second, first);
    free(first);
    free(second);
}

struct walk {
    struct busy_buffers *buffers;
    int runs;
};

/* Stops the visit at an overlap. */
static int occupy(void *context, MPI_Aint displacement, MPI_Count bytes)
{
    struct walk *walk = context;
    struct busy_buffers *buffers = walk->buffers;
    uintptr_t start = (uintptr_t)buffers->received.address + displacement;
    struct run *run = memory_duplicate(&(struct run){buffers->runs, start, start + bytes, buffers}, sizeof *run);
    struct run **entry = tsearch(run, &busy_runs, by_address);

    if (entry && *entry == run) {
        buffers->runs = run;
        return ++walk->runs == MOST_RUNS;
    }
    if (entry) report_overlap(buffers, (*entry)->owner);
    free(run);
    return true;
}

static uint64_t checksum_of(const struct buffer *data)
{
    uint64_t words[512], sum = 0;

    for (MPI_Count offset = 0, size = buffer_size(data); offset < size; offset += sizeof words) {
        MPI_Count bytes = MIN((MPI_Count)sizeof words, size - offset), count = (bytes + 7) / 8;
        words[count - 1] = 0;
        buffer_pack(data, offset, words, bytes);
        for (MPI_Count i = 0; i < count; i++) sum = ((sum << 29 | sum >> 35) ^ words[i]) * 0x9e3779b97f4a7c15;
    }
    return sum;
}

void busy_buffers_begin(struct busy_buffers *buffers)
{
    const struct buffer *received = &buffers->received;

    if (buffers->is_busy) return;
    buffers->is_busy = true;
    if (buffers->sent.type) buffers->checksum = checksum_of(&buffers->sent);
    if (received->type && buffer_size(received))
        buffer_visit_runs(received, 0, buffer_size(received), occupy, &(struct walk){buffers, 0});
}

static void report_change(const struct busy_buffers *buffers, const char *completion)
{
    if (!finding_is_new(FINDING_CHANGED, (uintptr_t)buffers->site)) return;

    char *start = site_describe(buffers->call, buffers->site), *end = site_describe(completion, site_of_caller());
    log_message("check: a send buffer was changed in flight on rank %d\nIt changed after %s, and before %s\n"
                "Leave it alone until the send has completed.",
                job.rank, start, end);
    free(start);
    free(end);
}

void busy_buffers_end(struct busy_buffers *buffers, const char *completion)
{
    if (!buffers->is_busy) return;
    buffers->is_busy = false;
    if (completion && buffers->sent.type && checksum_of(&buffers->sent) != buffers->checksum)
        report_change(buffers, completion);
    for (struct run *run; (run = buffers->runs); free(run)) {
        tdelete(run, &busy_runs, by_address);
        buffers->runs = run->next;
    }
}

bool busy_buffers_exist(void)
{
    return busy_runs;
}
