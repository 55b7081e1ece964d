/* Starting, cancelling and freeing requests, and the requests that the user implements. */
#include "api/pt2pt.h"
#include "base/lock.h"
#include "base/memory.h"
#include "core/partitioned.h"

static int blame(const struct request *request, int err)
{
    return unlikely(err) && request->partner.comm ? api_blame(&request->partner.comm->holder, err) : err;
}

int api_start(MPI_Request *handle)
{
    struct request *request;
    int err = check_request(*handle, &request);

    if (err) return err;
    if (!request->class->start)
        err = error_new(MPI_ERR_REQUEST, "the request (%s) is not persistent", request->class->name);
    else if (request->state != REQUEST_INACTIVE)
        err = error_new(MPI_ERR_REQUEST, "the request is active\nComplete it with a wait or a test first.");
    return blame(request, err ? err : request_start(request));
}

int api_startall(int count, MPI_Request requests[])
{
    int err = check_not_negative(count, MPI_ERR_COUNT, "count");

    if (!err) err = check_array(requests, count, "array_of_requests");
    for (int i = 0; i < count && !err; i++) err = api_start(&requests[i]);
    return err;
}

int api_cancel(MPI_Request *handle)
{
    struct request *request;
    int err = check_request(*handle, &request);

    if (err) return err;
    if (request->state == REQUEST_INACTIVE) err = error_new(MPI_ERR_REQUEST, "the request has not been started");
    return blame(request, err ? err : request_cancel(request));
}

int api_request_free(MPI_Request *handle)
{
    struct request *request;
    int err = check_request(*handle, &request);

    if (err) return err;
    if (request->state != REQUEST_INACTIVE && (partitions_to_send(request) || partitions_to_receive(request)))
        return blame(request,
                     error_new(MPI_ERR_REQUEST, "the request (%s) is active\nComplete it with a wait or a test first.",
                               request->class->name));
    *handle = MPI_REQUEST_NULL;
    return request_free(request);
}

/* ---- Generalized requests ---- */

struct generalized {
    MPI_Grequest_query_function *query;
    MPI_Grequest_free_function *free;
    MPI_Grequest_cancel_function *cancel;
    void *state;
};

static int cancel_generalized(struct request *request)
{
    const struct generalized *user = request->owner;
    bool complete = !request_is_pending(request);
    int err = MPI_SUCCESS;

    if (user->cancel) UNLOCKED(err = user->cancel(user->state, complete));
    return err;
}

static int report_generalized(struct request *request, MPI_Status *status)
{
    const struct generalized *user = request->owner;
    int err = MPI_SUCCESS;

    if (user->query) UNLOCKED(err = user->query(user->state, status));
    return err;
}

static int destroy_generalized(struct request *request)
{
    struct generalized *user = request->owner;
    int err = MPI_SUCCESS;

    if (user->free) UNLOCKED(err = user->free(user->state));
    free(user);
    return err;
}

static const struct request_class generalized_class = {"generalized request", NULL, cancel_generalized,
                                                       report_generalized, .destroy = destroy_generalized};

int api_grequest_start(MPI_Grequest_query_function *query_fn, MPI_Grequest_free_function *free_fn,
                       MPI_Grequest_cancel_function *cancel_fn, void *extra_state, MPI_Request *handle)
{
    struct request *request = request_new(&generalized_class, NULL);

    request->owner =
        memory_duplicate(&(struct generalized){query_fn, free_fn, cancel_fn, extra_state}, sizeof(struct generalized));
    *handle = (MPI_Request)request;
    return MPI_SUCCESS;
}

/* The one call that takes a handle which has been freed. */
int api_grequest_complete(MPI_Request handle)
{
    struct request *request = object_of(handle, OBJECT_REQUEST | OBJECT_WITHDRAWN);
    int err = request ? MPI_SUCCESS : check_request(handle, &request);

    if (err) return err;
    if (request->class != &generalized_class || !request_is_pending(request))
        return error_new(MPI_ERR_REQUEST, "the request is not a pending one from MPI_Grequest_start");

    /* The standard has this call run the free function of a request that was freed before. */
    bool freed = request->abandoned;
    request->abandoned = false;
    request_complete(request, MPI_SUCCESS);
    return freed ? request_free(request) : MPI_SUCCESS;
}
