/* Memory reached through the fabric: the device's few words between the rooms above and libfabric. */
#include "core/lane.h"

bool device_has_remote_memory(const struct lane *lane)
{
    return lane->fabric;
}

bool device_writes_need_a_read(const struct lane *lane)
{
    return ofi_abilities(lane->fabric)->writes_need_a_read;
}

bool device_works_unattended(const struct lane *lane)
{
    return lane->fabric && ofi_abilities(lane->fabric)->works_unattended;
}

bool device_orders_writes(const struct lane *lane)
{
    return ofi_abilities(lane->fabric)->orders_writes;
}

int device_register(struct lane *lane, void *base, size_t bytes, struct region **region, struct remote_address *start)
{
    return ofi_register(lane->fabric, base, bytes, REGION_WINDOW, region, start);
}

void device_deregister(struct region *region)
{
    ofi_deregister(region);
}

/* A process that messages reach through shared memory is resolved here, for a window whose atomics are the fabric's. */
static NOINLINE struct ofi_link *resolve(struct lane *lane, int process, struct tally *tally)
{
    struct peer *peer = peer_of(lane, process);
    int err = peer_reach(peer);

    if (!err && peer->fabric.state == LINK_UNUSED) err = peer_fetch_card(peer);
    if (!err && peer->fabric.state == LINK_UNUSED) err = ofi_connect(lane->fabric, &peer->fabric, &peer->card.fabric);
    if (!err) return &peer->fabric;
    tally->pending++;
    tally_count_off(tally, err);
    return NULL;
}

/* NULL after counting a failure on the tally. */
static ALWAYS_INLINE struct ofi_link *link_to(struct lane *lane, int process, struct tally *tally)
{
    struct peer *peer = lane->peers[process];

    return likely(peer && peer->fabric.state != LINK_UNUSED && !peer->error) ? &peer->fabric
                                                                             : resolve(lane, process, tally);
}

static ALWAYS_INLINE void write_remote(struct lane *lane, int process, const void *local, size_t bytes,
                                       struct remote_address remote, bool confirmed, struct tally *tally)
{
    struct ofi_link *link = link_to(lane, process, tally);

    if (likely(link)) ofi_write(link, local, bytes, remote, confirmed, tally);
    lane->counters.fabric_writes++;
    lane->counters.fabric_bytes_sent += bytes;
}

FAST_PATH void device_write(struct lane *lane, int process, const void *local, size_t bytes,
                            struct remote_address remote, struct tally *tally)
{
    write_remote(lane, process, local, bytes, remote, !device_writes_need_a_read(lane), tally);
}

FAST_PATH void device_write_ahead(struct lane *lane, int process, const void *local, size_t bytes,
                                  struct remote_address remote, struct tally *tally)
{
    write_remote(lane, process, local, bytes, remote, false, tally);
}

void device_read(struct lane *lane, int process, void *local, size_t bytes, struct remote_address remote,
                 struct tally *tally)
{
    struct ofi_link *link = link_to(lane, process, tally);

    if (likely(link)) ofi_read(link, local, bytes, remote, tally);
    lane->counters.fabric_reads++;
}

size_t device_atomic_limit(struct lane *lane, MPI_Op op, MPI_Datatype type)
{
    return lane->fabric ? ofi_atomic_limit(lane->fabric, op, type) : 0;
}

void device_atomic(struct lane *lane, int process, const struct atomic *atomic, struct remote_address remote,
                   struct tally *tally)
{
    struct ofi_link *link = link_to(lane, process, tally);

    if (likely(link)) ofi_atomic(link, atomic, remote, tally);
    lane->counters.fabric_atomics++;
}
