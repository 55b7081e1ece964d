#include "shm/mailbox.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "shm/porter.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SMALLEST_CIRCLE = 1 << 10,
    LARGEST_CIRCLE = 128 << 10,
    CIRCLES_BUDGET = 256 << 10, /* with their cells, the rings take four times this */
    OUTBOXES_BUDGET = 64 << 20, /* of a node */
    FEWEST_OUTBOX_BLOCKS = 128,
    BLOCKS_BEFORE_BACKING = 8,
    SENDERS_BELLS = 63,
};

#define PORTERS_BELL (UINT64_C(1) << SENDERS_BELLS)

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

static uint64_t bell_of(uint64_t identity)
{
    return UINT64_C(1) << identity % SENDERS_BELLS;
}

static size_t memory_size(uint32_t outbox_bytes)
{
    return sizeof(struct mailbox_memory) + outbox_bytes;
}

static uint32_t outbox_bytes_of(const struct mailbox *mailbox)
{
    return mailbox->outbox.blocks * OUTBOX_BLOCK;
}

static void ring(struct mailbox_memory *memory, uint64_t bell)
{
    if (!(memory->bells & bell)) memory->bells |= bell;
    mailbox_wake(memory);
}

/* ---- Letting senders in ---- */

static void unmap_way_in(const struct mailbox *mailbox, struct way_in *in)
{
    segment_unmap(in->ring.ring, ring_size(in->ring.capacity));
    if (in->theirs != mailbox->memory) segment_unmap(in->theirs, memory_size(in->outbox_bytes));
    *in = (struct way_in){0};
}

static int map_way_in(const struct gifts *gifts, struct way_in *in)
{
    uint64_t capacity = gifts->words[1], outbox_bytes = gifts->segments[1]->shape.bytes - memory_size(0);
    void *memory;

    if (capacity < SMALLEST_CIRCLE || capacity > INT32_MAX || capacity & (capacity - 1) || outbox_bytes > INT32_MAX)
        return error_new(MPI_ERR_INTERN, "was given a ring of another shape\nRun one version of Weft in all ranks.");

    int err = segment_map(gifts->segments[0], ring_size(capacity), &memory);
    if (err) return err;
    in->ring = ring_end_of(memory, capacity);
    in->outbox_bytes = outbox_bytes;
    return segment_map(gifts->segments[1], memory_size(outbox_bytes), (void **)&in->theirs);
}

static void announce(struct mailbox *mailbox, struct newcomer arrived)
{
    struct newcomer *newcomer = memory_duplicate(&arrived, sizeof arrived);

    while (!atomic_compare_exchange_weak(&mailbox->newcomers, &newcomer->next, newcomer)) continue;
    ring(mailbox->memory, PORTERS_BELL);
}

static int let_in(void *context, const struct gifts *gifts, int err)
{
    struct newcomer newcomer = {.identity = gifts->words[0]};

    newcomer.error = err ? err : map_way_in(gifts, &newcomer.in);
    announce(context, newcomer);
    return newcomer.error;
}

/* ---- Opening and closing ---- */

static void choose_sizes(struct mailbox *mailbox, int neighbours)
{
    uint32_t capacity = LARGEST_CIRCLE, blocks = MOST_OUTBOX_BLOCKS, longest = mailbox->longest_payload;

    while (capacity > SMALLEST_CIRCLE && (int64_t)capacity * neighbours > CIRCLES_BUDGET) capacity /= 2;
    while (blocks > FEWEST_OUTBOX_BLOCKS && (int64_t)blocks * OUTBOX_BLOCK * neighbours > OUTBOXES_BUDGET) blocks /= 2;

    /* Any payload must fit either the ring or the ring's share of the outbox. */
    uint32_t share = blocks / 4;
    while (longest > share * OUTBOX_BLOCK && ring_longest_payload(capacity) < longest) capacity *= 2;
    mailbox->ring_capacity = capacity;
    mailbox->outbox.blocks = blocks;
    mailbox->outbox.share = longest <= ring_longest_payload(capacity) ? blocks : share;
}

int mailbox_open(struct mailbox *mailbox, uint64_t identity, int neighbours, uint32_t longest_payload)
{
    *mailbox = (struct mailbox){.identity = identity, .longest_payload = longest_payload};
    choose_sizes(mailbox, neighbours);

    size_t bytes = memory_size(outbox_bytes_of(mailbox));
    int err = segment_create(bytes, &mailbox->segment);
    if (!err) err = segment_map(&mailbox->segment, bytes, (void **)&mailbox->memory);
    if (err) {
        segment_close(&mailbox->segment);
        mailbox->memory = segment_map_privately(bytes);
    } else {
        porter_offer(&mailbox->segment, let_in, mailbox, &mailbox->name);
    }
    return err;
}

void mailbox_close(struct mailbox *mailbox)
{
    porter_withdraw(&mailbox->name);
    for (struct newcomer *newcomer = mailbox->newcomers, *next; newcomer; newcomer = next) {
        next = newcomer->next;
        mailbox_admit(mailbox, NULL, newcomer);
        free(newcomer);
    }
    segment_unmap(mailbox->memory, memory_size(outbox_bytes_of(mailbox)));
    free(mailbox->watched.items);
    free(mailbox->senders.items);
}

/* ---- Sending ---- */

/* The ring is mapped once, and goes with the way in. */
static int call_self(struct mailbox *mailbox, struct way_out *out)
{
    struct ring *memory = segment_map_privately(ring_size(mailbox->ring_capacity));

    if (!memory) return segment_error("map a ring");
    out->ring.end = ring_end_of(memory, mailbox->ring_capacity);
    out->theirs = mailbox->memory;
    out->pid = getpid();
    announce(mailbox,
             (struct newcomer){.identity = mailbox->identity,
                               .in = {out->ring.end, mailbox->memory, .outbox_bytes = outbox_bytes_of(mailbox)}});
    return MPI_SUCCESS;
}

static int call_other(struct mailbox *mailbox, struct way_out *out, const struct segment_name *name)
{
    uint32_t capacity = mailbox->ring_capacity;
    struct segment new_ring, theirs = {0};
    struct gifts gifts = {{mailbox->identity, capacity}, {&new_ring, &mailbox->segment}};
    void *memory;
    int err = segment_create(ring_size(capacity), &new_ring);

    if (!err) err = segment_map(&new_ring, ring_size(capacity), &memory);
    if (!err) out->ring.end = ring_end_of(memory, capacity);
    if (!err) err = porter_fetch(name, &gifts, &theirs, &out->pid);
    if (!err) err = segment_map(&theirs, memory_size(0), (void **)&out->theirs);
    segment_close(&theirs);
    segment_close(&new_ring);
    return err;
}

int mailbox_call(struct mailbox *mailbox, struct shm_link *link, const struct segment_name *name)
{
    link->out.own = mailbox;

    int err = name->key == mailbox->name.key ? call_self(mailbox, &link->out) : call_other(mailbox, &link->out, name);
    if (err) mailbox_hang_up(link);
    return err;
}

bool mailbox_may_hang_up(struct shm_link *link)
{
    return link->out.theirs && !outbox_count_unread(&link->out.own->outbox, &link->out.ring);
}

void mailbox_hang_up(struct shm_link *link)
{
    struct way_out *out = &link->out;

    if (!out->own) return;
    if (out->theirs) {
        out->ring.end.ring->is_abandoned = true;
        mailbox_ring_bell(link);
    }
    outbox_forget(&out->own->outbox, &out->ring);
    if (out->theirs != out->own->memory) {
        segment_unmap(out->ring.end.ring, ring_size(out->ring.end.capacity));
        segment_unmap(out->theirs, memory_size(0));
    }
    *out = (struct way_out){0};
}

/* Once it is in real use. Otherwise each page of the first round costs a fault here, and one in its reader. */
static COLD void back_outbox(struct mailbox *mailbox)
{
    mailbox->outbox_is_backed = true;
    madvise(mailbox->memory->outbox, (size_t)mailbox->outbox.blocks * OUTBOX_BLOCK, MADV_POPULATE_WRITE);
}

void *mailbox_reserve_long(struct shm_link *link, uint32_t length)
{
    struct way_out *out = &link->out;

    if (!ring_reserve(&out->ring.end, sizeof out->parcel)) return NULL;
    if (unlikely(!out->own->outbox_is_backed) && out->own->outbox.next_block >= BLOCKS_BEFORE_BACKING)
        back_outbox(out->own);
    out->parcel.length = outbox_lend(&out->own->outbox, &out->ring, length, &out->parcel.offset) ? length : 0;
    if (out->parcel.length) return out->own->memory->outbox + out->parcel.offset;
    return length <= ring_longest_payload(out->ring.end.capacity) ? ring_reserve(&out->ring.end, length) : NULL;
}

NOINLINE void mailbox_ring_bell(struct shm_link *link)
{
    ring(link->out.theirs, bell_of(link->out.own->identity));
}

/* ---- Receiving ---- */

static int place_in(const struct links *links, const struct shm_link *link)
{
    int place = 0;

    while (place < links->count && links->items[place] != link) place++;
    return place;
}

static void enter(struct links *links, struct shm_link *link)
{
    if (place_in(links, link) < links->count) return;
    links->items = memory_resize(links->items, links->count + 1, sizeof *links->items);
    links->items[links->count++] = link;
}

static void strike(struct links *links, const struct shm_link *link)
{
    int place = place_in(links, link);

    if (place < links->count) links->items[place] = links->items[--links->count];
}

static void watch(struct mailbox *mailbox, struct shm_link *link)
{
    enter(&mailbox->watched, link);
    link->in.cells_at_last_round = link->in.ring.cells - 1;
    link->in.ring.ring->is_watched = true;
}

void mailbox_admit(struct mailbox *mailbox, struct shm_link *link, struct newcomer *newcomer)
{
    if (!link) {
        unmap_way_in(mailbox, &newcomer->in);
        return;
    }
    mailbox_dismiss(mailbox, link);
    link->in = newcomer->in;
    link->in.bell = bell_of(newcomer->identity);
    enter(&mailbox->senders, link);
    watch(mailbox, link);
}

void mailbox_dismiss(struct mailbox *mailbox, struct shm_link *link)
{
    if (!link->in.ring.ring) return;
    strike(&mailbox->watched, link);
    strike(&mailbox->senders, link);
    unmap_way_in(mailbox, &link->in);
}

static void look_in_on(struct mailbox *mailbox, struct shm_link *link)
{
    bool is_abandoned = link->in.ring.ring->is_abandoned;

    if (ring_peek(&link->in.ring))
        watch(mailbox, link);
    else if (is_abandoned)
        mailbox_dismiss(mailbox, link);
}

static void look_in_on_senders(struct mailbox *mailbox, uint64_t bells)
{
    for (int i = mailbox->senders.count; i--;)
        if (mailbox->senders.items[i]->in.bell & bells) look_in_on(mailbox, mailbox->senders.items[i]);
}

/* Stops watching the rings that were silent for a whole round, but for the last. A sender may miss that by a hair, so
 * each round also looks in on one ring. */
static void make_round(struct mailbox *mailbox)
{
    for (int i = mailbox->watched.count; i--;) {
        struct shm_link *link = mailbox->watched.items[i];
        bool was_silent = link->in.ring.cells == link->in.cells_at_last_round;

        link->in.cells_at_last_round = link->in.ring.cells;
        if (!was_silent || mailbox->watched.count == 1) continue;
        link->in.ring.ring->is_watched = false;
        strike(&mailbox->watched, link);
        look_in_on(mailbox, link);
    }
    if (mailbox->senders.count) look_in_on(mailbox, mailbox->senders.items[mailbox->rounds++ % mailbox->senders.count]);
}

NOINLINE struct newcomer *mailbox_tend(struct mailbox *mailbox)
{
    uint64_t bells = mailbox_is_ringing(mailbox) ? atomic_exchange(&mailbox->memory->bells, 0) : 0;
    struct newcomer *oldest = NULL;

    if (!mailbox->polls) make_round(mailbox);
    if (bells) look_in_on_senders(mailbox, bells);
    if (!(bells & PORTERS_BELL)) return NULL;
    for (struct newcomer *newcomer = atomic_exchange(&mailbox->newcomers, NULL), *next; newcomer; newcomer = next) {
        next = newcomer->next;
        newcomer->next = oldest;
        oldest = newcomer;
    }
    return oldest;
}

/* ---- Napping ---- */

static void show_watching(struct mailbox *mailbox, bool is_watching)
{
    for (int i = 0; i < mailbox->watched.count; i++) mailbox->watched.items[i]->in.ring.ring->is_watched = is_watching;
}

void mailbox_prepare_to_nap(struct mailbox *mailbox)
{
    look_in_on_senders(mailbox, UINT64_MAX);
    mailbox->memory->asleep = true;
    show_watching(mailbox, false);
}

void mailbox_nap(struct mailbox *mailbox, int64_t nanoseconds)
{
    struct timespec limit = {nanoseconds / SECOND, nanoseconds % SECOND};

    syscall(SYS_futex, &mailbox->memory->asleep, FUTEX_WAIT, true, &limit);
}

void mailbox_end_nap(struct mailbox *mailbox)
{
    show_watching(mailbox, true);
    mailbox->memory->asleep = false;
}

void mailbox_rouse(struct mailbox_memory *memory)
{
    if (atomic_exchange(&memory->asleep, false)) syscall(SYS_futex, &memory->asleep, FUTEX_WAKE, INT_MAX);
}
