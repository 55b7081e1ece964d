/* What the files of this room share: the endpoint, and what is posted on it. */
#pragma once

#include "ofi/ofi.h"
#include "ofi/provider.h"

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

/* Tags have 48 bits, which every provider keeps. The top one parts bulk data from packets, whose other bits are the
 * receiver's secret. The next marks the bulk data whose tag its sender has chosen. */
#define TAG_BULK (UINT64_C(1) << 47)
#define TAG_REST (TAG_BULK - 1)
#define TAG_AHEAD (TAG_BULK >> 1)
#define TAG_NUMBER (TAG_AHEAD - 1)

/* Everything posted begins with this, and is its own context. `error` is a positive libfabric error, or 0. */
struct posting {
    struct fi_context2 context;
    void (*finish)(struct fabric *, struct posting *, const struct fi_cq_tagged_entry *completion, int error);
};

/* A registered buffer, for a packet or for the copy of a transfer's data. */
struct slot {
    struct posting posting;
    void *memory, *descriptor;
    struct slot *next;
    struct ofi_link *link; /* that holds it, unless that has been disconnected */
};

struct pool {
    struct slot *free; /* never empty, since a packet that is injected is written in the first */
    size_t free_count, slot_size, slots_at_once;
    struct slab *slabs;
    int64_t empty_since;
};

struct fabric {
    struct fid_ep *endpoint;
    struct fid_cq *completions;
    struct fid_av *peers;
    struct fid_domain *domain;
    struct fid_fabric *fabric;
    struct fi_info *info;
    const struct provider_traits *traits;

    struct ofi_options options;
    struct ofi_abilities abilities;
    struct ofi_address address;
    size_t inject_size, fragment_limit;
    bool registers_locally;

    struct pool pool;
    struct slot *to_repost;
    int64_t receives_free, transmits_free; /* room in the provider's queues */
    int64_t in_flight;                     /* sends and transfers that have not completed */
    int64_t open_regions;                  /* regions that others may reach */
    uint64_t bulk_tags_used, completion_count;
    unsigned empty_polls;

    struct list links, stalled_links, regions;
    struct list spare_fragments, abandoned_fragments;
    fi_addr_t *departed; /* disconnected peers that the provider still knows */
    size_t departed_count;

    struct {
        int64_t time;
        uint64_t completion_count;
    } last_watch;
    struct {
        int64_t last_look;
        int starved_looks;
    } descriptors;
    char name[128];
};

/* ---- endpoint.c ---- */

/* The MPI error for libfabric's `error`, of either sign, which happened while `doing` something. */
int fabric_error(const struct fabric *fabric, int error, const char *doing);
int fabric_explain(const struct fabric *fabric, int error_class, const char *what, int error, const char *cure);
uint64_t fabric_random(void);

/* ---- link.c ---- */

int link_resolve(struct fabric *fabric, struct ofi_link *link, const struct ofi_name *name, uint64_t secret);

/* Reports to the engine that the link's process cannot be reached, and returns that error. */
int link_lose(struct ofi_link *link, int error);

/* "from A to B", which the caller frees. */
char *link_describe(const struct ofi_link *link);

/* Has each poll try the link's signals and waiting transfers, until none is left. */
void link_stall(struct ofi_link *link);
bool links_resume(struct fabric *fabric);

static inline bool links_are_stalled(const struct fabric *fabric)
{
    return !list_is_empty(&fabric->stalled_links);
}

/* No completion tells when an injected write has left, so only so many may follow the link's last completion. */
enum { INJECTS_UNPROVEN = 1024 };

/* Something sent on the link has completed. */
static inline void link_is_through(struct ofi_link *link)
{
    link->state = LINK_READY;
    link->injects_left = link->waiting_count ? 0 : INJECTS_UNPROVEN;
}

/* ---- pool.c ---- */

/* Makes `*count` slots for the caller to keep, and as many free ones. Where memory cannot be locked, there are fewer,
 * and then smaller ones, down to `least_size`. */
int pool_open(struct fabric *fabric, size_t slot_size, size_t least_size, struct slot **kept, size_t *count);
void pool_close(struct pool *pool);

/* Whether a link that holds this many slots may take the first free one. */
bool pool_allows(struct fabric *fabric, uint32_t held);
struct slot *pool_take(struct ofi_link *link);
void pool_give_back(struct pool *pool, struct slot *slot);
void pool_disown(struct ofi_link *link);

/* ---- packets.c and pacing.c ---- */

/* Opens the pool, and says in the fabric's address how long a payload may be. */
int packets_open(struct fabric *fabric);
void packets_repost(struct fabric *fabric);
void packets_forget(struct ofi_link *link);

/* Sends what the first free slot holds, which the link keeps until `finish` has called packets_finish_send. That
 * returns the link, if it is still connected. */
ssize_t packets_send_slot(struct ofi_link *link, size_t size,
                          void (*finish)(struct fabric *, struct posting *, const struct fi_cq_tagged_entry *, int));
struct ofi_link *packets_finish_send(struct fabric *fabric, struct slot *slot, int error);

/* In place of a packet's sender, it marks a signal. */
#define SIGNAL_MARK UINT64_MAX

void pacing_start(struct ofi_link *link);
void pacing_stop(struct ofi_link *link);

/* For a link that has come to its pause. Says whether a packet may go. */
bool pacing_go_on(struct ofi_link *link);
void pacing_greet(struct ofi_link *link);
bool pacing_send_signals(struct ofi_link *link);
void pacing_take_signal(struct fabric *fabric, const void *bytes, size_t size);

/* ---- watch.c ---- */

void watch(struct fabric *fabric);
void watch_stop(struct ofi_link *link);

/* ---- transfer.c and atomic.c ---- */

bool transfers_resume(struct ofi_link *link);
void transfers_abandon(struct ofi_link *link, int error);
void transfers_free(struct fabric *fabric);

struct atomic_buffer;
int atomic_prepare(struct fabric *fabric, const struct atomic *atomic, struct atomic_buffer **buffer);
ssize_t atomic_post(struct fabric *fabric, struct atomic_buffer *buffer, fi_addr_t to, struct remote_address remote,
                    void *context);
void atomic_finish(struct atomic_buffer *buffer, bool succeeded);

/* ---- region.c ---- */

/* Closes every region that is left. */
void regions_close(struct fabric *fabric);

/* The descriptor that transfers from or to the region's memory take. NULL for NULL. */
void *region_descriptor(const struct region *region);

/* Registers a local buffer if the provider wants that, and otherwise gives NULL. */
int region_for_local_use(struct fabric *fabric, const void *base, size_t bytes, enum region_use use,
                         struct region **region);
