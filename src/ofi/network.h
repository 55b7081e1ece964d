/* Which network a device is on. ofi_check_reach, which judges two of them, is here too. */
#pragma once

#include "ofi/ofi.h"

#include <rdma/fabric.h>
#include <sys/socket.h>

/* The later are preferred. */
enum link_layer { LINK_LAYER_OTHER, LINK_LAYER_ETHERNET, LINK_LAYER_INFINIBAND };

struct ofi_network network_of(const struct fi_info *info);

static inline bool network_is_ip(const struct ofi_network *network)
{
    return network->family == AF_INET || network->family == AF_INET6;
}

/* An order that is the same on every node, and 0 for addresses on one subnet. */
int network_compare_subnets(const struct ofi_network *a, const void *a_address, const struct ofi_network *b,
                            const void *b_address);
