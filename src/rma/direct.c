/* Operations that reach the target's memory without its help, through the fabric or the kernel: one transfer for each
 * run of the target buffer. Scattered buffers of the origin pass through a packed copy. */
#include "base/error.h"
#include "base/memory.h"
#include "rma/epoch.h"
#include "rma/operation.h"

#include <inttypes.h>

enum {
    MOST_ACCESS_BYTES = 4 << 20, /* from here, an access waits for the earlier ones to its target */
    TRANSFER_BYTES = 256,        /* about what the device keeps for one, beside a copy of an atomic's data */
};

struct direct_access {
    struct tally tally;
    struct operation operation;
    struct remote_address remote; /* of the place's address */
    char *source, *result;        /* packed forms, or NULL */
    char *staging;
    MPI_Count started;
    size_t weight; /* its share of the window's `access_bytes` */
};

static bool is_scattered(const struct buffer *buffer)
{
    return buffer->type && !buffer_is_one_run(buffer);
}

static size_t staging_bytes(const struct operation *operation)
{
    return (is_scattered(&operation->source) + is_scattered(&operation->result)) * operation->bytes;
}

static int stage(struct direct_access *access)
{
    const struct buffer *source = &access->operation.source, *result = &access->operation.result;
    size_t bytes = access->operation.bytes, total = staging_bytes(&access->operation);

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
    if (access->source) return !device_poke(target->lane, target->process, address, access->source + at, bytes);
    return !device_peek(target->lane, target->process, address, access->result + at, bytes);
}

bool perform_by_kernel(const struct operation *operation)
{
    struct direct_access access = {.operation = *operation};

    if (operation->target->board->refuses_copies || stage(&access)) return false;

    bool copied = !buffer_visit_runs(&operation->place, 0, operation->bytes, copy_run, &access);
    unstage(&access, copied);
    if (!copied) operation->target->route = ROUTE_MESSAGES;
    return copied;
}

static void weigh(struct direct_access *access, size_t bytes)
{
    access->weight += bytes;
    access->operation.target->window->access_bytes += bytes;
}

static void start_transfer(const struct operation *operation, const char *source, char *result, size_t bytes,
                           struct remote_address remote, struct tally *tally)
{
    if (operation->atomic)
        fabric_start_atomic(operation->target, &operation->update, source, result, bytes, remote, tally);
    else if (source)
        fabric_write(operation->target, source, bytes, remote, tally);
    else
        device_read(operation->target->lane, operation->target->process, result, bytes, remote, tally);
}

static int start_run(void *context, MPI_Aint displacement, MPI_Count bytes)
{
    struct direct_access *access = context;
    const struct operation *operation = &access->operation;
    MPI_Count step = operation->atomic ? (MPI_Count)fabric_atomic_step(operation->target, &operation->update) : bytes;

    for (MPI_Count done = 0; done < bytes; done += step) {
        MPI_Count length = MIN(step, bytes - done), at = access->started + done;
        size_t weight = TRANSFER_BYTES + (operation->atomic ? 3 * length : 0);

        if (access->tally.pending * weight > MOST_ACCESS_BYTES)
            await_tally(operation->target, &access->tally, access->tally.pending / 2 + 1);
        weigh(access, weight);
        start_transfer(operation, access->source ? access->source + at : NULL,
                       access->result ? access->result + at : NULL, length,
                       remote_after(access->remote, displacement + done), &access->tally);
    }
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
    access->operation.target->window->access_bytes -= access->weight;
    free(access);
}

/* Only its own target can hold up an access, so one that computes does not delay those to the others. */
static void await_room(struct target *target)
{
    if (target->transfers.pending >= MOST_TRANSFERS) await_tally(target, &target->transfers, MOST_TRANSFERS / 2);
    while (target->transfers.pending && target->window->access_bytes > MOST_ACCESS_BYTES)
        await_tally(target, &target->transfers, target->transfers.pending - 1);
}

static int start_access(struct operation *operation, struct remote_address remote)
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
    weigh(access, sizeof *access + staging_bytes(operation));
    buffer_visit_runs(&operation->place, 0, operation->bytes, start_run, access);
    if (!--access->tally.pending) finish_access(&access->tally);
    return MPI_SUCCESS;
}

int perform_by_fabric(struct operation *operation, struct remote_address remote)
{
    const struct buffer *source = &operation->source, *result = &operation->result, *place = &operation->place;

    await_room(operation->target);
    if (operation->atomic || operation->request || staging_bytes(operation) || !buffer_is_one_run(place))
        return start_access(operation, remote);
    start_transfer(operation, source->type ? buffer_start(source) : NULL, result->type ? buffer_start(result) : NULL,
                   operation->bytes, remote_after(remote, (MPI_Aint)buffer_start(place)),
                   &operation->target->transfers);
    return MPI_SUCCESS;
}
