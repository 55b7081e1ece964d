/* Memory reached through the fabric: the device's few words between the rooms above and libfabric. */
#include "core/lane.h"

bool device_has_remote_memory(void)
{
    return device.lanes->fabric;
}

bool device_writes_need_a_read(void)
{
    return ofi_abilities(device.lanes->fabric)->writes_need_a_read;
}

bool device_works_unattended(void)
{
    return device.lanes->fabric && ofi_abilities(device.lanes->fabric)->works_unattended;
}

bool device_orders_writes(void)
{
    return ofi_abilities(device.lanes->fabric)->orders_writes;
}

int device_register(void *base, size_t bytes, struct region **region, struct remote_address *start)
{
    return ofi_register(device.lanes->fabric, base, bytes, REGION_WINDOW, region, start);
}

void device_deregister(struct region *region)
{
    ofi_deregister(region);
}

/* A process that messages reach through shared memory is resolved here, for a window whose atomics are the fabric's. */
static NOINLINE struct ofi_link *resolve(int process, struct tally *tally)
{
    struct peer *peer = peer_of(device.lanes, process);
    int err = peer_reach(peer);

    if (!err && peer->fabric.state == LINK_UNUSED) err = peer_fetch_card(peer);
    if (!err && peer->fabric.state == LINK_UNUSED)
        err = ofi_connect(device.lanes->fabric, &peer->fabric, &peer->card.fabric);
    if (!err) return &peer->fabric;
    tally->pending++;
    tally_count_off(tally, err);
    return NULL;
}

/* NULL after counting a failure on the tally. */
static ALWAYS_INLINE struct ofi_link *link_to(int process, struct tally *tally)
{
    struct peer *peer = device.lanes->peers[process];

    return likely(peer && peer->fabric.state != LINK_UNUSED && !peer->error) ? &peer->fabric : resolve(process, tally);
}

static ALWAYS_INLINE void write_remote(int process, const void *local, size_t bytes, struct remote_address remote,
                                       bool confirmed, struct tally *tally)
{
    struct ofi_link *link = link_to(process, tally);

    if (likely(link)) ofi_write(link, local, bytes, remote, confirmed, tally);
    device.lanes->counters.fabric_writes++;
    device.lanes->counters.fabric_bytes_sent += bytes;
}

FAST_PATH void device_write(int process, const void *local, size_t bytes, struct remote_address remote,
                            struct tally *tally)
{
    write_remote(process, local, bytes, remote, !device_writes_need_a_read(), tally);
}

FAST_PATH void device_write_ahead(int process, const void *local, size_t bytes, struct remote_address remote,
                                  struct tally *tally)
{
    write_remote(process, local, bytes, remote, false, tally);
}

void device_read(int process, void *local, size_t bytes, struct remote_address remote, struct tally *tally)
{
    struct ofi_link *link = link_to(process, tally);

    if (likely(link)) ofi_read(link, local, bytes, remote, tally);
    device.lanes->counters.fabric_reads++;
}

size_t device_atomic_limit(MPI_Op op, MPI_Datatype type)
{
    return device.lanes->fabric ? ofi_atomic_limit(device.lanes->fabric, op, type) : 0;
}

void device_atomic(int process, const struct atomic *atomic, struct remote_address remote, struct tally *tally)
{
    struct ofi_link *link = link_to(process, tally);

    if (likely(link)) ofi_atomic(link, atomic, remote, tally);
    device.lanes->counters.fabric_atomics++;
}
