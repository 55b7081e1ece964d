#include "rma/lock.h"

#include "base/clock.h"
#include "base/error.h"
#include "rma/dialogue.h"
#include "rma/epoch.h"

#define LEAST_PATIENCE MILLISECOND
#define MOST_PATIENCE SECOND
#define SWEEP_INTERVAL MILLISECOND

enum { WAITER_BITS = 64 * WAITER_WORDS };

/* Seats beyond the last bit have none of their own, and rely on their naps being short. */
static void count_waiting(struct window *window, int change)
{
    int seat = window->self->seat;
    bool was_waiting = window->locks.waiting;

    window->locks.waiting += change;
    window->self->board->awaited_turn = 0;
    if (seat < WAITER_BITS && was_waiting != (window->locks.waiting > 0))
        window->segment.lobby->waiters[seat / 64] ^= UINT64_C(1) << seat % 64;
}

/* Where this is the rank's only claim, it may sleep through the releases before its turn. */
static void post_turn(struct window *window, const struct claim *claim)
{
    uint64_t turn = window->locks.waiting == 1 ? claim_turn(&window->segment, claim) : 0;

    if (window->self->board->awaited_turn != turn) window->self->board->awaited_turn = turn;
}

static NOINLINE void wake_waiters(struct window *window)
{
    const struct segment *segment = &window->segment;

    for (int word = 0; word < WAITER_WORDS; word++) {
        for (uint64_t bits = segment->lobby->waiters[word]; bits; bits &= bits - 1) {
            const struct board *board = board_at(segment, 64 * word + __builtin_ctzll(bits));

            if (turn_has_come(segment, board->awaited_turn))
                device_wake(window->comm->lane, window_process(window, board->rank));
        }
    }
}

/* ---- The dead ---- */

/* A lock only counts its holders, so each shows on its own board what it holds. */
static atomic_bool *mark_for(const struct target *target)
{
    return &target->window->self->board->with[target->seat].has_locked;
}

static ALWAYS_INLINE bool try_with_mark(struct window *window, struct claim *claim, atomic_bool *mark)
{
    atomic_store_explicit(mark, true, memory_order_relaxed);
    if (likely(claim_try(&window->segment, claim))) return true;
    atomic_store_explicit(mark, false, memory_order_release);
    return false;
}

static bool is_dead(const struct window *window, const struct board *board)
{
    return device_lost(window->comm->lane, window_process(window, board->rank));
}

/* For a claim that has just been refused, in a broken window. */
static bool waits_for_the_dead(const struct window *window, const struct claim *claim)
{
    const struct segment *segment = &window->segment;
    const struct board *board = claim->board ? claim->board : find_exclusive_holding(segment);

    if (!board) return false;
    for (int seat = 0; seat < segment->seats; seat++) {
        const struct board *holder = board_at(segment, seat);

        if (is_dead(window, holder) &&
            (holder->with[seat_of(segment, board)].has_locked || (claim->exclusive && holder->has_locked_all)))
            return true;
    }
    return board->lock_is_stuck;
}

static int refuse_lock(struct window *window, int rank)
{
    return window_break(window,
                        error_new(MPI_ERR_PROC_ABORTED, "a rank that has died holds the lock of rank %d", rank));
}

/* ---- As the origin ---- */

/* A rank that overtakes becomes more patient, until it outlasts the holders that keep the head of the line waiting.
 * So a stream of shared locks cannot starve an exclusive one. */
static void adapt_patience(struct window *window, bool has_overtaken)
{
    int64_t patience = MAX(window->locks.patience, LEAST_PATIENCE);

    window->locks.patience = has_overtaken ? MIN(4 * patience, MOST_PATIENCE) : patience / 2;
}

static int64_t end_of_patience(const struct window *window)
{
    return clock_now() + MAX(window->locks.patience, LEAST_PATIENCE);
}

/* Until a claim insists, time alone may end its wait. So its waiter has no communicator, and proves no deadlock. */
static struct waiter patient_waiter(bool exclusive, int rank)
{
    return (struct waiter){.purpose = exclusive ? "an exclusive lock on the window" : "a shared lock on the window",
                           .rank = rank};
}

static NOINLINE int await_claim(struct window *window, struct claim *claim, atomic_bool *mark)
{
    struct waiter waiter = patient_waiter(claim->exclusive, window->rank);
    int64_t deadline = end_of_patience(window);
    int err = MPI_SUCCESS;

    count_waiting(window, 1);
    while (!err && !try_with_mark(window, claim, mark)) {
        const struct board *board = claim->board ? claim->board : find_exclusive_holding(&window->segment);

        if (board) waiter.rank = board->rank;
        if (claim->insists) waiter.comm = window->comm;
        claim->insists = claim->insists || clock_now() >= deadline;
        post_turn(window, claim);
        err = claim->skips_lines && waits_for_the_dead(window, claim) ? refuse_lock(window, waiter.rank)
                                                                      : block_on(window, &waiter);
        claim->skips_lines = window->loss;
    }
    if (err) claim_abandon(&window->segment, claim);
    count_waiting(window, -1);
    if (err || !claim->exclusive) wake_waiters(window); /* the next in line may share it */
    adapt_patience(window, claim->has_overtaken);
    return err;
}

static ALWAYS_INLINE int acquire_on_node(struct window *window, struct board *board, bool exclusive, atomic_bool *mark)
{
    struct claim claim = {.board = board, .exclusive = exclusive};

    return likely(try_with_mark(window, &claim, mark)) ? MPI_SUCCESS : await_claim(window, &claim, mark);
}

static NOINLINE int acquire_by_message(struct target *target, bool exclusive)
{
    struct window *window = target->window;
    struct waiter waiter = patient_waiter(exclusive, target->rank);
    int err = MPI_SUCCESS;

    target->grant = GRANT_AWAITED;
    dialogue_say(target, COMMAND_LOCK, exclusive, NULL);
    dialogue_send(target);
    for (int64_t deadline = end_of_patience(window); !err && target->grant == GRANT_AWAITED;) {
        if (!waiter.comm && clock_now() >= deadline) {
            dialogue_say(target, COMMAND_INSIST, 0, NULL);
            dialogue_send(target);
            waiter.comm = window->comm;
        }
        err = block_on(window, &waiter);
    }
    adapt_patience(window, target->grant == GRANT_OUT_OF_TURN);
    return target->grant == GRANT_DENIED ? refuse_lock(window, target->rank) : err;
}

int lock_acquire_target(struct target *target, bool exclusive)
{
    if (!target->board) return acquire_by_message(target, exclusive);
    return acquire_on_node(target->window, target->board, exclusive, mark_for(target));
}

int lock_acquire_node(struct window *window)
{
    return acquire_on_node(window, NULL, false, &window->self->board->has_locked_all);
}

/* ---- As the target ---- */

static void end_claim(struct target *origin)
{
    list_remove(&origin->claiming);
    origin->standing = STANDING_NONE;
    count_waiting(origin->window, -1);
}

/* Says whether the claim is settled, one way or the other. */
static bool try_to_grant(struct list *link)
{
    struct target *origin = CONTAINER_OF(link, struct target, claiming);
    struct window *window = origin->window;

    origin->claim.skips_lines = window->loss;

    bool is_taken = claim_try(&window->segment, &origin->claim);
    if (!is_taken && !(window->loss && waits_for_the_dead(window, &origin->claim))) return false;
    end_claim(origin);
    if (is_taken) origin->standing = STANDING_HOLDS;
    dialogue_say(origin, is_taken ? COMMAND_GRANT : COMMAND_DENY, origin->claim.has_overtaken, NULL);
    dialogue_send(origin);
    return true;
}

/* A rank of this node releases the lock without a word, so this stays in the progress loop while any claim waits.
 * Those behind the first can only get the lock by insisting, and are tried less often. */
static bool grant_claims(struct task *task)
{
    struct window *window = CONTAINER_OF(task, struct window, locks.granting);
    struct list *claims = &window->locks.claims;
    bool granted = false;

    while (!list_is_empty(claims) && try_to_grant(claims->next)) granted = true;
    if (!list_is_empty(claims) && clock_now() >= window->locks.next_sweep) {
        list_for_each_safe(link, claims) granted |= try_to_grant(link);
        window->locks.next_sweep = clock_now() + SWEEP_INTERVAL;
    }
    if (granted) wake_waiters(window);
    if (!list_is_empty(claims)) device_defer(task);
    return granted;
}

void lock_claim_for(struct target *origin, bool exclusive)
{
    struct window *window = origin->window;

    if (origin->standing != STANDING_NONE || device_lost(origin->lane, origin->process)) return;
    origin->standing = STANDING_CLAIMS;
    origin->claim = (struct claim){.board = window->self->board, .exclusive = exclusive};
    list_append(&window->locks.claims, &origin->claiming);
    count_waiting(window, 1);
    if (try_to_grant(&origin->claiming)) return;
    window->locks.granting.run = grant_claims;
    window->locks.granting.lane = window->comm->lane;
    device_defer(&window->locks.granting);
}

void lock_insist_for(struct target *origin)
{
    if (origin->standing != STANDING_CLAIMS) return;
    origin->claim.insists = true;
    try_to_grant(&origin->claiming);
}

static void drop_claim(struct target *origin)
{
    claim_abandon(&origin->window->segment, &origin->claim);
    end_claim(origin);
}

void lock_mourn(struct target *origin)
{
    if (origin->standing == STANDING_CLAIMS) drop_claim(origin);
    if (origin->standing == STANDING_HOLDS) origin->window->self->board->lock_is_stuck = true;
}

void lock_drop_claims(struct window *window)
{
    list_for_each_safe(link, &window->locks.claims) drop_claim(CONTAINER_OF(link, struct target, claiming));
    device_undefer(&window->locks.granting);
}

/* ---- Releasing ---- */

static ALWAYS_INLINE void release_on_node(struct window *window, struct board *board, bool exclusive)
{
    if (likely(!claim_release(&window->segment, board, exclusive))) return;
    grant_claims(&window->locks.granting);
    wake_waiters(window);
}

void lock_release_target(struct target *target, bool exclusive)
{
    release_on_node(target->window, target->board, exclusive);
    atomic_store_explicit(mark_for(target), false, memory_order_release);
}

void lock_release_node(struct window *window)
{
    release_on_node(window, NULL, false);
    atomic_store_explicit(&window->self->board->has_locked_all, false, memory_order_release);
}

void lock_release_for(struct target *origin)
{
    if (origin->standing != STANDING_HOLDS) return;
    origin->standing = STANDING_NONE;
    release_on_node(origin->window, origin->claim.board, origin->claim.exclusive);
}
