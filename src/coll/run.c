#include "coll/run.h"

#include "base/error.h"
#include "base/memory.h"
#include "coll/shared.h"
#include "core/device.h"
#include "core/status.h"

#include <inttypes.h>

struct run {
    const struct schedule *schedule;
    struct routes routes;
    int error;
    struct request **transfers; /* those of this round that were not complete at once */
    int transfer_count;

    /* In the background */
    struct request *request;
    int next_step;
    int unfinished; /* transfers, and one more while steps are being started */
};

int refuse_size(int rank, MPI_Count sent, MPI_Count expected)
{
    return error_new(sent > expected ? MPI_ERR_TRUNCATE : MPI_ERR_NOT_SAME,
                     "rank %d sent %" PRId64 " bytes, where this rank's arguments describe %" PRId64
                     "\nIn a collective, the counts and datatypes of sender and receiver must describe the same data.",
                     rank, sent, expected);
}

static void note(struct run *run, int err)
{
    if (unlikely(err) && !run->error) run->error = err;
}

static void note_receipt(struct run *run, int rank, MPI_Count bytes, const struct buffer *data)
{
    if (run->schedule->exact && unlikely(bytes != buffer_size(data)) && !run->error)
        run->error = refuse_size(rank, bytes, buffer_size(data));
}

static struct partner partner_of(const struct run *run, const struct step *step)
{
    struct partner partner = step->remote ? run->routes.remote : run->routes.local;

    partner.rank = step->peer;
    return partner;
}

static void retire(struct run *run, struct request *transfer)
{
    note(run, transfer->error);
    if (transfer->source >= 0 && transfer->bytes) note_receipt(run, transfer->source, transfer->bytes, &transfer->data);
    request_free(transfer);
}

static void retire_round(struct run *run)
{
    for (int i = 0; i < run->transfer_count; i++) retire(run, run->transfers[i]);
    run->transfer_count = 0;
}

/* Returns the transfer if it is still going on. */
static struct request *start_transfer(struct run *run, const struct step *step)
{
    struct partner partner = partner_of(run, step);
    struct request *transfer = step->kind == STEP_SEND ? device_isend(&partner, &step->data, SEND_STANDARD)
                                                       : device_ireceive(&partner, &step->data);

    if (request_is_pending(transfer)) return run->transfers[run->transfer_count++] = transfer;
    retire(run, transfer);
    return NULL;
}

static void compute(struct run *run, const struct step *step)
{
    const struct buffer *data = &step->data, *source = &step->source;

    if (step->kind == STEP_COMBINE) {
        op_combine(run->schedule->op, source->address, step->right, data->address, data->count, data->type);
        return;
    }
    MPI_Count bytes = buffer_size(source), room = buffer_size(data);
    if (unlikely(bytes > room)) note(run, refuse_size(run->routes.local.comm->rank, bytes, room));
    buffer_copy(data, source, MIN(bytes, room));
}

/* The last transfer of a round needs no request. */
static void transfer_and_wait(struct run *run, const struct step *step)
{
    struct partner partner = partner_of(run, step);
    MPI_Status status;

    if (step->kind == STEP_SEND) {
        note(run, device_send(&partner, &step->data, SEND_STANDARD));
        return;
    }
    note(run, device_receive(&partner, &step->data, &status));
    if (!run->error) note_receipt(run, step->peer, status_bytes(&status), &step->data);
}

static void wait_for_round(struct run *run)
{
    if (!run->transfer_count) return;

    struct waiter waiter = {.requests = run->transfers, .request_count = run->transfer_count};
    for (int i = 0; i < run->transfer_count; i++)
        while (request_is_pending(run->transfers[i])) device_block(&waiter);
    retire_round(run);
}

static void take_step(struct run *run, const struct step *step, bool ends_round)
{
    const struct schedule *schedule = run->schedule;

    switch (step->kind) {
    case STEP_SEND:
    case STEP_RECEIVE:
        if (ends_round)
            transfer_and_wait(run, step);
        else
            start_transfer(run, step);
        break;
    case STEP_WAIT: wait_for_round(run); break;
    case STEP_COPY:
    case STEP_COMBINE: compute(run, step); break;
    case STEP_SHARED_BCAST: note(run, shared_bcast(schedule->arena, &step->data, step->peer)); break;
    case STEP_SHARED_REDUCE:
        note(run, shared_reduce(schedule->arena, &step->source, &step->data, schedule->op, step->peer));
        break;
    }
}

int run_blocking(const struct schedule *schedule, const struct routes *routes)
{
    struct request *few[INLINE_STEPS];
    struct run run = {.schedule = schedule, .routes = *routes, .transfers = few};
    const struct step *end = schedule->steps + schedule->count;

    if (schedule->count > INLINE_STEPS) run.transfers = NEW_ARRAY(struct request *, schedule->count);
    for (const struct step *step = schedule->steps; step < end; step++)
        take_step(&run, step, step + 1 == end || step[1].kind == STEP_WAIT);
    wait_for_round(&run);
    if (run.transfers != few) free(run.transfers);
    return run.error;
}

static void transfer_finished(struct request *transfer);

static void start_round(struct run *run)
{
    while (run->next_step < run->schedule->count) {
        const struct step *step = &run->schedule->steps[run->next_step++];

        if (step->kind == STEP_WAIT) return;
        if (step->kind != STEP_SEND && step->kind != STEP_RECEIVE) {
            compute(run, step);
            continue;
        }
        struct request *transfer = start_transfer(run, step);
        if (!transfer) continue;
        transfer->owner = run;
        transfer->then = transfer_finished;
        run->unfinished++;
    }
}

/* Counts one thing off, and when the round is over runs on until something must be waited for. */
static void advance(struct run *run)
{
    while (--run->unfinished == 0) {
        retire_round(run);
        if (run->next_step == run->schedule->count) {
            request_complete(run->request, run->error);
            return;
        }
        run->unfinished = 1;
        start_round(run);
    }
}

static void transfer_finished(struct request *transfer)
{
    advance(transfer->owner);
}

static int start(struct request *request)
{
    struct run *run = request->owner;

    run->error = MPI_SUCCESS;
    run->next_step = 0;
    run->unfinished = 1;
    advance(run);
    return MPI_SUCCESS;
}

static int destroy(struct request *request)
{
    struct run *run = request->owner;
    struct schedule *schedule = (struct schedule *)run->schedule;

    for (int i = 0; i < schedule->count; i++) {
        object_release(schedule->steps[i].data.type);
        object_release(schedule->steps[i].source.type);
    }
    object_release(schedule->op);
    schedule_clear(schedule);
    free(schedule);
    free(run);
    return MPI_SUCCESS;
}

static const struct request_class nonblocking_class = {.name = "nonblocking collective", .destroy = destroy};
static const struct request_class persistent_class = {
    .name = "persistent collective", .start = start, .destroy = destroy};

struct request *run_in_background(struct schedule *schedule, const struct routes *routes, bool persistent)
{
    struct request *request = request_new(persistent ? &persistent_class : &nonblocking_class, routes->remote.comm);
    struct run *run = memory_allocate(sizeof *run + schedule->count * sizeof(struct request *));

    *run = (struct run){.schedule = schedule, .routes = *routes, .transfers = (void *)(run + 1), .request = request};
    request->owner = run;

    /* The user may free these while the collective goes on. */
    object_retain(schedule->op);
    for (int i = 0; i < schedule->count; i++) {
        object_retain(schedule->steps[i].data.type);
        object_retain(schedule->steps[i].source.type);
    }
    if (persistent)
        request->state = REQUEST_INACTIVE;
    else
        start(request);
    return request;
}

int collective_awaited(const struct request *request, struct request *const **transfers)
{
    /* By name, since the Fortran bindings may give a request a copy of its class. */
    const char *name = request->class ? request->class->name : NULL;
    if (name != nonblocking_class.name && name != persistent_class.name) return 0;

    const struct run *run = request->owner;
    *transfers = run->transfers;
    return run->transfer_count;
}
