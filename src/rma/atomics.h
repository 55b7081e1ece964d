/* Accumulates on targets that are shared memory.
 *
 * A few aligned words are updated with the processor's atomics, by any number of ranks at once. Anything longer,
 * wider or scattered is a bulk update, which uses the vectorised kernels and must have the target to itself. So a rank
 * shows on its own board which target it is updating words of, and a bulk updater, having marked the target's board,
 * waits until no rank shows that target. Word updates thus write no shared line but the word's own.
 *
 * The accumulates of other nodes come as messages, which the target carries out as a bulk update of its own memory.
 *
 * A rank that dies in a bulk update may leave an element half written. Its mark stays, and spoils the target for all
 * later accumulates. One that dies among word updates leaves each word whole. */
#pragma once

#include "rma/operation.h"

/* Does any accumulate. `place` is the target buffer at its address in this process. */
int atomics_perform(const struct operation *operation, const struct buffer *place);

/* Brackets the bulk update that messages make. It is for a notice handler, and may fail for now. */
bool atomics_try_to_begin_serving(struct window *window);
void atomics_end_bulk(struct target *target);

/* Of this rank's memory. */
static inline bool atomics_are_spoilt(const struct window *window)
{
    int holder = unlikely(window->loss) ? window->self->board->bulk_updater : 0;

    return holder && device_lost(window->comm->lane, window_process(window, holder - 1));
}

COLD int atomics_describe_spoilt(const struct target *target);

/* Whether this rank's neighbours update its memory themselves, beside those who send messages. */
static inline bool atomics_are_shared_with_messages(const struct window *window)
{
    return window->atomics == ATOMICS_PROCESSOR && !window->all_mapped;
}

static inline bool atomics_fit(uintptr_t address, const struct datatype *element)
{
    uintptr_t size = element->size;

    return element->dense && size - 1 < 8 && !((address | size) & (size - 1));
}

static inline void atomics_end_words(struct window *window)
{
    atomic_store_explicit(window->word_target, 0, memory_order_release);
}

/* False while a bulk update is under way. */
static inline bool atomics_begin_words(struct window *window, struct target *target)
{
    atomic_exchange(window->word_target, target->rank + 1);
    if (likely(!target->board->bulk_updater)) return true;
    atomics_end_words(window);
    return false;
}

/* Whether the update is one instruction. That also makes it a sound one. */
static ALWAYS_INLINE bool atomics_have_instruction(const struct update *update)
{
    if (likely(update->op == MPI_SUM)) return element_family(update->element) == FAMILY_INTEGER;
    if (update->op == MPI_OP_NULL) return update->compare && can_be_swapped(update->element);
    return update->op == MPI_NO_OP || update->op == MPI_REPLACE;
}

#define DEFINE_WORD_UPDATE(name, word_type)                                                                  \
    static ALWAYS_INLINE void name(const struct update *update, _Atomic word_type *word, const void *source, \
                                   void *result)                                                             \
    {                                                                                                        \
        word_type operand = 0, old;                                                                          \
                                                                                                             \
        if (update->op != MPI_NO_OP) memcpy(&operand, source, sizeof operand);                               \
        if (likely(update->op == MPI_SUM)) {                                                                 \
            old = atomic_fetch_add(word, operand);                                                           \
        } else if (update->op == MPI_NO_OP) {                                                                \
            old = *word;                                                                                     \
        } else if (update->op == MPI_REPLACE) {                                                              \
            old = atomic_exchange(word, operand);                                                            \
        } else {                                                                                             \
            memcpy(&old, update->compare, sizeof old);                                                       \
            atomic_compare_exchange_strong(word, &old, operand);                                             \
        }                                                                                                    \
        if (result) memcpy(result, &old, sizeof old);                                                        \
    }

DEFINE_WORD_UPDATE(update_8_bits, uint8_t)
DEFINE_WORD_UPDATE(update_16_bits, uint16_t)
DEFINE_WORD_UPDATE(update_32_bits, uint32_t)
DEFINE_WORD_UPDATE(update_64_bits, uint64_t)

/* For an update that is one instruction. `result` may be NULL. */
static ALWAYS_INLINE void atomics_update_word(const struct update *update, void *word, const void *source, void *result)
{
    MPI_Count size = update->element->size;

    if (likely(size == 8))
        update_64_bits(update, word, source, result);
    else if (likely(size == 4))
        update_32_bits(update, word, source, result);
    else if (size == 2)
        update_16_bits(update, word, source, result);
    else
        update_8_bits(update, word, source, result);
}

/* Does an update that is one instruction, unless something stands in the way that window_perform must see to. */
static ALWAYS_INLINE bool window_try_update(struct window *window, int rank, MPI_Aint displacement,
                                            const struct update *update, const void *source, void *result)
{
    MPI_Aint offset;
    struct target *target = window_reach(window, rank, displacement, update->element->size, &offset);

    if (unlikely(!target || window->atomics != ATOMICS_PROCESSOR || target->open_route != ROUTE_MAPPED)) return false;
    if (unlikely(!atomics_fit(target->base + offset, update->element) || !atomics_begin_words(window, target)))
        return false;
    atomics_update_word(update, (void *)(target->base + offset), source, result);
    atomics_end_words(window);
    return true;
}
