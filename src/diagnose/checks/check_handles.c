/* A record of each handle that the program has been given and has not given back. */
#include "base/memory.h"
#include "base/settings.h"
#include "diagnose/checks/busy_buffers.h"
#include "diagnose/checks/check.h"
#include "diagnose/checks/finding.h"
#include "diagnose/naming.h"
#include "diagnose/site.h"

enum { BUCKETS = 1 << 14, LEAKS_SHOWN = 16 };

/* One object may be handed out several times, and a new one may get the address of one that another thread's call is
 * just giving back. So a record is known by its serial number as well. */
struct record {
    struct record *next;
    const void *handle;
    uint64_t serial;
    const char *kind;
    bool is_request, is_cancelled;
    bool is_plain_receive, must_be_completed;
    struct busy_buffers buffers;
};

struct claims {
    const void *handles; /* the caller's array */
    int count;
    struct claim {
        const void *handle;
        uint64_t serial; /* 0 for a handle that has no record */
    } items[];
};

static struct record *buckets[BUCKETS]; /* each with the newest first */

/* Counts the messages that have met a receive which was not busy yet. */
static uint32_t early_matches;

/* A receive that was freed while active, if the rank has had no news from anywhere since. */
static struct {
    const char *call;
    const void *site, *freeing_site;
} forsaken;

static const void *handle_at(const void *handles, int index)
{
    const void *handle;

    memcpy(&handle, (const char *)handles + index * sizeof handle, sizeof handle);
    return handle;
}

static struct record **bucket_of(const void *handle)
{
    return &buckets[((uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15) >> 32) % BUCKETS];
}

/* The link to a record, which holds NULL when there is none. A serial number of 0 finds the newest. */
static struct record **find(const void *handle, uint64_t serial)
{
    struct record **link = bucket_of(handle);

    while (*link && ((*link)->handle != handle || (serial && (*link)->serial != serial))) link = &(*link)->next;
    return link;
}

static void erase(struct record **link, const char *completion)
{
    struct record *record = *link;

    *link = record->next;
    busy_buffers_end(&record->buffers, completion);
    parts_clear(&record->buffers.parts);
    targets_forget_window(record->handle);
    free(record);
}

static bool needs_no_freeing(const char *kind, const void *handle)
{
    return (uintptr_t)handle < PREDEFINED_HANDLES ||
           (!strcmp(kind, "datatype") && ((const struct datatype *)handle)->permanent);
}

/* A file is read by a thread of its own, of which the engine's traffic does not tell. */
static void begin_round(struct record *record, const struct call *call)
{
    bool is_unmatched = record->is_plain_receive && call->checks.early_matches == early_matches;
    enum watch watch = is_unmatched ? WATCH_UNMATCHED : WATCH_MOVING;

    record->is_cancelled = false;
    busy_buffers_begin(&record->buffers, strstr(record->buffers.call, "MPI_File") ? WATCH_NONE : watch);
}

static void take_request(struct record *record, struct call *call)
{
    const struct request *request = record->buffers.request = record->handle;
    const char *class = request->class->name;

    record->is_plain_receive = call->received.type;
    record->must_be_completed = call->checks.is_collective || !strcmp(class, "one-sided operation");
    record->buffers.parts = call->checks.parts;
    call->checks.parts = (struct parts){0};
    if (request->state != REQUEST_INACTIVE) begin_round(record, call);
}

void call_hands_out(struct call *call, const char *kind, const void *place)
{
    static uint64_t last_serial;
    const void *handle = handle_at(place, 0);

    if (!settings.check || !calls_are_observed || needs_no_freeing(kind, handle)) return;

    struct record *record = NEW(struct record), **bucket = bucket_of(handle);
    *record = (struct record){.next = *bucket,
                              .handle = handle,
                              .serial = ++last_serial,
                              .kind = kind,
                              .is_request = !strcmp(kind, "request"),
                              .buffers = {.call = call->name, .site = site_of_caller()}};
    *bucket = record;
    if (record->is_request) take_request(record, call);
}

void call_takes_back(const void *place)
{
    struct record **link = find(handle_at(place, 0), 0);

    if (*link) erase(link, NULL);
}

void handles_disown_buffers(const void *request)
{
    struct record *record = *find(request, 0);

    if (!record) return;
    busy_buffers_end(&record->buffers, NULL);
    parts_clear(&record->buffers.parts);
}

void call_may_take_back(struct call *call, const void *handles, int count)
{
    if (!settings.check || !handles || count <= 0) return;

    struct claims *claims = call->checks.claims = memory_allocate(sizeof *claims + count * sizeof *claims->items);
    claims->handles = handles;
    claims->count = count;
    for (int i = 0; i < count; i++) {
        struct record *record = *find(handle_at(handles, i), 0);
        if (record) record->buffers.claims++;
        claims->items[i] = (struct claim){handle_at(handles, i), record ? record->serial : 0};
    }
}

/* For a request that outlives the call: one that is persistent, or pending, or has only been peeked at. */
static void follow_request(struct record *record, const struct call *call)
{
    enum request_state state = record->buffers.request->state;

    if (state == REQUEST_INACTIVE || (state == REQUEST_COMPLETE && strstr(call->name, "get_status")))
        busy_buffers_end(&record->buffers, call->name);
    else if (strstr(call->name, "Start"))
        begin_round(record, call);
    else if (!strcmp(call->name, "MPI_Cancel"))
        record->is_cancelled = true;
}

/* Its buffer must be apart from those that are busy as it starts. */
void handles_check_receive(const struct call *call)
{
    if (!call->checks.parts.count || (call->checks.parts.count == 1 && !busy_buffers_exist())) return;
    busy_buffers_check_apart(&(struct busy_buffers){call->name, site_of_caller(), .parts = call->checks.parts});
}

const struct busy_buffers *handles_note_match(const struct request *receive)
{
    const struct busy_buffers *buffers = busy_buffers_match(&receive->data);

    early_matches += !buffers;
    return buffers;
}

/* MPI lets a program free an active send or receive, and learn from some later message that it has completed. */
static void note_freed_while_active(const struct record *record)
{
    const struct busy_buffers *buffers = &record->buffers;
    const void *site = site_of_caller();

    if (record->must_be_completed && finding_is_new(FINDING_FREED_REQUEST, (uintptr_t)site))
        finding_report("an active request is freed\n%s frees the request of %s\n"
                       "MPI forbids this for collective and one-sided calls. Complete it with a wait or a test.",
                       finding_place("MPI_Request_free", site), finding_place(buffers->call, buffers->site));
    if (record->must_be_completed || record->is_cancelled || !buffers->runs) return;
    forsaken.call = buffers->call;
    forsaken.site = buffers->site;
    forsaken.freeing_site = site;
}

void handles_begin_call(struct call *call)
{
    call->checks.early_matches = early_matches;
    call->checks.has_engine = !call->outer;
    if (call->checks.has_engine) busy_buffers_wake();
}

/* A program that frees a request has learnt in some other way that the buffer is its own again. */
void handles_settle(struct call *call)
{
    const struct claims *claims = call->checks.claims;
    bool frees = !strcmp(call->name, "MPI_Request_free");

    if (!strcmp(call->name, "MPIX_Comm_revoke")) messages_count_revocation();
    if (call->bytes || call->received.type || call->checks.is_collective || strstr(call->name, "MPI_Win_"))
        forsaken.call = NULL;
    for (int i = 0; claims && i < claims->count; i++) {
        struct record **link = find(claims->items[i].handle, claims->items[i].serial), *record = *link;
        if (!claims->items[i].serial || !record) continue;

        bool was_busy = record->buffers.is_busy, is_gone = handle_at(claims->handles, i) != record->handle;
        record->buffers.claims--;
        if (!is_gone && record->is_request) follow_request(record, call);
        if (was_busy && frees && is_gone) note_freed_while_active(record);
        if (was_busy && !frees && (is_gone || !record->buffers.is_busy)) forsaken.call = NULL;
        if (is_gone) erase(link, frees ? NULL : call->name);
    }
    if (call->checks.has_engine) busy_buffers_rest();
}

/* ---- Leaks ---- */

struct leak {
    const char *kind, *call;
    const void *site;
    long long count;
};

static void keep_finding(const struct leak *leak)
{
    const char *where = finding_place(leak->call, leak->site);
    bool is_request = !strcmp(leak->kind, "request");

    finding_keep_leak("leaked %lld %s%s from %s, never %s", leak->count, leak->kind, plural(leak->count), where,
                      is_request ? "completed or freed" : "freed");
}

void handles_close(bool reports)
{
    struct leak leaks[LEAKS_SHOWN + 1] = {0};
    int count = 0;

    for (struct record **bucket = buckets; bucket < buckets + BUCKETS; bucket++) {
        for (const struct record *record; (record = *bucket); erase(bucket, NULL)) {
            int i = 0;
            while (i < count && (leaks[i].site != record->buffers.site || leaks[i].kind != record->kind)) i++;
            if (i == count && i < LEAKS_SHOWN)
                leaks[count++] = (struct leak){record->kind, record->buffers.call, record->buffers.site, 0};
            leaks[i].count++;
        }
    }
    if (reports && forsaken.call)
        finding_keep("freed the active request of %s with %s, and never learnt whether it completed",
                     finding_place(forsaken.call, forsaken.site),
                     finding_place("MPI_Request_free", forsaken.freeing_site));
    forsaken.call = NULL;
    if (!reports) return;
    for (int i = 0; i < count; i++) keep_finding(&leaks[i]);
    if (leaks[LEAKS_SHOWN].count) finding_keep_leak("leaked %lld more handles", leaks[LEAKS_SHOWN].count);
}
