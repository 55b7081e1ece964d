/* The life of a window. */
#include "rma/window.h"

#include "base/error.h"
#include "base/memory.h"
#include "coll/coll.h"
#include "comm/create.h"
#include "core/deputy.h"
#include "object/attribute.h"
#include "rma/assemble.h"
#include "rma/attached.h"
#include "rma/epoch.h"
#include "rma/hints.h"
#include "rma/lock.h"
#include "rma/serve.h"

#include <limits.h>

/* It has the context id of the window's communicator, and enough of its lineage that a late message cannot reach the
 * next window with that id. */
uint64_t window_name(const struct window *window)
{
    return (window->comm->lineage & ~(uint64_t)UINT32_MAX) | window->comm->context;
}

struct window *window_named(uint64_t name)
{
    struct comm *comm = comm_of_context((uint32_t)name);
    struct window *window = comm ? object_of(comm->errors_to, OBJECT_WIN) : NULL;

    return window && window->self && window_name(window) == name ? window : NULL;
}

static void destroy_window(struct object *object)
{
    struct window *window = CONTAINER_OF(object, struct window, holder.object);

    if (window->is_duty) deputy_count_duty(-1);
    object_release(window->checks);
    lock_drop_claims(window);
    targets_close(window);
    if (window->attachments) attachments_free(window->attachments);
    if (window->region) device_deregister(window->region);
    if (window->segment.bytes)
        device_segment_detach(window->segment.lobby, window->segment.bytes);
    else
        free(window->segment.lobby);
    window->comm->errors_to = NULL;
    object_release(window->comm);
    object_release(window->hints);
    holder_clear(&window->holder);
    free(window);
}

static struct window *new_window(struct comm *comm, int flavor, const struct info *hints)
{
    struct window *window = NEW(struct window);

    holder_init(&window->holder, OBJECT_WIN, destroy_window, errhandler_predefined(MPI_ERRORS_ARE_FATAL));
    comm->errors_to = &window->holder;
    window->comm = comm;
    window->rank = comm->rank;
    window->size = comm->size;
    window->flavor = flavor;
    window->model = MPI_WIN_UNIFIED;
    window->calls_until_poll = 1;
    window->hints = window_hints_new(comm, hints);
    if (flavor == MPI_WIN_FLAVOR_DYNAMIC) window->attachments = attachments_new();
    list_init(&window->locks.claims);
    return window;
}

int window_create(struct comm *comm, int flavor, void *base, MPI_Aint size, MPI_Aint unit, const struct info *hints,
                  struct window **result)
{
    struct comm *private_comm;
    int err = comm_duplicate_private(comm, &private_comm);

    if (err) return err;
    device_serve(SERVICE_WINDOWS, serve_notice);
    windows_expect_deaths();

    struct window *window = new_window(private_comm, flavor, hints);
    window->narrow_unit = unit > INT_MAX ? MPI_UNDEFINED : (int)unit;
    err = window_assemble(window, base, (struct extent){size, unit});
    window->is_duty = !window->all_mapped;
    if (window->is_duty) deputy_count_duty(1);
    window->has_short_flush = window->all_mapped && !window->loss;
    if (!err) {
        *result = window;
        return MPI_SUCCESS;
    }
    if (error_class_of(err) == MPI_ERR_PROC_ABORTED) {
        window_break(window, err);
        window_abandon(window); /* others may have it */
    }
    object_release(window);
    return err;
}

int window_prepare_to_free(struct window *window)
{
    int err = first_error(epoch_check_none(window), epoch_check_unexposed(window));

    /* The program may know of a death before the window has been told. */
    for (int rank = 0; err && !window->loss && rank < window->size; rank++) window_rank_lost(window, rank);
    return err && !window->loss ? err : attributes_delete_all(&window->holder.object, &window->holder.attributes);
}

/* It is nonblocking so that it cannot pass for a fence that this rank has left out. */
static int await_all_ranks(struct window *window)
{
    int nothing = 0;
    struct buffer data = {&nothing, 1, datatype_predefined(MPI_INT)};
    struct request *request;
    int err = coll_iallreduce(window->comm, MPI_IN_PLACE, &data, object_of(MPI_MAX, OBJECT_OP), &request);

    if (err) return err;
    err = device_wait(request);
    request_free(request);
    return err;
}

int window_free(struct window *window)
{
    int err = window->loss ? window->loss : await_all_ranks(window);

    if (!err) return MPI_SUCCESS;
    window_break(window, err);
    window_abandon(window);
    return err;
}

void window_close_short_ways(struct window *window)
{
    window->has_short_flush = false;
    targets_forget_recent(window);
}
