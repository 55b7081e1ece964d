/* Transfers between users' buffers: reads, writes, atomics and tagged bulk data. What the provider cannot take yet
 * waits in order, for each peer apart. */
#include "base/error.h"
#include "base/memory.h"
#include "ofi/fabric.h"

#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <string.h>

enum {
    BACKLOG = 256, /* of one link's fragments, waiting */
    FREE_PER_POSTED =
        4 /* a link posts only while the transmit queue has this much room for each fragment it has there */
};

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
    void *users_data;  /* if the data goes through a slot, and then `local` is that slot's memory */
    struct slot *slot; /* while it is posted */
};

static void retire(struct fabric *fabric, struct fragment *fragment, int err)
{
    struct tally *tally = fragment->tally;

    if (fragment->atomic) atomic_finish(fragment->atomic, tally && !err);
    if (fragment->region) ofi_deregister(fragment->region);
    if (fragment->slot) {
        if (fragment->kind == FRAGMENT_READ && tally && !err)
            memcpy(fragment->users_data, fragment->slot->memory, fragment->local.iov_len);
        pool_give_back(&fabric->pool, fragment->slot);
    }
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

static COLD void fail(struct fabric *fabric, struct fragment *fragment, int error)
{
    static const char *const doing[] = {"send a message's data", "receive a message's data", "read remote memory",
                                        "write remote memory",   "write remote memory",      "update remote memory"};

    /* A transfer that finds its peer gone says so as a packet would, with both addresses. */
    bool loses = fragment->tally && is_about_the_link(error);
    retire(fabric, fragment,
           loses ? link_lose(fragment->peer, error) : fabric_error(fabric, error, doing[fragment->kind]));
}

static void finish(struct fabric *fabric, struct posting *posting, const struct fi_cq_tagged_entry *completion,
                   int error)
{
    struct fragment *fragment = (struct fragment *)posting;

    if (fragment->tally && fragment->kind != FRAGMENT_RECEIVE) {
        fabric->transmits_free++;
        fragment->peer->posted_count--;
        if (likely(!error)) link_is_through(fragment->peer);
    }
    if (unlikely(error))
        fail(fabric, fragment, error);
    else
        retire(fabric, fragment, MPI_SUCCESS);
}

/* ---- Posting ---- */

static ALWAYS_INLINE ssize_t call_provider(struct fabric *fabric, struct fragment *fragment, enum fragment_kind kind)
{
    struct fid_ep *endpoint = fabric->endpoint;
    fi_addr_t peer = fragment->peer->handle;
    void *local = fragment->local.iov_base, *descriptor = fragment->descriptor;
    size_t bytes = fragment->local.iov_len;
    uint64_t address = fragment->remote.addr, key = fragment->remote.key;

    switch (kind) {
    case FRAGMENT_SEND: return fi_tsend(endpoint, local, bytes, descriptor, peer, TAG_BULK | address, fragment);
    case FRAGMENT_RECEIVE:
        return fi_trecv(endpoint, local, bytes, descriptor, FI_ADDR_UNSPEC, TAG_BULK | address, 0, fragment);
    case FRAGMENT_READ: return fi_read(endpoint, local, bytes, descriptor, peer, address, key, fragment);
    case FRAGMENT_ATOMIC:
        return atomic_post(fabric, fragment->atomic, peer, (struct remote_address){address, key}, fragment);
    case FRAGMENT_WRITE: return fi_write(endpoint, local, bytes, descriptor, peer, address, key, fragment);
    case FRAGMENT_CONFIRMED_WRITE: break;
    }
    struct fi_msg_rma write = {&fragment->local, &fragment->descriptor, 1, peer, &fragment->remote, 1, fragment, 0};
    return fi_writemsg(endpoint, &write, FI_COMPLETION | FI_DELIVERY_COMPLETE);
}

static NOINLINE ssize_t call_through_slot(struct fabric *fabric, struct fragment *fragment)
{
    if (!pool_allows(fabric, fragment->peer->slots_held)) return -FI_EAGAIN;

    fragment->local.iov_base = fabric->pool.free->memory;
    fragment->descriptor = fabric->pool.free->descriptor;
    if (fragment->kind != FRAGMENT_READ)
        memcpy(fragment->local.iov_base, fragment->users_data, fragment->local.iov_len);

    ssize_t error = call_provider(fabric, fragment, fragment->kind);
    if (!error) fragment->slot = pool_take(fragment->peer);
    return error;
}

/* A peer that computes may complete nothing, so each link leaves most of the transmit queue to the others. */
static ALWAYS_INLINE ssize_t post(struct fragment *fragment, enum fragment_kind kind)
{
    struct ofi_link *peer = fragment->peer;
    struct fabric *fabric = peer->fabric;
    bool transmits = kind != FRAGMENT_RECEIVE;

    if (transmits && peer->posted_count && (int64_t)peer->posted_count * FREE_PER_POSTED > fabric->transmits_free)
        return -FI_EAGAIN;

    ssize_t error = fragment->users_data ? call_through_slot(fabric, fragment) : call_provider(fabric, fragment, kind);
    if (likely(!error) && transmits) {
        peer->posted_count++;
        fabric->transmits_free--;
    }
    return error;
}

static ALWAYS_INLINE struct fragment *fragment_new(enum fragment_kind kind, struct ofi_link *peer, void *local,
                                                   size_t bytes, struct remote_address remote, struct tally *tally)
{
    struct fabric *fabric = peer->fabric;
    struct list *spares = &fabric->spare_fragments;
    struct fragment *fragment =
        list_is_empty(spares) ? NEW(struct fragment) : CONTAINER_OF(list_pop(spares), struct fragment, link);

    fragment->posting.finish = finish;
    fragment->kind = kind;
    fragment->peer = peer;
    fragment->tally = tally;
    fragment->local = (struct iovec){local, bytes};
    fragment->remote = (struct fi_rma_iov){remote.address, bytes, remote.key};
    fragment->descriptor = fragment->users_data = fragment->region = NULL;
    fragment->atomic = NULL;
    fragment->slot = NULL;
    list_append(&peer->transfers_posted, &fragment->link);
    if (kind == FRAGMENT_RECEIVE) fabric->receives_free--;
    fabric->in_flight++;
    tally->pending++;
    return fragment;
}

/* `place` is the waiting fragment that it goes ahead of, or the list itself for its end. */
static NOINLINE void make_wait(struct fragment *fragment, struct list *place)
{
    struct ofi_link *peer = fragment->peer;

    list_remove(&fragment->link);
    list_append(place, &fragment->link);
    peer->waiting_count++;
    peer->injects_left = 0;
    link_stall(peer);
}

static ALWAYS_INLINE void submit(struct fragment *fragment, enum fragment_kind kind)
{
    /* Receives use another queue than the rest, and must not wait behind them. */
    bool may_go = kind == FRAGMENT_RECEIVE || !fragment->peer->waiting_count;

    if (unlikely(!may_go || post(fragment, kind))) make_wait(fragment, &fragment->peer->transfers_waiting);
}

/* Data that goes through slots is cut as they come free, so that a long transfer is not a long list. */
static struct fragment *cut_to_a_slot(struct fragment *rest)
{
    size_t bytes = rest->peer->fabric->pool.slot_size;

    if (!rest->users_data || rest->local.iov_len <= bytes) return rest;

    struct remote_address remote = {rest->remote.addr, rest->remote.key};
    struct fragment *front = fragment_new(rest->kind, rest->peer, NULL, bytes, remote, rest->tally);
    front->users_data = rest->users_data;
    make_wait(front, &rest->link);
    rest->users_data = (char *)rest->users_data + bytes;
    rest->remote.addr += bytes;
    rest->remote.len = rest->local.iov_len -= bytes;
    return front;
}

bool transfers_resume(struct ofi_link *link)
{
    bool moved = false;

    while (link->waiting_count) {
        struct fragment *fragment = cut_to_a_slot(CONTAINER_OF(link->transfers_waiting.next, struct fragment, link));
        ssize_t error = post(fragment, fragment->kind);
        if (error == -FI_EAGAIN) break;
        link->waiting_count--;
        list_append(&link->transfers_posted, list_pop(&link->transfers_waiting));
        if (error) fail(link->fabric, fragment, (int)-error);
        moved = true;
    }
    return moved;
}

/* ---- Starting ---- */

/* Copying a short buffer is cheaper than registering it. verbs cannot register constant data, since its cache asks to
 * write to everything, and nothing can beyond the locked-memory limit. Tagged data is not for such providers. */
static NOINLINE void submit_registered(struct fragment *fragment)
{
    struct fabric *fabric = fragment->peer->fabric;
    struct iovec *local = &fragment->local;
    enum region_use use = fragment->kind == FRAGMENT_READ ? REGION_DESTINATION : REGION_SOURCE;
    bool is_short = local->iov_len <= fabric->pool.slot_size;

    if (is_short || region_for_local_use(fabric, local->iov_base, local->iov_len, use, &fragment->region))
        fragment->users_data = local->iov_base;
    fragment->descriptor = region_descriptor(fragment->region);
    if (is_short || fragment->region)
        submit(fragment, fragment->kind);
    else
        make_wait(fragment, &fragment->peer->transfers_waiting);
}

static ALWAYS_INLINE void start_in_fragments(size_t longest, enum fragment_kind kind, struct ofi_link *peer,
                                             char *local, size_t bytes, struct remote_address remote,
                                             struct tally *tally)
{
    bool tagged = kind == FRAGMENT_SEND || kind == FRAGMENT_RECEIVE;

    for (size_t length; bytes; local += length, bytes -= length) {
        length = MIN(bytes, longest);

        struct fragment *fragment = fragment_new(kind, peer, local, length, remote, tally);
        if (!tagged && peer->fabric->registers_locally)
            submit_registered(fragment);
        else
            submit(fragment, kind);
        remote.address = tagged ? (remote.address + 1) & TAG_NUMBER : remote.address + length;
    }
}

static ALWAYS_INLINE void start(enum fragment_kind kind, struct ofi_link *peer, char *local, size_t bytes,
                                struct remote_address remote, struct tally *tally)
{
    start_in_fragments(peer->fabric->fragment_limit, kind, peer, local, bytes, remote, tally);
}

/* A socket moves long data faster in modest writes. Each takes a posted receive, so there are never many. */
static size_t bulk_fragment(const struct fabric *fabric, size_t bytes)
{
    enum { SOCKET_FRAGMENT = 512 << 10, SOCKET_FRAGMENTS = 32 };

    if (fabric->traits->medium != MEDIUM_SOCKETS) return fabric->fragment_limit;
    return MIN(MAX(SOCKET_FRAGMENT, ROUND_UP(bytes, SOCKET_FRAGMENTS) / SOCKET_FRAGMENTS), fabric->fragment_limit);
}

bool ofi_receive_bulk(struct ofi_link *link, void *local, size_t bytes, uint64_t *tag, struct tally *tally)
{
    struct fabric *fabric = link->fabric;
    size_t longest = bulk_fragment(fabric, bytes), fragments = (bytes + longest - 1) / longest;

    /* Data that arrives before its receive can stop a provider from reading that peer's packets. */
    if (fabric->registers_locally || (int64_t)fragments > fabric->receives_free) return false;
    *tag = (fabric->address.secret + fabric->bulk_tags_used) & TAG_NUMBER;
    fabric->bulk_tags_used += fragments;
    start_in_fragments(longest, FRAGMENT_RECEIVE, link, local, bytes, (struct remote_address){.address = *tag}, tally);
    return true;
}

void ofi_send_bulk(struct ofi_link *link, const void *local, size_t bytes, uint64_t tag, struct tally *tally)
{
    start_in_fragments(bulk_fragment(link->fabric, bytes), FRAGMENT_SEND, link, (char *)local, bytes,
                       (struct remote_address){.address = tag & TAG_REST}, tally);
}

bool ofi_can_send_ahead(const struct ofi_link *link, size_t bytes)
{
    return link->state == LINK_READY && link->fabric->traits->takes_data_ahead && !link->waiting_count &&
           bytes <= link->fabric->fragment_limit;
}

/* Equal tags of one sender match in order, so the serial need not be whole. */
uint64_t ofi_tag_ahead(uint64_t receivers_secret, int sender, uint32_t serial)
{
    return TAG_AHEAD | ((receivers_secret ^ ((uint64_t)serial << 31 | (uint32_t)sender)) & TAG_NUMBER);
}

void ofi_send_ahead(struct ofi_link *link, const void *local, size_t bytes, uint64_t tag, struct tally *tally)
{
    start(FRAGMENT_SEND, link, (char *)local, bytes, (struct remote_address){.address = tag}, tally);
}

void ofi_receive_ahead(struct ofi_link *link, void *local, size_t bytes, uint64_t tag, struct tally *tally)
{
    start(FRAGMENT_RECEIVE, link, local, bytes, (struct remote_address){.address = tag}, tally);
}

void ofi_read(struct ofi_link *link, void *local, size_t bytes, struct remote_address remote, struct tally *tally)
{
    start(FRAGMENT_READ, link, local, bytes, remote, tally);
}

static NOINLINE void start_write(struct ofi_link *link, const void *local, size_t bytes, struct remote_address remote,
                                 bool confirmed, struct tally *tally)
{
    if (confirmed)
        start(FRAGMENT_CONFIRMED_WRITE, link, (char *)local, bytes, remote, tally);
    else
        start(FRAGMENT_WRITE, link, (char *)local, bytes, remote, tally);
}

FAST_PATH void ofi_write(struct ofi_link *link, const void *local, size_t bytes, struct remote_address remote,
                         bool confirmed, struct tally *tally)
{
    struct fabric *fabric = link->fabric;

    /* An injected write needs no fragment, no registration and no completion. */
    bool injects = !confirmed && bytes <= fabric->inject_size && link->injects_left;

    if (injects && !fi_inject_write(fabric->endpoint, local, bytes, link->handle, remote.address, remote.key)) {
        link->injects_left--;
        tally->pending++;
        tally_count_off(tally, MPI_SUCCESS);
    } else {
        start_write(link, local, bytes, remote, confirmed, tally);
    }
}

void ofi_atomic(struct ofi_link *link, const struct atomic *atomic, struct remote_address remote, struct tally *tally)
{
    struct fragment *fragment = fragment_new(FRAGMENT_ATOMIC, link, NULL, 0, remote, tally);
    int err = atomic_prepare(link->fabric, atomic, &fragment->atomic);

    if (err)
        retire(link->fabric, fragment, err);
    else
        submit(fragment, FRAGMENT_ATOMIC);
}

bool ofi_has_waiting_transfers(const struct ofi_link *link)
{
    return link->waiting_count;
}

bool ofi_is_backlogged(const struct ofi_link *link)
{
    return link->waiting_count >= BACKLOG;
}

/* ---- Ending ---- */

void transfers_abandon(struct ofi_link *link, int error)
{
    struct fabric *fabric = link->fabric;

    for (; link->waiting_count; link->waiting_count--)
        retire(fabric, CONTAINER_OF(link->transfers_waiting.next, struct fragment, link), error);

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
    fabric->transmits_free += link->posted_count;
    link->posted_count = link->injects_left = 0;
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
