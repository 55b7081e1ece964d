/* Which provider and device to use, and what is known of each provider that it does not say itself. */
#pragma once

#include <rdma/fabric.h>
#include <stdbool.h>

struct provider_traits {
    const char *name;
    uint32_t packet_limit;   /* the payload up to which a copy beats a rendezvous */
    bool atomics;            /* they work, and asking for them costs nothing else */
    bool writes_need_a_read; /* it accepts FI_DELIVERY_COMPLETE without honouring it */
    bool one_host_only;
};

struct candidate {
    struct fi_info *info;
    const struct provider_traits *traits;
};

/* The ways to open an endpoint, best first. There is at least one unless this fails. */
int provider_candidates(bool one_host, struct candidate **candidates, int *count);
void provider_free_candidates(struct candidate *candidates, int count);
