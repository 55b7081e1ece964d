#include "io/shared_pointer.h"

#include "base/memory.h"
#include "base/slots.h"
#include "io/messages.h"

struct question {
    uint64_t lineage; /* after a death rank 0 closes a file alone, and its number may be another's by now */
    uint32_t number;
    int32_t rank;
    MPI_Offset distance;
};

static struct slots kept_here;

static void forget_answer(struct request *request)
{
    free(request->owner);
    request_free(request);
}

static void answer(int process, const void *bytes, size_t length)
{
    const struct question *question = bytes;
    struct shared_pointer *pointer = length == sizeof *question ? slots_find(&kept_here, question->number) : NULL;

    if (!pointer || question->lineage != pointer->comm->lineage) return;
    if (question->rank < 0 || question->rank >= pointer->comm->size) return;

    MPI_Offset before = atomic_fetch_add(pointer->value, question->distance);
    void *copy = memory_duplicate(&before, sizeof before);
    struct request *request = file_isend(pointer->comm, question->rank, TAG_POINTER, copy, sizeof before);

    request->owner = copy;
    if (request_is_pending(request))
        request->then = forget_answer;
    else
        forget_answer(request);
}

int shared_pointer_create(struct shared_pointer *pointer, struct comm *comm)
{
    void *base = &pointer->unshared;
    int err = comm->size > 1 ? device_segment_create(sizeof *pointer->value, &base, &pointer->address.segment) : 0;

    if (err) return err;
    pointer->comm = comm;
    pointer->value = base;
    pointer->address.number = slots_add(&kept_here, pointer);
    device_serve(SERVICE_FILES, answer);
    return MPI_SUCCESS;
}

int shared_pointer_attach(struct shared_pointer *pointer, struct comm *comm, const struct pointer_address *address)
{
    void *base = NULL;
    int err = MPI_SUCCESS;

    if (device_is_near(comm->lane, group_process(comm->local, 0)))
        err = device_segment_attach(&address->segment, sizeof *pointer->value, &base);
    if (!err) *pointer = (struct shared_pointer){.comm = comm, .address = *address, .value = base};
    return err;
}

static bool is_in_segment(const struct shared_pointer *pointer)
{
    return pointer->value && pointer->value != &pointer->unshared;
}

void shared_pointer_withdraw(const struct shared_pointer *pointer)
{
    if (is_in_segment(pointer)) device_segment_withdraw(&pointer->address.segment);
}

void shared_pointer_clear(struct shared_pointer *pointer)
{
    if (pointer->comm && pointer->comm->rank == 0) slots_remove(&kept_here, pointer->address.number);
    if (is_in_segment(pointer)) device_segment_detach((void *)pointer->value, sizeof *pointer->value);
}

int shared_pointer_start_add(struct shared_pointer *pointer, MPI_Offset distance, MPI_Offset *before,
                             struct request **request)
{
    struct comm *comm = pointer->comm;
    struct question question = {comm->lineage, pointer->address.number, comm->rank, distance};
    int err;

    *request = NULL;
    if (pointer->value) {
        *before = atomic_fetch_add(pointer->value, distance);
        return MPI_SUCCESS;
    }
    if (comm->cuts[CHANNEL_INTERNAL]) return comm->cuts[CHANNEL_INTERNAL]; /* the answer could not come */
    err =
        device_notify(comm->lane, group_process(comm->local, 0), SERVICE_FILES, &question, sizeof question, NULL, 0, 0);
    if (!err) *request = file_ireceive(comm, 0, TAG_POINTER, before, sizeof *before);
    return err;
}

int shared_pointer_add(struct shared_pointer *pointer, MPI_Offset distance, MPI_Offset *before)
{
    struct request *request;
    int err = shared_pointer_start_add(pointer, distance, before, &request);

    if (!request) return err;
    err = device_wait(request);
    request_free(request);
    return err;
}
