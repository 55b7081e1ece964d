/* A record of each handle that the program has been given and has not given back. */
#include "base/memory.h"
#include "base/settings.h"
#include "diagnose/busy_buffers.h"
#include "diagnose/check.h"
#include "diagnose/finding.h"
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
    bool is_request;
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
    object_release(record->buffers.sent.type);
    object_release(record->buffers.received.type);
    free(record);
}

static bool needs_no_freeing(const char *kind, const void *handle)
{
    return (uintptr_t)handle < PREDEFINED_HANDLES ||
           (!strcmp(kind, "datatype") && ((const struct datatype *)handle)->permanent);
}

/* The buffer of MPI_Isendrecv_replace is rightly changed. */
static void take_buffers(struct record *record, const struct call *call)
{
    struct busy_buffers *buffers = &record->buffers;

    if (!call->received.type || call->sent.address != call->received.address) buffers->sent = call->sent;
    buffers->received = call->received;
    object_retain(buffers->sent.type);
    object_retain(buffers->received.type);
    if (((const struct request *)record->handle)->state != REQUEST_INACTIVE) busy_buffers_begin(buffers);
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
    if (record->is_request) take_buffers(record, call);
}

void call_takes_back(const void *place)
{
    struct record **link = find(handle_at(place, 0), 0);

    if (*link) erase(link, NULL);
}

void call_may_take_back(struct call *call, const void *handles, int count)
{
    if (!settings.check || !handles || count <= 0) return;

    struct claims *claims = call->claims = memory_allocate(sizeof *claims + count * sizeof *claims->items);
    claims->handles = handles;
    claims->count = count;
    for (int i = 0; i < count; i++) {
        const struct record *record = *find(handle_at(handles, i), 0);
        claims->items[i] = (struct claim){handle_at(handles, i), record ? record->serial : 0};
    }
}

/* For a request that outlives the call: one that is persistent, or pending, or has only been peeked at. */
static void follow_request(struct record *record, const struct call *call, const char *completion)
{
    enum request_state state = ((const struct request *)record->handle)->state;

    if (state == REQUEST_INACTIVE || (state == REQUEST_COMPLETE && strstr(call->name, "get_status")))
        busy_buffers_end(&record->buffers, completion);
    else if (strstr(call->name, "Start"))
        busy_buffers_begin(&record->buffers);
}

/* Its buffer must be apart from those that are busy as it starts. */
void handles_check_receive(const struct call *call)
{
    if (!call->received.type || !busy_buffers_exist()) return;

    struct busy_buffers buffers = {call->name, site_of_caller(), .received = call->received};
    busy_buffers_begin(&buffers);
    busy_buffers_end(&buffers, NULL);
}

/* A program that frees a request has learnt in some other way that the buffer is its own again. */
void handles_settle(struct call *call)
{
    const struct claims *claims = call->claims;
    const char *completion = strcmp(call->name, "MPI_Request_free") != 0 ? call->name : NULL;

    for (int i = 0; claims && i < claims->count; i++) {
        struct record **link = find(claims->items[i].handle, claims->items[i].serial);
        if (!claims->items[i].serial || !*link) continue;
        if (handle_at(claims->handles, i) != (*link)->handle)
            erase(link, completion);
        else if ((*link)->is_request)
            follow_request(*link, call, completion);
    }
}

/* ---- Leaks ---- */

struct leak {
    const char *kind, *call;
    const void *site;
    long long count;
};

static void keep_finding(const struct leak *leak)
{
    char *where = site_describe(leak->call, leak->site);
    bool is_request = !strcmp(leak->kind, "request");

    finding_keep("leaked %lld %s%s from %s, never %s", leak->count, leak->kind, plural(leak->count), where,
                 is_request ? "completed or freed" : "freed");
    free(where);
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
    if (!reports) return;
    for (int i = 0; i < count; i++) keep_finding(&leaks[i]);
    if (leaks[LEAKS_SHOWN].count) finding_keep("leaked %lld more handles", leaks[LEAKS_SHOWN].count);
}
