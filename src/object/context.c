#include "object/context.h"

#include "base/memory.h"

#include <stdbool.h>

enum { FIRST_BUCKETS = 64 };

static struct context_entry *first_buckets[FIRST_BUCKETS];

static struct {
    struct context_entry **buckets;
    uint32_t mask, count;
} table = {first_buckets, FIRST_BUCKETS - 1, 0};

static struct context_entry **bucket_of(uint32_t context)
{
    return &table.buckets[context / CONTEXT_TURNS & table.mask];
}

static void link_entry(struct context_entry *entry)
{
    struct context_entry **bucket = bucket_of(entry->context);

    entry->next = *bucket;
    *bucket = entry;
}

static NOINLINE void grow(void)
{
    struct context_entry **old = table.buckets;
    size_t old_count = table.mask + 1;

    table.buckets = NEW_ARRAY(struct context_entry *, 4 * old_count);
    table.mask = 4 * old_count - 1;
    for (size_t i = 0; i < old_count; i++) {
        for (struct context_entry *entry = old[i], *next; entry; entry = next) {
            next = entry->next;
            link_entry(entry);
        }
    }
    if (old != first_buckets) free(old);
}

static ALWAYS_INLINE struct context_entry *find(uint32_t context)
{
    struct context_entry *entry = *bucket_of(context);

    while (entry && entry->context != context) entry = entry->next;
    return entry;
}

void context_enter(struct context_entry *entry)
{
    if (unlikely(++table.count > table.mask)) grow();
    link_entry(entry);
}

static ALWAYS_INLINE void unlink_entry(struct context_entry *entry)
{
    struct context_entry **link = bucket_of(entry->context);

    while (*link != entry) link = &(*link)->next;
    *link = entry->next;
}

void context_remove(struct context_entry *entry)
{
    unlink_entry(entry);
    table.count--;
}

struct comm *comm_of_context(uint32_t context)
{
    const struct context_entry *entry = find(context);

    return entry ? entry->comm : NULL;
}

void comms_visit(void (*visit)(struct comm *, void *), void *argument)
{
    for (size_t i = 0; i <= table.mask; i++)
        for (const struct context_entry *entry = table.buckets[i]; entry; entry = entry->next)
            if (entry->comm) visit(entry->comm, argument);
}

static int lane_bits;

void bids_offer_lanes(int count)
{
    lane_bits = (count - 1) << CANDIDATES;
}

void bid_open(struct bid *bid, uint64_t lineage)
{
    uint32_t context = lineage % CONTEXT_WITHIN, step = (lineage >> 32 | 1) * CONTEXT_TURNS;
    int held = lane_bits;

    table.count += CANDIDATES;
    if (unlikely(table.count > table.mask)) grow();
    for (int i = 0; i < CANDIDATES; i++, context = (context + step) % CONTEXT_WITHIN) {
        if (unlikely(context < CONTEXT_TURNS || find(context))) continue;
        bid->entries[i] = (struct context_entry){.context = context};
        link_entry(&bid->entries[i]);
        held |= 1 << i;
    }
    bid->lineage = lineage;
    bid->held = held;
}

void bid_close(struct bid *bid)
{
    for (int i = 0; i < CANDIDATES; i++)
        if (likely(bid->held & 1 << i)) unlink_entry(&bid->entries[i]);
    table.count -= CANDIDATES;
}
