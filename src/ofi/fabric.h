/* What the files of this room share: the endpoint, and what is posted on it. */
#pragma once

#include "ofi/ofi.h"
#include "ofi/provider.h"

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

/* Tags have 48 bits, which every provider keeps. The top one parts bulk data from packets, whose other bits are the
 * receiver's secret. */
#define TAG_BULK (UINT64_C(1) << 47)
#define TAG_REST (TAG_BULK - 1)

struct pool {
    struct slot *free_to_send, *to_repost;
    size_t inject_size, packet_size, each_way;
    void *descriptor;
    struct region *region;
    struct slot *slots;
    char *memory;
    size_t memory_size;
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
    uint64_t secret;
    size_t receives_free; /* room in the receive queue */
    int64_t in_flight;    /* sends and transfers that have not completed */
    int64_t open_regions; /* regions that others may reach */
    uint64_t completion_count;
    unsigned empty_polls;
    struct pool pool;
    struct list links, regions;
    struct list stalled_links; /* those with transfers waiting */
    struct list spare_fragments, abandoned_fragments;
    uint64_t bulk_tags_used;
    struct {
        int64_t time;
        uint64_t completion_count;
    } last_watch;
    struct ofi_address address;
    char name[128];
};

/* Everything posted begins with this, and is its own context. `error` is a positive libfabric error, or 0. */
struct posting {
    struct fi_context2 context;
    void (*finish)(struct fabric *, struct posting *, const struct fi_cq_tagged_entry *completion, int error);
};

/* The MPI error for libfabric's `error`, of either sign, which happened while `doing` something. */
int fabric_error(const struct fabric *fabric, int error, const char *doing);

/* Reports to the engine that the link's process cannot be reached, and returns that error. */
int fabric_lose(struct ofi_link *link, int error);

uint64_t fabric_random(void);

int packets_open(struct fabric *fabric, uint32_t limit);
void packets_repost(struct fabric *fabric);
void packets_greet(struct ofi_link *link);
void packets_forget(struct ofi_link *link);
void packets_free(struct fabric *fabric);

void watch_links(struct fabric *fabric);
void watch_stop(struct ofi_link *link);

static inline bool transfers_are_waiting(const struct fabric *fabric)
{
    return !list_is_empty(&fabric->stalled_links);
}

bool transfers_resume(struct fabric *fabric);
void transfers_abandon(struct ofi_link *link, int error);
void transfers_free(struct fabric *fabric);

/* Closes every region that is left. */
void regions_close(struct fabric *fabric);

/* The descriptor that transfers from or to the region's memory take. NULL for NULL. */
void *region_descriptor(const struct region *region);

/* Registers a local buffer if the provider wants that, and otherwise gives NULL. */
int region_for_local_use(struct fabric *fabric, const void *base, size_t bytes, enum region_use use,
                         struct region **region);

struct atomic_buffer;
int atomic_prepare(struct fabric *fabric, const struct atomic *atomic, struct atomic_buffer **buffer);
ssize_t atomic_post(struct fabric *fabric, struct atomic_buffer *buffer, fi_addr_t to, struct remote_address remote,
                    void *context);
void atomic_finish(struct atomic_buffer *buffer, bool succeeded);
