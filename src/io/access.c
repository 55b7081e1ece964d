#include "io/access.h"

#include "base/error.h"
#include "base/memory.h"
#include "io/collective.h"
#include "io/independent.h"

#include <inttypes.h>

struct access {
    struct transfer transfer;
    struct conversion conversion;
    MPI_Offset offset, length; /* in etypes */
    struct request *request;
};

/* An access is past cancelling from the start. */
static int decline_to_cancel(struct request *request)
{
    return MPI_SUCCESS;
}

static const struct request_class access_class = {.name = "file access", .cancel = decline_to_cancel};

static int prepare(struct access *access, const struct buffer *data)
{
    struct transfer *transfer = &access->transfer;
    const struct view *view = &transfer->file->view;
    int err = conversion_begin(&access->conversion, view->representation, data, transfer->direction == DIRECTION_WRITE,
                               &transfer->data);
    MPI_Count bytes = err ? 0 : buffer_size(&transfer->data);

    if (bytes && !view->tile->size)
        return error_new(MPI_ERR_ARG, "the view's filetype is empty, so there is no place for %" PRId64 " bytes",
                         bytes);
    if (bytes % view->etype_size)
        return error_new(MPI_ERR_TYPE,
                         "the data takes %" PRId64 " bytes, which is no whole number of the view's etypes of %" PRId64
                         "\nUse a datatype that is made of the etype.",
                         bytes, view->etype_size);
    access->length = bytes / view->etype_size;
    return err;
}

static int locate(struct access *access)
{
    struct transfer *transfer = &access->transfer;

    return view_locate(&transfer->file->view, access->offset, buffer_size(&transfer->data), &transfer->position);
}

/* Sets up an access whose place is known here, or is found collectively. */
static int begin(struct access *access, struct file *file, struct access_form form, MPI_Offset offset,
                 const struct buffer *data, int err)
{
    *access = (struct access){.transfer = {.file = file, .direction = form.direction}, .offset = offset};
    if (!err) err = prepare(access, data);
    if (form.place == AT_POINTER) access->offset = file->pointer;
    if (form.place == AT_SHARED_POINTER && form.collective) {
        int lost = file_claim_in_order(file, access->length, &access->offset);

        if (!err) err = lost;
    }
    if (!err) err = locate(access);
    if (!err && form.place == AT_POINTER) file->pointer += access->length;
    return err;
}

static int end(struct access *access, int err, MPI_Count *bytes)
{
    bool has_read = !err && access->transfer.direction == DIRECTION_READ;
    int unconverted = conversion_end(&access->conversion, has_read, err ? 0 : access->transfer.moved, bytes);

    return err ? err : unconverted;
}

static void complete(struct transfer *transfer, int err)
{
    struct access *access = CONTAINER_OF(transfer, struct access, transfer);

    err = end(access, err, &access->request->bytes);
    transfer->file->accesses_waiting--;
    request_complete(access->request, err);
    free(access);
}

static void complete_alone(struct access *access, int err)
{
    if (!err) err = locate(access);
    complete(&access->transfer, err ? err : independent_transfer(&access->transfer));
}

static void complete_after_answer(struct request *answer)
{
    struct access *access = answer->owner;
    int err = answer->error;

    request_free(answer);
    complete_alone(access, err);
}

static void start_at_shared_pointer(struct access *access)
{
    struct request *answer;
    int err = shared_pointer_start_add(&access->transfer.file->shared, access->length, &access->offset, &answer);

    if (!answer) {
        complete_alone(access, err);
        return;
    }
    answer->owner = access;
    if (request_is_pending(answer))
        answer->then = complete_after_answer;
    else
        complete_after_answer(answer);
}

int access_start(struct file *file, struct access_form form, MPI_Offset offset, const struct buffer *data, int err,
                 struct request **request)
{
    struct access *access = NEW(struct access);
    struct request *started = request_new(&access_class, file->comm);

    err = begin(access, file, form, offset, data, err);
    access->request = started;
    file->accesses_waiting++;
    if (form.collective)
        collective_transfer_start(&access->transfer, err, complete);
    else if (form.place == AT_SHARED_POINTER && !err)
        start_at_shared_pointer(access);
    else
        complete_alone(access, err);
    if (err) request_free(started);
    *request = err ? NULL : started;
    return err;
}

int access_finish(struct request *request, MPI_Count *bytes)
{
    int err = device_wait(request);

    *bytes = request->bytes;
    request_free(request);
    return err;
}

int access_run(struct file *file, struct access_form form, MPI_Offset offset, const struct buffer *data, int err,
               MPI_Count *bytes)
{
    struct request *request;
    struct access access;

    *bytes = 0;
    if (form.collective || form.place == AT_SHARED_POINTER) {
        err = access_start(file, form, offset, data, err, &request);
        if (!err) return access_finish(request, bytes);

        /* The other ranks need this one until they have heard of its error. */
        if (form.collective) file_finish_accesses(file);
        return err;
    }
    err = begin(&access, file, form, offset, data, err);
    return end(&access, err ? err : independent_transfer(&access.transfer), bytes);
}
