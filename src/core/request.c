#include "core/request.h"

#include "base/error.h"
#include "base/memory.h"
#include "core/lane.h"

const struct request_class send_class = {"send", .cancel = cancel_send, .keeps_to_lane = true};
const struct request_class receive_class = {"receive", .cancel = cancel_receive, .keeps_to_lane = true};

static void recycle(struct object *object)
{
    struct request *request = (struct request *)object;

    object_release(request->data.type);
    object_release(request->partner.comm);
    request->owner = request->lane->spare_requests;
    request->lane->spare_requests = request;
}

static ALWAYS_INLINE void reset(struct request *request)
{
    request->state = REQUEST_PENDING;
    request->error = MPI_SUCCESS;
    request->source = MPI_ANY_SOURCE;
    request->tag = MPI_ANY_TAG;
    request->cancelled = false;
    request->bytes = 0;
}

static ALWAYS_INLINE struct request *allocate(struct lane *lane, const struct request_class *class)
{
    static const struct request_class plain = {.name = "request"};
    struct request *request = lane->spare_requests;

    if (likely(request)) {
        lane->spare_requests = request->owner;
    } else {
        request = memory_allocate(sizeof *request);
        request->lane = lane;
    }
    object_init(&request->object, OBJECT_REQUEST, recycle);
    reset(request);
    request->class = class ? class : &plain;
    request->then = NULL;
    request->owner = NULL;
    request->stage = STAGE_NONE;
    request->abandoned = request->cancelling = request->then_is_due = request->is_duty = false;
    return request;
}

struct request *request_new(const struct request_class *class, struct comm *comm)
{
    struct request *request = allocate(comm ? comm->lane : device.lanes, class);

    request->partner = (struct partner){object_retain(comm), MPI_PROC_NULL, MPI_ANY_TAG, CHANNEL_USER};
    request->data = (struct buffer){0};
    return request;
}

FAST_PATH struct request *request_for_message(const struct request_class *class, const struct partner *partner,
                                              const struct buffer *data)
{
    struct request *request = allocate(partner->comm->lane, class);

    request->partner = *partner;
    request->data = *data;
    object_retain(partner->comm);
    object_retain(data->type);
    return request;
}

static int destroy(struct request *request)
{
    int err = unlikely(request->class->destroy) ? request->class->destroy(request) : MPI_SUCCESS;

    object_release(request);
    return err;
}

void request_complete(struct request *request, int error)
{
    if (unlikely(error)) request->error = error;
    request->state = REQUEST_COMPLETE;
    if (unlikely(request->lane->nappers)) mailbox_wake(request->lane->mailbox.memory);
    if (request->then || unlikely(request->abandoned)) {
        request->then_is_due = true;
        list_append(&request->lane->completed, &request->match.link);
    }
}

static void continue_after(struct request *request)
{
    bool abandoned = request->abandoned;

    request->then_is_due = false;
    if (request->then) request->then(request);
    if (abandoned) destroy(request);
}

bool requests_run_continuations(struct lane *lane)
{
    bool ran = !list_is_empty(&lane->completed);

    while (!list_is_empty(&lane->completed)) {
        struct request *request = CONTAINER_OF(list_pop(&lane->completed), struct request, match.link);
        if (request->class->keeps_to_lane)
            continue_after(request);
        else
            WITH_WHOLE_LOCK(continue_after(request));
    }
    return ran;
}

int request_free(struct request *request)
{
    if (likely(!request_is_pending(request) && !request->then_is_due)) return destroy(request);
    request->abandoned = true;
    object_withdraw(&request->object);
    return MPI_SUCCESS;
}

int request_start(struct request *request)
{
    reset(request);

    int err = request->class->start(request);
    if (err) request->state = REQUEST_INACTIVE;
    return err;
}

int request_cancel(struct request *request)
{
    if (request->class->cancel) return request->class->cancel(request);
    return error_new(MPI_ERR_REQUEST, "this kind of request (%s) cannot be cancelled", request->class->name);
}

void request_copy_outcome(struct request *to, const struct request *from)
{
    to->source = from->source;
    to->tag = from->tag;
    to->bytes = from->bytes;
    to->cancelled = from->cancelled;
}

void requests_free_spares(struct lane *lane)
{
    while (lane->spare_requests) {
        struct request *request = lane->spare_requests;
        lane->spare_requests = request->owner;
        free(request);
    }
}
