/* The synchronisation calls of windows. */
#include "api/window_check.h"
#include "rma/epoch.h"

static int check_assertions(int assertions, int allowed, const char *names)
{
    if (likely(!(assertions & ~allowed))) return MPI_SUCCESS;
    return error_new(MPI_ERR_ASSERT, "assert is %d, but this call takes only 0 or %s", assertions, names);
}

static int check_only_nocheck(int assertions)
{
    return check_assertions(assertions, MPI_MODE_NOCHECK, "MPI_MODE_NOCHECK");
}

int api_win_fence(int assertions, MPI_Win handle)
{
    struct window *window;
    int err = check_window(handle, &window);

    if (!err)
        err = check_assertions(assertions, MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED,
                               "MPI_MODE_NOSTORE, NOPUT, NOPRECEDE and NOSUCCEED");
    return err ? err : window_fence(window, assertions);
}

int api_win_post(MPI_Group origins, int assertions, MPI_Win handle)
{
    struct window *window;
    struct group *group;
    int err = check_window(handle, &window);

    if (!err) err = check_group(origins, &group);
    if (!err)
        err = check_assertions(assertions, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT,
                               "MPI_MODE_NOCHECK, NOSTORE and NOPUT");
    return err ? err : window_post(window, group, assertions);
}

int api_win_start(MPI_Group targets, int assertions, MPI_Win handle)
{
    struct window *window;
    struct group *group;
    int err = check_window(handle, &window);

    if (!err) err = check_group(targets, &group);
    if (!err) err = check_only_nocheck(assertions);
    return err ? err : window_start(window, group, assertions);
}

int api_win_complete(MPI_Win handle)
{
    struct window *window;
    int err = check_window(handle, &window);

    return err ? err : window_complete(window);
}

int api_win_wait(MPI_Win handle)
{
    struct window *window;
    int err = check_window(handle, &window);

    return err ? err : window_wait(window);
}

int api_win_test(MPI_Win handle, int *flag)
{
    struct window *window;
    int err = check_window(handle, &window);

    return err ? err : window_test(window, flag);
}

static enum hold hold_for(int lock_type, int assertions)
{
    return assertions ? HOLD_ASSUMED : lock_type == MPI_LOCK_SHARED ? HOLD_SHARED : HOLD_EXCLUSIVE;
}

int api_win_lock(int lock_type, int rank, int assertions, MPI_Win handle)
{
    struct target *target;
    int err = check_target(handle, rank, "rank", &target);

    if (!err && lock_type != MPI_LOCK_SHARED && lock_type != MPI_LOCK_EXCLUSIVE)
        err = error_new(MPI_ERR_LOCKTYPE, "lock_type is %d, not MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE", lock_type);
    if (!err) err = check_only_nocheck(assertions);
    return err || !target ? err : window_lock(target, hold_for(lock_type, assertions));
}

int api_win_unlock(int rank, MPI_Win handle)
{
    struct target *target;
    int err = check_target(handle, rank, "rank", &target);

    return err || !target ? err : window_unlock(target);
}

int api_win_lock_all(int assertions, MPI_Win handle)
{
    struct window *window;
    int err = check_window(handle, &window);

    if (!err) err = check_only_nocheck(assertions);
    return err ? err : window_lock_all(window, hold_for(MPI_LOCK_SHARED, assertions));
}

int api_win_unlock_all(MPI_Win handle)
{
    struct window *window;
    int err = check_window(handle, &window);

    return err ? err : window_unlock_all(window);
}

static NOINLINE int flush_in_full(int rank, MPI_Win handle, bool locally)
{
    struct target *target;
    int err = check_target(handle, rank, "rank", &target);

    return err || !target ? err : window_flush(target, locally);
}

static ALWAYS_INLINE int flush(int rank, MPI_Win handle, bool locally)
{
    if (likely(is_window(handle) && window_try_flush((struct window *)handle, rank))) return MPI_SUCCESS;
    return flush_in_full(rank, handle, locally);
}

int api_win_flush(int rank, MPI_Win handle)
{
    return flush(rank, handle, false);
}

int api_win_flush_local(int rank, MPI_Win handle)
{
    return flush(rank, handle, true);
}

int api_win_flush_all(MPI_Win handle)
{
    struct window *window;
    int err = check_window(handle, &window);

    return err ? err : window_flush_all(window, false);
}

int api_win_flush_local_all(MPI_Win handle)
{
    struct window *window;
    int err = check_window(handle, &window);

    return err ? err : window_flush_all(window, true);
}

int api_win_sync(MPI_Win handle)
{
    struct window *window;
    int err = check_window(handle, &window);

    if (!err) window_sync(window);
    return err;
}
