/* Sends, receives, reads, writes and atomics. */
#include "enforcer.h"
#include "support/random.h"

#include <time.h>
#include <unistd.h>

/* No receive takes it. */
#define TAG_OF_CONNECTING (UINT64_C(1) << 63)

static bool is_busy(struct adapter *adapter)
{
    if (!adapter->busy_burst && !random_below(&adapter->chance, 40))
        adapter->busy_burst = 1 + random_below(&adapter->chance, 8);
    return adapter->busy_burst && adapter->busy_burst--;
}

static bool cable_is_cut(void)
{
    return getenv("ENFORCER_CABLE") && !access(getenv("ENFORCER_CABLE"), F_OK);
}

static double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void connect_or_abort(struct fid_ep *ep, fi_addr_t peer)
{
    struct adapter *adapter = ADAPTER_OF(ep);
    double patience = (double)number_from("FI_PSM2_CONN_TIMEOUT", personality()->connect_seconds);
    double deadline = seconds_now() + patience / (double)number_from("ENFORCER_HASTE", 1);

    while (adapter->real.tagged.inject(ep, "", 1, peer, TAG_OF_CONNECTING) == -FI_EAGAIN) {
        DEMAND(!patience || seconds_now() < deadline);
        adapter->real.completions.read(adapter->queue, NULL, 0);
        usleep(100);
    }
    adapter->peers[peer] = PEER_CONNECTED;
}

/* Whether something may go to the peer now. */
static bool is_open(struct fid_ep *ep, fi_addr_t peer)
{
    struct adapter *adapter = ADAPTER_OF(ep);

    DEMAND(peer < MOST_PEERS && adapter->peers[peer] != PEER_ABSENT);
    if (personality()->connect_seconds && adapter->peers[peer] == PEER_KNOWN) connect_or_abort(ep, peer);
    return adapter->peers[peer] != PEER_OUT_OF_REACH && !is_busy(adapter);
}

static void check_tag(uint64_t tag)
{
    DEMAND(!(tag >> (personality()->tag_bits - 1) >> 1));
}

static void check(struct fid_ep *ep, const void *buffer, size_t bytes, void *region, uint64_t access, void *context)
{
    DEMAND(bytes <= largest_message());
    context_check(context);
    region_check(ADAPTER_OF(ep), region, buffer, bytes, access);
}

/* ---- Tagged messages ---- */

static ssize_t send_tagged(struct fid_ep *ep, const void *buffer, size_t bytes, void *region, fi_addr_t to,
                           uint64_t tag, void *context)
{
    struct adapter *adapter = ADAPTER_OF(ep);

    check(ep, buffer, bytes, region, FI_SEND, context);
    check_tag(tag);
    if (!is_open(ep, to) || adapter->failed) return -FI_EAGAIN;
    if (cable_is_cut()) return context_take(0, adapter->failed = context);
    return context_take(adapter->real.tagged.send(ep, buffer, bytes, NULL, to, tag, context), context);
}

static ssize_t receive_tagged(struct fid_ep *ep, void *buffer, size_t bytes, void *region, fi_addr_t from, uint64_t tag,
                              uint64_t ignore, void *context)
{
    check(ep, buffer, bytes, region, FI_RECV, context);
    check_tag(tag | ignore);
    if (is_busy(ADAPTER_OF(ep))) return -FI_EAGAIN;
    return context_take(ADAPTER_OF(ep)->real.tagged.recv(ep, buffer, bytes, NULL, from, tag, ignore, context), context);
}

static ssize_t inject_tagged(struct fid_ep *ep, const void *buffer, size_t bytes, fi_addr_t to, uint64_t tag)
{
    DEMAND(bytes <= personality()->inject_size);
    check_tag(tag);
    if (!is_open(ep, to)) return -FI_EAGAIN;
    return cable_is_cut() ? 0 : ADAPTER_OF(ep)->real.tagged.inject(ep, buffer, bytes, to, tag);
}

/* ---- Reads and writes ---- */

static void *reported_as(struct adapter *adapter, void *context)
{
    return personality()->needs_completion_flag && !(adapter->op_flags & FI_COMPLETION) ? &adapter->unreported
                                                                                        : context;
}

static ssize_t read_remote(struct fid_ep *ep, void *buffer, size_t bytes, void *region, fi_addr_t from,
                           uint64_t address, uint64_t key, void *context)
{
    struct adapter *adapter = ADAPTER_OF(ep);

    check(ep, buffer, bytes, region, FI_READ, context);
    if (!is_open(ep, from)) return -FI_EAGAIN;
    return context_take(adapter->real.rma.read(ep, buffer, bytes, NULL, from, region_offset(adapter, address, key), key,
                                               reported_as(adapter, context)),
                        context);
}

static ssize_t write_message(struct fid_ep *ep, const struct fi_msg_rma *message, uint64_t flags)
{
    struct adapter *adapter = ADAPTER_OF(ep);
    struct fi_rma_iov place = *message->rma_iov;
    struct fi_msg_rma carried = {message->msg_iov, &(void *){NULL}, 1, message->addr, &place, 1, message->context, 0};

    DEMAND(message->iov_count == 1 && message->rma_iov_count == 1);
    check(ep, message->msg_iov->iov_base, message->msg_iov->iov_len, *message->desc, FI_WRITE, message->context);
    if (!is_open(ep, message->addr)) return -FI_EAGAIN;
    place.addr = region_offset(adapter, place.addr, place.key);
    if (personality()->feigns_delivery) flags &= ~FI_DELIVERY_COMPLETE;
    if (!(flags & FI_COMPLETION)) carried.context = reported_as(adapter, message->context);
    return context_take(adapter->real.rma.writemsg(ep, &carried, flags | FI_COMPLETION), message->context);
}

static ssize_t write_remote(struct fid_ep *ep, const void *buffer, size_t bytes, void *region, fi_addr_t to,
                            uint64_t address, uint64_t key, void *context)
{
    struct iovec local = {(void *)buffer, bytes};
    struct fi_rma_iov place = {address, bytes, key};

    return write_message(ep, &(struct fi_msg_rma){&local, &region, 1, to, &place, 1, context, 0}, 0);
}

static ssize_t inject_write(struct fid_ep *ep, const void *buffer, size_t bytes, fi_addr_t to, uint64_t address,
                            uint64_t key)
{
    struct adapter *adapter = ADAPTER_OF(ep);

    DEMAND(bytes <= personality()->inject_size);
    if (!is_open(ep, to)) return -FI_EAGAIN;
    return adapter->real.rma.inject(ep, buffer, bytes, to, region_offset(adapter, address, key), key);
}

/* ---- Atomics. The personalities that have them want no local regions, and take offsets. ---- */

static int atomic_is_valid(struct fid_ep *ep, enum fi_datatype type, enum fi_op op, size_t *count)
{
    struct adapter *adapter = ADAPTER_OF(ep);

    if (!personality()->atomic_items || (op == FI_PROD && personality()->lacks_products)) return -FI_EOPNOTSUPP;

    int error = op == FI_CSWAP ? adapter->real.atomics.compwritevalid(ep, type, op, count)
                               : adapter->real.atomics.readwritevalid(ep, type, op, count);
    *count = personality()->atomic_items;
    return error;
}

static bool admit_atomic(struct fid_ep *ep, const struct fi_msg_atomic *message, struct fi_msg_atomic *carried)
{
    size_t most;

    DEMAND(!atomic_is_valid(ep, message->datatype, message->op, &most) && message->msg_iov->count <= most);
    DEMAND(message->rma_iov->key != FI_KEY_NOTAVAIL);
    context_check(message->context);
    *carried = *message;
    carried->context = reported_as(ADAPTER_OF(ep), message->context);
    return is_open(ep, message->addr);
}

static ssize_t fetch_and_update(struct fid_ep *ep, const struct fi_msg_atomic *message, struct fi_ioc *results,
                                void **regions, size_t count, uint64_t flags)
{
    struct fi_msg_atomic carried;

    if (!admit_atomic(ep, message, &carried)) return -FI_EAGAIN;
    return context_take(ADAPTER_OF(ep)->real.atomics.readwritemsg(ep, &carried, results, regions, count, flags),
                        message->context);
}

static ssize_t compare_and_swap(struct fid_ep *ep, const struct fi_msg_atomic *message, const struct fi_ioc *expected,
                                void **expected_regions, size_t expected_count, struct fi_ioc *results, void **regions,
                                size_t count, uint64_t flags)
{
    struct fi_msg_atomic carried;

    if (!admit_atomic(ep, message, &carried)) return -FI_EAGAIN;
    return context_take(ADAPTER_OF(ep)->real.atomics.compwritemsg(ep, &carried, expected, expected_regions,
                                                                  expected_count, results, regions, count, flags),
                        message->context);
}

/* Any operation that this file does not check is left null, so that its use is noticed. */
void transfers_interpose(struct fid_ep *endpoint)
{
    struct adapter *adapter = ADAPTER_OF(endpoint);
    struct tables *ours = &adapter->ours;

    INTERPOSE(adapter, tagged, endpoint->tagged);
    INTERPOSE(adapter, rma, endpoint->rma);
    if (endpoint->atomic) INTERPOSE(adapter, atomics, endpoint->atomic);
    ours->tagged =
        (struct fi_ops_tagged){sizeof ours->tagged, receive_tagged, .send = send_tagged, .inject = inject_tagged};
    ours->rma = (struct fi_ops_rma){sizeof ours->rma, read_remote, .write = write_remote, .writemsg = write_message,
                                    .inject = inject_write};
    ours->atomics =
        (struct fi_ops_atomic){sizeof ours->atomics, .readwritemsg = fetch_and_update, .compwritemsg = compare_and_swap,
                               .readwritevalid = atomic_is_valid, .compwritevalid = atomic_is_valid};
}
