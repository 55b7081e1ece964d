/* Ending the operations of a communicator that has been revoked, or has lost a member. A transfer that both ends have
 * begun runs to its end. */
#include "base/error.h"
#include "base/imports.h"
#include "core/lane.h"

/* ---- Cut channels ---- */

static bool is_cut(const struct request *request, const struct comm *comm)
{
    return request->partner.comm == comm && partner_cut(&request->partner);
}

static void fail_if_cut(struct match_entry *entry, void *comm)
{
    struct request *request = CONTAINER_OF(entry, struct request, match);

    if (is_cut(request, comm)) receive_fail(request, partner_cut(&request->partner));
}

/* Its receiver may be about to read the buffer, and so has to be asked. */
static void withdraw_if_cut(const struct request *send, void *comm)
{
    if (is_cut(send, comm)) cancel_send((struct request *)send);
}

void device_cut(struct comm *comm, unsigned channels, int error)
{
    for (int channel = 0; channel < CHANNELS; channel++)
        if (channels >> channel & 1) comm->cuts[channel] = error;
    match_visit(&comm->lane->matcher.posted, fail_if_cut, comm);
    rendezvous_visit_offers(comm->lane, withdraw_if_cut, comm);
    device_drop_stale_messages(comm);
}

/* An offer stays for its sender to withdraw. */
void device_drop_stale_messages(const struct comm *comm)
{
    list_for_each_safe(link, &comm->lane->matcher.held) {
        struct arrival *arrival = CONTAINER_OF(link, struct arrival, message.by_age);
        uint32_t context = arrival->message.match.envelope.context;

        if (context / CHANNELS == comm->context && comm->cuts[context % CHANNELS] && !receive_owes_answer(arrival))
            receive_discard(arrival);
    }
}

/* ---- Wildcards ---- */

bool device_expects_acknowledgements(void)
{
    static atomic_int answer = -1;

    if (answer < 0) answer = program_imports("MPIX_Comm_");
    return answer;
}

static struct request *receive_of(struct request *request)
{
    struct request *const *parts;

    return request->class->parts && request->class->parts(request, &parts) ? *parts : request;
}

bool request_is_interrupted(struct request *request)
{
    if (!device.any_rank_died || !request_is_pending(request)) return false;

    const struct request *receive = receive_of(request);
    return receive->stage == STAGE_POSTED && partner_wildcard_failure(&receive->partner);
}

int request_interruption(struct request *request)
{
    const char *story = error_story(request->partner.comm->wildcard_failure);

    return story ? error_new(MPIX_ERR_PROC_FAILED_PENDING, "%s", story) : MPIX_ERR_PROC_FAILED_PENDING;
}

void request_fail_interrupted(struct request *request)
{
    struct request *receive = receive_of(request);

    receive_fail(receive, partner_wildcard_failure(&receive->partner));
}

int device_probe_failure(const struct partner *from)
{
    if (partner_cut(from)) return partner_cut(from);
    return from->rank < 0 ? partner_wildcard_failure(from) : device_lost(from->comm->lane, partner_process(from));
}
