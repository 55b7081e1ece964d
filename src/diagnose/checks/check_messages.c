/* Each of the program's messages is announced by a notice, which its receiver keeps until the message is matched. */
#include "base/memory.h"
#include "coll/coll.h"
#include "diagnose/checks/check.h"
#include "diagnose/checks/finding.h"
#include "diagnose/checks/signature.h"
#include "diagnose/naming.h"
#include "diagnose/notice.h"
#include "diagnose/site.h"
#include "runtime/runtime.h"

#include <search.h>

enum { UNRECEIVED_SHOWN = 4 };

struct announcement {
    int sender, tag;
    uint32_t number;
    int may_be_held;
    struct signature signature;
    char call[88], comm[COMM_NAME_SIZE];
};

_Static_assert(sizeof(struct announcement) <= NOTICE_ROOM, "an announcement is one notice");

static void *unmatched;            /* a tree of announcements */
static uint64_t *sent_to, arrived; /* after those of the ranks, `sent_to` has the count of revocations */

static int by_identity(const void *a, const void *b)
{
    const struct announcement *first = a, *second = b;

    if (first->sender != second->sender) return first->sender - second->sender;
    return (first->number > second->number) - (first->number < second->number);
}

static void take_announcement(int sender, const void *content)
{
    struct announcement *announcement = memory_duplicate(content, sizeof *announcement);

    announcement->sender = sender;
    END_TEXT(announcement->signature.text);
    END_TEXT(announcement->call);
    END_TEXT(announcement->comm);

    struct announcement **entry = tsearch(announcement, &unmatched, by_identity);
    if (!entry || *entry != announcement) free(announcement);
}

/* The caller frees it. */
static struct announcement *withdraw(int process, uint32_t number)
{
    struct announcement key = {.sender = process, .number = number}, **entry = tfind(&key, &unmatched, by_identity);
    struct announcement *announcement = entry ? *entry : NULL;

    if (announcement) tdelete(&key, &unmatched, by_identity);
    return announcement;
}

void messages_open(void)
{
    sent_to = NEW_ARRAY(uint64_t, job.size + 1);
    arrived = 0;
    notice_expect(NOTICE_SIGNATURE, sizeof(struct announcement), take_announcement);
}

void messages_check_send(const struct request *send, int process)
{
    const struct call *call = call_in_view();
    struct announcement announcement = {.tag = send->partner.tag, .number = send->number};

    if (process >= job.size) return;

    /* What the engine is given may be a packed copy, which has lost its types. */
    bool is_calls = call && call->sent.type && buffer_size(&call->sent) == buffer_size(&send->data);
    announcement.signature = signature_of(is_calls ? &call->sent : &send->data);
    announcement.may_be_held = !held_sends_are_released();
    COPY_TEXT(announcement.call, call ? finding_place(call->name, site_of_caller()) : "a send");
    name_comm(send->partner.comm, announcement.comm);
    sent_to[process]++;
    notice_send(process, NOTICE_SIGNATURE, &announcement);
}

void messages_count_arrival(int process)
{
    arrived += process < job.size;
}

/* A message that is too long is an error already, but its type may be the cause. */
static bool types_differ(const struct signature *sent, const struct buffer *room, struct signature *expected)
{
    *expected = signature_of_prefix(room, MIN(sent->bytes, buffer_size(room)));
    if (sent->bytes == expected->bytes) return !signatures_agree(sent, expected);
    return !sent->is_untyped && !expected->is_untyped && sent->element && expected->element &&
           sent->element != expected->element;
}

void messages_check_match(const struct request *receive, const struct incoming *message)
{
    struct announcement *sent = withdraw(message->process, message->number);
    const struct busy_buffers *posted = handles_note_match(receive);
    struct signature expected;

    if (sent && types_differ(&sent->signature, &receive->data, &expected)) {
        const char *call = posted ? posted->call : site_call_name();
        const void *site = posted ? posted->site : call ? site_of_caller() : NULL;
        if (finding_is_new(FINDING_TYPES, (uintptr_t)site))
            finding_report("the type signatures of a send and its receive do not match\n"
                           "rank %d sent %s with tag %d on %s, in %s\nrank %d receives it as %s, in %s",
                           sent->sender, sent->signature.text, sent->tag, sent->comm, sent->call, job.rank,
                           expected.text, finding_place(call ? call : "a receive", site));
    }
    free(sent);
}

void messages_forget(int process, uint32_t number)
{
    free(withdraw(process, number));
}

void messages_count_revocation(void)
{
    sent_to[job.size]++;
}

struct leftovers {
    bool are_excused;
    int count;
    int were_held; /* whether any may have been */
};

static void keep_finding(const void *node, VISIT visit, void *context)
{
    const struct announcement *sent = *(struct announcement *const *)node;
    struct leftovers *leftovers = context;

    if (visit != postorder && visit != leaf) return;
    leftovers->were_held |= sent->may_be_held != 0;
    if (!leftovers->are_excused && leftovers->count++ < UNRECEIVED_SHOWN)
        finding_keep("never received the message with tag %d (%s) that rank %d sent with %s on %s", sent->tag,
                     sent->signature.text, sent->sender, sent->call, sent->comm);
}

void messages_close(struct comm *everyone, bool reports)
{
    struct leftovers leftovers = {0};
    struct buffer counts = {sent_to, job.size + 1, datatype_predefined(MPI_UINT64_T)};
    struct buffer were_held = {&leftovers.were_held, 1, datatype_predefined(MPI_INT)};
    struct waiter waiter = {.purpose = "the last messages to arrive"};
    int err = coll_allreduce(everyone, MPI_IN_PLACE, &counts, object_of(MPI_SUM, OBJECT_OP));

    while (!err && arrived < sent_to[job.rank]) device_block(&waiter);
    leftovers.are_excused = sent_to[job.size];
    if (reports) twalk_r(unmatched, keep_finding, &leftovers);
    if (leftovers.count > UNRECEIVED_SHOWN)
        finding_keep("never received %d more messages", leftovers.count - UNRECEIVED_SHOWN);
    if (!err) err = coll_allreduce(everyone, MPI_IN_PLACE, &were_held, object_of(MPI_MAX, OBJECT_OP));
    held_sends_close(!err && !leftovers.were_held);
    tdestroy(unmatched, free);
    unmatched = NULL;
    free(sent_to);
    sent_to = NULL;
}
