/* A stand-in for libfabric.so.1 that plays a provider whose hardware is missing, and aborts at the first breach of its
 * rules. The real tcp;ofi_rxm carries the data on loopback. Whatever the personality, it answers in bursts of
 * -FI_EAGAIN, and shuffles completions.
 *
 *   ENFORCER                  the personality, from personalities.c
 *   ENFORCER_DEVICES          the node's devices, as offers.c reads them. Each rank then says which it opens.
 *   ENFORCER_LARGEST_MESSAGE  bytes, in place of the personality's, so that modest transfers are split
 *   ENFORCER_LOCKABLE         the bytes that may be registered at one time
 *   ENFORCER_ENDPOINTS        how many the process can get
 *   ENFORCER_CABLE            a file. Once it exists the cable is cut, and the adapter gives up on every send.
 *   ENFORCER_HASTE            a number that divides the provider's time-outs */
#pragma once

#include <netinet/in.h>
#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEMAND(condition) ((condition) ? (void)0 : breach(#condition, __func__))
#define REAL(function) ((__typeof__(function) *)real_function(#function))
#define EXPORTED __attribute__((visibility("default")))

_Noreturn void breach(const char *condition, const char *function);
void *real_function(const char *name);
size_t number_from(const char *variable, size_t otherwise);

struct personality {
    const char *key, *provider;
    uint32_t version, address_format;
    const char *devices, *domain_suffix;
    const char *domain_prefix; /* with its number, it names a device's domain, and fi_info has no `nic` */
    uint64_t mode, order;
    int region_mode;
    size_t inject_size, largest_message, queue_size;
    int tag_bits;

    size_t atomic_items; /* in one call, or 0 without atomics */
    bool lacks_products;
    bool lists_pci;
    bool lists_xrc;             /* as further domains, once rxm asks for a shared receive queue */
    bool takes_local_regions;   /* it wants local buffers registered, if that is offered */
    bool registers_for_writing; /* whatever access is asked for */
    bool feigns_delivery;       /* it accepts FI_DELIVERY_COMPLETE, and gives no more than without */
    bool ignores_hints;         /* of order and domain. FI_OPX_HFI_SELECT picks the device. */
    bool needs_completion_flag; /* among its op_flags, or it reports no read, write or atomic */
    bool refuses_unspecified_table;
    uint32_t rdma_interface;  /* asked for an older one, it leaves the RDMA of its device unused */
    size_t least_completions; /* a queue with fewer entries overflows */
    int connect_seconds;      /* the first send waits for the peer, and aborts after this long */
};

const struct personality *personality(void);
size_t largest_message(void);

struct device {
    char name[24], address[16], layer[16];
    unsigned gigabits;
    char network; /* devices reach each other if this is the same */
    int index;
};

/* The one that an endpoint with this description opens. */
struct device device_for(const struct fi_info *info);

/* An endpoint's name. */
struct name {
    union {
        struct sockaddr_in ip;
        struct sockaddr_in6 gid; /* laid out as the start of a sockaddr_ib */
    } face;
    struct sockaddr_in carrier;
    char network;
};

struct name name_of(const struct device *device);

/* The carrier's description of itself. */
struct fi_info *carrier_info(void);

struct tables {
    struct fi_ops fabric_life, endpoint_life;
    struct fi_ops_fabric fabric;
    struct fi_ops_domain domain;
    struct fi_ops_mr regions;
    struct fi_ops_av addresses;
    struct fi_ops_cq completions;
    struct fi_ops_cm names;
    struct fi_ops_tagged tagged;
    struct fi_ops_rma rma;
    struct fi_ops_atomic atomics;
};

enum { HELD_COMPLETIONS = 32, MOST_PEERS = 1024 };

/* A fabric, with the one domain, queue, table and endpoint that are opened on it. It is the context of them all. */
struct adapter {
    struct tables real, ours; /* the carrier's operations, and the copies with ours put in */
    struct device device;
    struct fid_cq *queue;
    uint64_t chance, op_flags;
    int region_mode, bound_regions, busy_burst;
    enum { PEER_ABSENT, PEER_KNOWN, PEER_CONNECTED, PEER_OUT_OF_REACH } peers[MOST_PEERS];

    struct fi_cq_tagged_entry held[HELD_COMPLETIONS];
    int held_count;
    void *failed; /* the context of a send that the adapter has given up on */
    struct fi_context2 unreported;
};

#define ADAPTER_OF(object) ((struct adapter *)(object)->fid.context)
#define INTERPOSE(adapter, table, pointer) \
    ((adapter)->real.table = (adapter)->ours.table = *(pointer), (pointer) = &(adapter)->ours.table)

/* regions.c */
void regions_interpose(struct fid_domain *domain);
void region_check(const struct adapter *adapter, const void *descriptor, const void *buffer, size_t bytes,
                  uint64_t access);

/* What the carrier calls a place in a peer's region. */
uint64_t region_offset(const struct adapter *adapter, uint64_t address, uint64_t key);

/* transfers.c */
void transfers_interpose(struct fid_ep *endpoint);

/* completions.c: the provider owns a context from posting to completion. */
void completions_interpose(struct fid_cq *queue);
void context_check(const void *context);
ssize_t context_take(ssize_t error, void *context);
