/* Packets: tagged sends into buffers that the receiver keeps posted. */
#include "base/error.h"
#include "base/memory.h"
#include "ofi/fabric.h"

#include <rdma/fi_tagged.h>
#include <string.h>
#include <sys/mman.h>

/* Receives take turns, so the pool has to be small to stay in the cache. */
enum { MOST_SLOTS = 64, FEWEST_SLOTS = 8, POOL_BYTES = 2 << 20 };

struct wire_packet {
    uint64_t sender;
    uint32_t number; /* completions can come out of order */
    uint32_t is_greeting;
    struct packet_head head;
    char payload[];
};

struct slot {
    struct posting posting;
    struct wire_packet *packet;
    struct slot *next;
    struct ofi_link *link; /* where a send is going, unless that peer is lost */
};

struct early_packet {
    struct early_packet *next;
    size_t size;
    uint64_t words[]; /* a wire_packet */
};

static void push(struct slot **stack, struct slot *slot)
{
    slot->next = *stack;
    *stack = slot;
}

/* ---- Receiving ---- */

static void deliver(struct fabric *fabric, struct ofi_link *link, const struct wire_packet *packet, size_t size)
{
    link->packets_delivered++;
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

static ALWAYS_INLINE bool holds_a_packet(const struct fabric *fabric, const struct slot *slot,
                                         const struct fi_cq_tagged_entry *completion)
{
    return (completion->tag & TAG_REST) == fabric->secret && completion->len >= sizeof *slot->packet &&
           completion->len <= fabric->pool.packet_size && !slot->packet->is_greeting;
}

/* A receive that failed was truncated or cut off. If it was a peer's, the failure shows on our sends to that peer. */
static void finish_receive(struct fabric *fabric, struct posting *posting, const struct fi_cq_tagged_entry *completion,
                           int error)
{
    struct slot *slot = (struct slot *)posting;
    const struct wire_packet *packet = slot->packet;

    if (likely(!error && holds_a_packet(fabric, slot, completion))) {
        struct ofi_link *link = fabric->options.link_of(fabric->options.context, packet->sender);
        if (link) deliver_in_order(fabric, link, packet, completion->len);
    }
    /* The next poll posts it again, after the program has had its message and sent its answer. */
    push(&fabric->pool.to_repost, slot);
}

/* The buffers take any secret, so that a wrong packet is dropped and does not clog the provider. They still name the
 * right one, which libfabric 1.17's shm compares for a packet that came before its buffer. */
static ssize_t repost(struct fabric *fabric)
{
    for (struct slot *slot; (slot = fabric->pool.to_repost); fabric->pool.to_repost = slot->next) {
        ssize_t error = fi_trecv(fabric->endpoint, slot->packet, fabric->pool.packet_size, fabric->pool.descriptor,
                                 FI_ADDR_UNSPEC, fabric->secret, TAG_REST, slot);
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
    struct fabric *fabric = link->fabric;

    for (size_t i = 0; link->state != LINK_UNUSED && i < fabric->pool.each_way; i++) {
        if (fabric->pool.slots[i].link != link) continue;
        fabric->pool.slots[i].link = NULL;
        fabric->in_flight--;
    }
    while (link->early) {
        struct early_packet *early = link->early;
        link->early = early->next;
        free(early);
    }
}

/* ---- Sending ---- */

static void finish_send(struct fabric *fabric, struct posting *posting, const struct fi_cq_tagged_entry *completion,
                        int error)
{
    struct slot *slot = (struct slot *)posting;
    struct ofi_link *link = slot->link;

    push(&fabric->pool.free_to_send, slot);
    if (!link) return;
    slot->link = NULL;
    fabric->in_flight--;
    if (slot->packet->is_greeting) link->greeting = false;
    if (unlikely(error))
        fabric_lose(link, error);
    else
        link->state = LINK_READY;
}

static bool was_posted(struct ofi_link *link, ssize_t error)
{
    if (unlikely(error) && error != -FI_EAGAIN) fabric_lose(link, (int)error);
    return !error;
}

/* Sends the first free slot's packet, and keeps the slot until that completes. */
static bool send_slot(struct ofi_link *link, size_t size)
{
    struct fabric *fabric = link->fabric;
    struct slot *slot = fabric->pool.free_to_send;

    if (!was_posted(link, fi_tsend(fabric->endpoint, slot->packet, size, fabric->pool.descriptor, link->handle,
                                   link->secret, slot)))
        return false;
    slot->link = link;
    fabric->pool.free_to_send = slot->next;
    fabric->in_flight++;
    return true;
}

/* Some providers take a packet before they have connected, and send it only when polled again. So that a send does not
 * return with its message stranded, a link carries nothing until a greeting has gone through. */
NOINLINE void packets_greet(struct ofi_link *link)
{
    struct fabric *fabric = link->fabric;

    if (link->greeting || !fabric->pool.free_to_send) return;
    *fabric->pool.free_to_send->packet = (struct wire_packet){.sender = fabric->options.identity, .is_greeting = true};
    link->greeting = send_slot(link, sizeof(struct wire_packet));
}

FAST_PATH void *ofi_reserve(struct ofi_link *link)
{
    struct fabric *fabric = link->fabric;

    if (likely(link->state == LINK_READY && fabric->pool.free_to_send))
        return fabric->pool.free_to_send->packet->payload;
    if (link->state == LINK_RESOLVED) packets_greet(link);
    return NULL;
}

FAST_PATH bool ofi_commit(struct ofi_link *link, struct packet_head head, size_t length)
{
    struct fabric *fabric = link->fabric;
    struct wire_packet *packet = fabric->pool.free_to_send->packet;
    size_t size = sizeof *packet + length;

    *packet = (struct wire_packet){fabric->options.identity, link->packets_sent, false, head};
    bool sent = size <= fabric->pool.inject_size
                    ? was_posted(link, fi_tinject(fabric->endpoint, packet, size, link->handle, link->secret))
                    : send_slot(link, size);
    link->packets_sent += sent;
    return sent;
}

/* ---- Taking a packet past the engine's dispatch ---- */

FAST_PATH enum ofi_look ofi_look_for(struct ofi_link *link, uint64_t sender, struct ofi_packet *taken)
{
    struct fabric *fabric = link->fabric;
    struct fi_cq_tagged_entry completion;

    if (unlikely(link->early || transfers_are_waiting(fabric))) return LOOK_DISTURBED;
    repost(fabric);

    ssize_t count = fi_cq_read(fabric->completions, &completion, 1);
    if (count != 1) return count == -FI_EAGAIN ? LOOK_QUIET : LOOK_DISTURBED;
    fabric->completion_count++;

    struct slot *slot = completion.op_context;
    if (likely(slot->posting.finish == finish_receive && holds_a_packet(fabric, slot, &completion) &&
               slot->packet->sender == sender && !lead_of(link, slot->packet))) {
        link->packets_delivered++;
        push(&fabric->pool.to_repost, slot);
        *taken = (struct ofi_packet){slot->packet->head, slot->packet->payload, completion.len - sizeof *slot->packet};
        return LOOK_FOUND;
    }
    bool is_harmless = slot->posting.finish == finish_send;
    slot->posting.finish(fabric, &slot->posting, &completion, 0);
    return is_harmless ? LOOK_QUIET : LOOK_DISTURBED;
}

/* ---- The pool ---- */

int packets_open(struct fabric *fabric, uint32_t limit)
{
    fabric->pool.packet_size = sizeof(struct wire_packet) + limit;
    fabric->pool.inject_size = fabric->info->tx_attr->inject_size;

    size_t stride = ROUND_UP(fabric->pool.packet_size, CACHE_LINE);
    size_t each_way = MIN(MAX(POOL_BYTES / 2 / limit, FEWEST_SLOTS), MIN(MOST_SLOTS, fabric->receives_free / 2));
    fabric->pool.memory_size = 2 * each_way * stride;
    char *memory = mmap(NULL, fabric->pool.memory_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return fabric_error(fabric, FI_ENOMEM, "allocate packet buffers");
    fabric->pool.memory = memory;

    int err = region_for_local_use(fabric, fabric->pool.memory, fabric->pool.memory_size, REGION_PACKETS,
                                   &fabric->pool.region);
    if (err) return err;
    fabric->pool.descriptor = region_descriptor(fabric->pool.region);
    fabric->pool.slots = NEW_ARRAY(struct slot, 2 * each_way);
    for (size_t i = 0; i < 2 * each_way; i++) {
        bool sends = i < each_way;
        fabric->pool.slots[i].packet = (struct wire_packet *)(fabric->pool.memory + i * stride);
        fabric->pool.slots[i].posting.finish = sends ? finish_send : finish_receive;
        push(sends ? &fabric->pool.free_to_send : &fabric->pool.to_repost, &fabric->pool.slots[i]);
    }
    fabric->pool.each_way = each_way;
    fabric->receives_free -= each_way;

    ssize_t error = repost(fabric);
    return error && error != -FI_EAGAIN ? fabric_error(fabric, (int)error, "post receives") : MPI_SUCCESS;
}

void packets_free(struct fabric *fabric)
{
    if (fabric->pool.memory) munmap(fabric->pool.memory, fabric->pool.memory_size);
    free(fabric->pool.slots);
}
