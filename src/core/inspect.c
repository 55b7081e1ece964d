#include "core/inspect.h"

#include "base/memory.h"
#include "core/lane.h"

/* They match nothing. While one is posted, no receive takes its message straight from a ring. */
static struct request *decoys;

static void add_traffic(struct lane *lane, struct traffic *traffic)
{
    const struct device_counters *counters = &lane->counters;

    traffic->remote_accesses += counters->fabric_writes + counters->fabric_reads + counters->fabric_atomics;
    traffic->is_moving |= counters->backlogged_packets || lane->workers || !list_is_empty(&lane->completed) ||
                          (lane->fabric && ofi_is_sending(lane->fabric));
    for_each_peer(peer, lane)
    {
        traffic->is_moving |= rendezvous_is_moving_data(peer);
        if (is_stranger(peer->process)) continue;
        traffic->sent += peer->messages_sent + peer->controls_sent;
        traffic->received += peer->messages_received + peer->controls_received;
        traffic->is_moving |= peer->error || ofi_has_waiting_transfers(&peer->fabric);
    }
}

struct traffic inspect_traffic(void)
{
    struct traffic traffic = {.is_closing = device.is_closing, .knows_strangers = device_knows_strangers()};

    for_each_lane(lane) add_traffic(lane, &traffic);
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
    const struct request *request = CONTAINER_OF(entry, struct request, match);

    if (request->class) visit->request(request, visit->context);
}

void inspect_unmatched(request_visitor *visit, void *context)
{
    for_each_lane(lane)
    {
        match_visit(&lane->matcher.posted, visit_receive, &(struct visit){.request = visit, .context = context});
        rendezvous_visit_offers(lane, visit, context);
    }
}

bool inspect_is_send(const struct request *request)
{
    return request->class == &send_class;
}

bool inspect_is_receive(const struct request *request)
{
    return request->class == &receive_class;
}

bool inspect_awaits_partner(const struct request *request)
{
    if (inspect_is_receive(request)) return request->stage == STAGE_POSTED;
    if (!inspect_is_send(request)) return false;

    const struct peer *peer = request->lane->peers[partner_process(&request->partner)];
    return peer && !rendezvous_is_moving_data(peer);
}

static struct incoming incoming(const struct peer *peer, uint32_t number, struct envelope envelope, MPI_Count bytes)
{
    return (struct incoming){
        peer->process, envelope.tag, number, envelope.context / CHANNELS, envelope.context % CHANNELS, bytes};
}

static struct incoming incoming_of(const struct arrival *arrival)
{
    return incoming(arrival->peer, arrival->message.number, arrival->message.match.envelope, arrival->message.bytes);
}

static void visit_message(struct match_entry *entry, void *context)
{
    const struct visit *visit = context;
    struct incoming message = incoming_of(CONTAINER_OF(entry, struct arrival, message.match));

    visit->message(&message, visit->context);
}

void inspect_unexpected(void (*visit)(const struct incoming *, void *), void *context)
{
    for_each_lane(lane)
        match_visit(&lane->matcher.unexpected, visit_message, &(struct visit){.message = visit, .context = context});
}

void inspect_observe(const struct message_observer *observer)
{
    device.receive_observer = observer;
    if (observer && !observer->packet) observer = NULL;
    if (!observer == !device.observer) return;
    device.observer = observer;
    if (observer) lanes_unite();
    if (observer) decoys = NEW_ARRAY(struct request, device.lane_count);
    for_each_lane(lane)
    {
        struct match_entry *decoy = &decoys[lane->number].match;
        decoy->envelope = (struct envelope){UINT32_MAX, INT32_MIN, INT32_MIN};
        (observer ? match_post : match_unpost)(&lane->matcher, decoy);
        for_each_peer(peer, lane) if (list_is_empty(&peer->backlog)) peer_allow_fast_sends(peer);
    }
    if (!observer) free(decoys);
}

void observe_packet(const struct peer *peer, bool outgoing, struct packet_head head, size_t length)
{
    static const char *const names[] = {[PACKET_EAGER] = "EAGER",
                                        [PACKET_OFFER] = "OFFER",
                                        [PACKET_ACCEPT] = "ACCEPT",
                                        [PACKET_DATA] = "DATA",
                                        [PACKET_DONE] = "DONE",
                                        [PACKET_CREDIT] = "CREDIT",
                                        [PACKET_WISH] = "WISH",
                                        [PACKET_FAREWELL] = "FAREWELL",
                                        [PACKET_CANCEL] = "CANCEL",
                                        [PACKET_NOTICE] = "NOTICE",
                                        [PACKET_CANCEL_RESULT] = "CANCEL_RESULT"};
    const char *name = head.kind < COUNT_OF(names) ? names[head.kind] : NULL;

    device.observer->packet(peer->process, outgoing, name ? name : "UNKNOWN", head, length);
}

void observe_arrival(const struct peer *peer, struct packet_head head, size_t length, MPI_Count bytes,
                     const struct match_entry *receive)
{
    struct envelope envelope = {head.context, head.source, head.tag};
    struct incoming message = incoming(peer, peer->messages_received - 1, envelope, bytes);

    if (device.observer) observe_packet(peer, false, head, length);
    device.receive_observer->arrived(&message);
    if (receive) device.receive_observer->matched(CONTAINER_OF(receive, struct request, match), &message);
}

void observe_match(const struct request *receive, const struct arrival *arrival)
{
    struct incoming message = incoming_of(arrival);

    device.receive_observer->matched(receive, &message);
}
