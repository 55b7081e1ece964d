/* Finding targets, and making them on first use.
 *
 * A neighbour is described on its board. For any other rank there is the directory, of which a node has one copy: the
 * sizes and units unless they are all the same, and the remote addresses. A window may do without the addresses. Then
 * the first operations to a target go as messages, and with them the question for its key. */
#pragma once

#include "rma/window.h"

/* Fibonacci hashing gives 144 ranks in a row a place each, and scatters the strides of a grid. */
static ALWAYS_INLINE struct target **recent_place(struct window *window, int rank)
{
    return &window->recent[(uint32_t)rank * 0x9e3779b9U >> (32 - RECENT_TARGET_BITS)];
}

/* The target with this rank if it is at hand, and otherwise NULL. Any number may be tried. */
static ALWAYS_INLINE struct target *window_recent_target(struct window *window, int rank)
{
    struct target *target = *recent_place(window, rank);

    if (!target) __builtin_unreachable();
    return likely(target->rank == rank) ? target : NULL;
}

struct target *window_find_target(struct window *window, int rank);

/* The rank must be one of the window's. */
static inline struct target *window_target(struct window *window, int rank)
{
    struct target *target = window_recent_target(window, rank);

    return likely(target) ? target : window_find_target(window, rank);
}

/* Makes `self`, once this rank's board is written. */
void targets_open(struct window *window, int seat);
void targets_close(struct window *window);

void targets_visit(struct window *window, void (*visit)(struct target *));

/* Empties the cache. That of a window with checks stays empty. */
void targets_forget_recent(struct window *window);

void target_learn_key(struct target *target, struct remote_address remote);

void target_list_grow(struct target_list *list);

static inline void target_list_add(struct target_list *list, struct target *target)
{
    if (unlikely(list->count == list->capacity)) target_list_grow(list);
    list->items[list->count++] = target;
}
