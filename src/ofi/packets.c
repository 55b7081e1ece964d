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
    struct operation operation;
    struct wire_packet *packet;
    struct slot *next;
    struct ofi_link *link; /* where a send is going, unless that peer is lost */
};

struct early_packet {
    struct early_packet *next;
    size_t size;
    uint64_t words[]; /* a wire_packet */
};

static struct {
    struct slot *free_to_send, *to_repost;
    size_t inject_size, packet_size, each_way;
    void *descriptor;
    struct region *region;
    struct slot *slots;
    char *memory;
    size_t memory_size;
} pool;

static void push(struct slot **stack, struct slot *slot)
{
    slot->next = *stack;
    *stack = slot;
}

/* ---- Receiving ---- */

static void deliver(struct ofi_link *link, const struct wire_packet *packet, size_t size)
{
    link->packets_delivered++;
    fabric.options.deliver(link, &packet->head, packet->payload, size - sizeof *packet);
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

static void deliver_in_order(struct ofi_link *link, const struct wire_packet *packet, size_t size)
{
    if (unlikely(lead_of(link, packet))) {
        hold_back(link, packet, size);
        return;
    }
    deliver(link, packet, size);
    while (unlikely(link->early) && !lead_of(link, link->early->words)) {
        struct early_packet *early = link->early;
        link->early = early->next;
        deliver(link, (const struct wire_packet *)early->words, early->size);
        free(early);
    }
}

static ALWAYS_INLINE bool holds_a_packet(const struct slot *slot, const struct fi_cq_tagged_entry *completion)
{
    return (completion->tag & TAG_REST) == fabric.secret && completion->len >= sizeof *slot->packet &&
           completion->len <= pool.packet_size && !slot->packet->is_greeting;
}

/* A receive that failed was truncated or cut off. If it was a peer's, the failure shows on our sends to that peer. */
static void finish_receive(struct operation *operation, const struct fi_cq_tagged_entry *completion, int error)
{
    struct slot *slot = (struct slot *)operation;
    const struct wire_packet *packet = slot->packet;

    if (likely(!error && holds_a_packet(slot, completion))) {
        struct ofi_link *link = fabric.options.link_of(packet->sender);
        if (link) deliver_in_order(link, packet, completion->len);
    }
    /* The next poll posts it again, after the program has had its message and sent its answer. */
    push(&pool.to_repost, slot);
}

/* The buffers take any secret, so that a wrong packet is dropped and does not clog the provider. They still name the
 * right one, which libfabric 1.17's shm compares for a packet that came before its buffer. */
static ssize_t repost(void)
{
    for (struct slot *slot; (slot = pool.to_repost); pool.to_repost = slot->next) {
        ssize_t error = fi_trecv(fabric.endpoint, slot->packet, pool.packet_size, pool.descriptor, FI_ADDR_UNSPEC,
                                 fabric.secret, TAG_REST, slot);
        if (error) return error;
    }
    return 0;
}

void packets_repost(void)
{
    repost();
}

void packets_forget(struct ofi_link *link)
{
    for (size_t i = 0; i < pool.each_way && link->state != LINK_UNUSED; i++) {
        if (pool.slots[i].link != link) continue;
        pool.slots[i].link = NULL;
        fabric.in_flight--;
    }
    while (link->early) {
        struct early_packet *early = link->early;
        link->early = early->next;
        free(early);
    }
}

/* ---- Sending ---- */

static void finish_send(struct operation *operation, const struct fi_cq_tagged_entry *completion, int error)
{
    struct slot *slot = (struct slot *)operation;
    struct ofi_link *link = slot->link;

    push(&pool.free_to_send, slot);
    if (!link) return;
    slot->link = NULL;
    fabric.in_flight--;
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
    struct slot *slot = pool.free_to_send;

    if (!was_posted(link,
                    fi_tsend(fabric.endpoint, slot->packet, size, pool.descriptor, link->address, link->secret, slot)))
        return false;
    slot->link = link;
    pool.free_to_send = slot->next;
    fabric.in_flight++;
    return true;
}

/* Some providers take a packet before they have connected, and send it only when polled again. So that a send does not
 * return with its message stranded, a link carries nothing until a greeting has gone through. */
NOINLINE void packets_greet(struct ofi_link *link)
{
    if (link->greeting || !pool.free_to_send) return;
    *pool.free_to_send->packet = (struct wire_packet){.sender = fabric.options.identity, .is_greeting = true};
    link->greeting = send_slot(link, sizeof(struct wire_packet));
}

FAST_PATH void *ofi_reserve(struct ofi_link *link)
{
    if (likely(link->state == LINK_READY && pool.free_to_send)) return pool.free_to_send->packet->payload;
    if (link->state == LINK_RESOLVED) packets_greet(link);
    return NULL;
}

FAST_PATH bool ofi_commit(struct ofi_link *link, struct packet_head head, size_t length)
{
    struct wire_packet *packet = pool.free_to_send->packet;
    size_t size = sizeof *packet + length;

    *packet = (struct wire_packet){fabric.options.identity, link->packets_sent, false, head};
    bool sent = size <= pool.inject_size
                    ? was_posted(link, fi_tinject(fabric.endpoint, packet, size, link->address, link->secret))
                    : send_slot(link, size);
    link->packets_sent += sent;
    return sent;
}

/* ---- Taking a packet past the engine's dispatch ---- */

FAST_PATH enum ofi_look ofi_look_for(struct ofi_link *link, uint64_t sender, struct ofi_packet *taken)
{
    struct fi_cq_tagged_entry completion;

    if (unlikely(link->early || transfers_are_waiting())) return LOOK_DISTURBED;
    repost();

    ssize_t count = fi_cq_read(fabric.completions, &completion, 1);
    if (count != 1) return count == -FI_EAGAIN ? LOOK_QUIET : LOOK_DISTURBED;
    fabric.completion_count++;

    struct slot *slot = completion.op_context;
    if (likely(slot->operation.finish == finish_receive && holds_a_packet(slot, &completion) &&
               slot->packet->sender == sender && !lead_of(link, slot->packet))) {
        link->packets_delivered++;
        push(&pool.to_repost, slot);
        *taken = (struct ofi_packet){slot->packet->head, slot->packet->payload, completion.len - sizeof *slot->packet};
        return LOOK_FOUND;
    }
    bool is_harmless = slot->operation.finish == finish_send;
    slot->operation.finish(&slot->operation, &completion, 0);
    return is_harmless ? LOOK_QUIET : LOOK_DISTURBED;
}

/* ---- The pool ---- */

int packets_open(uint32_t limit)
{
    pool.packet_size = sizeof(struct wire_packet) + limit;
    pool.inject_size = fabric.info->tx_attr->inject_size;

    size_t stride = ROUND_UP(pool.packet_size, CACHE_LINE);
    size_t each_way = MIN(MAX(POOL_BYTES / 2 / limit, FEWEST_SLOTS), MIN(MOST_SLOTS, fabric.receives_free / 2));
    pool.memory_size = 2 * each_way * stride;
    char *memory = mmap(NULL, pool.memory_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return fabric_error(FI_ENOMEM, "allocate packet buffers");
    pool.memory = memory;

    int err = region_for_operation(pool.memory, pool.memory_size, REGION_PACKETS, &pool.region);
    if (err) return err;
    pool.descriptor = region_descriptor(pool.region);
    pool.slots = NEW_ARRAY(struct slot, 2 * each_way);
    for (size_t i = 0; i < 2 * each_way; i++) {
        bool sends = i < each_way;
        pool.slots[i].packet = (struct wire_packet *)(pool.memory + i * stride);
        pool.slots[i].operation.finish = sends ? finish_send : finish_receive;
        push(sends ? &pool.free_to_send : &pool.to_repost, &pool.slots[i]);
    }
    pool.each_way = each_way;
    fabric.receives_free -= each_way;

    ssize_t error = repost();
    return error && error != -FI_EAGAIN ? fabric_error((int)error, "post receives") : MPI_SUCCESS;
}

void packets_free(void)
{
    if (pool.memory) munmap(pool.memory, pool.memory_size);
    free(pool.slots);
    memset(&pool, 0, sizeof pool);
}
