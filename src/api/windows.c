/* Making windows, and asking about them. */
#include "api/results.h"
#include "api/window_check.h"
#include "base/settings.h"
#include "diagnose/races/window_checks.h"
#include "rma/attached.h"
#include "rma/hints.h"

static int make_window(int flavor, void *base, MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm handle,
                       MPI_Win *result)
{
    struct comm *comm;
    struct info *hints = NULL;
    struct window *window;
    int err = check_intracomm(handle, &comm);

    if (!err) err = check_hints(info, &hints);
    if (!err) err = check_not_negative(size, MPI_ERR_SIZE, "size");
    if (!err && unit <= 0) err = error_new(MPI_ERR_DISP, "disp_unit is %" PRIdPTR ", and must be positive", unit);
    if (!err && flavor == MPI_WIN_FLAVOR_CREATE && size && !base)
        err = error_new(MPI_ERR_BASE, "base is a null pointer, and size is %" PRIdPTR, size);
    if (!err && settings.check) window_checks_expect();
    if (!err) err = window_create(comm, flavor, base, size, unit, hints, &window);
    if (!err && settings.check) window_checks_open(window);
    *result = err ? MPI_WIN_NULL : (MPI_Win)window;
    return err;
}

static int allocate_window(int flavor, MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, void **base,
                           MPI_Win *result)
{
    int err = check_not_null(base, "baseptr");

    if (!err) err = make_window(flavor, NULL, size, unit, info, comm, result);
    if (!err) *base = (void *)((struct window *)*result)->self->base;
    return err;
}

int api_win_create(void *base, MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, MPI_Win *result)
{
    return make_window(MPI_WIN_FLAVOR_CREATE, base, size, unit, info, comm, result);
}

int api_win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win *result)
{
    return make_window(MPI_WIN_FLAVOR_DYNAMIC, MPI_BOTTOM, 0, 1, info, comm, result);
}

int api_win_allocate(MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *result)
{
    return allocate_window(MPI_WIN_FLAVOR_ALLOCATE, size, unit, info, comm, base, result);
}

int api_win_allocate_shared(MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *result)
{
    return allocate_window(MPI_WIN_FLAVOR_SHARED, size, unit, info, comm, base, result);
}

int api_win_free(MPI_Win *handle)
{
    struct window *window;
    int err = check_window(*handle, &window);

    if (!err) err = window->checks ? checked_prepare_to_free(window) : window_prepare_to_free(window);
    if (err) return err;
    err = api_blame(&window->holder, window->checks ? checked_free(window) : window_free(window));
    object_take_back(window);
    *handle = MPI_WIN_NULL;
    return err;
}

int api_win_shared_query(MPI_Win handle, int rank, MPI_Aint *size, MPI_Aint *unit, void *base)
{
    struct window *window = (struct window *)handle;
    struct target *target;
    int err = check_target(handle, rank, "rank", &target);

    if (!err) err = check_not_null(base, "baseptr");
    if (err) return err;
    if (window->attachments) return error_new(MPI_ERR_RMA_FLAVOR, "a dynamic window has no memory to share");
    if (window->checks) window_checks_see_sharing();
    if (!target)
        target = window->first_with_memory == MPI_UNDEFINED ? window->self
                                                            : window_target(window, window->first_with_memory);
    *size = target->route == ROUTE_MAPPED ? target->size : 0;
    *unit = target->unit;
    *(void **)base = target->route == ROUTE_MAPPED ? (void *)target->base : NULL;
    return MPI_SUCCESS;
}

static int check_dynamic(MPI_Win handle, struct window **window)
{
    int err = check_window(handle, window);

    if (err || (*window)->attachments) return err;
    return error_new(MPI_ERR_RMA_FLAVOR, "the window is not dynamic\nMake it with MPI_Win_create_dynamic.");
}

int api_win_attach(MPI_Win handle, void *base, MPI_Aint size)
{
    struct window *window;
    int err = check_dynamic(handle, &window);

    if (!err) err = check_not_negative(size, MPI_ERR_SIZE, "size");
    if (!err && size && !base) err = error_new(MPI_ERR_BASE, "base is a null pointer, and size is %" PRIdPTR, size);
    return err ? err : attachments_add(window->attachments, window->self->board, (uintptr_t)base, size);
}

int api_win_detach(MPI_Win handle, const void *base)
{
    struct window *window;
    int err = check_dynamic(handle, &window);

    return err ? err : attachments_remove(window->attachments, (uintptr_t)base);
}

int api_win_get_group(MPI_Win handle, MPI_Group *group)
{
    struct window *window;
    int err = check_window(handle, &window);

    if (!err) *group = group_handle(object_retain(window->comm->local));
    return err;
}

int api_win_set_name(MPI_Win handle, const char *name)
{
    struct window *window;
    int err = check_window(handle, &window);

    if (!err) name_assign(window->holder.name, name);
    return err;
}

int api_win_get_name(MPI_Win handle, char *name, int *length)
{
    struct window *window;
    int err = handle == MPI_WIN_NULL ? MPI_SUCCESS : check_window(handle, &window);

    if (!err) *length = (int)(stpcpy(name, handle == MPI_WIN_NULL ? "MPI_WIN_NULL" : window->holder.name) - name);
    return err;
}

int api_win_set_info(MPI_Win handle, MPI_Info info)
{
    struct window *window;
    struct info *hints;
    int err = check_window(handle, &window);

    if (!err) err = check_hints(info, &hints);
    if (!err) window_hints_update(window->hints, hints);
    return err;
}

int api_win_get_info(MPI_Win handle, MPI_Info *info)
{
    struct window *window;
    int err = check_window(handle, &window);

    if (!err) *info = info_handle(info_duplicate(window->hints));
    return err;
}
