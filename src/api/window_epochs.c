/* The synchronisation calls of windows. */
#include "api/window_check.h"
#include "diagnose/races/window_checks.h"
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
    if (err) return err;
    return unlikely(window->checks) ? checked_fence(window, assertions) : window_fence(window, assertions);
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
    if (err) return err;
    return unlikely(window->checks) ? checked_post(window, group, assertions) : window_post(window, group, assertions);
}

int api_win_start(MPI_Group targets, int assertions, MPI_Win handle)
{
    struct window *window;
    struct group *group;
    int err = check_window(handle, &window);

    if (!err) err = check_group(targets, &group);
    if (!err) err = check_only_nocheck(assertions);
    if (err) return err;
    return unlikely(window->checks) ? checked_start(window, group, assertions)
                                    : window_start(window, group, assertions);
}

int api_win_complete(MPI_Win handle)
{
    struct window *window;
    int err = check_window(handle, &window);

    if (err) return err;
    return unlikely(window->checks) ? checked_complete(window) : window_complete(window);
}

int api_win_wait(MPI_Win handle)
{
    struct window *window;
    int err = check_window(handle, &window);

    if (err) return err;
    return unlikely(window->checks) ? checked_wait(window) : window_wait(window);
}

int api_win_test(MPI_Win handle, int *flag)
{
    struct window *window;
    int err = check_window(handle, &window);

    if (err) return err;
    return unlikely(window->checks) ? checked_test(window, flag) : window_test(window, flag);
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
    if (err || !target) return err;
    if (unlikely(target->window->checks)) window_checks_see_lock(target->window, target);
    return window_lock(target, hold_for(lock_type, assertions));
}

int api_win_unlock(int rank, MPI_Win handle)
{
    struct target *target;
    int err = check_target(handle, rank, "rank", &target);

    if (err || !target) return err;
    if (unlikely(target->window->checks)) window_checks_see_unlock(target->window, target);
    return window_unlock(target);
}

int api_win_lock_all(int assertions, MPI_Win handle)
{
    struct window *window;
    int err = check_window(handle, &window);

    if (!err) err = check_only_nocheck(assertions);
    if (!err && unlikely(window->checks)) window_checks_see_lock(window, NULL);
    return err ? err : window_lock_all(window, hold_for(MPI_LOCK_SHARED, assertions));
}

int api_win_unlock_all(MPI_Win handle)
{
    struct window *window;
    int err = check_window(handle, &window);

    if (!err && unlikely(window->checks)) window_checks_see_unlock(window, NULL);
    return err ? err : window_unlock_all(window);
}

static NOINLINE int flush_in_full(int rank, MPI_Win handle, bool locally)
{
    struct target *target;
    int err = check_target(handle, rank, "rank", &target);

    if (err || !target) return err;
    if (unlikely(target->window->checks)) window_checks_see_flush(target->window, target, locally);
    return window_flush(target, locally);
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

static int flush_all(MPI_Win handle, bool locally)
{
    struct window *window;
    int err = check_window(handle, &window);

    if (!err && unlikely(window->checks)) window_checks_see_flush(window, NULL, locally);
    return err ? err : window_flush_all(window, locally);
}

int api_win_flush_all(MPI_Win handle)
{
    return flush_all(handle, false);
}

int api_win_flush_local_all(MPI_Win handle)
{
    return flush_all(handle, true);
}

int api_win_sync(MPI_Win handle)
{
    struct window *window;
    int err = check_window(handle, &window);

    if (!err) window_sync(window);
    return err;
}
