/* The two moments at which all the ranks of a job wait for one another: MPI_Init and MPI_Finalize. */
#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/tree.h"
#include "core/lane.h"
#include "runtime/runtime.h"

#include <stdio.h>

#define KEY_ONE_REALM "weft.one-realm"

/* ---- Meeting ---- */

static bool serve(void *waiter)
{
    device_block(waiter);
    return true;
}

static int fence(bool serves)
{
    struct waiter waiter = {.purpose = "the other ranks to call MPI_Init"};

    return runtime_fence(serves ? serve : NULL, &waiter);
}

static bool is_one_realm(void)
{
    for (int rank = 0; rank < job.size; rank++) {
        struct peer *peer = peer_of(device.lanes, rank);
        if (peer_fetch_card(peer) || !peer->card.realm || peer->card.realm != device.lanes->card.realm) return false;
    }
    return true;
}

static int take_to_the_fabric(bool serves)
{
    int err = lane_open_fabric(device.lanes);

    for_each_lane(lane)
    {
        if (!err && lane_open_fabric(lane)) lanes_unite();
        for_each_peer(peer, lane) peer->has_card &= peer->connected || is_stranger(peer->process);
    }
    device.card_edition++;
    if (!err) err = cards_publish();
    return err ? err : fence(serves);
}

/* A job on one node starts without libfabric, so all its ranks have to learn whether any two of them need it. */
static int compare_realms(bool serves)
{
    bool is_one = job.rank == 0 && is_one_realm();
    int err = MPI_SUCCESS;

    if (job.rank == 0) {
        runtime_offer(KEY_ONE_REALM, &is_one, sizeof is_one);
        err = runtime_publish();
    }
    if (!err) err = fence(serves);
    if (!err && job.rank) err = runtime_fetch(0, KEY_ONE_REALM, &is_one, sizeof is_one, FOR_EVER);
    device.job_is_one_realm = is_one;
    return err || is_one ? err : take_to_the_fabric(serves);
}

/* Each rank looks at the next one, so that a job agrees as a whole without anyone fetching every card. */
static int check_next_rank(bool compares_fabrics)
{
    const struct card *own = &device.lanes->card;
    struct peer *next = peer_of(device.lanes, (job.rank + 1) % job.size);
    int err = peer_fetch_card(next);
    char whose[32];

    if (err) return err;
    snprintf(whose, sizeof whose, "rank %d", next->process);
    if (next->card.uses_shm != own->uses_shm)
        return error_new(MPI_ERR_OTHER, "%s has WEFT_SHM=%d, and this rank has not\nGive all ranks the same value.",
                         whose, (int)next->card.uses_shm);
    return compares_fabrics ? ofi_check_reach(&own->fabric, &next->card.fabric, whose) : MPI_SUCCESS;
}

/* Where a late rank would make the launcher's fence fail, ranks wait only for the cards that they need. */
int device_meet_job(bool serves)
{
    if (job.size > 1) {
        bool starts_with_fabric = device_starts_with_fabric();
        int err = runtime_fence_is_impatient() ? MPI_SUCCESS : fence(serves);

        if (!err) device_await((job.rank + 1) % job.size);
        if (!err) err = check_next_rank(starts_with_fabric);
        if (!err && !starts_with_fabric) err = compare_realms(serves);
        if (!err && device.card_edition) err = check_next_rank(true);
        if (err) return err;
    }
    device.job_has_met = true;
    return MPI_SUCCESS;
}

/* ---- Parting ---- */

/* A rank hears from each of its children when all below that are here, and then from its parent when all are. */
static int roll_calls;

static void hear_roll_call(int process, const void *bytes, size_t length)
{
    roll_calls++;
}

void muster_open(void)
{
    device_serve(SERVICE_MUSTER, hear_roll_call);
}

/* A rank that has left the fence looks lost for a moment. One that stays lost may never get the message that it needs.
 */
static bool serve_until_a_death(void *context)
{
    struct waiter *waiter = context;

    device_block(waiter);
    if (device.loss_in_job && !device.any_rank_died && waiter->idle_since && settings.peer_timeout &&
        clock_now() - waiter->idle_since > settings.peer_timeout)
        runtime_abort(1, error_story(error_add_context(device.loss_in_job, "MPI_Finalize")));
    return !device.any_rank_died;
}

static void call_roll(struct waiter *waiter)
{
    int children = tree_children(job.rank, job.size);

    while (roll_calls < children && serve_until_a_death(waiter)) continue;
    if (job.rank) device_notify(device.lanes, tree_parent(job.rank), SERVICE_MUSTER, NULL, 0, NULL, 0, 0);
    while (job.rank && roll_calls <= children && serve_until_a_death(waiter)) continue;
    for (int i = 0; i < children; i++)
        device_notify(device.lanes, tree_child(job.rank, i), SERVICE_MUSTER, NULL, 0, NULL, 0, 0);
}

static int (*own_way_to_await)(void);

void device_await_job_with(int (*await)(void))
{
    own_way_to_await = await;
}

/* Leaving earlier would lose the answers that others wait for. */
static int await_job(void)
{
    struct waiter waiter = {.purpose = "the other ranks to finalise"};

    if (own_way_to_await) return own_way_to_await();
    if (runtime_fence_is_impatient()) call_roll(&waiter);
    return device.any_rank_died ? MPI_SUCCESS : runtime_fence(serve_until_a_death, &waiter);
}

int device_part_from_job(bool leaves)
{
    device.is_closing = leaves;
    if (leaves) farewells_say(true);

    int err = await_job();
    if (leaves) farewells_say(false);
    device.is_closing = false;
    return err;
}

void device_leave(void)
{
    farewells_say(false);
}

void device_leave_strangers(void)
{
    farewells_say_for_good(false);
}
