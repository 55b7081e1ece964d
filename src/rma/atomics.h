/* Accumulates on a window that is all shared memory.
 *
 * A few aligned words are updated with the processor's atomics, by any number of ranks at once. Anything longer,
 * wider or scattered is a bulk update, which uses the vectorised kernels and must have the target to itself. So a rank
 * shows on its own board which target it is updating words of, and a bulk updater, having marked the target's board,
 * waits until no rank shows that target. Word updates thus write no shared line but the word's own. */
#pragma once

#include "rma/operation.h"

/* Does any accumulate. `place` is the target buffer at its address in this process. */
int atomics_perform(const struct operation *operation, const struct buffer *place);

static inline bool atomics_fit(uintptr_t address, const struct datatype *element)
{
    uintptr_t size = element->size;

    return element->dense && size - 1 < 8 && !((address | size) & (size - 1));
}

/* False while a bulk update is under way. */
static inline bool atomics_begin_words(struct target *target)
{
    atomic_int *shown = &target->window->self->board->word_target;

    atomic_exchange(shown, target->rank + 1);
    if (likely(!target->board->bulk_updater)) return true;
    atomic_store_explicit(shown, 0, memory_order_release);
    return false;
}

static inline void atomics_end_words(struct target *target)
{
    atomic_store_explicit(&target->window->self->board->word_target, 0, memory_order_release);
}

#define DEFINE_WORD_UPDATE(name, word_type)                                                                     \
    static ALWAYS_INLINE void name(const struct update *update, _Atomic word_type *word, const void *source,    \
                                   void *result)                                                                \
    {                                                                                                           \
        word_type operand = 0, old;                                                                             \
                                                                                                                \
        if (update->op != MPI_NO_OP) memcpy(&operand, source, sizeof operand);                                  \
        if (update->op == MPI_SUM && element_family(update->element) == FAMILY_INTEGER) {                       \
            old = atomic_fetch_add(word, operand);                                                              \
        } else if (update->op == MPI_NO_OP) {                                                                   \
            old = *word;                                                                                        \
        } else if (update->op == MPI_REPLACE) {                                                                 \
            old = atomic_exchange(word, operand);                                                               \
        } else if (update->op == MPI_OP_NULL) {                                                                 \
            memcpy(&old, update->compare, sizeof old);                                                          \
            atomic_compare_exchange_strong(word, &old, operand);                                                \
        } else {                                                                                                \
            word_type new;                                                                                      \
            old = *word;                                                                                        \
            do {                                                                                                \
                op_combine_packed(update->op, update->element, source, (char *)&old, (char *)&new, sizeof new); \
            } while (!atomic_compare_exchange_weak(word, &old, new));                                           \
        }                                                                                                       \
        if (result) memcpy(result, &old, sizeof old);                                                           \
    }

DEFINE_WORD_UPDATE(update_8_bits, uint8_t)
DEFINE_WORD_UPDATE(update_16_bits, uint16_t)
DEFINE_WORD_UPDATE(update_32_bits, uint32_t)
DEFINE_WORD_UPDATE(update_64_bits, uint64_t)

/* `result` may be NULL. */
static ALWAYS_INLINE void atomics_update_word(const struct update *update, void *word, const void *source, void *result)
{
    switch (update->element->size) {
    case 8: update_64_bits(update, word, source, result); break;
    case 4: update_32_bits(update, word, source, result); break;
    case 2: update_16_bits(update, word, source, result); break;
    default: update_8_bits(update, word, source, result); break;
    }
}

/* Updates one element if nothing stands in the way, and otherwise leaves everything to window_perform. */
static ALWAYS_INLINE bool window_try_update(struct window *window, int rank, MPI_Aint displacement,
                                            const struct update *update, const void *source, void *result)
{
    MPI_Aint offset;
    struct target *target = window_reach(window, rank, displacement, update->element->size, &offset);

    if (!target || !window->all_mapped || !target->open_route) return false;
    if (!atomics_fit(target->base + offset, update->element) || !atomics_begin_words(target)) return false;
    atomics_update_word(update, (void *)(target->base + offset), source, result);
    atomics_end_words(target);
    return true;
}
