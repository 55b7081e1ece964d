/* The processes of other jobs. Each has a number above this job's ranks, for as long as something refers to it. */
#include "base/error.h"
#include "base/memory.h"
#include "core/lane.h"
#include "runtime/runtime.h"

enum { LARGEST_JOB = 1 << 24 };

/* 0, which is a process of this job, marks the ranks that are not known. */
static struct other_job {
    struct other_job *next;
    uint32_t id, capacity;
    int known;
    int *process_of_rank;
} * other_jobs;

static struct slots numbers;

bool is_stranger(int process)
{
    return process >= job.size;
}

static struct other_job **place_of_job(uint64_t identity)
{
    struct other_job **place = &other_jobs;

    while (*place && (*place)->id != identity >> 32) place = &(*place)->next;
    return place;
}

struct peer *stranger_of_identity(uint64_t identity)
{
    uint32_t rank = (uint32_t)identity;
    struct other_job **place = place_of_job(identity);

    if (rank >= LARGEST_JOB) return NULL;
    if (!*place) *place = NEW(struct other_job);

    struct other_job *other = *place;
    other->id = identity >> 32;
    if (rank >= other->capacity) {
        other->process_of_rank = memory_resize(other->process_of_rank, 2 * rank + 1, sizeof(int));
        while (other->capacity <= 2 * rank) other->process_of_rank[other->capacity++] = 0;
    }
    if (other->process_of_rank[rank]) return device.lanes->peers[other->process_of_rank[rank]];
    other->known++;
    other->process_of_rank[rank] = job.size + (int)slots_add(&numbers, other);
    return peer_new(device.lanes, other->process_of_rank[rank], identity);
}

static void forget(struct peer *peer)
{
    struct other_job **place = place_of_job(peer->card.identity), *other = *place;

    other->process_of_rank[(uint32_t)peer->card.identity] = 0;
    slots_remove(&numbers, peer->process - job.size);
    peer_free(peer);
    if (--other->known) return;
    *place = other->next;
    free(other->process_of_rank);
    free(other);
}

/* Two that have spoken count each other's packets, so neither may forget while the other remembers. */
void stranger_forget_if_done(struct peer *peer)
{
    bool has_spoken = peer_messages(peer) || peer->controls_sent || peer->controls_received || peer->connected;

    if (!peer->holds && !peer->unreceived && (peer->error || !has_spoken)) forget(peer);
}

void strangers_forget_all(void)
{
    for (uint32_t number = 0; number < numbers.used; number++)
        if (slots_find(&numbers, number)) forget(device.lanes->peers[job.size + number]);
    slots_clear(&numbers);
}

void device_hold(int process, int change)
{
    struct peer *peer = device.lanes && is_stranger(process) ? device.lanes->peers[process] : NULL;

    if (peer && !(peer->holds += change)) device_defer(&peer->mourning);
}

bool device_knows_strangers(void)
{
    return other_jobs;
}

/* A node that this job is not on is known by a number that no process has. */
static int find_node(const struct card *card)
{
    int highest = INT32_MAX / 2;

    if (card->node == device.lanes->card.node) return device_node_of(job.rank);
    for_each_peer(peer, device.lanes)
    {
        if (!peer->has_card) continue;
        if (peer->card.node == card->node) return device_node_of(peer->process);
        highest = MAX(highest, peer->node);
    }
    for (int node = 0; node < job.nodes.node_count; node++) {
        struct peer *first = peer_of(device.lanes, layout_member(&job.nodes, node, 0));
        if (!peer_fetch_card(first) && first->card.node == card->node) return first->process;
    }
    return highest + 1;
}

int device_introduce(const struct device_card *bytes, int *process)
{
    struct card card;

    memcpy(&card, bytes, sizeof card);
    struct peer *peer = peer_of_identity(device.lanes, card.identity);
    if (!peer) return error_new(MPI_ERR_OTHER, "the address of a process is damaged");
    *process = peer->process;

    /* A later card may add the fabric to an earlier one. */
    if (peer->connected || peer->process == job.rank || (peer->has_card && !card.fabric.packet_limit))
        return MPI_SUCCESS;
    if (!peer->has_card && is_stranger(peer->process)) peer->node = find_node(&card);
    peer->card = card;
    peer->has_card = true;
    if (peer->account.wish) credit_return(peer);
    return MPI_SUCCESS;
}
