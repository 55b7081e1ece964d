/* Fence, and post, start, complete and wait. Ranks that share a segment signal through it, and others by messages. */
#include "base/error.h"
#include "coll/coll.h"
#include "rma/dialogue.h"
#include "rma/epoch.h"

/* After a death, the rank that this waits for may have gone to recover. */
static int block_unless_broken(struct window *window, struct waiter *waiter)
{
    return unlikely(window->loss) ? window->loss : block_on(window, waiter);
}

static int meet_in_lobby(struct window *window)
{
    _Atomic uint32_t *fences = window->segment.lobby->fences;
    uint32_t previous = window->fences++;
    struct waiter waiter = waiter_for(window->self, "the same call");
    int err = MPI_SUCCESS;
    bool waited = false;

    waiter.is_collective = true;
    fences[window->rank] = window->fences;
    for (waiter.rank = 0; !err && waiter.rank < window->size; waiter.rank++)
        for (; !err && fences[waiter.rank] == previous; waited = true) err = block_unless_broken(window, &waiter);
    if (waited) return err;

    /* The last to arrive has not waited. */
    for (int rank = 0; rank < window->size; rank++) device_wake(window->comm->lane, window_process(window, rank));
    window_sync(window);
    return MPI_SUCCESS;
}

int window_barrier(struct window *window)
{
    bool fits_lobby = !window_spans_segments(window) && window->size <= LOBBY_SEATS;
    int err = unlikely(window->loss) ? window->loss : fits_lobby ? meet_in_lobby(window) : coll_barrier(window->comm);

    return unlikely(err) ? window_break(window, err) : MPI_SUCCESS;
}

static void begin_epoch(struct window *window, enum epoch epoch)
{
    window->epoch = epoch;
    window->comm->shared_accesses++;
    window->writes_go_ahead = epoch != EPOCH_NONE && window_spans_segments(window) &&
                              device_has_remote_memory(window->comm->lane) && device_orders_writes(window->comm->lane);
}

static void dismiss_all(struct window *window)
{
    while (window->open.count) epoch_dismiss(window->open.items[window->open.count - 1]);
}

static int complete_before_fence(struct window *window)
{
    /* A barrier of more than two may reach the target, or a third rank that then looks at the target, by a way that
     * overtakes the writes. Between two it can only follow them. */
    for (int i = 0; window->size == 2 && i < window->open.count; i++) window->open.items[i]->writes_ahead = false;

    int err = completion_begin(&window->open);
    return first_error(err, completion_await(&window->open));
}

FAST_PATH int window_check_fence(const struct window *window, int assertions)
{
    int err = window->epoch == EPOCH_FENCE ? MPI_SUCCESS : epoch_check_none(window);

    if (!err) err = epoch_check_unexposed(window);
    if (err || !(assertions & MPI_MODE_NOPRECEDE) || !window->open.count) return err;
    return sync_error(window, "assert has MPI_MODE_NOPRECEDE, but operations precede this fence");
}

int window_fence(struct window *window, int assertions)
{
    int err = window_check_fence(window, assertions);

    if (err) return err;
    if (!window->all_mapped) err = complete_before_fence(window);
    dismiss_all(window);
    err = first_error(err, window_barrier(window));
    begin_epoch(window, assertions & MPI_MODE_NOSUCCEED ? EPOCH_NONE : EPOCH_FENCE);
    return err;
}

/* Fills an empty list, unless it fails. */
static int find_members(struct window *window, const struct group *group, struct target_list *members)
{
    for (int i = 0; i < group->size; i++) {
        int rank = group_rank_of(window->comm->local, group_process(group, i));

        if (rank == MPI_UNDEFINED) {
            members->count = 0;
            return error_new(MPI_ERR_GROUP, "rank %d of the group is no member of the window", i);
        }
        target_list_add(members, window_target(window, rank));
    }
    return MPI_SUCCESS;
}

/* Where a target's posts to this rank show. */
static struct signals *signals_from_target(struct target *target)
{
    return target->board ? &target->board->with[target->window->self->seat].signals : &target->heard;
}

static void signal_through_board(_Atomic uint8_t *signal, uint8_t epoch, const struct target *to)
{
    *signal = epoch;
    device_wake(to->lane, to->process);
}

int window_post(struct window *window, const struct group *group, int assertions)
{
    int err = first_error(window->loss, epoch_check_unexposed(window));

    if (!err && window->epoch == EPOCH_FENCE) err = epoch_check_none(window);
    if (!err) err = find_members(window, group, &window->origins);
    if (err) return err;

    if (window->epoch == EPOCH_FENCE) begin_epoch(window, EPOCH_NONE);
    window->exposed = true;
    for (int i = 0; i < group->size; i++) {
        struct target *origin = window->origins.items[i];

        origin->exposures++;
        if (origin->board) {
            signal_through_board(&signals_from_origin(origin)->posted, origin->exposures, origin);
        } else if (!(assertions & MPI_MODE_NOCHECK)) {
            dialogue_say(origin, COMMAND_POST, origin->exposures, NULL);
            dialogue_send(origin);
        }
    }
    return MPI_SUCCESS;
}

static int await_post(struct target *target)
{
    struct waiter waiter = waiter_for(target, "MPI_Win_post");
    struct signals *signals = signals_from_target(target);
    int err = MPI_SUCCESS;

    while (!err && signals->posted != target->accesses) err = block_unless_broken(target->window, &waiter);
    return err;
}

int window_start(struct window *window, const struct group *group, int assertions)
{
    int err = first_error(window->loss, epoch_check_none(window));

    if (!err) err = find_members(window, group, &window->open);
    if (err) return err;

    begin_epoch(window, EPOCH_START);
    for (int i = 0; i < group->size; i++) {
        struct target *target = window->open.items[i];

        target->place = i;
        target->open_route = target->route;
        target->accesses++;
        if (assertions & MPI_MODE_NOCHECK && !target->board) target->heard.posted = target->accesses;
        if (!(assertions & MPI_MODE_NOCHECK)) err = first_error(err, await_post(target));
    }
    if (likely(!err)) return MPI_SUCCESS;
    dismiss_all(window);
    begin_epoch(window, EPOCH_NONE);
    return err;
}

/* The signal goes behind the epoch's messages and writes, and so needs no answer. Only a dynamic window's target has
 * something to say: whether the memory was attached. */
static void signal_completion(struct target *target)
{
    target->writes_ahead = false;
    if (target->board && !dialogue_is_under_way(target->dialogue)) {
        signal_through_board(&signals_from_target(target)->completed, target->accesses, target);
        return;
    }
    dialogue_say(target, COMMAND_COMPLETE, target->accesses, NULL);
    if (!target->window->attachments) target->dialogue->unconfirmed = false;
    completion_confirm_messages(target);
}

int window_complete(struct window *window)
{
    int err = MPI_SUCCESS;

    if (window->epoch != EPOCH_START)
        return sync_error(window, "there is no epoch to complete\nBegin one with MPI_Win_start.");

    for (int i = 0; i < window->open.count; i++) completion_prove_writes(window->open.items[i]);
    for (int i = 0; i < window->open.count; i++) {
        err = first_error(err, completion_await_transfers(window->open.items[i]));
        signal_completion(window->open.items[i]);
    }
    if (!window->all_mapped) err = first_error(err, completion_await(&window->open));
    dismiss_all(window);
    begin_epoch(window, EPOCH_NONE);
    return err;
}

/* An origin that has not completed yet. When there is none, the exposure epoch is over. */
static struct target *awaited_origin(struct window *window)
{
    for (; window->origins.count; window->origins.count--) {
        struct target *origin = window->origins.items[window->origins.count - 1];

        if (signals_from_origin(origin)->completed != origin->exposures) return origin;
    }
    window->exposed = false;
    return NULL;
}

static int check_exposed(const struct window *window)
{
    if (window->exposed) return MPI_SUCCESS;
    return sync_error(window, "there is no exposure epoch to end\nBegin one with MPI_Win_post.");
}

/* An origin's update may have been refused for the death, so the epoch fails even if all have completed. */
static int end_exposure_if_broken(struct window *window)
{
    if (likely(!window->loss)) return MPI_SUCCESS;
    window->origins.count = 0;
    window->exposed = false;
    return window->loss;
}

int window_wait(struct window *window)
{
    struct waiter waiter = waiter_for(window->self, "MPI_Win_complete");
    struct target *origin;
    int err = check_exposed(window);

    while (!err && (origin = awaited_origin(window))) {
        waiter.rank = origin->rank;
        err = block_unless_broken(window, &waiter);
    }
    return first_error(end_exposure_if_broken(window), err);
}

int window_test(struct window *window, int *done)
{
    int err = check_exposed(window);

    if (err) return err;
    DEVICE_TEST_FOR(.purpose = "MPI_Win_complete", .comm = window->comm, .rank = MPI_ANY_SOURCE);

    struct target *origin = awaited_origin(window);
    if (origin) window_rank_lost(window, origin->rank);
    err = end_exposure_if_broken(window);
    *done = !window->exposed;
    return err;
}
