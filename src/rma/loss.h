/* A window that has lost a rank. Fences and the calls of post and start fail from then on, since any survivor may have
 * left to recover. Locks and operations among the survivors go on. A survivor frees the window without the others, so
 * they all give up the ways to its memory that it could not refuse. */
#pragma once

#include "rma/targets.h"

void windows_expect_deaths(void);

/* Sets the window's `loss`, unless it has one, and returns `err`. */
COLD int window_break(struct window *window, int err);

/* The error of a rank that has died, or has freed the window without this one. */
static inline int window_rank_lost(struct window *window, int rank)
{
    int err = device_lost(window->comm->lane, window_process(window, rank));

    if (unlikely(err)) return window_break(window, err);
    return unlikely(window->loss) ? window_target(window, rank)->departure : MPI_SUCCESS;
}

/* For a call out of place. After a loss it is likely to follow one that failed. */
#define sync_error(window, ...) ((window)->loss ? (window)->loss : error_new(MPI_ERR_RMA_SYNC, __VA_ARGS__))

/* Ends this rank's part in a broken window. It must be withdrawn before the next poll. */
void window_abandon(struct window *window);

/* Takes a notice for a window that is gone. */
void loss_answer_for_window(int process, const void *notice, size_t length);
void loss_note_departure(struct target *target);
