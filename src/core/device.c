/* Opening and closing the device. */
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/settings.h"
#include "core/engine.h"
#include "runtime/dynamic.h"
#include "runtime/runtime.h"

#include <stdio.h>

enum {
    LARGEST_EAGER_LIMIT = 16 << 20,
    SMALLEST_RING = 32 << 10,
    LARGEST_RING = 128 << 10,
    RING_BUDGET = 4 << 20, /* of a process that hears from its whole node */
};

struct engine engine = {
    .backlogged_peers = LIST_INITIALIZER(engine.backlogged_peers),
    .streams = LIST_INITIALIZER(engine.streams),
    .completed = LIST_INITIALIZER(engine.completed),
    .tasks = LIST_INITIALIZER(engine.tasks),
};

static uint32_t ring_capacity(void)
{
    uint32_t capacity = LARGEST_RING;

    while (capacity > SMALLEST_RING && (int64_t)capacity * job.local_size > RING_BUDGET) capacity /= 2;
    while (ring_longest_payload(capacity) < settings.eager_limit) capacity *= 2;
    return capacity;
}

/* A hash (FNV-1a) of the host's name, and of the part of it that WEFT_NODE_SIZE makes a node. */
static uint64_t node_key(void)
{
    uint64_t key = 0xcbf29ce484222325;

    for (const char *letter = job.host; *letter; letter++) key = (key ^ (unsigned char)*letter) * 0x100000001b3;
    return settings.node_size ? key ^ device_identity_of(runtime_node_of(job.rank)) : key;
}

/* ---- What libfabric's room calls back ---- */

static struct ofi_link *link_of(void *context, uint64_t identity)
{
    struct peer *peer = peer_of_identity(identity);

    return peer ? &peer->fabric : NULL;
}

static void deliver(void *context, struct ofi_link *link, const struct packet_head *head, const void *payload,
                    size_t length)
{
    progress_deliver(CONTAINER_OF(link, struct peer, fabric), *head, payload, length);
}

static void lose(void *context, struct ofi_link *link, int error)
{
    peer_lose(CONTAINER_OF(link, struct peer, fabric), error);
}

static int open_fabric(bool one_host)
{
    uint32_t packet_limit = settings.eager_limit ? MAX(settings.eager_limit, NOTICE_MINIMUM) : 0;
    struct ofi_options options = {engine.card.identity, packet_limit, one_host, NULL, link_of, deliver, lose};

    return ofi_open(&options, &engine.fabric, &engine.card.fabric);
}

int device_open_fabric(void)
{
    return engine.fabric ? MPI_SUCCESS : open_fabric(false);
}

/* ---- Life ---- */

static void lose_rank(int rank)
{
    engine.any_rank_died = true;
    device_lose(rank, error_new(MPI_ERR_PROC_ABORTED, "rank %d has died", rank));
}

char *device_describe_transports(void)
{
    if (!engine.fabric) return memory_format("shared memory");
    return memory_format("%slibfabric %s", settings.shm ? "shared memory and " : "", ofi_name(engine.fabric));
}

static void describe(void)
{
    char *transports = device_describe_transports(), *binding = runtime_describe_binding();

    log_message("%s; %s", transports, binding);
    free(transports);
    free(binding);
}

/* Each rank looks at the next one, so that a job agrees as a whole without anyone fetching every card. */
static int check_agreement(void)
{
    struct peer *next = peer_of((job.rank + 1) % job.size);
    int err = peer_fetch_card(next);

    if (err) return err;
    if (next->card.uses_shm != engine.card.uses_shm)
        return error_new(MPI_ERR_OTHER,
                         "rank %d has WEFT_SHM=%d, and this rank has not\nGive all ranks the same value.",
                         next->process, (int)next->card.uses_shm);

    char whose[32];
    snprintf(whose, sizeof whose, "rank %d", next->process);
    return ofi_check_reach(&engine.card.fabric, &next->card.fabric, whose);
}

static int exchange_cards(void)
{
    static int openings;

    snprintf(engine.card_key, sizeof engine.card_key, "weft.card.%d", openings++);
    if (job.size == 1) return MPI_SUCCESS;

    int err = runtime_publish(engine.card_key, &engine.card, sizeof engine.card);
    if (!err) err = runtime_fence(NULL, NULL);
    return err ? err : check_agreement();
}

static void close_transports(void)
{
    receives_forget_all();
    peers_close();
    requests_run_continuations();
    if (engine.fabric) ofi_close(engine.fabric);
    mailbox_close();
    match_free(&engine.matcher);
    slots_clear(&engine.transfers);
    slots_clear(&engine.cancellations);
    requests_free_spares();
    free(engine.callers);
    engine.callers = NULL;
    engine.caller_count = 0;
    engine.fabric = NULL;
    engine.any_peer_lost = engine.any_rank_died = engine.closing = false;
    engine.loss_in_job = MPI_SUCCESS;
}

int device_open(void)
{
    if (settings.eager_limit > LARGEST_EAGER_LIMIT)
        return error_new(MPI_ERR_ARG, "WEFT_EAGER_LIMIT is %lld bytes\nSet it to 16m or less.",
                         (long long)settings.eager_limit);

    engine.card = (struct card){.identity = device_identity_of(job.rank),
                                .node = node_key(),
                                .credit = settings.unexpected_limit / job.size,
                                .uses_shm = settings.shm};
    int err = mailbox_open(ring_capacity(), &engine.card.mailbox);
    if (err) return err;
    peers_open();
    match_init(&engine.matcher);
    context_on_release(device_forget_context);
    runtime_on_rank_lost(lose_rank);

    if (!settings.shm || settings.node_size || !runtime_is_one_node())
        err = open_fabric(job.local_size == job.size && runtime_spawns_on_this_host());
    if (!err) err = exchange_cards();
    if (err)
        close_transports();
    else if (settings.verbose)
        describe();
    return err;
}

void device_drain(void)
{
    struct waiter waiter = {.purpose = "its last messages to leave"};

    while (engine.counters.backlogged_packets || !list_is_empty(&engine.streams) ||
           (engine.fabric && ofi_is_sending(engine.fabric)))
        device_block(&waiter);
}

/* A rank that has left the fence looks lost for a moment. One that stays lost may never get the message that it needs.
 */
static void serve_others(void *context)
{
    struct waiter *waiter = context;

    device_block(waiter);
    if (!engine.loss_in_job || !waiter->idle_since || !settings.peer_timeout) return;
    if (clock_now() - waiter->idle_since > settings.peer_timeout)
        runtime_abort(1, error_story(error_add_context(engine.loss_in_job, "MPI_Finalize")));
}

int device_close(void)
{
    struct waiter waiter = {.purpose = "the other ranks to finalise"};

    progress_thread_stop();
    device_drain();
    engine.closing = true;

    /* Leaving earlier would lose what a provider still holds, and the answers that others wait for. */
    int err = job.size > 1 && !engine.any_rank_died ? runtime_fence(serve_others, &waiter) : MPI_SUCCESS;
    close_transports();
    return err;
}

struct device_counters device_counters(void)
{
    engine.counters.posted_receives = engine.matcher.posted.count - (engine.observer != NULL);
    engine.counters.unexpected_messages = engine.matcher.unexpected.count;
    return engine.counters;
}
