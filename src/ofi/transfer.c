/* Transfers between users' buffers: reads, writes, atomics and tagged bulk data. What the provider cannot take yet
 * waits in order, for each peer apart. */
#include "base/error.h"
#include "base/memory.h"
#include "ofi/fabric.h"

#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

/* Some providers that claim no limit count bytes in an int. */
#define LARGEST_FRAGMENT ((size_t)1 << 30)

enum { BACKLOG = 256 /* waiting fragments of one link */ };

enum fragment_kind {
    FRAGMENT_SEND,
    FRAGMENT_RECEIVE,
    FRAGMENT_READ,
    FRAGMENT_WRITE,
    FRAGMENT_CONFIRMED_WRITE,
    FRAGMENT_ATOMIC
};

/* The part of a transfer that is posted in one call. It holds its own vectors, for providers that read them late. */
struct fragment {
    struct posting posting;
    struct list link;
    enum fragment_kind kind;
    struct ofi_link *peer;
    struct tally *tally; /* NULL once the peer is lost */
    struct iovec local;
    struct fi_rma_iov remote; /* for bulk data, `addr` is the tag */
    void *descriptor;
    struct region *region;
    struct atomic_buffer *atomic;
};

static size_t fragment_limit(const struct fabric *fabric)
{
    return MIN(fabric->info->ep_attr->max_msg_size, LARGEST_FRAGMENT);
}

static void retire(struct fabric *fabric, struct fragment *fragment, int err)
{
    struct tally *tally = fragment->tally;

    if (fragment->atomic) atomic_finish(fragment->atomic, tally && !err);
    if (fragment->region) ofi_deregister(fragment->region);
    if (fragment->kind == FRAGMENT_RECEIVE) fabric->receives_free++;
    list_remove(&fragment->link);
    list_append(&fabric->spare_fragments, &fragment->link);
    if (!tally) return;
    fabric->in_flight--;
    tally_count_off(tally, err);
}

/* Providers cancel what was under way on a connection that breaks. verbs and shm say EIO of a peer that has died. */
static bool is_about_the_link(int error)
{
    return error == FI_ECANCELED || error == FI_EIO || error == ESRCH || error == EPIPE || error == FI_ENOTCONN ||
           error == FI_ECONNRESET || error == FI_ECONNREFUSED || error == FI_ECONNABORTED || error == FI_EHOSTUNREACH ||
           error == FI_ENETUNREACH || error == FI_ETIMEDOUT;
}

static void finish(struct fabric *fabric, struct posting *posting, const struct fi_cq_tagged_entry *completion,
                   int error)
{
    static const char *const doing[] = {"send a message's data", "receive a message's data", "read remote memory",
                                        "write remote memory",   "write remote memory",      "update remote memory"};
    struct fragment *fragment = (struct fragment *)posting;

    /* A transfer that finds its peer gone says so as a packet would, with both addresses. */
    if (unlikely(error) && fragment->tally && is_about_the_link(error))
        retire(fabric, fragment, fabric_lose(fragment->peer, error));
    else
        retire(fabric, fragment, unlikely(error) ? fabric_error(fabric, error, doing[fragment->kind]) : MPI_SUCCESS);
}

static ALWAYS_INLINE ssize_t post(struct fragment *fragment)
{
    struct fabric *fabric = fragment->peer->fabric;
    struct fid_ep *endpoint = fabric->endpoint;
    fi_addr_t peer = fragment->peer->handle;
    void *local = fragment->local.iov_base;
    size_t bytes = fragment->local.iov_len;
    uint64_t address = fragment->remote.addr, key = fragment->remote.key;

    switch (fragment->kind) {
    case FRAGMENT_SEND:
        return fi_tsend(endpoint, local, bytes, fragment->descriptor, peer, TAG_BULK | address, fragment);
    case FRAGMENT_RECEIVE:
        return fi_trecv(endpoint, local, bytes, fragment->descriptor, FI_ADDR_UNSPEC, TAG_BULK | address, 0, fragment);
    case FRAGMENT_READ: return fi_read(endpoint, local, bytes, fragment->descriptor, peer, address, key, fragment);
    case FRAGMENT_ATOMIC:
        return atomic_post(fabric, fragment->atomic, peer, (struct remote_address){address, key}, fragment);
    case FRAGMENT_WRITE: return fi_write(endpoint, local, bytes, fragment->descriptor, peer, address, key, fragment);
    case FRAGMENT_CONFIRMED_WRITE: break;
    }
    struct fi_msg_rma write = {&fragment->local, &fragment->descriptor, 1, peer, &fragment->remote, 1, fragment, 0};
    return fi_writemsg(endpoint, &write, FI_COMPLETION | FI_DELIVERY_COMPLETE);
}

static ALWAYS_INLINE struct fragment *fragment_new(enum fragment_kind kind, struct ofi_link *peer, void *local,
                                                   size_t bytes, struct remote_address remote, struct tally *tally)
{
    struct fabric *fabric = peer->fabric;
    struct fragment *fragment = list_is_empty(&fabric->spare_fragments)
                                    ? NEW(struct fragment)
                                    : CONTAINER_OF(list_pop(&fabric->spare_fragments), struct fragment, link);

    fragment->posting.finish = finish;
    fragment->kind = kind;
    fragment->peer = peer;
    fragment->tally = tally;
    fragment->local = (struct iovec){local, bytes};
    fragment->remote = (struct fi_rma_iov){remote.address, bytes, remote.key};
    fragment->descriptor = fragment->region = NULL;
    fragment->atomic = NULL;
    list_append(&peer->transfers_posted, &fragment->link);
    if (kind == FRAGMENT_RECEIVE) fabric->receives_free--;
    fabric->in_flight++;
    tally->pending++;
    return fragment;
}

static void make_wait(struct fragment *fragment)
{
    struct ofi_link *peer = fragment->peer;

    if (!peer->stalled.next) list_append(&peer->fabric->stalled_links, &peer->stalled);
    peer->waiting_count++;
    list_remove(&fragment->link);
    list_append(&peer->transfers_waiting, &fragment->link);
}

static ALWAYS_INLINE void submit(struct fragment *fragment)
{
    /* Receives use another queue than the rest, and must not wait behind them. */
    bool may_go = fragment->kind == FRAGMENT_RECEIVE || list_is_empty(&fragment->peer->transfers_waiting);

    if (unlikely(!may_go || post(fragment))) make_wait(fragment);
}

static ALWAYS_INLINE void start(enum fragment_kind kind, struct ofi_link *peer, char *local, size_t bytes,
                                struct remote_address remote, struct tally *tally)
{
    struct fabric *fabric = peer->fabric;
    bool tagged = kind == FRAGMENT_SEND || kind == FRAGMENT_RECEIVE;
    enum region_use use = kind == FRAGMENT_RECEIVE || kind == FRAGMENT_READ ? REGION_DESTINATION : REGION_SOURCE;

    for (size_t length; bytes; local += length, bytes -= length) {
        struct region *region;
        length = MIN(bytes, fragment_limit(fabric));
        int err = region_for_local_use(fabric, local, length, use, &region);
        if (unlikely(err)) {
            tally->pending++;
            tally_count_off(tally, err);
            return;
        }
        struct fragment *fragment = fragment_new(kind, peer, local, length, remote, tally);
        fragment->region = region;
        fragment->descriptor = region_descriptor(region);
        submit(fragment);
        remote.address = tagged ? (remote.address + 1) & TAG_REST : remote.address + length;
    }
}

bool ofi_receive_bulk(struct ofi_link *link, void *local, size_t bytes, uint64_t *tag, struct tally *tally)
{
    struct fabric *fabric = link->fabric;
    size_t fragments = (bytes + fragment_limit(fabric) - 1) / fragment_limit(fabric);

    /* Data that arrives before its receive can stop a provider from reading that peer's packets. */
    if (fragments > fabric->receives_free) return false;
    *tag = (fabric->secret + fabric->bulk_tags_used) & TAG_REST;
    fabric->bulk_tags_used += fragments;
    start(FRAGMENT_RECEIVE, link, local, bytes, (struct remote_address){.address = *tag}, tally);
    return true;
}

void ofi_send_bulk(struct ofi_link *link, const void *local, size_t bytes, uint64_t tag, struct tally *tally)
{
    start(FRAGMENT_SEND, link, (char *)local, bytes, (struct remote_address){.address = tag & TAG_REST}, tally);
}

void ofi_read(struct ofi_link *link, void *local, size_t bytes, struct remote_address remote, struct tally *tally)
{
    start(FRAGMENT_READ, link, local, bytes, remote, tally);
}

static NOINLINE void start_write(struct ofi_link *link, const void *local, size_t bytes, struct remote_address remote,
                                 bool confirmed, struct tally *tally)
{
    start(confirmed ? FRAGMENT_CONFIRMED_WRITE : FRAGMENT_WRITE, link, (char *)local, bytes, remote, tally);
}

FAST_PATH void ofi_write(struct ofi_link *link, const void *local, size_t bytes, struct remote_address remote,
                         bool confirmed, struct tally *tally)
{
    struct fabric *fabric = link->fabric;

    /* An injected write needs no fragment, no registration and no completion. */
    bool injects = !confirmed && bytes <= fabric->info->tx_attr->inject_size && link->state == LINK_READY &&
                   list_is_empty(&link->transfers_waiting);

    if (injects && !fi_inject_write(fabric->endpoint, local, bytes, link->handle, remote.address, remote.key)) {
        tally->pending++;
        tally_count_off(tally, MPI_SUCCESS);
    } else {
        start_write(link, local, bytes, remote, confirmed, tally);
    }
}

void ofi_atomic(struct ofi_link *link, const struct atomic *atomic, struct remote_address remote, struct tally *tally)
{
    struct fabric *fabric = link->fabric;
    struct fragment *fragment = fragment_new(FRAGMENT_ATOMIC, link, NULL, 0, remote, tally);
    int err = atomic_prepare(fabric, atomic, &fragment->atomic);

    if (err)
        retire(fabric, fragment, err);
    else
        submit(fragment);
}

static bool resume_link(struct ofi_link *peer)
{
    bool moved = false;

    while (!list_is_empty(&peer->transfers_waiting)) {
        struct fragment *fragment = CONTAINER_OF(peer->transfers_waiting.next, struct fragment, link);
        ssize_t error = post(fragment);
        if (error == -FI_EAGAIN) break;
        peer->waiting_count--;
        list_append(&peer->transfers_posted, list_pop(&peer->transfers_waiting));
        if (error) finish(peer->fabric, &fragment->posting, NULL, (int)-error);
        moved = true;
    }
    return moved;
}

bool ofi_has_waiting_transfers(const struct ofi_link *link)
{
    return link->waiting_count;
}

bool ofi_is_backlogged(const struct ofi_link *link)
{
    return link->waiting_count >= BACKLOG;
}

bool transfers_resume(struct fabric *fabric)
{
    bool moved = false;

    list_for_each_safe(link, &fabric->stalled_links) {
        struct ofi_link *peer = CONTAINER_OF(link, struct ofi_link, stalled);
        moved |= resume_link(peer);
        if (!list_is_empty(&peer->transfers_waiting)) continue;
        list_remove(link);
        link->next = NULL;
    }
    return moved;
}

void transfers_abandon(struct ofi_link *link, int error)
{
    struct fabric *fabric = link->fabric;

    while (!list_is_empty(&link->transfers_waiting))
        retire(fabric, CONTAINER_OF(link->transfers_waiting.next, struct fragment, link), error);

    if (link->stalled.next) list_remove(&link->stalled);
    link->stalled.next = NULL;
    link->waiting_count = 0;

    /* The provider keeps these until it completes them, which it may never do. */
    while (!list_is_empty(&link->transfers_posted)) {
        struct fragment *fragment = CONTAINER_OF(list_pop(&link->transfers_posted), struct fragment, link);
        struct tally *tally = fragment->tally;
        list_append(&fabric->abandoned_fragments, &fragment->link);
        if (fragment->kind == FRAGMENT_RECEIVE) fi_cancel(&fabric->endpoint->fid, fragment);
        fragment->tally = NULL;
        fabric->in_flight--;
        tally_count_off(tally, error);
    }
}

void transfers_free(struct fabric *fabric)
{
    list_for_each_safe(link, &fabric->abandoned_fragments) {
        struct fragment *fragment = CONTAINER_OF(link, struct fragment, link);
        free(fragment->atomic);
        free(fragment);
    }
    list_init(&fabric->abandoned_fragments);
    while (!list_is_empty(&fabric->spare_fragments))
        free(CONTAINER_OF(list_pop(&fabric->spare_fragments), struct fragment, link));
}
