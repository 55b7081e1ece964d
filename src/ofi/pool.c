/* The slots: registered buffers, which the links share for what they send. */
#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "ofi/fabric.h"

#include <sys/mman.h>

enum { FEWEST_AT_ONCE = 4 };

/* When no slot has come back for this long, peers that compute are holding them. */
#define STUCK (10 * MILLISECOND)

struct slab {
    struct slab *next;
    char *memory;
    size_t bytes, count;
    struct slot slots[];
};

static int add_slab(struct fabric *fabric, size_t count)
{
    size_t stride = ROUND_UP(fabric->pool.slot_size, CACHE_LINE), bytes = count * stride;
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct region *region;

    if (memory == MAP_FAILED) return fabric_error(fabric, FI_ENOMEM, "allocate packet buffers");

    int err = region_for_local_use(fabric, memory, bytes, REGION_PACKETS, &region);
    if (err) {
        munmap(memory, bytes);
        return err;
    }
    struct slab *slab = memory_zeroed(1, sizeof *slab + count * sizeof *slab->slots);
    *slab = (struct slab){fabric->pool.slabs, memory, bytes, count};
    fabric->pool.slabs = slab;
    for (size_t i = 0; i < count; i++)
        slab->slots[i] = (struct slot){.memory = memory + i * stride, .descriptor = region_descriptor(region)};
    return MPI_SUCCESS;
}

static void stack(struct slot **top, struct slot *slots, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        slots[i].next = *top;
        *top = &slots[i];
    }
}

int pool_open(struct fabric *fabric, size_t slot_size, size_t least_size, struct slot **kept, size_t *count)
{
    struct pool *pool = &fabric->pool;
    int err;

    for (pool->slot_size = slot_size; (err = add_slab(fabric, 2 * *count));) {
        /* In long steps, to leave some of what can be locked to the provider and to windows. */
        if (*count > FEWEST_AT_ONCE)
            *count = MAX(*count / 4, FEWEST_AT_ONCE);
        else if (pool->slot_size > least_size)
            pool->slot_size = MAX(pool->slot_size / 4, least_size);
        else
            return err;
    }
    pool->free_count = pool->slots_at_once = *count;
    stack(&pool->free, pool->slabs->slots, *count);
    stack(kept, pool->slabs->slots + *count, *count);
    return MPI_SUCCESS;
}

void pool_close(struct pool *pool)
{
    for (struct slab *slab; (slab = pool->slabs); free(slab)) {
        pool->slabs = slab->next;
        munmap(slab->memory, slab->bytes);
    }
}

/* The new slots go behind the first, which may have a packet in it. */
static NOINLINE bool grow_if_stuck(struct fabric *fabric)
{
    struct pool *pool = &fabric->pool;
    int64_t now = clock_now();

    if (!pool->empty_since) pool->empty_since = now;
    if (now - pool->empty_since < STUCK) return false;
    pool->empty_since = 0;
    if (add_slab(fabric, pool->slots_at_once)) return false;
    stack(&pool->free->next, pool->slabs->slots, pool->slots_at_once);
    pool->free_count += pool->slots_at_once;
    return true;
}

/* A link leaves more than it has, so one that has none never waits long. */
bool pool_allows(struct fabric *fabric, uint32_t held)
{
    return held + 1 < fabric->pool.free_count || (!held && grow_if_stuck(fabric));
}

struct slot *pool_take(struct ofi_link *link)
{
    struct pool *pool = &link->fabric->pool;
    struct slot *slot = pool->free;

    pool->free = slot->next;
    pool->free_count--;
    slot->link = link;
    link->slots_held++;
    return slot;
}

void pool_give_back(struct pool *pool, struct slot *slot)
{
    if (slot->link) slot->link->slots_held--;
    slot->link = NULL;
    stack(&pool->free, slot, 1);
    pool->free_count++;
    pool->empty_since = 0;
}

void pool_disown(struct ofi_link *link)
{
    for (struct slab *slab = link->fabric->pool.slabs; slab && link->slots_held; slab = slab->next) {
        for (size_t i = 0; i < slab->count; i++) {
            if (slab->slots[i].link != link) continue;
            slab->slots[i].link = NULL;
            link->slots_held--;
        }
    }
}
