/* The memory of other processes on this node: segments that they share, and copies by the kernel. */
#include "base/error.h"
#include "core/lane.h"
#include "shm/porter.h"
#include "shm/single_copy.h"

int device_segment_create(size_t bytes, void **base, struct segment_name *name)
{
    if (!device.lanes->card.realm) {
        *name = (struct segment_name){0};
        *base = segment_map_privately(bytes);
        return *base ? MPI_SUCCESS : segment_error("map memory");
    }

    struct segment segment;
    int err = segment_create(bytes, true, &segment);

    if (!err) err = segment_map(&segment, bytes, base);
    if (err)
        segment_close(&segment);
    else
        porter_offer(&segment, NULL, NULL, name);
    return err;
}

int device_segment_attach(const struct segment_name *name, size_t bytes, void **base)
{
    struct segment segment;
    int err = porter_fetch(name, NULL, &segment, &(int){0});

    if (err) return error_add_context(err, "cannot share the memory of another rank");
    err = segment_map(&segment, bytes, base);
    segment_close(&segment);
    return err;
}

void device_segment_withdraw(const struct segment_name *name)
{
    porter_withdraw(name);
}

void device_segment_detach(void *base, size_t bytes)
{
    segment_unmap(base, bytes);
}

/* Only the porter's answer says for sure which process id here is the peer's. */
static struct shm_link *link_on_node(int process)
{
    struct peer *peer = peer_of(device.lanes, process);

    return !peer_reach(peer) && peer->near ? &peer->shm : NULL;
}

bool device_peek(int process, uintptr_t address, void *local, size_t bytes)
{
    struct shm_link *link = link_on_node(process);

    return link && single_copy_read(link, address, local, bytes);
}

bool device_poke(int process, uintptr_t address, const void *local, size_t bytes)
{
    struct shm_link *link = link_on_node(process);

    return link && single_copy_write(link, address, local, bytes);
}

void device_wake(int process)
{
    struct shm_link *link = link_on_node(process);

    if (likely(link)) mailbox_wake(link->out.theirs);
}
