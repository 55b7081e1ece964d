#include "rma/epoch.h"

#include "base/error.h"
#include "rma/dialogue.h"

int epoch_check_none(const struct window *window)
{
    static const char *const openers[] = {[EPOCH_FENCE] = "MPI_Win_fence",
                                          [EPOCH_START] = "MPI_Win_start",
                                          [EPOCH_LOCK] = "MPI_Win_lock",
                                          [EPOCH_LOCK_ALL] = "MPI_Win_lock_all"};
    static const char *const closers[] = {[EPOCH_FENCE] = "MPI_Win_fence",
                                          [EPOCH_START] = "MPI_Win_complete",
                                          [EPOCH_LOCK] = "MPI_Win_unlock",
                                          [EPOCH_LOCK_ALL] = "MPI_Win_unlock_all"};

    if (window->epoch == EPOCH_NONE || (window->epoch == EPOCH_FENCE && !window->open.count)) return MPI_SUCCESS;
    return sync_error(window, "an %s is missing before this call: the epoch that %s began is still open",
                      closers[window->epoch], openers[window->epoch]);
}

int epoch_check_unexposed(const struct window *window)
{
    if (!window->exposed) return MPI_SUCCESS;
    return sync_error(window,
                      "an MPI_Win_wait is missing before this call: the epoch that MPI_Win_post began is still open");
}

void epoch_enlist(struct target *target)
{
    struct window *window = target->window;

    target->place = window->open.count;
    target_list_add(&window->open, target);
}

void epoch_dismiss(struct target *target)
{
    struct window *window = target->window;
    struct target *last = window->open.items[--window->open.count];

    last->place = target->place;
    window->open.items[last->place] = last;
    target->open_route = ROUTE_CLOSED;
    target->hold = HOLD_NONE;
}

/* Under MPI_Win_lock_all, or while another thread is taking the lock. */
static int admit_to_lock(struct target *target)
{
    struct waiter waiter = waiter_for(target, "the lock of a window");
    int err = MPI_SUCCESS;

    if (!target->hold) return lock_take(target, target->board ? HOLD_ASSUMED : target->window->hold_on_all);
    while (!err && !target->open_route) err = block_on(target->window, &waiter);
    return err;
}

int epoch_admit(struct target *target)
{
    switch (target->window->epoch) {
    case EPOCH_FENCE:
        epoch_enlist(target);
        target->open_route = target->route;
        return MPI_SUCCESS;
    case EPOCH_LOCK_ALL: return admit_to_lock(target);
    case EPOCH_LOCK:
        if (target->hold) return admit_to_lock(target);
        return sync_error(target->window, "rank %d is not locked\nCall MPI_Win_lock on it first.", target->rank);
    case EPOCH_START:
        return sync_error(target->window, "rank %d is not in the group that MPI_Win_start was given", target->rank);
    default:
        return sync_error(target->window, "no access epoch is open on the window\n"
                                          "Begin one with MPI_Win_fence, MPI_Win_start or MPI_Win_lock.");
    }
}

static int take_error(int *kept)
{
    int err = *kept;

    *kept = MPI_SUCCESS;
    return err;
}

void completion_prove_writes(struct target *target)
{
    if (target->unread_writes && device_writes_need_a_read(target->lane))
        device_read(target->lane, target->process, &target->proof, 1, target->remote, &target->transfers);
    target->unread_writes = false;
}

/* The device fails the transfers of a lost process, so this needs no other way out. */
void await_tally(const struct target *target, const struct tally *tally, int64_t most)
{
    struct waiter waiter = waiter_for(target, "the completion of one-sided operations");

    while (tally->pending > most) device_block(&waiter);
}

int completion_await_transfers(struct target *target)
{
    if (target->transfers.pending) await_tally(target, &target->transfers, 0);
    return take_error(&target->transfers.error);
}

void completion_confirm_messages(struct target *target)
{
    if (target->writes_ahead || (target->dialogue && target->dialogue->unconfirmed))
        dialogue_ask(target, COMMAND_FLUSH, 0, NULL, &(struct question){0});
    target->writes_ahead = false;
    dialogue_send(target);
}

int completion_await_answers(struct target *target)
{
    int err = target->dialogue ? dialogue_await_answers(target) : MPI_SUCCESS;

    if (target->dialogue) err = first_error(take_error(&target->dialogue->error), err);
    return unlikely(target->window->loss) ? first_error(err, window_rank_lost(target->window, target->rank)) : err;
}

/* Other threads may dismiss targets during a wait. That moves the last one down, so going downwards skips none. */
static int next_below(int index, const struct target_list *targets)
{
    return MIN(index, targets->count) - 1;
}

int completion_await(const struct target_list *targets)
{
    int err = MPI_SUCCESS;

    for (int i = targets->count - 1; i >= 0; i = next_below(i, targets)) {
        struct target *target = targets->items[i];

        err = first_error(err, completion_await_transfers(target));
        err = first_error(err, completion_await_answers(target));
    }
    return err;
}

int completion_begin(const struct target_list *targets)
{
    int err = MPI_SUCCESS;

    for (int i = targets->count - 1; i >= 0; i = next_below(i, targets)) {
        struct target *target = targets->items[i];

        completion_prove_writes(target);
        if (target->writes_ahead) err = first_error(err, completion_await_transfers(target));
        completion_confirm_messages(target);
    }
    return err;
}
