/* Locks and flushes. */
#include "base/error.h"
#include "base/memory.h"
#include "rma/dialogue.h"
#include "rma/epoch.h"

/* Where all is shared memory no operation waits for this rank to poll, so it polls only for the rest of the program. */
enum { CALLS_BETWEEN_POLLS = 64 };

NOINLINE void window_poll(struct window *window)
{
    window->calls_until_poll = window->all_mapped ? CALLS_BETWEEN_POLLS : 1;
    device_test();
}

struct claim {
    struct list link;
    struct target *origin;
    struct ticket ticket;
};

static void drop_claim(struct window *window)
{
    free(CONTAINER_OF(list_pop(&window->claims), struct claim, link));
    window->self->board->lock.waiting--;
}

/* A rank of this node releases the lock without a word, so this stays in the progress loop while any claim waits. */
static bool grant_claims(struct task *task)
{
    struct window *window = CONTAINER_OF(task, struct window, grant_claims);
    bool granted = false;

    for (; !list_is_empty(&window->claims); granted = true) {
        struct claim *claim = CONTAINER_OF(window->claims.next, struct claim, link);

        if (!ticket_is_served(&window->self->board->lock, claim->ticket)) {
            device_defer(task);
            break;
        }
        dialogue_say(claim->origin, COMMAND_GRANT, 0, NULL);
        dialogue_send(claim->origin);
        drop_claim(window);
    }
    return granted;
}

void lock_claim_for(struct target *origin, bool exclusive)
{
    struct window *window = origin->window;
    struct ticket_lock *lock = &window->self->board->lock;
    struct claim *claim = NEW(struct claim);

    lock->waiting++;
    claim->origin = origin;
    claim->ticket = ticket_draw(lock, exclusive);
    list_append(&window->claims, &claim->link);
    window->grant_claims.run = grant_claims;
    grant_claims(&window->grant_claims);
}

void lock_drop_claims(struct window *window)
{
    while (!list_is_empty(&window->claims)) drop_claim(window);
    device_undefer(&window->grant_claims);
}

static void release_on_board(struct target *target, bool exclusive)
{
    struct window *window = target->window;

    ticket_return(&target->board->lock, exclusive);
    if (likely(!target->board->lock.waiting)) return;
    if (target == window->self) grant_claims(&window->grant_claims);
    for (int rank = 0; rank < window->size; rank++)
        if (window->targets[rank].board) device_wake(window->targets[rank].process);
}

void lock_release_for(struct target *origin, bool exclusive)
{
    release_on_board(origin->window->self, exclusive);
}

static int acquire_on_board(struct target *target, bool exclusive, struct waiter *waiter)
{
    struct ticket_lock *lock = &target->board->lock;
    struct ticket ticket = ticket_draw(lock, exclusive);
    int err = MPI_SUCCESS;

    if (likely(ticket_is_served(lock, ticket))) return MPI_SUCCESS;
    lock->waiting++;
    while (!err && !ticket_is_served(lock, ticket)) err = block_on(target, waiter);
    lock->waiting--;
    return err;
}

static int acquire_by_message(struct target *target, bool exclusive, struct waiter *waiter)
{
    int err = MPI_SUCCESS;

    target->granted = false;
    dialogue_say(target, COMMAND_LOCK, exclusive, NULL);
    dialogue_send(target);
    while (!err && !target->granted) err = block_on(target, waiter);
    return err;
}

int lock_take(struct target *target, enum hold hold)
{
    bool exclusive = hold == HOLD_EXCLUSIVE;
    struct waiter waiter =
        waiter_for(target, exclusive ? "an exclusive lock on the window" : "a shared lock on the window");
    int err = MPI_SUCCESS;

    target->hold = hold;
    epoch_enlist(target);
    if (hold != HOLD_ASSUMED)
        err = target->board ? acquire_on_board(target, exclusive, &waiter)
                            : acquire_by_message(target, exclusive, &waiter);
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
    if (!target->board && target->hold != HOLD_ASSUMED)
        dialogue_say(target, COMMAND_UNLOCK, target->hold == HOLD_EXCLUSIVE, NULL);
    completion_confirm_messages(target);
    return err;
}

static int end_release(struct target *target)
{
    int err = completion_await_answers(target);

    if (target->board && target->hold != HOLD_ASSUMED) release_on_board(target, target->hold == HOLD_EXCLUSIVE);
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
    if (!window->open_count) window->epoch = EPOCH_NONE;
}

int window_lock(struct target *target, enum hold hold)
{
    struct window *window = target->window;
    int err = window->epoch == EPOCH_LOCK ? MPI_SUCCESS : begin_passive_epoch(window, EPOCH_LOCK);

    if (err) return err;
    if (target->hold)
        return error_new(MPI_ERR_RMA_SYNC, "rank %d is locked already\nCall MPI_Win_unlock on it first.", target->rank);
    err = lock_take(target, hold);
    end_epoch_if_unlocked(window);
    return err;
}

int window_unlock(struct target *target)
{
    struct window *window = target->window;

    if (window->epoch != EPOCH_LOCK || !target->hold)
        return error_new(MPI_ERR_RMA_SYNC, "rank %d was not locked with MPI_Win_lock", target->rank);

    int err = begin_release(target);
    err = first_error(err, end_release(target));
    end_epoch_if_unlocked(window);
    window_sync(window);
    return err;
}

/* The ranks of this node are locked at once, since the program may load and store there. Each of the others is locked
 * by the first operation to it, so that the cost follows the targets in use and not the size of the window. */
int window_lock_all(struct window *window, enum hold hold)
{
    int err = begin_passive_epoch(window, EPOCH_LOCK_ALL);

    for (int rank = 0; !err && rank < window->size; rank++) {
        if (!window->targets[rank].board) continue;
        err = lock_take(&window->targets[rank], hold);
        if (err) window_unlock_all(window);
    }
    return err;
}

int window_unlock_all(struct window *window)
{
    int err = MPI_SUCCESS;

    if (window->epoch != EPOCH_LOCK_ALL)
        return error_new(MPI_ERR_RMA_SYNC, "the window was not locked with MPI_Win_lock_all");

    for (int i = 0; i < window->open_count; i++) completion_prove_writes(window->open[i]);
    for (int i = 0; i < window->open_count; i++) err = first_error(err, begin_release(window->open[i]));
    while (window->open_count) err = first_error(err, end_release(window->open[window->open_count - 1]));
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
static int flush_targets(struct window *window, struct target *const *targets, const int *count, bool locally)
{
    bool waits = false;
    int err = locally ? MPI_SUCCESS : completion_begin(targets, count);

    for (int i = 0; i < *count && !waits; i++) waits = is_busy(targets[i]);
    if (!waits) window_sync(window);
    return first_error(err, completion_await(targets, count));
}

int window_flush(struct target *target, bool locally)
{
    struct window *window = target->window;
    static const int one = 1;

    if (!target->hold && window->epoch != EPOCH_LOCK_ALL)
        return error_new(MPI_ERR_RMA_SYNC, "rank %d is not locked\nA flush belongs between MPI_Win_lock and unlock.",
                         target->rank);
    return flush_targets(window, &target, &one, locally);
}

int window_flush_all(struct window *window, bool locally)
{
    if (window->epoch != EPOCH_LOCK && window->epoch != EPOCH_LOCK_ALL)
        return error_new(MPI_ERR_RMA_SYNC, "no rank is locked\nA flush belongs between MPI_Win_lock and unlock.");
    if (!window->all_mapped) return flush_targets(window, window->open, &window->open_count, locally);
    window_sync(window);
    return MPI_SUCCESS;
}
