/* libfabric, loaded when it is first needed. Only these few of its functions are symbols; the rest are reached through
 * the objects that these make. */
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <stdbool.h>

struct libfabric {
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_strerror) *strerror;
    __typeof__(fi_version) *version;

    uint32_t rxm_buffer;         /* the size of those that rxm will use */
    size_t rxm_endpoints;        /* for how many the locked-memory limit has room */
    bool short_of_locked_memory; /* so that they are small, and few */
    int64_t hoard_limit; /* the provider's part of WEFT_UNEXPECTED_LIMIT, for packets that are yet to be taken */
};

extern struct libfabric libfabric;

/* The version of the interface that this room is written to. */
#define LIBFABRIC_INTERFACE FI_VERSION(1, 17)

int libfabric_load(void);
