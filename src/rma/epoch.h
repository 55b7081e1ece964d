/* Synchronisation: which targets an epoch admits operations to, and how those are brought to completion. */
#pragma once

#include "rma/loss.h"

/* ---- What all kinds of epoch share (epoch.c) ---- */

/* MPI_ERR_RMA_SYNC if an access epoch is open, or for the second an exposure epoch. */
int epoch_check_none(const struct window *window);
int epoch_check_unexposed(const struct window *window);

/* Runs before the first operation to a target that is not open yet, and opens it if the epoch covers it. */
int epoch_admit(struct target *target);

/* Add a target to the window's `open`, and remove it. Adding it does not open its route. */
void epoch_enlist(struct target *target);
void epoch_dismiss(struct target *target);

/* The steps of completion. Each gives the first error of the operations that it waited for. */
void completion_prove_writes(struct target *target); /* starts the read that some providers need behind writes */
int completion_await_transfers(struct target *target);
void completion_confirm_messages(struct target *target); /* asks for a flush, unless a question is behind them all */
int completion_await_answers(struct target *target);

/* The same steps for many targets. Waiting alone completes operations here; after beginning, it completes them there
 * too, and the round trips to all targets overlap. */
int completion_begin(const struct target_list *targets);
int completion_await(const struct target_list *targets);

/* Waits until no more than `most` of a tally's transfers to the target are under way. */
void await_tally(const struct target *target, const struct tally *tally, int64_t most);

static inline int first_error(int earlier, int later)
{
    return earlier ? earlier : later;
}

static inline struct waiter waiter_for(const struct target *target, const char *purpose)
{
    return (struct waiter){.purpose = purpose, .comm = target->window->comm, .rank = target->rank};
}

/* One turn of a wait for the waiter's rank. Fails if that is lost, so callers look at their condition first. */
static inline int block_on(struct window *window, struct waiter *waiter)
{
    int err = window_rank_lost(window, waiter->rank);

    if (likely(!err)) device_block(waiter);
    return err;
}

/* ---- Active targets (active.c) ---- */

int window_barrier(struct window *window);
int window_check_fence(const struct window *window, int assertions); /* what the fence begins with */
int window_fence(struct window *window, int assertions);
int window_post(struct window *window, const struct group *group, int assertions);
int window_start(struct window *window, const struct group *group, int assertions);
int window_complete(struct window *window);
int window_wait(struct window *window);
int window_test(struct window *window, int *done);

/* Where an origin's completions of epochs on this rank show. */
static inline struct signals *signals_from_origin(struct target *origin)
{
    return origin->board ? &origin->window->self->board->with[origin->seat].signals : &origin->heard;
}

/* ---- Passive targets (passive.c) ---- */

int window_lock(struct target *target, enum hold hold);
int window_unlock(struct target *target);
int window_lock_all(struct window *window, enum hold hold);
int window_unlock_all(struct window *window);
int window_flush(struct target *target, bool locally);
int window_flush_all(struct window *window, bool locally);

/* Takes the lock and opens the target. */
int lock_take(struct target *target, enum hold hold);

void window_poll(struct window *window);

/* Orders loads and stores. Programs spin on the calls that end in this, so now and then it lets others get on. */
static inline void window_sync(struct window *window)
{
    memory_fence();
    if (unlikely(!--window->calls_until_poll)) window_poll(window);
}

/* All of a flush where operations are complete when they return. False, having done nothing, in any other case. */
static ALWAYS_INLINE bool window_try_flush(struct window *window, int rank)
{
    if (unlikely(!window->has_short_flush)) return false;

    struct target *target = window_recent_target(window, rank);
    if (unlikely(!target || !target->hold) && (window->epoch != EPOCH_LOCK_ALL || rank < 0 || rank >= window->size))
        return false;
    window_sync(window);
    return true;
}
