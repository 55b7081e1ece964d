#include "shm/mailbox.h"

#include "base/clock.h"
#include "base/error.h"
#include "shm/segment.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Offsets in the segment are multiples of the largest page size in use. */
enum { MAPPING_UNIT = 64 << 10 };

static struct mailbox *own;
static struct segment_name own_name;
static uint32_t rings_accepted;
static struct outbox outbox;

static size_t ring_offset(uint32_t capacity, uint32_t index)
{
    return ROUND_UP(sizeof(struct mailbox), MAPPING_UNIT) + index * ROUND_UP(ring_size(capacity), MAPPING_UNIT);
}

static int map_ring(const struct segment_name *name, uint32_t capacity, uint32_t index, struct ring_end *end)
{
    *end = (struct ring_end){.capacity = capacity};
    return segment_map(name, ring_offset(capacity, index), ring_size(capacity), (void **)&end->ring);
}

int mailbox_open(uint32_t ring_capacity, struct segment_name *name)
{
    int err = segment_create(ring_offset(ring_capacity, MAILBOX_RINGS), false, &own_name);

    if (!err) err = segment_map(&own_name, 0, sizeof *own, (void **)&own);
    if (err) return err;
    own->ring_capacity = ring_capacity;
    rings_accepted = 0;
    outbox = (struct outbox){0};
    *name = own_name;
    return MPI_SUCCESS;
}

void mailbox_close(void)
{
    segment_unmap(own, sizeof *own);
    segment_withdraw(&own_name);
    own = NULL;
}

int mailbox_visit(struct shm_link *link, const struct segment_name *name)
{
    return link->mailbox ? MPI_SUCCESS : segment_map(name, 0, sizeof *link->mailbox, (void **)&link->mailbox);
}

int mailbox_connect(struct shm_link *link, const struct segment_name *name, uint64_t sender)
{
    int err = mailbox_visit(link, name);
    if (err) return err;

    struct mailbox *mailbox = link->mailbox;
    uint32_t index = mailbox->rings_claimed++;
    if (index >= MAILBOX_RINGS)
        return error_new(MPI_ERR_OTHER, "a process can hear from %d others on its node\nSet WEFT_SHM=0 for more.",
                         MAILBOX_RINGS);
    mailbox->claims[index].sender = sender;
    mailbox->claims[index].ready = true;
    return map_ring(name, mailbox->ring_capacity, index, &link->out);
}

void mailbox_disconnect(struct shm_link *link)
{
    segment_unmap(link->in.ring, ring_size(link->in.capacity));
    segment_unmap(link->out.ring, ring_size(link->out.capacity));
    segment_unmap(link->mailbox, sizeof *link->mailbox);
}

/* A process that has claimed a ring here has mapped the outbox too. */
void *mailbox_reserve_long(struct shm_link *link, uint32_t length)
{
    if (!ring_reserve(&link->out, sizeof link->parcel)) return NULL;
    link->parcel.length = link->in.ring && outbox_lend(&outbox, &link->out, length, &link->parcel.offset) ? length : 0;
    return link->parcel.length ? own->outbox + link->parcel.offset : ring_reserve(&link->out, length);
}

bool mailbox_has_caller(uint64_t *sender)
{
    if (likely(rings_accepted == MAILBOX_RINGS || !own->claims[rings_accepted].ready)) return false;
    *sender = own->claims[rings_accepted].sender;
    return true;
}

int mailbox_accept(struct ring_end *in)
{
    return map_ring(&own_name, own->ring_capacity, rings_accepted++, in);
}

void mailbox_prepare_to_nap(void)
{
    own->asleep = true;
}

void mailbox_nap(int64_t nanoseconds)
{
    struct timespec limit = {nanoseconds / SECOND, nanoseconds % SECOND};

    syscall(SYS_futex, &own->asleep, FUTEX_WAIT, true, &limit);
}

void mailbox_wake_self(void)
{
    mailbox_wake(own);
}

void mailbox_ring(struct mailbox *mailbox)
{
    if (atomic_exchange(&mailbox->asleep, false)) syscall(SYS_futex, &mailbox->asleep, FUTEX_WAKE, INT_MAX);
}
