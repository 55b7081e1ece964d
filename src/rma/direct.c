/* Operations that reach the target's memory without its help, through the fabric or the kernel: one transfer for each
 * run of the target buffer. Scattered buffers on this side pass through a packed copy. */
#include "base/error.h"
#include "base/memory.h"
#include "rma/operation.h"

#include <inttypes.h>

struct direct_access {
    struct tally tally;
    struct operation operation;
    struct remote_address remote; /* of the place's address */
    char *source, *result;        /* packed forms, or NULL */
    char *staging;
    MPI_Count started;
};

static bool is_scattered(const struct buffer *buffer)
{
    return buffer->type && !buffer_is_one_run(buffer);
}

static int stage(struct direct_access *access)
{
    const struct buffer *source = &access->operation.source, *result = &access->operation.result;
    size_t bytes = access->operation.bytes, total = (is_scattered(source) + is_scattered(result)) * bytes;

    if (total && !(access->staging = malloc(total)))
        return error_new(MPI_ERR_NO_MEM, "cannot allocate %zu bytes to pack a buffer\nDivide the operation.", total);
    if (source->type) access->source = is_scattered(source) ? access->staging : buffer_start(source);
    if (result->type) access->result = is_scattered(result) ? access->staging + total - bytes : buffer_start(result);
    if (is_scattered(source)) buffer_pack(source, 0, access->source, bytes);
    return MPI_SUCCESS;
}

static void unstage(struct direct_access *access, bool succeeded)
{
    if (succeeded && is_scattered(&access->operation.result))
        buffer_unpack(&access->operation.result, 0, access->result, access->operation.bytes);
    free(access->staging);
}

static int copy_run(void *context, MPI_Aint displacement, MPI_Count bytes)
{
    struct direct_access *access = context;
    struct target *target = access->operation.target;
    uintptr_t address = target->base + (uintptr_t)access->operation.place.address + displacement;
    MPI_Count at = access->started;

    access->started += bytes;
    if (access->source) return !device_poke(target->process, address, access->source + at, bytes);
    return !device_peek(target->process, address, access->result + at, bytes);
}

bool perform_by_kernel(const struct operation *operation)
{
    struct direct_access access = {.operation = *operation};

    if (stage(&access)) return false;

    bool copied = !buffer_visit_runs(&operation->place, 0, operation->bytes, copy_run, &access);
    unstage(&access, copied);
    if (!copied) operation->target->route = ROUTE_MESSAGES;
    return copied;
}

/* Accumulates on one element are atomic only among themselves, so a type goes to the provider with all of its
 * operations or with none. */
bool fabric_does_atomics_on(struct window *window, struct datatype *element)
{
    static const MPI_Op ops[] = {MPI_REPLACE, MPI_NO_OP, MPI_SUM,  MPI_PROD, MPI_MIN, MPI_MAX,
                                 MPI_LAND,    MPI_LOR,   MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
    MPI_Datatype type = object_handle(&element->object);

    if (element == window->fabric_element) return true;
    if (!element->basic) return false;
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        if (can_accumulate(ops[i], element) && !device_atomic_limit(ops[i], type)) return false;
    if (can_be_swapped(element) && !device_atomic_limit(MPI_OP_NULL, type)) return false;
    window->fabric_element = element;
    return true;
}

static void start_atomics(struct direct_access *access, struct remote_address remote, MPI_Count bytes)
{
    const struct update *update = &access->operation.update;
    struct atomic atomic = {
        .op = update->op, .type = object_handle(&update->element->object), .compare = update->compare};
    MPI_Count step = device_atomic_limit(atomic.op, atomic.type) * update->element->size;

    for (MPI_Count done = 0; done < bytes; done += step) {
        atomic.bytes = MIN(step, bytes - done);
        atomic.count = atomic.bytes / update->element->size;
        if (access->source) atomic.operands = access->source + access->started + done;
        if (access->result) atomic.results = access->result + access->started + done;
        device_atomic(access->operation.target->process, &atomic, remote_after(remote, done), &access->tally);
    }
}

static int start_run(void *context, MPI_Aint displacement, MPI_Count bytes)
{
    struct direct_access *access = context;
    struct target *target = access->operation.target;
    struct remote_address remote = remote_after(access->remote, displacement);

    if (access->operation.atomic)
        start_atomics(access, remote, bytes);
    else if (access->source)
        fabric_write(target, access->source + access->started, bytes, remote, &access->tally);
    else
        device_read(target->process, access->result + access->started, bytes, remote, &access->tally);
    access->started += bytes;
    return MPI_SUCCESS;
}

static void finish_access(struct tally *tally)
{
    struct direct_access *access = CONTAINER_OF(tally, struct direct_access, tally);
    struct tally *all = &access->operation.target->transfers;

    unstage(access, !tally->error);
    object_release(access->operation.result.type);
    if (access->operation.request) request_complete(access->operation.request, tally->error);
    if (!all->error) all->error = tally->error;
    all->pending--;
    free(access);
}

int perform_by_fabric(struct operation *operation, struct remote_address remote)
{
    struct direct_access *access = memory_allocate(sizeof *access);

    /* The tally starts at one, so that it cannot drain before the last run has started. */
    *access = (struct direct_access){.tally = {1, MPI_SUCCESS, finish_access},
                                     .operation = *operation,
                                     .remote = remote_after(remote, (MPI_Aint)operation->place.address)};

    int err = stage(access);
    if (err) {
        free(access);
        return err;
    }
    object_retain(operation->result.type);
    operation->request = NULL;
    operation->target->transfers.pending++;
    buffer_visit_runs(&operation->place, 0, operation->bytes, start_run, access);
    if (!--access->tally.pending) finish_access(&access->tally);
    return MPI_SUCCESS;
}
