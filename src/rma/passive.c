/* The epochs of locks, and flushes. */
#include "base/error.h"
#include "rma/dialogue.h"
#include "rma/epoch.h"
#include "rma/lock.h"

/* Where all is shared memory no operation waits for this rank to poll, so it polls only for the rest of the program. */
enum { CALLS_BETWEEN_POLLS = 64 };

NOINLINE void window_poll(struct window *window)
{
    window->calls_until_poll = window->all_mapped ? CALLS_BETWEEN_POLLS : 1;
    window->comm->shared_accesses++;
    device_test();
}

int lock_take(struct target *target, enum hold hold)
{
    int err = unlikely(target->window->loss) ? window_rank_lost(target->window, target->rank) : MPI_SUCCESS;

    target->hold = hold;
    epoch_enlist(target);
    if (!err && hold != HOLD_ASSUMED) err = lock_acquire_target(target, hold == HOLD_EXCLUSIVE);
    if (err)
        epoch_dismiss(target);
    else
        target->open_route = target->route;
    return err;
}

/* A release by message goes behind the epoch's messages, and in one notice with them. */
static int begin_release(struct target *target)
{
    completion_prove_writes(target);

    int err = completion_await_transfers(target);
    if (!target->board && target->hold != HOLD_ASSUMED) dialogue_say(target, COMMAND_UNLOCK, 0, NULL);
    completion_confirm_messages(target);
    return err;
}

static int end_release(struct target *target)
{
    int err = completion_await_answers(target);

    if (target->board && target->hold != HOLD_ASSUMED) lock_release_target(target, target->hold == HOLD_EXCLUSIVE);
    epoch_dismiss(target);
    return err;
}

static int begin_passive_epoch(struct window *window, enum epoch epoch)
{
    int err = epoch_check_none(window);

    if (err) return err;
    window->epoch = epoch;
    window->writes_go_ahead = false;
    return MPI_SUCCESS;
}

static void end_epoch_if_unlocked(struct window *window)
{
    if (!window->open.count) window->epoch = EPOCH_NONE;
}

int window_lock(struct target *target, enum hold hold)
{
    struct window *window = target->window;
    int err = window->epoch == EPOCH_LOCK ? MPI_SUCCESS : begin_passive_epoch(window, EPOCH_LOCK);

    if (err) return err;
    if (target->hold)
        return sync_error(window, "rank %d is locked already\nCall MPI_Win_unlock on it first.", target->rank);
    err = lock_take(target, hold);
    end_epoch_if_unlocked(window);
    return err;
}

int window_unlock(struct target *target)
{
    struct window *window = target->window;

    if (window->epoch != EPOCH_LOCK || !target->hold)
        return sync_error(window, "rank %d was not locked with MPI_Win_lock", target->rank);

    int err = begin_release(target);
    err = first_error(err, end_release(target));
    end_epoch_if_unlocked(window);
    window_sync(window);
    return err;
}

/* The ranks of this node are locked at once and together, since the program may load and store there. Each of the
 * others is locked by the first operation to it, so that the cost follows the targets in use. */
int window_lock_all(struct window *window, enum hold hold)
{
    int err = begin_passive_epoch(window, EPOCH_LOCK_ALL);

    if (err) return err;
    window->hold_on_all = hold;
    if (hold != HOLD_ASSUMED) err = lock_acquire_node(window);
    if (err) window->epoch = EPOCH_NONE;
    return err;
}

int window_unlock_all(struct window *window)
{
    int err = MPI_SUCCESS;

    if (window->epoch != EPOCH_LOCK_ALL) return sync_error(window, "the window was not locked with MPI_Win_lock_all");

    for (int i = 0; i < window->open.count; i++) completion_prove_writes(window->open.items[i]);
    for (int i = 0; i < window->open.count; i++) err = first_error(err, begin_release(window->open.items[i]));
    while (window->open.count) err = first_error(err, end_release(window->open.items[window->open.count - 1]));
    if (window->hold_on_all != HOLD_ASSUMED) lock_release_node(window);
    window->epoch = EPOCH_NONE;
    window_sync(window);
    return err;
}

static bool is_busy(const struct target *target)
{
    const struct dialogue *dialogue = target->dialogue;

    return target->transfers.pending || (dialogue && dialogue->answered < dialogue->asked);
}

/* A flush that has to wait polls anyway, and one more poll would be one more system call. */
static int flush_targets(struct window *window, const struct target_list *targets, bool locally)
{
    bool waits = false;
    int err = locally ? MPI_SUCCESS : completion_begin(targets);

    for (int i = 0; i < targets->count && !waits; i++) waits = is_busy(targets->items[i]);
    if (!waits) window_sync(window);
    return first_error(err, completion_await(targets));
}

int window_flush(struct target *target, bool locally)
{
    struct window *window = target->window;

    if (!target->hold && window->epoch != EPOCH_LOCK_ALL)
        return sync_error(window, "rank %d is not locked\nA flush belongs between MPI_Win_lock and unlock.",
                          target->rank);
    return flush_targets(window, &(struct target_list){&target, 1, 1}, locally);
}

int window_flush_all(struct window *window, bool locally)
{
    if (window->epoch != EPOCH_LOCK && window->epoch != EPOCH_LOCK_ALL)
        return sync_error(window, "no rank is locked\nA flush belongs between MPI_Win_lock and unlock.");
    if (!window->has_short_flush) return flush_targets(window, &window->open, locally);
    window_sync(window);
    return MPI_SUCCESS;
}
