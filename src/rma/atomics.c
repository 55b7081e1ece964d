#include "rma/atomics.h"

#include "base/clock.h"
#include "base/error.h"
#include "rma/epoch.h"

#include <sched.h>

/* Longer than the scheduler leaves out a rank that it has interrupted. */
#define LONGEST_WORD_UPDATE (50 * MILLISECOND)

static int block_on_updater(struct window *window, int rank, struct waiter *waiter)
{
    waiter->purpose = "the end of an accumulate";
    waiter->comm = window->comm;
    waiter->rank = rank;
    return block_on(window, waiter);
}

static int await_bulk_updater(struct target *target)
{
    struct waiter waiter = {0};
    int err = MPI_SUCCESS, updater;

    while (!err && (updater = target->board->bulk_updater))
        err = block_on_updater(target->window, updater - 1, &waiter);
    return err ? atomics_describe_spoilt(target) : MPI_SUCCESS;
}

int atomics_describe_spoilt(const struct target *target)
{
    return error_new(MPI_ERR_PROC_ABORTED, "a rank has died in the middle of an accumulate on rank %d", target->rank);
}

static bool updates_words_of(const struct target *target, int seat)
{
    const struct window *window = target->window;
    const struct board *board = board_at(&window->segment, seat);

    return board->word_target == target->rank + 1 && !device_lost(target->lane, window_process(window, board->rank));
}

static void await_word_updaters(struct target *target)
{
    struct window *window = target->window;
    struct waiter waiter = {0};

    for (int seat = 0; seat < window->segment.seats; seat++)
        while (updates_words_of(target, seat)) block_on_updater(window, rank_at(&window->segment, seat), &waiter);
}

void atomics_end_bulk(struct target *target)
{
    atomic_store_explicit(&target->board->bulk_updater, 0, memory_order_release);
}

/* A word update waits for nothing, so this may wait for one without polling. It may not keep the board marked until
 * the next poll, which might be long in coming. */
bool atomics_try_to_begin_serving(struct window *window)
{
    struct target *self = window->self;
    int64_t deadline = 0;

    if (!atomic_compare_exchange_strong(&self->board->bulk_updater, &(int){0}, window->rank + 1)) return false;
    for (int seat = 0; seat < window->segment.seats; seat++) {
        while (updates_words_of(self, seat)) {
            if (!deadline) deadline = clock_now() + LONGEST_WORD_UPDATE;
            if (clock_now() > deadline) {
                atomics_end_bulk(self);
                return false;
            }
            sched_yield();
        }
    }
    return true;
}

static int update_in_bulk(const struct operation *operation, const struct buffer *place)
{
    struct target *target = operation->target;
    int err = MPI_SUCCESS;

    while (!atomic_compare_exchange_strong(&target->board->bulk_updater, &(int){0}, target->window->rank + 1))
        if ((err = await_bulk_updater(target))) return err;
    await_word_updaters(target);
    operation_apply(operation, place);
    atomics_end_bulk(target);
    return MPI_SUCCESS;
}

static void update_word(const struct update *update, void *word, const void *source, void *result)
{
    if (atomics_have_instruction(update)) {
        atomics_update_word(update, word, source, result);
        return;
    }

    /* These hold a word of any size in their first bytes. A swap that fails shows what to try next. */
    uint64_t seen = 0, expected, combined;
    size_t size = update->element->size;
    atomics_update_word(&(struct update){MPI_NO_OP, update->element, NULL}, word, NULL, &seen);
    do {
        expected = seen;
        op_combine_packed(update->op, update->element, source, (char *)&expected, (char *)&combined, size);
        atomics_update_word(&(struct update){MPI_OP_NULL, update->element, &expected}, word, &combined, &seen);
    } while (seen != expected);
    if (result) memcpy(result, &seen, size);
}

static int update_words(const struct operation *operation, const struct buffer *place)
{
    const struct buffer *source = &operation->source, *result = &operation->result;
    struct window *window = operation->target->window;
    int err;

    while (!atomics_begin_words(window, operation->target))
        if ((err = await_bulk_updater(operation->target))) return err;
    for (MPI_Count at = 0; at < operation->bytes; at += operation->update.element->size)
        update_word(&operation->update, buffer_start(place) + at, source->type ? buffer_start(source) + at : NULL,
                    result->type ? buffer_start(result) + at : NULL);
    atomics_end_words(window);
    return MPI_SUCCESS;
}

int atomics_perform(const struct operation *operation, const struct buffer *place)
{
    const struct datatype *element = operation->update.element;

    /* A bulk update reads a line of each seat, which costs about as much as an atomic. */
    bool few = operation->bytes <= operation->target->window->segment.seats * element->size;

    if (few && buffer_is_one_run(place) && operation_is_contiguous_here(operation) &&
        atomics_fit((uintptr_t)buffer_start(place), element))
        return update_words(operation, place);
    return update_in_bulk(operation, place);
}
