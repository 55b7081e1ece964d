/* Packets: tagged sends into buffers that the receiver keeps posted. */
#include "base/error.h"
#include "base/memory.h"
#include "ofi/fabric.h"
#include "runtime/runtime.h"

#include <rdma/fi_tagged.h>
#include <string.h>

enum { MOST_SLOTS = 64, FEWEST_SLOTS = 8, FEW_PEERS = 32 };

enum { RXM_HEADERS = 128, SMALLEST_PAYLOAD = 384 };

struct wire_packet {
    uint64_t sender;
    uint32_t number;    /* completions can come out of order */
    uint32_t delivered; /* of the packets that go the other way */
    struct packet_head head;
    char payload[];
};

struct early_packet {
    struct early_packet *next;
    size_t size;
    uint64_t words[]; /* a wire_packet */
};

static ALWAYS_INLINE void repost_later(struct fabric *fabric, struct slot *slot)
{
    slot->next = fabric->to_repost;
    fabric->to_repost = slot;
}

/* ---- Receiving ---- */

static void deliver(struct fabric *fabric, struct ofi_link *link, const struct wire_packet *packet, size_t size)
{
    link->packets_delivered++;
    link->pace.confirmed = packet->delivered;
    fabric->options.deliver(fabric->options.context, link, &packet->head, packet->payload, size - sizeof *packet);
}

static uint32_t lead_of(const struct ofi_link *link, const void *packet)
{
    return ((const struct wire_packet *)packet)->number - link->packets_delivered;
}

static NOINLINE void hold_back(struct ofi_link *link, const struct wire_packet *packet, size_t size)
{
    struct early_packet *early = memory_allocate(sizeof *early + size), **place = &link->early;

    while (*place && lead_of(link, (*place)->words) < lead_of(link, packet)) place = &(*place)->next;
    early->next = *place;
    early->size = size;
    memcpy(early->words, packet, size);
    *place = early;
}

static void deliver_in_order(struct fabric *fabric, struct ofi_link *link, const struct wire_packet *packet,
                             size_t size)
{
    if (unlikely(lead_of(link, packet))) {
        hold_back(link, packet, size);
        return;
    }
    deliver(fabric, link, packet, size);
    while (unlikely(link->early) && !lead_of(link, link->early->words)) {
        struct early_packet *early = link->early;
        link->early = early->next;
        deliver(fabric, link, (const struct wire_packet *)early->words, early->size);
        free(early);
    }
}

static ALWAYS_INLINE bool is_for_us(const struct fabric *fabric, const struct fi_cq_tagged_entry *completion)
{
    return (completion->tag & TAG_REST) == fabric->address.secret && completion->len >= sizeof(struct wire_packet) &&
           completion->len <= fabric->pool.slot_size;
}

/* A receive that failed was truncated or cut off. If it was a peer's, the failure shows on our sends to that peer. */
static void finish_receive(struct fabric *fabric, struct posting *posting, const struct fi_cq_tagged_entry *completion,
                           int error)
{
    struct slot *slot = (struct slot *)posting;
    const struct wire_packet *packet = slot->memory;
    struct ofi_link *link;

    if (likely(!error && is_for_us(fabric, completion))) {
        if (unlikely(packet->sender == SIGNAL_MARK))
            pacing_take_signal(fabric, packet, completion->len);
        else if ((link = fabric->options.link_of(fabric->options.context, packet->sender)))
            deliver_in_order(fabric, link, packet, completion->len);
    }
    /* The next poll posts it again, after the program has had its message and sent its answer. */
    repost_later(fabric, slot);
}

/* The buffers take any secret, so that a wrong packet is dropped and does not clog the provider. They still name the
 * right one, which libfabric 1.17's shm compares for a packet that came before its buffer. */
static ssize_t repost(struct fabric *fabric)
{
    for (struct slot *slot; (slot = fabric->to_repost); fabric->to_repost = slot->next) {
        ssize_t error = fi_trecv(fabric->endpoint, slot->memory, fabric->pool.slot_size, slot->descriptor,
                                 FI_ADDR_UNSPEC, fabric->address.secret, TAG_REST, slot);
        if (error) return error;
    }
    return 0;
}

void packets_repost(struct fabric *fabric)
{
    repost(fabric);
}

void packets_forget(struct ofi_link *link)
{
    while (link->early) {
        struct early_packet *early = link->early;
        link->early = early->next;
        free(early);
    }
}

/* ---- Sending ---- */

ssize_t packets_send_slot(struct ofi_link *link, size_t size,
                          void (*finish)(struct fabric *, struct posting *, const struct fi_cq_tagged_entry *, int))
{
    struct fabric *fabric = link->fabric;
    struct slot *slot = fabric->pool.free;
    ssize_t error = fi_tsend(fabric->endpoint, slot->memory, size, slot->descriptor, link->handle, link->secret, slot);

    if (error) return error;
    pool_take(link)->posting.finish = finish;
    link->slots_sending++;
    fabric->in_flight++;
    return 0;
}

struct ofi_link *packets_finish_send(struct fabric *fabric, struct slot *slot, int error)
{
    struct ofi_link *link = slot->link;

    pool_give_back(&fabric->pool, slot);
    if (!link) return NULL;
    link->slots_sending--;
    fabric->in_flight--;
    if (likely(!error)) link_is_through(link);
    return link;
}

static void finish_send(struct fabric *fabric, struct posting *posting, const struct fi_cq_tagged_entry *completion,
                        int error)
{
    struct ofi_link *link = packets_finish_send(fabric, (struct slot *)posting, error);

    if (unlikely(error) && link) link_lose(link, error);
}

static NOINLINE ssize_t send_from_slot(struct ofi_link *link, size_t size)
{
    if (pool_allows(link->fabric, link->slots_held)) return packets_send_slot(link, size, finish_send);

    /* The pause saves writing the packet again and again. */
    link->pace.short_of_slots = true;
    link->pace.pause_at = link->packets_sent;
    return -FI_EAGAIN;
}

FAST_PATH void *ofi_reserve(struct ofi_link *link)
{
    if (unlikely(link->packets_sent == link->pace.pause_at) && !pacing_go_on(link)) return NULL;

    struct wire_packet *packet = link->fabric->pool.free->memory;
    if (!packet) __builtin_unreachable();
    return packet->payload;
}

FAST_PATH bool ofi_commit(struct ofi_link *link, struct packet_head head, size_t length)
{
    struct fabric *fabric = link->fabric;
    struct wire_packet *packet = fabric->pool.free->memory;
    size_t size = sizeof *packet + length;

    *packet = (struct wire_packet){fabric->options.identity, link->packets_sent, link->packets_delivered, head};
    ssize_t error = size <= fabric->inject_size ? fi_tinject(fabric->endpoint, packet, size, link->handle, link->secret)
                                                : send_from_slot(link, size);
    if (unlikely(error)) {
        if (error != -FI_EAGAIN) link_lose(link, (int)error);
        return false;
    }
    link->packets_sent++;
    return true;
}

/* ---- Taking a packet past the engine's dispatch ---- */

FAST_PATH enum ofi_look ofi_look_for(struct ofi_link *link, uint64_t sender, struct ofi_packet *taken)
{
    struct fabric *fabric = link->fabric;
    struct fi_cq_tagged_entry completion;

    if (unlikely(link->early || links_are_stalled(fabric))) return LOOK_DISTURBED;
    repost(fabric);

    ssize_t count = fi_cq_read(fabric->completions, &completion, 1);
    if (count != 1) return count == -FI_EAGAIN ? LOOK_QUIET : LOOK_DISTURBED;
    fabric->completion_count++;

    struct slot *slot = completion.op_context;
    if (likely(slot->posting.finish == finish_receive && is_for_us(fabric, &completion))) {
        const struct wire_packet *packet = slot->memory;
        if (likely(packet->sender == sender && !lead_of(link, packet))) {
            link->packets_delivered++;
            link->pace.confirmed = packet->delivered;
            repost_later(fabric, slot);
            *taken = (struct ofi_packet){packet->head, packet->payload, completion.len - sizeof *packet};
            return LOOK_FOUND;
        }
    }
    bool is_harmless = slot->posting.finish == finish_send;
    slot->posting.finish(fabric, &slot->posting, &completion, 0);
    return is_harmless ? LOOK_QUIET : LOOK_DISTURBED;
}

/* ---- Opening ---- */

static size_t payload_limit(const struct fabric *fabric)
{
    size_t limit = fabric->traits->packet_limit;

    if (!limit) limit = MAX(fabric->address.rxm_buffer, SMALLEST_PAYLOAD + RXM_HEADERS) - RXM_HEADERS;
    if (fabric->options.packet_limit) limit = fabric->options.packet_limit;
    return MIN(limit, fabric->fragment_limit - CACHE_LINE);
}

/* Receives take turns, so they have to be few to stay in the cache. But when many peers send at once, a provider that
 * hoards needs more than it takes in during one poll. */
static size_t slot_count(const struct fabric *fabric, size_t payload)
{
    size_t bytes = fabric->traits->hoards && job.size > FEW_PEERS ? 4 << 20 : 1 << 20;

    return MIN(MAX(bytes / payload, FEWEST_SLOTS), MIN(MOST_SLOTS, (size_t)fabric->receives_free / 2));
}

int packets_open(struct fabric *fabric)
{
    size_t limit = payload_limit(fabric), head = sizeof(struct wire_packet), count = slot_count(fabric, limit);
    int err = pool_open(fabric, head + limit, head + SMALLEST_PAYLOAD, &fabric->to_repost, &count);

    if (err) return err;
    fabric->address.packet_limit = fabric->pool.slot_size - head;
    fabric->receives_free -= (int64_t)count;
    for (struct slot *slot = fabric->to_repost; slot; slot = slot->next) slot->posting.finish = finish_receive;

    ssize_t error = repost(fabric);
    return error && error != -FI_EAGAIN ? fabric_error(fabric, (int)error, "post receives") : MPI_SUCCESS;
}
