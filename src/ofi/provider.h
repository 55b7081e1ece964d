/* Which provider and device to use, and what is known of each provider that it does not say itself. */
#pragma once

#include "ofi/ofi.h"

#include <rdma/fabric.h>
#include <stdbool.h>

enum { SOCKET_PAYLOAD = 64 << 10 };

enum medium { MEDIUM_RDMA, MEDIUM_SOCKETS, MEDIUM_MEMORY };

struct provider_traits {
    const char *name;
    enum medium medium;
    uint32_t packet_limit;   /* the payload up to which a copy beats a rendezvous, or 0 for what fits rxm's buffers */
    bool atomics;            /* they work, and asking for them costs nothing else */
    bool writes_need_a_read; /* it may accept FI_DELIVERY_COMPLETE without honouring it */
    bool hoards;             /* it keeps a whole buffer for each unexpected message, however short and however many */
    bool takes_data_ahead;   /* data that comes before its receive only waits, and holds up nothing that came before */
    bool one_network;        /* all its devices reach each other */
    bool registers_itself;   /* it caches registrations only for a user that leaves local buffers to it */
    bool works_unattended;   /* its hardware serves reads and writes while the target computes */
    bool connects_in_send;   /* the first waits for the peer, and meanwhile serves no other endpoint */
    bool picks_device;       /* it lists the devices, but opens the one that it likes best */
};

struct candidate {
    struct fi_info *info;
    const struct provider_traits *traits;
    const char *device;
    struct ofi_network network;
    int drawback; /* of its interface and address, among those of its provider */
    int position; /* in libfabric's list */
};

/* The ways to open an endpoint, best first, and one for each provider and device. There is at least one unless this
 * fails. With `one_host`, every peer is on this host. */
int provider_candidates(bool one_host, struct candidate **candidates, int *count);
void provider_free_candidates(struct candidate *candidates, int count);
