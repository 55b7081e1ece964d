/* The memory of other processes on this node: segments that they share, and copies by the kernel. */
#include "base/error.h"
#include "core/lane.h"
#include "shm/porter.h"
#include "shm/single_copy.h"

static int map_and_commit(const struct segment *segment, size_t bytes, struct segment_part own, void **base)
{
    int err = segment_map(segment, bytes, base);

    if (!err && own.bytes) err = segment_commit(segment, own.offset, own.bytes);
    if (err) {
        segment_unmap(*base, bytes);
        *base = NULL;
    }
    return err;
}

int device_segment_create_part(size_t bytes, struct segment_part own, void **base, struct segment_name *name)
{
    if (!device.lanes->card.realm) {
        *name = (struct segment_name){0};
        *base = segment_map_privately(bytes);
        return *base ? MPI_SUCCESS : segment_error("map memory");
    }

    struct segment segment;
    int err = segment_create(bytes, &segment);

    if (!err) err = map_and_commit(&segment, bytes, own, base);
    if (err)
        segment_close(&segment);
    else
        porter_offer(&segment, NULL, NULL, name);
    return err;
}

int device_segment_attach_part(const struct segment_name *name, size_t bytes, struct segment_part own, void **base)
{
    struct segment segment;
    int err = porter_fetch(name, NULL, &segment, &(int){0});

    if (err) return error_add_context(err, "cannot share the memory of another rank");
    err = map_and_commit(&segment, bytes, own, base);
    segment_close(&segment);
    return err;
}

int device_segment_create(size_t bytes, void **base, struct segment_name *name)
{
    return device_segment_create_part(bytes, (struct segment_part){0, bytes}, base, name);
}

int device_segment_attach(const struct segment_name *name, size_t bytes, void **base)
{
    return device_segment_attach_part(name, bytes, (struct segment_part){0}, base);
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
static struct shm_link *link_on_node(struct lane *lane, int process)
{
    struct peer *peer = peer_of(lane, process);

    return !peer_reach(peer) && peer->near ? &peer->shm : NULL;
}

bool device_peek(struct lane *lane, int process, uintptr_t address, void *local, size_t bytes)
{
    struct shm_link *link = link_on_node(lane, process);

    return link && single_copy_read(link, address, local, bytes);
}

bool device_poke(struct lane *lane, int process, uintptr_t address, const void *local, size_t bytes)
{
    struct shm_link *link = link_on_node(lane, process);

    return link && single_copy_write(link, address, local, bytes);
}

void device_wake(struct lane *lane, int process)
{
    struct shm_link *link = link_on_node(lane, process);

    if (likely(link)) mailbox_wake(link->out.theirs);
}
