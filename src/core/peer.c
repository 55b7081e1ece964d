/* The peer table: who the processes are, and connecting to one on first use. */
#include "base/error.h"
#include "base/memory.h"
#include "base/settings.h"
#include "core/engine.h"
#include "runtime/runtime.h"

#include <stdio.h>

_Static_assert(sizeof(struct card) <= sizeof(struct device_card), "a card must fit the bytes that others carry it in");

enum { LARGEST_JOB = 1 << 24, DEFAULT_SHM_EAGER_LIMIT = 32 << 10 };

/* The processes of another job that this one has met. 0, which is a process of this job, marks the others. */
static struct foreign_job {
    struct foreign_job *next;
    uint32_t id, capacity;
    int *process_of_rank;
} * foreign_jobs;

static bool is_foreign(int process)
{
    return process >= job.size;
}

static struct peer *peer_new(int process, uint64_t identity)
{
    struct peer *peer = NEW(struct peer);

    peer->process = process;
    peer->card.identity = identity;
    peer->eager_limit = -1;
    list_init(&peer->backlog);
    return engine.peers[process] = peer;
}

struct peer *peer_of(int process)
{
    return likely(engine.peers[process]) ? engine.peers[process] : peer_new(process, device_identity_of(process));
}

static struct peer *foreign_peer(uint64_t identity)
{
    uint32_t id = identity >> 32, rank = (uint32_t)identity;
    struct foreign_job *other = foreign_jobs;

    if (rank >= LARGEST_JOB) return NULL;
    while (other && other->id != id) other = other->next;
    if (!other) {
        other = NEW(struct foreign_job);
        *other = (struct foreign_job){.next = foreign_jobs, .id = id};
        foreign_jobs = other;
    }
    if (rank >= other->capacity) {
        other->process_of_rank = memory_resize(other->process_of_rank, 2 * rank + 1, sizeof(int));
        while (other->capacity <= 2 * rank) other->process_of_rank[other->capacity++] = 0;
    }
    if (other->process_of_rank[rank]) return engine.peers[other->process_of_rank[rank]];
    engine.peers = memory_resize(engine.peers, engine.peer_count + 1, sizeof *engine.peers);
    return peer_new(other->process_of_rank[rank] = engine.peer_count++, identity);
}

struct peer *peer_of_identity(uint64_t identity)
{
    if (unlikely(identity >> 32 != job.id)) return foreign_peer(identity);
    return (uint32_t)identity < (uint32_t)job.size ? peer_of((int)(uint32_t)identity) : NULL;
}

uint64_t device_identity_of(int process)
{
    return is_foreign(process) ? engine.peers[process]->card.identity : (uint64_t)job.id << 32 | (uint32_t)process;
}

int peer_fetch_card(struct peer *peer)
{
    if (peer->process == job.rank) {
        peer->card = engine.card;
    } else if (!peer->has_card) {
        if (is_foreign(peer->process)) return error_new(MPI_ERR_INTERN, "its address has not been given to this rank");
        int err = runtime_fetch(peer->process, engine.card_key, &peer->card, sizeof peer->card);
        if (err) return err;
    }
    peer->has_card = true;
    return MPI_SUCCESS;
}

int device_card_of(int process, struct device_card *card)
{
    struct peer *peer = peer_of(process);
    int err = peer_fetch_card(peer);

    *card = (struct device_card){0};
    memcpy(card, &peer->card, sizeof peer->card);
    return err;
}

/* A node is known by the first process on it. Only here does a job look at the cards of all its nodes. */
static int find_node(const struct peer *newcomer)
{
    for (int process = 0; process < engine.peer_count; process++) {
        bool known = !is_foreign(process) || engine.peers[process]->has_card;
        if (!known || process == newcomer->process || device_node_of(process) != process) continue;
        struct peer *first = peer_of(process);
        if (!peer_fetch_card(first) && first->card.node == newcomer->card.node) return process;
    }
    return newcomer->process;
}

int device_introduce(const struct device_card *bytes, int *process)
{
    struct card card;

    memcpy(&card, bytes, sizeof card);
    struct peer *peer = peer_of_identity(card.identity);
    if (!peer) return error_new(MPI_ERR_OTHER, "the address of a process is damaged");
    *process = peer->process;

    /* A later card may add the fabric to an earlier one. */
    if (peer->connected || peer->process == job.rank || (peer->has_card && !card.fabric.packet_limit))
        return MPI_SUCCESS;
    peer->card = card;
    if (!peer->has_card && is_foreign(peer->process)) peer->node = find_node(peer);
    peer->has_card = true;
    return MPI_SUCCESS;
}

int device_node_of(int process)
{
    return is_foreign(process) ? engine.peers[process]->node : runtime_node_of(process);
}

bool device_is_near(int process)
{
    return process == job.rank || (settings.shm && device_node_of(process) == device_node_of(job.rank));
}

static int connect_near(struct peer *peer)
{
    if (!peer->card.uses_shm && peer->process != job.rank)
        return error_new(MPI_ERR_OTHER, "it has WEFT_SHM=0 and this rank has not\nGive all ranks the same value.");

    int err = mailbox_connect(&peer->shm, &peer->card.mailbox, engine.card.identity);
    if (err) return err;
    peer->near = true;
    peer->packet_limit = ring_longest_payload(peer->shm.out.capacity);
    peer->eager_limit_when_clear = MIN(peer->packet_limit / 2, DEFAULT_SHM_EAGER_LIMIT);
    return MPI_SUCCESS;
}

static int connect_far(struct peer *peer)
{
    if (!peer->card.fabric.packet_limit)
        return error_new(MPI_ERR_OTHER, "it has not opened libfabric\nGive all ranks the same value of WEFT_SHM.");

    int err = device_open_fabric();
    if (!err) err = ofi_connect(engine.fabric, &peer->fabric, &peer->card.fabric);
    peer->packet_limit = MIN(peer->card.fabric.packet_limit, engine.card.fabric.packet_limit);
    peer->eager_limit_when_clear = peer->packet_limit;
    return err;
}

static NOINLINE void peer_connect(struct peer *peer)
{
    int err = peer_fetch_card(peer);

    if (!err) err = device_is_near(peer->process) ? connect_near(peer) : connect_far(peer);
    if (err) {
        peer_lose(peer, err);
        return;
    }
    if (settings.eager_limit) peer->eager_limit_when_clear = MIN(settings.eager_limit, peer->packet_limit);
    peer_allow_fast_sends(peer);
    peer->credit = peer->card.credit;
    peer->connected = true;
}

int peer_reach(int process, struct peer **reached)
{
    struct peer *peer = *reached = peer_of(process);

    if (unlikely(!peer->connected) && !peer->error) peer_connect(peer);
    return peer->error;
}

/* ---- Loss ---- */

/* A task, because a loss may be noticed in the middle of anything. */
static bool fail_operations(struct task *task)
{
    struct peer *peer = CONTAINER_OF(task, struct peer, mourning);

    ofi_disconnect(&peer->fabric, peer->error);
    backlog_fail(peer);
    cancellations_fail(peer);
    rendezvous_fail(peer);
    receives_fail(peer);
    return true;
}

void device_lose(int process, int error)
{
    struct peer *peer = peer_of(process);

    if (peer->error) return;
    peer->error = error;
    engine.any_peer_lost = true;
    if (!is_foreign(process)) engine.loss_in_job = error;
    peer->eager_limit = -1;
    peer->mourning.run = fail_operations;
    device_defer(&peer->mourning);
}

void peer_lose(struct peer *peer, int error)
{
    char context[64];

    if (peer->error) return;
    snprintf(context, sizeof context, "cannot reach rank %u%s", (uint32_t)peer->card.identity,
             is_foreign(peer->process) ? " of another job" : "");
    device_lose(peer->process, error_add_context(error, context));
}

void peer_violates(struct peer *peer, const char *what)
{
    peer_lose(peer, error_new(MPI_ERR_INTERN, "it sent %s\nAre all ranks running the same version of Weft?", what));
}

int device_lost(int process)
{
    return engine.peers[process] ? engine.peers[process]->error : MPI_SUCCESS;
}

/* ---- The table ---- */

void peers_open(void)
{
    engine.peer_count = job.size;
    engine.peers = NEW_ARRAY(struct peer *, job.size);
}

void peers_close(void)
{
    for (int process = 0; process < engine.peer_count; process++) {
        struct peer *peer = engine.peers[process];
        if (!peer) continue;
        peer->error = MPI_ERR_OTHER;
        device_undefer(&peer->mourning);
        fail_operations(&peer->mourning);
        mailbox_disconnect(&peer->shm);
        free(peer);
    }
    free(engine.peers);
    while (foreign_jobs) {
        struct foreign_job *other = foreign_jobs;
        foreign_jobs = other->next;
        free(other->process_of_rank);
        free(other);
    }
}
