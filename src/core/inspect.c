#include "core/inspect.h"

#include "core/engine.h"
#include "runtime/runtime.h"

/* It matches nothing. While it is posted, no receive takes its message straight from a ring. */
static struct request decoy = {.match.envelope = {UINT32_MAX, INT32_MIN, INT32_MIN}};

static bool has_transfers_waiting(const struct peer *peer)
{
    return ofi_has_waiting_transfers(&peer->fabric);
}

struct traffic inspect_traffic(void)
{
    const struct device_counters *counters = &engine.counters;
    struct traffic traffic = {
        .remote_accesses = counters->fabric_writes + counters->fabric_reads + counters->fabric_atomics,
        .is_moving = counters->backlogged_packets || engine.workers || !list_is_empty(&engine.completed) ||
                     rendezvous_is_moving_data() || (engine.fabric && ofi_is_sending(engine.fabric)),
        .is_closing = engine.closing,
        .knows_strangers = engine.peer_count > job.size};

    for (int process = 0; process < job.size; process++) {
        const struct peer *peer = engine.peers[process];
        if (!peer) continue;
        traffic.sent += peer->messages_sent + peer->controls_sent;
        traffic.received += peer->messages_received + peer->controls_received;
        traffic.is_moving |= peer->error || has_transfers_waiting(peer);
    }
    return traffic;
}

struct visit {
    request_visitor *request;
    void (*message)(const struct incoming *, void *);
    void *context;
};

static void visit_receive(struct match_entry *entry, void *context)
{
    const struct visit *visit = context;

    if (entry != &decoy.match) visit->request(CONTAINER_OF(entry, struct request, match), visit->context);
}

void inspect_unmatched(request_visitor *visit, void *context)
{
    match_visit(&engine.matcher.posted, visit_receive, &(struct visit){.request = visit, .context = context});
    rendezvous_visit_offers(visit, context);
}

bool inspect_is_send(const struct request *request)
{
    return request->class == &send_class;
}

bool inspect_is_receive(const struct request *request)
{
    return request->class == &receive_class;
}

static struct incoming incoming(const struct peer *peer, uint32_t number, struct envelope envelope, MPI_Count bytes)
{
    return (struct incoming){
        peer->process, envelope.tag, number, envelope.context / CHANNELS, envelope.context % CHANNELS, bytes};
}

static struct incoming incoming_of(const struct arrival *arrival)
{
    return incoming(arrival->peer, arrival->number, arrival->message.match.envelope, arrival->message.bytes);
}

static void visit_message(struct match_entry *entry, void *context)
{
    const struct visit *visit = context;
    struct incoming message = incoming_of(CONTAINER_OF(entry, struct arrival, message.match));

    visit->message(&message, visit->context);
}

void inspect_unexpected(void (*visit)(const struct incoming *, void *), void *context)
{
    match_visit(&engine.matcher.unexpected, visit_message, &(struct visit){.message = visit, .context = context});
}

void inspect_observe(const struct message_observer *observer)
{
    if (observer && !engine.observer) match_post(&engine.matcher, &decoy.match);
    if (!observer && engine.observer) match_unpost(&engine.matcher, &decoy.match);
    engine.observer = observer;
    for (int process = 0; process < engine.peer_count; process++) {
        struct peer *peer = engine.peers[process];
        if (peer && peer->connected && list_is_empty(&peer->backlog)) peer_allow_fast_sends(peer);
    }
}

void observe_packet(const struct peer *peer, bool outgoing, struct packet_head head, size_t length)
{
    static const char *const names[] = {
        [PACKET_EAGER] = "EAGER",   [PACKET_OFFER] = "OFFER",   [PACKET_ACCEPT] = "ACCEPT",
        [PACKET_DATA] = "DATA",     [PACKET_DONE] = "DONE",     [PACKET_CREDIT] = "CREDIT",
        [PACKET_CANCEL] = "CANCEL", [PACKET_NOTICE] = "NOTICE", [PACKET_CANCEL_RESULT] = "CANCEL_RESULT"};
    const char *name = head.kind < COUNT_OF(names) ? names[head.kind] : NULL;

    engine.observer->packet(peer->process, outgoing, name ? name : "UNKNOWN", head, length);
}

void observe_arrival(const struct peer *peer, struct packet_head head, size_t length, MPI_Count bytes,
                     const struct match_entry *receive)
{
    struct envelope envelope = {head.context, head.source, head.tag};
    struct incoming message = incoming(peer, peer->messages_received - 1, envelope, bytes);

    observe_packet(peer, false, head, length);
    engine.observer->arrived(&message);
    if (receive) engine.observer->matched(CONTAINER_OF(receive, struct request, match), &message);
}

void observe_match(const struct request *receive, const struct arrival *arrival)
{
    struct incoming message = incoming_of(arrival);

    engine.observer->matched(receive, &message);
}
