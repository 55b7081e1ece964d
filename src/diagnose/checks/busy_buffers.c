/* A buffer that the program has changed has another checksum. That of a receive buffer is taken whenever MPI is sure to
 * leave it alone for a while, and is compared before MPI writes again. */
#include "diagnose/checks/busy_buffers.h"

#include "base/memory.h"
#include "core/inspect.h"
#include "diagnose/checks/finding.h"
#include "diagnose/site.h"
#include "diagnose/threads.h"
#include "runtime/runtime.h"

#include <search.h>

/* Of a request's receive buffers, so many runs are watched for overlap, and so many bytes at each end for change. */
enum { MOST_RUNS = 4096, WATCHED_END = 64 << 10 };

/* Between any two calls, so many of the moving requests are looked at, and so many of those have a checksum. */
enum { MOST_MOVING = 64, MOST_RESTING = 4 };

void parts_add(struct parts *parts, const struct buffer *data, bool is_written)
{
    parts->items = memory_grow(parts->items, parts->count, sizeof *parts->items);
    parts->items[parts->count++] = (struct part){*data, is_written};
    object_retain(data->type);
}

void parts_clear(struct parts *parts)
{
    for (int i = 0; i < parts->count; i++) object_release(parts->items[i].data.type);
    free(parts->items);
    *parts = (struct parts){0};
}

/* ---- Checksums ---- */

static uint64_t add_to_sum(uint64_t sum, const struct buffer *data, MPI_Count offset, MPI_Count end)
{
    uint64_t words[512];

    for (; offset < end; offset += sizeof words) {
        MPI_Count bytes = MIN((MPI_Count)sizeof words, end - offset), count = (bytes + 7) / 8;
        words[count - 1] = 0;
        buffer_pack(data, offset, words, bytes);
        for (MPI_Count i = 0; i < count; i++) sum = ((sum << 29 | sum >> 35) ^ words[i]) * 0x9e3779b97f4a7c15;
    }
    return sum;
}

uint64_t buffer_checksum(const struct buffer *data)
{
    return add_to_sum(0, data, 0, buffer_size(data));
}

/* A receive buffer may be far longer than its messages. */
static uint64_t checksum_of(const struct parts *parts, bool of_written)
{
    uint64_t sum = 0;

    for (int i = 0; i < parts->count; i++) {
        const struct buffer *data = &parts->items[i].data;
        if (parts->items[i].is_written != of_written) continue;

        MPI_Count size = buffer_size(data), head = of_written ? MIN(size, WATCHED_END) : size;
        sum = add_to_sum(add_to_sum(sum, data, 0, head), data, MAX(head, size - WATCHED_END), size);
    }
    return sum;
}

/* ---- Receive buffers that the program writes ---- */

static struct list moving = LIST_INITIALIZER(moving);
static struct traffic traffic_at_rest;

static bool is_listed(enum watch watch)
{
    return watch == WATCH_MOVING || watch == WATCH_RESTING;
}

static void set_watch(struct busy_buffers *buffers, enum watch watch)
{
    if (is_listed(buffers->watch) && !is_listed(watch)) list_remove(&buffers->link);
    if (!is_listed(buffers->watch) && is_listed(watch)) list_append(&moving, &buffers->link);
    buffers->watch = watch;
    if (watch != WATCH_NONE && watch != WATCH_MOVING) buffers->received_sum = checksum_of(&buffers->parts, true);
}

static void compare_received(const struct busy_buffers *buffers)
{
    if (checksum_of(&buffers->parts, true) == buffers->received_sum ||
        !finding_is_new(FINDING_WRITTEN, (uintptr_t)buffers->site))
        return;
    finding_report("a receive buffer was written in flight on rank %d\nIt changed after %s, which has not completed\n"
                   "Leave it alone until a wait or a test has completed the request.",
                   job.rank, finding_place(buffers->call, buffers->site));
}

/* Another thread might be in the middle of a reduction. */
static bool is_quiet(const struct traffic *traffic)
{
    return !traffic->is_moving && !traffic->knows_strangers && !threads_share_library;
}

void busy_buffers_rest(void)
{
    int seen = 0, resting = 0;

    if (list_is_empty(&moving)) return;
    traffic_at_rest = inspect_traffic();
    list_for_each_safe(link, &moving) {
        struct busy_buffers *buffers = CONTAINER_OF(link, struct busy_buffers, link);
        if (seen++ == MOST_MOVING) break;
        if (buffers->claims)
            set_watch(buffers, WATCH_MOVING);
        else if (!request_is_pending(buffers->request))
            set_watch(buffers, WATCH_LANDED);
        else
            set_watch(buffers, is_quiet(&traffic_at_rest) && resting++ < MOST_RESTING ? WATCH_RESTING : WATCH_MOVING);
    }
}

/* The progress thread may have run the engine meanwhile. */
void busy_buffers_wake(void)
{
    int seen = 0;

    if (list_is_empty(&moving)) return;

    struct traffic now = inspect_traffic();
    bool has_rested = is_quiet(&now) && now.sent == traffic_at_rest.sent && now.received == traffic_at_rest.received;
    list_for_each(link, &moving) {
        struct busy_buffers *buffers = CONTAINER_OF(link, struct busy_buffers, link);
        if (seen++ == MOST_MOVING) break;
        if (buffers->watch == WATCH_RESTING && has_rested) compare_received(buffers);
        buffers->watch = WATCH_MOVING;
    }
}

/* ---- Receive buffers that overlap ---- */

struct run {
    struct run *next;
    uintptr_t start, end;
    struct busy_buffers *owner;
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
    if (later == earlier)
        finding_report("a buffer overlaps itself\n%s receives two blocks into the same memory\n"
                       "Check the counts and displacements.",
                       finding_place(later->call, later->site));
    else
        finding_report("receive buffers overlap on rank %d\n%s receives into memory that a pending %s has\n"
                       "Complete the first before starting the second, or give each a buffer of its own.",
                       job.rank, finding_place(later->call, later->site), finding_place(earlier->call, earlier->site));
}

struct walk {
    struct busy_buffers *buffers;
    uintptr_t address;
    int runs;
    bool has_overlap;
};

/* Stops the visit at an overlap. */
static int occupy(void *context, MPI_Aint displacement, MPI_Count bytes)
{
    struct walk *walk = context;
    struct busy_buffers *buffers = walk->buffers;
    uintptr_t start = walk->address + displacement;
    struct run *run = memory_duplicate(&(struct run){buffers->runs, start, start + bytes, buffers}, sizeof *run);
    struct run **entry = tsearch(run, &busy_runs, by_address);

    if (entry && *entry == run) {
        buffers->runs = run;
        return ++walk->runs == MOST_RUNS;
    }
    walk->has_overlap = true;
    if (entry) {
        set_watch((*entry)->owner, WATCH_NONE);
        report_overlap(buffers, (*entry)->owner);
    }
    free(run);
    return true;
}

/* Says whether there is memory to watch. */
static bool occupy_all(struct busy_buffers *buffers)
{
    struct walk walk = {.buffers = buffers};

    for (int i = 0; i < buffers->parts.count; i++) {
        const struct part *part = &buffers->parts.items[i];
        walk.address = (uintptr_t)part->data.address;
        if (part->is_written && buffer_visit_runs(&part->data, 0, buffer_size(&part->data), occupy, &walk)) break;
    }
    return walk.runs && !walk.has_overlap;
}

static void vacate(struct busy_buffers *buffers)
{
    for (struct run *run; (run = buffers->runs); free(run)) {
        tdelete(run, &busy_runs, by_address);
        buffers->runs = run->next;
    }
}

void busy_buffers_check_apart(struct busy_buffers *buffers)
{
    occupy_all(buffers);
    vacate(buffers);
}

bool busy_buffers_exist(void)
{
    return busy_runs;
}

static int take_first(void *first, MPI_Aint displacement, MPI_Count bytes)
{
    *(uintptr_t *)first += displacement;
    return true;
}

const struct busy_buffers *busy_buffers_match(const struct buffer *data)
{
    uintptr_t first = (uintptr_t)data->address;

    if (!busy_runs || !buffer_size(data)) return NULL;
    buffer_visit_runs(data, 0, 1, take_first, &first);

    struct run **entry = tfind(&(struct run){.start = first, .end = first + 1}, &busy_runs, by_address);
    struct busy_buffers *buffers = entry ? (*entry)->owner : NULL;
    if (buffers && buffers->watch == WATCH_UNMATCHED) {
        compare_received(buffers);
        set_watch(buffers, WATCH_MOVING);
    }
    return buffers;
}

/* ---- A request's round ---- */

void busy_buffers_begin(struct busy_buffers *buffers, enum watch watch)
{
    if (buffers->is_busy) return;
    buffers->is_busy = true;
    buffers->sent_sum = checksum_of(&buffers->parts, false);
    if (occupy_all(buffers)) set_watch(buffers, watch);
}

static void compare_sent(const struct busy_buffers *buffers, const char *completion)
{
    if (checksum_of(&buffers->parts, false) == buffers->sent_sum ||
        !finding_is_new(FINDING_CHANGED, (uintptr_t)buffers->site))
        return;
    finding_report("a send buffer was changed in flight on rank %d\nIt changed after %s, and before %s\n"
                   "Leave it alone until the send has completed.",
                   job.rank, finding_place(buffers->call, buffers->site), finding_place(completion, site_of_caller()));
}

void busy_buffers_end(struct busy_buffers *buffers, const char *completion)
{
    if (!buffers->is_busy) return;
    buffers->is_busy = false;
    if (completion) compare_sent(buffers, completion);
    if (completion && (buffers->watch == WATCH_UNMATCHED || buffers->watch == WATCH_LANDED)) compare_received(buffers);
    set_watch(buffers, WATCH_NONE);
    vacate(buffers);
}
