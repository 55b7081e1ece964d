/* The host's RDMA devices as rdma-core sees them, which explains what libfabric only refuses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct rdma_port {
    char device[64];
    int number;
    const char *state; /* such as "active" or "down" */
    bool active, has_address, can_share_receives;
    int completion_limit; /* the most entries in one of the device's completion queues */
};

/* Every port of every device. The list is made once, and is empty on a host without devices. */
const struct rdma_port *verbs_ports(int *count);

/* How much memory this process may register with the devices. SIZE_MAX for plenty, and on a host without any. */
size_t verbs_lockable_bytes(void);

/* What stands in the way of RDMA on this host and what to do about it, or NULL if nothing is seen to. */
const char *verbs_diagnosis(void);
