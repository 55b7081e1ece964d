/* The waits, the tests, and the status queries that leave a request alone. Each of the four shapes (one, any, some and
 * all) is written once for the three. */
#include "api/error_codes.h"
#include "api/pt2pt.h"
#include "core/status.h"

enum manner { WAITING, TESTING, PEEKING };

static COLD int refuse_repetition(const struct request *request, int first, int second)
{
    int err = error_new(MPI_ERR_REQUEST,
                        "array_of_requests has the same request at %d and at %d\n"
                        "List each request once, and fill unused places with MPI_REQUEST_NULL.",
                        first, second);

    return request->partner.comm ? api_blame(&request->partner.comm->holder, err) : err;
}

/* Each request remembers where it was seen last, so one that is listed twice points from its second place to its first.
 * An inactive one is not completed, and may be repeated. */
static ALWAYS_INLINE int check_listed_once(const MPI_Request handles[], int index, struct request *request)
{
    int last = request->object.position;

    if (likely(last == index)) return MPI_SUCCESS;
    if (unlikely(last < index && handles[last] == handles[index] && request->state != REQUEST_INACTIVE))
        return error_nonzero(refuse_repetition(request, last, index));
    request->object.position = index;
    return MPI_SUCCESS;
}

static ALWAYS_INLINE int check_requests(int count, const MPI_Request handles[], enum manner manner)
{
    int err = check_not_negative(count, MPI_ERR_COUNT, "count");

    if (!err) err = check_array(handles, count, "array_of_requests");
    for (int i = 0; i < count && !err; i++) {
        struct request *request;

        if (handles[i] == MPI_REQUEST_NULL) continue;
        err = check_request(handles[i], &request);
        if (!err && manner != PEEKING) err = check_listed_once(handles, i, request);
    }
    return err;
}

static ALWAYS_INLINE enum request_state state_of(MPI_Request handle)
{
    return handle == MPI_REQUEST_NULL ? REQUEST_INACTIVE : ((struct request *)handle)->state;
}

#define TEST_FOR(count, handles) \
    DEVICE_TEST_FOR(.requests = (struct request *const *)(handles), .request_count = (count))

static ALWAYS_INLINE bool is_interrupted(MPI_Request handle)
{
    return state_of(handle) == REQUEST_PENDING && request_is_interrupted((struct request *)handle);
}

static struct waiter waiter_for(int count, const MPI_Request handles[])
{
    return (struct waiter){.requests = (struct request *const *)handles, .request_count = count};
}

static void set_empty(MPI_Status *status)
{
    status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    if (status) status->MPI_ERROR = MPI_SUCCESS;
}

static NOINLINE int report(struct request *request, MPI_Status *status)
{
    MPI_Status ignored;

    if (!status) status = &ignored;
    status_set(status, request->source, request->tag, request->bytes);
    status->MPI_internal[STATUS_CANCELLED] = request->cancelled;

    int err = request->class->report ? request->class->report(request, status) : MPI_SUCCESS;
    return err ? err : request->error;
}

static struct holder *holder_of(const struct request *request)
{
    return request->partner.comm ? &request->partner.comm->holder : NULL;
}

/* What the user is told of a request that stays pending. */
static COLD int leave_pending(MPI_Request handle, struct holder **culprit)
{
    if (!is_interrupted(handle)) return MPI_ERR_PENDING;
    if (!*culprit) *culprit = object_retain(holder_of((struct request *)handle));
    return request_interruption((struct request *)handle);
}

/* Tells the user of a request that is not pending, and unless peeking retires it. `*culprit` becomes a reference to
 * whom the first error is raised on. */
static ALWAYS_INLINE int conclude(MPI_Request *handle, MPI_Status *status, enum manner manner, struct holder **culprit)
{
    if (state_of(*handle) == REQUEST_INACTIVE) {
        set_empty(status);
        return MPI_SUCCESS;
    }
    struct request *request = (struct request *)*handle;
    int err = status || request->class->report ? report(request, status) : request->error;

    if (unlikely(err) && !*culprit) *culprit = object_retain(holder_of(request));
    if (manner == PEEKING) return err;
    if (request->class->start) {
        request->state = REQUEST_INACTIVE;
        return err;
    }
    *handle = MPI_REQUEST_NULL;
    int freeing = request_free(request);
    return err ? err : freeing;
}

static COLD int blame(struct holder *culprit, int err)
{
    api_blame(culprit, err);
    object_release(culprit);
    return err;
}

static COLD int interrupt(MPI_Request handle)
{
    struct holder *culprit = NULL;
    int err = leave_pending(handle, &culprit);

    return blame(culprit, err);
}

static ALWAYS_INLINE int conclude_one(MPI_Request *handle, MPI_Status *status, enum manner manner)
{
    struct holder *culprit = NULL;
    int err = conclude(handle, status, manner, &culprit);

    return unlikely(err) ? blame(culprit, err) : MPI_SUCCESS;
}

/* ---- Errors among several requests ---- */

struct batch {
    MPI_Status *statuses;
    int count;
    int first_error;
    struct holder *culprit;
};

/* Statuses get an MPI_ERROR only in a call that fails. */
static COLD void note_error(struct batch *batch, int err)
{
    for (int i = 0; batch->statuses && !batch->first_error && i < batch->count; i++)
        batch->statuses[i].MPI_ERROR = MPI_SUCCESS;
    if (batch->statuses) batch->statuses[batch->count].MPI_ERROR = error_code_for_program(err);
    if (!batch->first_error) batch->first_error = err;
}

static ALWAYS_INLINE void conclude_next(struct batch *batch, MPI_Request *handle, enum manner manner)
{
    MPI_Status *status = batch->statuses ? &batch->statuses[batch->count] : NULL;
    int err = state_of(*handle) == REQUEST_PENDING ? leave_pending(*handle, &batch->culprit)
                                                   : conclude(handle, status, manner, &batch->culprit);

    if (unlikely(err || batch->first_error)) note_error(batch, err);
    batch->count++;
}

/* Programs compare the result with MPI_ERR_IN_STATUS itself, so it tells a story only when it is about to be fatal. */
static COLD int fail_batch(const struct batch *batch)
{
    const struct errhandler *handler = batch->culprit ? batch->culprit->errhandler : NULL;
    bool fatal =
        handler == errhandler_predefined(MPI_ERRORS_ARE_FATAL) || handler == errhandler_predefined(MPI_ERRORS_ABORT);

    return blame(batch->culprit, fatal ? batch->first_error : MPI_ERR_IN_STATUS);
}

/* ---- One ---- */

static ALWAYS_INLINE int complete_one(MPI_Request *handle, int *flag, MPI_Status *status, enum manner manner)
{
    struct request *request;
    int err = *handle == MPI_REQUEST_NULL ? MPI_SUCCESS : check_request(*handle, &request);

    if (err) return err;
    if (state_of(*handle) == REQUEST_PENDING) {
        if (manner == WAITING)
            device_wait_unless_interrupted((struct request *)*handle);
        else
            TEST_FOR(1, handle);
    }
    *flag = state_of(*handle) != REQUEST_PENDING;
    if (*flag) return conclude_one(handle, status, manner);
    return unlikely(is_interrupted(*handle)) ? interrupt(*handle) : MPI_SUCCESS;
}

int api_wait(MPI_Request *request, MPI_Status *status)
{
    return complete_one(request, &(int){0}, status, WAITING);
}

int api_test(MPI_Request *request, int *flag, MPI_Status *status)
{
    return complete_one(request, flag, status, TESTING);
}

int api_request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    return complete_one(&request, flag, status, PEEKING);
}

/* ---- Any and some ---- */

enum { NONE_YET = -1 };

/* The first complete request; or NONE_YET; or MPI_UNDEFINED when none is active. */
static int first_complete(int count, const MPI_Request handles[])
{
    int verdict = MPI_UNDEFINED;

    for (int i = 0; i < count; i++) {
        if (state_of(handles[i]) == REQUEST_COMPLETE) return i;
        if (state_of(handles[i]) == REQUEST_PENDING) verdict = NONE_YET;
    }
    return verdict;
}

static int first_interrupted(int count, const MPI_Request handles[])
{
    if (likely(!device_expects_deaths())) return NONE_YET;
    for (int i = 0; i < count; i++)
        if (is_interrupted(handles[i])) return i;
    return NONE_YET;
}

/* As first_complete, but without one that is complete it may give one that is interrupted. */
static int await_first(int count, const MPI_Request handles[], enum manner manner)
{
    struct waiter waiter = waiter_for(count, handles);
    int first = first_complete(count, handles);

    for (bool tried = false; first == NONE_YET && (manner == WAITING || !tried); tried = true) {
        if (manner == WAITING)
            device_block(&waiter);
        else
            TEST_FOR(count, handles);
        first = first_complete(count, handles);
        if (first == NONE_YET) first = first_interrupted(count, handles);
    }
    return first;
}

static int complete_any(int count, MPI_Request handles[], int *index, int *flag, MPI_Status *status, enum manner manner)
{
    int err = check_requests(count, handles, manner);
    if (err) return err;

    int first = await_first(count, handles, manner);
    bool is_pending = first == NONE_YET || (first >= 0 && state_of(handles[first]) == REQUEST_PENDING);
    *flag = !is_pending;
    *index = first >= 0 ? first : MPI_UNDEFINED;
    if (is_pending) return first == NONE_YET ? MPI_SUCCESS : interrupt(handles[first]);
    if (first == MPI_UNDEFINED) set_empty(status);
    return first >= 0 ? conclude_one(&handles[first], status, manner) : MPI_SUCCESS;
}

static int complete_some(int count, MPI_Request handles[], int *outcount, int indices[], MPI_Status statuses[],
                         enum manner manner)
{
    int err = check_requests(count, handles, manner);

    if (!err) err = check_array(indices, count, "array_of_indices");
    if (err) return err;

    /* So that requests that are always complete cannot starve the others. */
    device_poll();
    int first = await_first(count, handles, manner);
    struct batch batch = {.statuses = statuses};
    for (int i = first; i >= 0 && i < count; i++) {
        if (state_of(handles[i]) != REQUEST_COMPLETE && !is_interrupted(handles[i])) continue;
        indices[batch.count] = i;
        conclude_next(&batch, &handles[i], manner);
    }
    *outcount = first == MPI_UNDEFINED ? MPI_UNDEFINED : batch.count;
    return batch.first_error ? fail_batch(&batch) : MPI_SUCCESS;
}

int api_waitany(int count, MPI_Request requests[], int *index, MPI_Status *status)
{
    return complete_any(count, requests, index, &(int){0}, status, WAITING);
}

int api_testany(int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    return complete_any(count, requests, index, flag, status, TESTING);
}

int api_request_get_status_any(int count, const MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    return complete_any(count, (MPI_Request *)requests, index, flag, status, PEEKING);
}

int api_waitsome(int incount, MPI_Request requests[], int *outcount, int indices[], MPI_Status statuses[])
{
    return complete_some(incount, requests, outcount, indices, statuses, WAITING);
}

int api_testsome(int incount, MPI_Request requests[], int *outcount, int indices[], MPI_Status statuses[])
{
    return complete_some(incount, requests, outcount, indices, statuses, TESTING);
}

int api_request_get_status_some(int incount, const MPI_Request requests[], int *outcount, int indices[],
                                MPI_Status statuses[])
{
    return complete_some(incount, (MPI_Request *)requests, outcount, indices, statuses, PEEKING);
}

/* ---- All ---- */

static bool any_pending(int count, const MPI_Request handles[])
{
    for (int i = 0; i < count; i++)
        if (state_of(handles[i]) == REQUEST_PENDING) return true;
    return false;
}

static int test_all(int count, MPI_Request handles[], int *flag, MPI_Status statuses[], enum manner manner)
{
    struct batch batch = {.statuses = statuses};
    int err = check_requests(count, handles, manner);

    if (err) return err;
    if (any_pending(count, handles)) TEST_FOR(count, handles);
    *flag = !any_pending(count, handles);

    bool concludes = *flag || first_interrupted(count, handles) != NONE_YET;
    for (int i = 0; i < count && concludes; i++) conclude_next(&batch, &handles[i], manner);
    return batch.first_error ? fail_batch(&batch) : MPI_SUCCESS;
}

/* Once a peer is lost or a communicator revoked, a request may never complete, unless it has been cut short too. */
static COLD bool is_hopeless(const struct request *request, int earlier_error)
{
    int error_class = error_class_of(earlier_error);

    if (request->partner.comm && request->partner.comm->cuts[CHANNEL_USER]) return false;
    return error_class == MPIX_ERR_PROC_FAILED || error_class == MPIX_ERR_PROC_FAILED_PENDING ||
           error_class == MPIX_ERR_REVOKED;
}

int api_waitall(int count, MPI_Request requests[], MPI_Status statuses[])
{
    struct batch batch = {.statuses = statuses};
    int err = check_requests(count, requests, WAITING);

    if (err) return err;
    for (int i = 0; i < count; i++) {
        struct request *request = (struct request *)requests[i];

        if (state_of(requests[i]) == REQUEST_PENDING &&
            !(unlikely(batch.first_error) && is_hopeless(request, batch.first_error)))
            device_wait_unless_interrupted(request);
        conclude_next(&batch, &requests[i], WAITING);
    }
    return unlikely(batch.first_error) ? fail_batch(&batch) : MPI_SUCCESS;
}

int api_testall(int count, MPI_Request requests[], int *flag, MPI_Status statuses[])
{
    return test_all(count, requests, flag, statuses, TESTING);
}

int api_request_get_status_all(int count, const MPI_Request requests[], int *flag, MPI_Status statuses[])
{
    return test_all(count, (MPI_Request *)requests, flag, statuses, PEEKING);
}
