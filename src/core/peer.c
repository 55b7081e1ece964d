/* The peer table: who the processes are, connecting to one on first use, and losing one. */
#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "core/lane.h"
#include "runtime/runtime.h"
#include "shm/porter.h"

#include <pthread.h>
#include <stdio.h>

_Static_assert(sizeof(struct card) <= sizeof(struct device_card), "a card must fit the bytes that others carry it in");

#define ASKING_PATIENCE (200 * MILLISECOND)

/* ---- The table ---- */

static bool mourn(struct task *task);

void peers_open(struct lane *lane)
{
    list_init(&lane->peers_in_use);
    lane->peer_capacity = job.size;
    lane->peers = memory_resize_sparse(NULL, 0, job.size * sizeof *lane->peers);
}

struct peer *peer_new(struct lane *lane, int process, uint64_t identity)
{
    struct peer *peer = NEW(struct peer);

    if (process >= lane->peer_capacity) {
        int capacity = process + 1 + process - job.size;
        lane->peers = memory_resize_sparse(lane->peers, lane->peer_capacity * sizeof *lane->peers,
                                           capacity * sizeof *lane->peers);
        lane->peer_capacity = capacity;
    }
    peer->lane = lane;
    peer->process = process;
    peer->card.identity = identity;
    peer->eager_limit = -1;
    peer->mourning = (struct task){mourn, .lane = lane};
    list_init(&peer->backlog);
    list_init(&peer->transfers);
    list_append(&lane->peers_in_use, &peer->in_use);
    account_open(peer);
    return lane->peers[process] = peer;
}

struct peer *peer_of(struct lane *lane, int process)
{
    return likely(lane->peers[process]) ? lane->peers[process] : peer_new(lane, process, device_identity_of(process));
}

struct peer *peer_of_identity(struct lane *lane, uint64_t identity)
{
    if (unlikely(identity >> 32 != job.id)) return lane->number ? NULL : stranger_of_identity(identity);
    return (uint32_t)identity < (uint32_t)job.size ? peer_of(lane, (int)(uint32_t)identity) : NULL;
}

uint64_t device_identity_of(int process)
{
    if (is_stranger(process)) return device.lanes->peers[process]->card.identity;
    return (uint64_t)job.id << 32 | (uint32_t)process;
}

int device_node_of(int process)
{
    return is_stranger(process) ? device.lanes->peers[process]->node : runtime_node_of(process);
}

static void fail_transfers(struct peer *peer)
{
    ofi_disconnect(&peer->fabric, peer->error);
    backlog_fail(peer);
    cancellations_fail(peer);
    rendezvous_fail(peer);
    receives_fail(peer);
    mailbox_hang_up(&peer->shm);
    mailbox_dismiss(&peer->lane->mailbox, &peer->shm);
}

void peer_free(struct peer *peer)
{
    peer->error = MPI_ERR_OTHER;
    fail_transfers(peer);
    device_undefer(&peer->mourning);
    account_close(peer);
    list_remove(&peer->in_use);
    peer->lane->peers[peer->process] = NULL;
    free(peer);
}

void peers_close(struct lane *lane)
{
    list_for_each_safe(link, &lane->peers_in_use) peer_free(CONTAINER_OF(link, struct peer, in_use));
    memory_resize_sparse(lane->peers, lane->peer_capacity * sizeof *lane->peers, 0);
}

/* ---- Cards ---- */

struct card_key {
    char text[48];
};

static struct card_key key_of(const struct lane *lane)
{
    struct card_key key;

    snprintf(key.text, sizeof key.text, "weft.card.%d.%d.%d", device.opening, device.card_edition, lane->number);
    return key;
}

int cards_publish(void)
{
    for_each_lane(lane) runtime_offer(key_of(lane).text, &lane->card, sizeof lane->card);
    return runtime_publish();
}

static int fetch_card_within(struct peer *peer, int64_t patience)
{
    if (peer->process == job.rank) {
        peer->card = peer->lane->card;
    } else if (!peer->has_card) {
        if (is_stranger(peer->process)) return error_new(MPI_ERR_INTERN, "its address has not been given to this rank");

        static pthread_mutex_t fetching = PTHREAD_MUTEX_INITIALIZER; /* the runtime serves one thread at a time */
        pthread_mutex_lock(&fetching);
        int err = runtime_fetch(peer->process, key_of(peer->lane).text, &peer->card, sizeof peer->card, patience);
        pthread_mutex_unlock(&fetching);
        if (err) return err;
    }
    peer->has_card = true;
    return MPI_SUCCESS;
}

int peer_fetch_card(struct peer *peer)
{
    return fetch_card_within(peer, FOR_EVER);
}

bool peer_can_be_addressed(const struct peer *peer)
{
    return peer->has_card || !is_stranger(peer->process);
}

int device_card_of(int process, struct device_card *card)
{
    struct peer *peer = peer_of(device.lanes, process);
    int err = peer_fetch_card(peer);

    *card = (struct device_card){0};
    memcpy(card, &peer->card, sizeof peer->card);
    return err;
}

bool device_has_opened(int process)
{
    return device.job_has_met || fetch_card_within(peer_of(device.lanes, process), ASKING_PATIENCE) != MPI_ERR_PENDING;
}

void device_await(int process)
{
    struct waiter waiter = {.purpose = "another rank to open a session"};
    struct peer *peer = peer_of(device.lanes, process);
    int err;

    if (device.job_has_met || is_stranger(process)) return;
    while ((err = fetch_card_within(peer, 0)) == MPI_ERR_PENDING && !peer->error) device_block(&waiter);
    if (err) peer_lose(peer, err);
}

int device_wait_for(struct request *request, int process)
{
    struct waiter waiter = {.requests = &request, .request_count = 1};
    struct vigil vigil = {0};

    for (; request_is_pending(request); device_block(&waiter))
        if (waiter.idle_since && !is_stranger(process) && runtime_has_ended(process, &vigil) &&
            !device_lost(device.lanes, process))
            device_lose(process,
                        error_new(MPI_ERR_PROC_ABORTED, "rank %d has exited\nLeave it out of the group.", process));
    return request->error;
}

/* ---- Connecting ---- */

/* One whose card cannot be had is lost whichever way it is called. */
bool device_is_near(struct lane *lane, int process)
{
    if (process == job.rank) return true;
    if (!settings.shm || device_node_of(process) != device_node_of(job.rank)) return false;
    if (device.job_is_one_realm && !is_stranger(process)) return true;

    struct peer *peer = peer_of(lane, process);
    return lane->card.realm && (peer_fetch_card(peer) || peer->card.realm == lane->card.realm);
}

static int connect_near(struct peer *peer)
{
    struct mailbox *mailbox = &peer->lane->mailbox;

    if (!peer->card.uses_shm && peer->process != job.rank)
        return error_new(MPI_ERR_OTHER, "it has WEFT_SHM=0 and this rank has not\nGive all ranks the same value.");
    peer->near = true;
    if (!peer->packet_limit) peer->packet_limit = mailbox->longest_payload;
    return mailbox_call(mailbox, &peer->shm, &peer->card.mailbox);
}

static int connect_far(struct peer *peer)
{
    struct lane *lane = peer->lane;

    if (!peer->card.fabric.packet_limit)
        return error_new(
            MPI_ERR_OTHER,
            "it shares no memory with this rank, and has not opened libfabric\nGive all ranks WEFT_SHM=0.");

    int err = is_stranger(peer->process) ? device_open_fabric() : lane_open_fabric(lane);
    if (!err) err = ofi_connect(lane->fabric, &peer->fabric, &peer->card.fabric);
    peer->packet_limit = MIN(peer->card.fabric.packet_limit, lane->card.fabric.packet_limit);
    return err;
}

NOINLINE int peer_connect(struct peer *peer)
{
    bool is_new = !peer->packet_limit;
    int err = peer->error ? peer->error : peer_fetch_card(peer);

    if (!err) err = device_is_near(peer->lane, peer->process) ? connect_near(peer) : connect_far(peer);
    if (err) {
        peer_lose(peer, err);
        return peer->error;
    }
    peer->eager_limit_when_clear =
        settings.eager_limit ? MIN(settings.eager_limit, peer->packet_limit) : peer->packet_limit;
    if (is_new) peer->credit += peer->card.credit;
    peer->connected = true;
    peer_allow_fast_sends(peer);
    return MPI_SUCCESS;
}

void peer_hang_up(struct peer *peer)
{
    if (!list_is_empty(&peer->backlog) || !list_is_empty(&peer->transfers) || !mailbox_may_hang_up(&peer->shm)) return;
    mailbox_hang_up(&peer->shm);
    peer->connected = false;
    peer_allow_fast_sends(peer);
}

/* ---- Loss ---- */

/* A task, because a loss may be noticed in the middle of anything. What the peer sent before it still counts. */
static bool mourn(struct task *task)
{
    struct peer *peer = CONTAINER_OF(task, struct peer, mourning);

    if (peer->error) {
        progress_drain_ring(peer);
        while (peer->landings && ofi_poll(peer->lane->fabric)) continue;
        if (!is_stranger(peer->process) && !farewell_was_heard_from(peer)) device.loss_in_job = peer->error;
        if (peer_has_died(peer) && !peer->is_dead) runtime_report_loss(peer->card.identity);
        fail_transfers(peer);
    }
    if (is_stranger(peer->process)) stranger_forget_if_done(peer);
    return true;
}

void peer_give_up(struct peer *peer, int error)
{
    if (peer->error) return;
    peer->error = error;
    peer->eager_limit = -1;
    peer->lane->any_peer_lost = true;
    device_defer(&peer->mourning);
}

void peer_lose(struct peer *peer, int error)
{
    char context[64];

    if (peer->error) return;
    snprintf(context, sizeof context, "cannot reach rank %u%s", (uint32_t)peer->card.identity,
             is_stranger(peer->process) ? " of another job" : "");
    peer_give_up(peer, error_add_context(error, context));
}

void peer_violates(struct peer *peer, const char *what)
{
    peer_lose(peer, error_new(MPI_ERR_INTERN, "it sent %s\nAre all ranks running the same version of Weft?", what));
}

void device_lose(int process, int error)
{
    for_each_lane(lane) if (!lane->number || !is_stranger(process)) peer_give_up(peer_of(lane, process), error);
}

int device_lost(const struct lane *lane, int process)
{
    return lane->peers[process] ? lane->peers[process]->error : MPI_SUCCESS;
}

/* ---- Deaths ---- */

bool device_expects_deaths(void)
{
    return settings.keep_going || device.any_rank_died;
}

bool peer_has_died(const struct peer *peer)
{
    return peer->is_dead || (settings.keep_going && error_class_of(peer->error) == MPI_ERR_PROC_ABORTED &&
                             !farewell_was_heard_from(peer));
}

int device_process_of(uint64_t identity)
{
    const struct peer *peer = peer_of_identity(device.lanes, identity);

    return peer ? peer->process : -1;
}

void device_mourn(int process)
{
    bool is_of_job = !is_stranger(process);

    device.any_rank_died = true;
    device_hold(process, 1);
    for_each_lane(lane) if (is_of_job || !lane->number) peer_of(lane, process)->is_dead = true;
    device_lose(process, error_new(MPI_ERR_PROC_ABORTED, "rank %u%s has died", (uint32_t)device_identity_of(process),
                                   is_of_job ? "" : " of another job"));
}

bool device_is_dead(int process)
{
    return device.lanes->peers[process] && device.lanes->peers[process]->is_dead;
}

bool device_is_connected(int process)
{
    return device.lanes->peers[process] && device.lanes->peers[process]->connected;
}

bool device_can_address(int process)
{
    return is_stranger(process) ? device.lanes->peers[process]->has_card : device_has_opened(process);
}

bool device_check_on(int process)
{
    struct peer *peer = peer_of(device.lanes, process);

    if (peer->error || !peer_can_be_addressed(peer) || fetch_card_within(peer, 0)) return true;
    if (peer->card.realm && peer->card.realm == device.lanes->card.realm) {
        if (!porter_is_there(&peer->card.mailbox))
            peer_lose(peer, error_new(MPI_ERR_PROC_ABORTED, "its process has ended"));
        return true;
    }
    return peer_reach(peer) || peer->near || ofi_check_on(&peer->fabric);
}
