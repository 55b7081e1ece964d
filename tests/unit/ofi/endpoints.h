/* Endpoints on loopback within one process, which count what they are given. */
#pragma once

#include "base/settings.h"
#include "ofi/ofi.h"
#include "support/unit.h"

#include <stdlib.h>

enum { MOST_ENDPOINTS = 16 };

/* Its identity is its index in the others' `links`. */
struct endpoint {
    struct fabric *fabric;
    struct ofi_address address;
    struct ofi_link links[MOST_ENDPOINTS];
    int deliveries, last_tag, disorders, losses;
};

static inline struct ofi_link *link_of(void *context, uint64_t identity)
{
    return identity < MOST_ENDPOINTS ? &((struct endpoint *)context)->links[identity] : NULL;
}

static inline void deliver(void *context, struct ofi_link *link, const struct packet_head *head, const void *payload,
                           size_t length)
{
    struct endpoint *endpoint = context;

    endpoint->disorders += head->tag != endpoint->deliveries++;
    endpoint->last_tag = head->tag;
}

static inline void lose(void *context, struct ofi_link *link, int error)
{
    ((struct endpoint *)context)->losses++;
}

static inline struct ofi_options endpoint_prepare(struct endpoint *endpoint, uint64_t identity)
{
    *endpoint = (struct endpoint){0};
    return (struct ofi_options){identity, 0, true, endpoint, link_of, deliver, lose};
}

static inline void endpoint_open(struct endpoint *endpoint, uint64_t identity)
{
    struct ofi_options options = endpoint_prepare(endpoint, identity);

    setenv("FI_PROVIDER", "tcp;ofi_rxm", 1);
    settings_load();
    CU_ASSERT_FATAL(!ofi_open(&options, &endpoint->fabric, &endpoint->address));
}

static inline void endpoint_close(struct endpoint *endpoint)
{
    for (int i = 0; i < MOST_ENDPOINTS; i++) ofi_disconnect(&endpoint->links[i], MPI_ERR_OTHER);
    ofi_close(endpoint->fabric);
}

static inline bool try_to_send(struct ofi_link *link, int tag, size_t length)
{
    return ofi_reserve(link) && ofi_commit(link, (struct packet_head){.tag = tag}, length);
}

/* Polls both ends until the packet has left. */
static inline void send_to(struct endpoint *receiver, struct ofi_link *link, int tag)
{
    while (!try_to_send(link, tag, 0)) {
        ofi_poll(link->fabric);
        ofi_poll(receiver->fabric);
    }
}

static inline void await_deliveries(struct endpoint *receiver, struct endpoint *sender, int count)
{
    while (receiver->deliveries < count) {
        ofi_poll(sender->fabric);
        ofi_poll(receiver->fabric);
    }
}
