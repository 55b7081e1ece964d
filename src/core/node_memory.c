/* The memory of other processes on this node: segments that they share, and copies by the kernel. */
#include "core/engine.h"
#include "shm/segment.h"
#include "shm/single_copy.h"

int device_segment_create(size_t bytes, void **base, struct segment_name *name)
{
    int err = segment_create(bytes, true, name);

    if (err) return err;
    err = segment_map(name, 0, bytes, base);
    if (err) segment_withdraw(name);
    return err;
}

int device_segment_attach(const struct segment_name *name, size_t bytes, void **base)
{
    return segment_map(name, 0, bytes, base);
}

void device_segment_withdraw(const struct segment_name *name)
{
    segment_withdraw(name);
}

void device_segment_detach(void *base, size_t bytes)
{
    segment_unmap(base, bytes);
}

bool device_peek(int process, uintptr_t address, void *local, size_t bytes)
{
    struct peer *peer = peer_of(process);

    return !peer_fetch_card(peer) && single_copy_read(peer->card.mailbox.pid, address, local, bytes);
}

bool device_poke(int process, uintptr_t address, const void *local, size_t bytes)
{
    struct peer *peer = peer_of(process);

    return !peer_fetch_card(peer) && single_copy_write(peer->card.mailbox.pid, address, local, bytes);
}
