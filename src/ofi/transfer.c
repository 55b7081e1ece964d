/* Transfers between users' buffers: reads, writes, atomics and tagged bulk data. What the provider cannot take yet
 * waits in order, for each peer apart. */
#include "base/error.h"
#include "base/memory.h"
#include "ofi/fabric.h"

#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

/* Some providers that claim no limit count bytes in an int. */
#define LARGEST_PIECE ((size_t)1 << 30)

enum piece_kind { PIECE_SEND, PIECE_RECEIVE, PIECE_READ, PIECE_WRITE, PIECE_CONFIRMED_WRITE, PIECE_ATOMIC };

/* One posted operation. It holds its own vectors, for providers that read them late. */
struct piece {
    struct operation operation;
    struct list link;
    enum piece_kind kind;
    struct ofi_link *peer;
    struct tally *tally; /* NULL once the peer is lost */
    struct iovec local;
    struct fi_rma_iov remote; /* for bulk data, `addr` is the tag */
    void *descriptor;
    struct region *region;
    struct atomic_buffer *atomic;
};

static struct list spare_pieces = LIST_INITIALIZER(spare_pieces);
static struct list abandoned_pieces = LIST_INITIALIZER(abandoned_pieces);
static struct list stalled_links = LIST_INITIALIZER(stalled_links);
static uint64_t bulk_tags_used;

static size_t piece_limit(void)
{
    return MIN(fabric.info->ep_attr->max_msg_size, LARGEST_PIECE);
}

static void retire(struct piece *piece, int err)
{
    struct tally *tally = piece->tally;

    if (piece->atomic) atomic_finish(piece->atomic, tally && !err);
    if (piece->region) ofi_deregister(piece->region);
    if (piece->kind == PIECE_RECEIVE) fabric.receives_free++;
    list_remove(&piece->link);
    list_append(&spare_pieces, &piece->link);
    if (!tally) return;
    fabric.in_flight--;
    tally_count_off(tally, err);
}

/* Providers cancel what was under way on a connection that breaks. verbs and shm say EIO of a peer that has died. */
static bool is_about_the_link(int error)
{
    return error == FI_ECANCELED || error == FI_EIO || error == ESRCH || error == EPIPE || error == FI_ENOTCONN ||
           error == FI_ECONNRESET || error == FI_ECONNREFUSED || error == FI_ECONNABORTED || error == FI_EHOSTUNREACH ||
           error == FI_ENETUNREACH || error == FI_ETIMEDOUT;
}

static void finish(struct operation *operation, const struct fi_cq_tagged_entry *completion, int error)
{
    static const char *const doing[] = {"send a message's data", "receive a message's data", "read remote memory",
                                        "write remote memory",   "write remote memory",      "update remote memory"};
    struct piece *piece = (struct piece *)operation;

    /* A transfer that finds its peer gone says so as a packet would, with both addresses. */
    if (unlikely(error) && piece->tally && is_about_the_link(error))
        retire(piece, fabric_lose(piece->peer, error));
    else
        retire(piece, unlikely(error) ? fabric_error(error, doing[piece->kind]) : MPI_SUCCESS);
}

static ALWAYS_INLINE ssize_t post(struct piece *piece)
{
    struct fid_ep *endpoint = fabric.endpoint;
    fi_addr_t peer = piece->peer->address;
    void *local = piece->local.iov_base;
    size_t bytes = piece->local.iov_len;
    uint64_t address = piece->remote.addr, key = piece->remote.key;

    switch (piece->kind) {
    case PIECE_SEND: return fi_tsend(endpoint, local, bytes, piece->descriptor, peer, TAG_BULK | address, piece);
    case PIECE_RECEIVE:
        return fi_trecv(endpoint, local, bytes, piece->descriptor, FI_ADDR_UNSPEC, TAG_BULK | address, 0, piece);
    case PIECE_READ: return fi_read(endpoint, local, bytes, piece->descriptor, peer, address, key, piece);
    case PIECE_ATOMIC: return atomic_post(piece->atomic, peer, (struct remote_address){address, key}, piece);
    case PIECE_WRITE: return fi_write(endpoint, local, bytes, piece->descriptor, peer, address, key, piece);
    case PIECE_CONFIRMED_WRITE: break;
    }
    struct fi_msg_rma write = {&piece->local, &piece->descriptor, 1, peer, &piece->remote, 1, piece, 0};
    return fi_writemsg(endpoint, &write, FI_COMPLETION | FI_DELIVERY_COMPLETE);
}

static ALWAYS_INLINE struct piece *piece_new(enum piece_kind kind, struct ofi_link *peer, void *local, size_t bytes,
                                             struct remote_address remote, struct tally *tally)
{
    struct piece *piece =
        list_is_empty(&spare_pieces) ? NEW(struct piece) : CONTAINER_OF(list_pop(&spare_pieces), struct piece, link);

    piece->operation.finish = finish;
    piece->kind = kind;
    piece->peer = peer;
    piece->tally = tally;
    piece->local = (struct iovec){local, bytes};
    piece->remote = (struct fi_rma_iov){remote.address, bytes, remote.key};
    piece->descriptor = piece->region = NULL;
    piece->atomic = NULL;
    list_append(&peer->transfers_posted, &piece->link);
    if (kind == PIECE_RECEIVE) fabric.receives_free--;
    fabric.in_flight++;
    tally->pending++;
    return piece;
}

static void make_wait(struct piece *piece)
{
    struct ofi_link *peer = piece->peer;

    if (!peer->stalled.next) list_append(&stalled_links, &peer->stalled);
    list_remove(&piece->link);
    list_append(&peer->transfers_waiting, &piece->link);
}

static ALWAYS_INLINE void submit(struct piece *piece)
{
    /* Receives use another queue than the rest, and must not wait behind them. */
    bool may_go = piece->kind == PIECE_RECEIVE || list_is_empty(&piece->peer->transfers_waiting);

    if (unlikely(!may_go || post(piece))) make_wait(piece);
}

static ALWAYS_INLINE void start(enum piece_kind kind, struct ofi_link *peer, char *local, size_t bytes,
                                struct remote_address remote, struct tally *tally)
{
    bool tagged = kind == PIECE_SEND || kind == PIECE_RECEIVE;
    enum region_use use = kind == PIECE_RECEIVE || kind == PIECE_READ ? REGION_DESTINATION : REGION_SOURCE;

    for (size_t length; bytes; local += length, bytes -= length) {
        struct region *region;
        length = MIN(bytes, piece_limit());
        int err = region_for_operation(local, length, use, &region);
        if (unlikely(err)) {
            tally->pending++;
            tally_count_off(tally, err);
            return;
        }
        struct piece *piece = piece_new(kind, peer, local, length, remote, tally);
        piece->region = region;
        piece->descriptor = region_descriptor(region);
        submit(piece);
        remote.address = tagged ? (remote.address + 1) & TAG_REST : remote.address + length;
    }
}

bool ofi_receive_bulk(struct ofi_link *link, void *local, size_t bytes, uint64_t *tag, struct tally *tally)
{
    size_t pieces = (bytes + piece_limit() - 1) / piece_limit();

    /* Data that arrives before its receive can stop a provider from reading that peer's packets. */
    if (pieces > fabric.receives_free) return false;
    *tag = (fabric.secret + bulk_tags_used) & TAG_REST;
    bulk_tags_used += pieces;
    start(PIECE_RECEIVE, link, local, bytes, (struct remote_address){.address = *tag}, tally);
    return true;
}

void ofi_send_bulk(struct ofi_link *link, const void *local, size_t bytes, uint64_t tag, struct tally *tally)
{
    start(PIECE_SEND, link, (char *)local, bytes, (struct remote_address){.address = tag & TAG_REST}, tally);
}

void ofi_read(struct ofi_link *link, void *local, size_t bytes, struct remote_address remote, struct tally *tally)
{
    start(PIECE_READ, link, local, bytes, remote, tally);
}

static NOINLINE void start_write(struct ofi_link *link, const void *local, size_t bytes, struct remote_address remote,
                                 bool confirmed, struct tally *tally)
{
    start(confirmed ? PIECE_CONFIRMED_WRITE : PIECE_WRITE, link, (char *)local, bytes, remote, tally);
}

FAST_PATH void ofi_write(struct ofi_link *link, const void *local, size_t bytes, struct remote_address remote,
                         bool confirmed, struct tally *tally)
{
    /* An injected write needs no piece, no registration and no completion. */
    bool injects = !confirmed && bytes <= fabric.info->tx_attr->inject_size && link->state == LINK_READY &&
                   list_is_empty(&link->transfers_waiting);

    if (injects && !fi_inject_write(fabric.endpoint, local, bytes, link->address, remote.address, remote.key)) {
        tally->pending++;
        tally_count_off(tally, MPI_SUCCESS);
    } else {
        start_write(link, local, bytes, remote, confirmed, tally);
    }
}

void ofi_atomic(struct ofi_link *link, const struct atomic *atomic, struct remote_address remote, struct tally *tally)
{
    struct piece *piece = piece_new(PIECE_ATOMIC, link, NULL, 0, remote, tally);
    int err = atomic_prepare(atomic, &piece->atomic);

    if (err)
        retire(piece, err);
    else
        submit(piece);
}

static bool resume_link(struct ofi_link *peer)
{
    bool moved = false;

    while (!list_is_empty(&peer->transfers_waiting)) {
        struct piece *piece = CONTAINER_OF(peer->transfers_waiting.next, struct piece, link);
        ssize_t error = post(piece);
        if (error == -FI_EAGAIN) break;
        list_append(&peer->transfers_posted, list_pop(&peer->transfers_waiting));
        if (error) finish(&piece->operation, NULL, (int)-error);
        moved = true;
    }
    return moved;
}

bool transfers_are_waiting(void)
{
    return !list_is_empty(&stalled_links);
}

bool transfers_resume(void)
{
    bool moved = false;

    list_for_each_safe(link, &stalled_links) {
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
    while (!list_is_empty(&link->transfers_waiting))
        retire(CONTAINER_OF(link->transfers_waiting.next, struct piece, link), error);

    if (link->stalled.next) list_remove(&link->stalled);
    link->stalled.next = NULL;

    /* The provider keeps these until it completes them, which it may never do. */
    while (!list_is_empty(&link->transfers_posted)) {
        struct piece *piece = CONTAINER_OF(list_pop(&link->transfers_posted), struct piece, link);
        struct tally *tally = piece->tally;
        list_append(&abandoned_pieces, &piece->link);
        if (piece->kind == PIECE_RECEIVE) fi_cancel(&fabric.endpoint->fid, piece);
        piece->tally = NULL;
        fabric.in_flight--;
        tally_count_off(tally, error);
    }
}

void transfers_free(void)
{
    list_for_each_safe(link, &abandoned_pieces) {
        struct piece *piece = CONTAINER_OF(link, struct piece, link);
        free(piece->atomic);
        free(piece);
    }
    list_init(&abandoned_pieces);
    while (!list_is_empty(&spare_pieces)) free(CONTAINER_OF(list_pop(&spare_pieces), struct piece, link));
}
