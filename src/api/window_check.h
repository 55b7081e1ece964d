/* The checks that the calls on windows share. */
#pragma once

#include "api/check.h"
#include "rma/targets.h"

/* There are no predefined windows to look up. */
static ALWAYS_INLINE bool is_window(MPI_Win handle)
{
    return likely((uintptr_t)handle >= PREDEFINED_HANDLES) && likely(((struct object *)handle)->kind == OBJECT_WIN);
}

static inline int check_window(MPI_Win handle, struct window **window)
{
    return check_handle(handle, OBJECT_WIN, "win", window);
}

/* MPI_PROC_NULL gives NULL. */
static inline int check_target(MPI_Win handle, int rank, const char *argument, struct target **target)
{
    struct window *window;
    int err = check_window(handle, &window);

    *target = NULL;
    if (err || rank == MPI_PROC_NULL) return err;
    err = check_rank(window->comm, rank, MPI_ERR_RANK, argument);
    if (!err) *target = window_target(window, rank);
    return err;
}
