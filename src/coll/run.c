#include "coll/run.h"

#include "base/error.h"
#include "base/memory.h"
#include "coll/coll.h"
#include "coll/shared.h"
#include "core/deputy.h"
#include "core/device.h"
#include "core/inspect.h"
#include "core/status.h"

#include <inttypes.h>
#include <stdio.h>

#define MORE_BYTES INT64_MAX

struct run {
    const struct schedule *schedule;
    struct routes routes;
    int error;
    int missed;                 /* the error for which this rank lacks data that it should have */
    struct request **transfers; /* those of this round that were not complete at once */
    int transfer_count;
    struct request *fork; /* until it is joined */

    /* In the background */
    struct request *request;
    int next_step, end_step;
    int unfinished; /* transfers, and one more while steps are being started */
};

static const struct request_class fork_class;

/* A fork's `owner` comes to be the run that waits for it, so a request also has its own run as its address. */
static struct run *run_of(const struct request *request)
{
    return request->data.address;
}

int refuse_size(int rank, MPI_Count sent, MPI_Count expected)
{
    char bytes[24] = "more";

    if (sent != MORE_BYTES) snprintf(bytes, sizeof bytes, sent ? "%" PRId64 : "none", sent);
    return error_new(sent > expected ? MPI_ERR_TRUNCATE : MPI_ERR_NOT_SAME,
                     "mismatched collectives: this call expects %" PRId64 " bytes from rank %d, whose call gives %s\n"
                     "All ranks must make the same collective calls in the same order, with counts and datatypes that "
                     "describe the same data. WEFT_CHECK=1 names both calls.",
                     expected, rank, bytes);
}

/* The mark of a failure looks like a message of another collective, so a notice goes ahead of it. */
static atomic_bool has_heard_of_failure;

static void hear_of_failure(int process, const void *bytes, size_t length)
{
    has_heard_of_failure = true;
}

__attribute__((constructor)) static void listen_for_failures(void)
{
    device_serve(SERVICE_COLLECTIVES, hear_of_failure);
}

static void note(struct run *run, int err)
{
    if (unlikely(err) && !run->error) run->error = err;
}

static void note_missed(struct run *run, int err)
{
    if (!run->missed) run->missed = err;
    note(run, err);
}

static COLD NOINLINE void note_odd_receipt(struct run *run, int err, int rank, MPI_Count bytes, MPI_Count expected)
{
    bool is_too_long = error_class_of(err) == MPI_ERR_TRUNCATE;

    if (err && !is_too_long)
        note_missed(run, err);
    else if (run->missed)
        return;
    else if ((expected ? !bytes : is_too_long) && has_heard_of_failure)
        note_missed(run, error_passed_on(rank));
    else if (err || !bytes || run->schedule->exact)
        note(run, refuse_size(rank, err ? MORE_BYTES : bytes, expected));
}

static ALWAYS_INLINE void note_receipt(struct run *run, int err, int rank, MPI_Count bytes, const struct buffer *data)
{
    if (unlikely(err || bytes != buffer_size(data))) note_odd_receipt(run, err, rank, bytes, buffer_size(data));
}

static struct partner partner_of(const struct run *run, const struct step *step)
{
    struct partner partner = step->remote ? run->routes.remote : run->routes.local;

    partner.rank = step->peer;
    return partner;
}

static COLD NOINLINE void note_failed(struct run *run, const struct request *transfer)
{
    if (transfer->class == &fork_class)
        note_missed(run, run_of(transfer)->missed);
    else if (inspect_is_receive(transfer))
        note_receipt(run, transfer->error, transfer->partner.rank, transfer->bytes, &transfer->data);
    note(run, transfer->error);
}

static void retire(struct run *run, struct request *transfer)
{
    if (unlikely(transfer->error))
        note_failed(run, transfer);
    else if (transfer->source >= 0)
        note_receipt(run, MPI_SUCCESS, transfer->source, transfer->bytes, &transfer->data);
    request_free(transfer);
}

static void retire_round(struct run *run)
{
    for (int i = 0; i < run->transfer_count; i++) retire(run, run->transfers[i]);
    run->transfer_count = 0;
}

static COLD NOINLINE struct request *send_failure(const struct run *run, const struct step *step)
{
    static const char mark;
    struct partner partner = partner_of(run, step);
    struct buffer failure = buffer_of_bytes(&mark, !buffer_size(&step->data));

    device_notify(partner.comm->lane, group_process(partner.comm->remote, partner.rank), SERVICE_COLLECTIVES, &mark,
                  sizeof mark, NULL, 0, 0);
    return device_isend(&partner, &failure, SEND_STANDARD);
}

/* Returns the transfer if it is still going on. */
static struct request *start_transfer(struct run *run, const struct step *step)
{
    struct partner partner = partner_of(run, step);
    struct request *transfer = step->kind != STEP_SEND ? device_ireceive(&partner, &step->data)
                               : unlikely(run->missed) ? send_failure(run, step)
                                                       : device_isend(&partner, &step->data, SEND_STANDARD);

    if (request_is_pending(transfer)) return run->transfers[run->transfer_count++] = transfer;
    retire(run, transfer);
    return NULL;
}

static void compute(struct run *run, const struct step *step)
{
    const struct buffer *data = &step->data, *source = &step->source;

    if (unlikely(run->missed)) return;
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
    int err = device_receive(&partner, &step->data, &status);
    note_receipt(run, err, step->peer, status_bytes(&status), &step->data);
}

static void wait_for_round(struct run *run)
{
    if (!run->transfer_count) return;

    struct waiter waiter = {.requests = run->transfers, .request_count = run->transfer_count};
    for (int i = 0; i < run->transfer_count; i++)
        while (request_is_pending(run->transfers[i])) device_block(&waiter);
    retire_round(run);
}

static void share(struct run *run, const struct step *step)
{
    struct arena *arena = run->schedule->arena;

    if (unlikely(run->missed)) arena_give_up(arena, run->missed);
    if (likely(!arena->lost)) {
        arena->polls = run->fork;
        note(run, step->kind == STEP_SHARED_BCAST
                      ? shared_bcast_step(arena, &step->data, step->peer)
                      : shared_reduce_step(arena, &step->source, &step->data, run->schedule->op, step->peer));
    }
    if (unlikely(arena->lost)) note_missed(run, arena->lost);
}

static void start_fork(struct run *run, const struct step *fork);

/* Returns the fork if it is still going on. */
static struct request *join_fork(struct run *run)
{
    struct request *fork = run->fork;

    run->fork = NULL;
    if (request_is_pending(fork)) return run->transfers[run->transfer_count++] = fork;
    retire(run, fork);
    return NULL;
}

/* Returns the last step that it has dealt with. */
static const struct step *take_step(struct run *run, const struct step *step, bool ends_round)
{
    switch (step->kind) {
    case STEP_SEND:
    case STEP_RECEIVE:
        if (ends_round && likely(!run->missed))
            transfer_and_wait(run, step);
        else
            start_transfer(run, step);
        break;
    case STEP_WAIT: wait_for_round(run); break;
    case STEP_COPY:
    case STEP_COMBINE: compute(run, step); break;
    case STEP_SHARED_BCAST:
    case STEP_SHARED_REDUCE: share(run, step); break;
    case STEP_FORK: start_fork(run, step); return step + step->peer;
    case STEP_JOIN: join_fork(run); break;
    }
    return step;
}

static ALWAYS_INLINE int refusal_of(const struct routes *routes)
{
    int err = routes->remote.comm->collective_failure;

    return unlikely(err) ? err : routes->local.comm->collective_failure;
}

static ALWAYS_INLINE int outcome_of(const struct run *run)
{
    if (unlikely(run->error)) coll_note_failure(run->routes.remote.comm, run->error);
    return run->error;
}

int run_blocking(const struct schedule *schedule, const struct routes *routes)
{
    struct request *few[INLINE_STEPS];
    struct run run = {.schedule = schedule, .routes = *routes, .transfers = few};
    const struct step *end = schedule->steps + schedule->count;

    if (unlikely(refusal_of(routes))) return refusal_of(routes);
    if (schedule->count > INLINE_STEPS) run.transfers = NEW_ARRAY(struct request *, schedule->count);
    for (const struct step *step = schedule->steps; step < end; step++)
        step = take_step(&run, step, step + 1 == end || step[1].kind == STEP_WAIT);
    wait_for_round(&run);
    if (run.transfers != few) free(run.transfers);
    return outcome_of(&run);
}

static void transfer_finished(struct request *transfer);

static void start_round(struct run *run)
{
    while (run->next_step < run->end_step) {
        const struct step *step = &run->schedule->steps[run->next_step++];
        struct request *transfer = NULL;

        if (step->kind == STEP_WAIT) return;
        if (step->kind == STEP_SEND || step->kind == STEP_RECEIVE) {
            transfer = start_transfer(run, step);
        } else if (likely(step->kind < STEP_FORK)) {
            compute(run, step);
        } else if (step->kind == STEP_FORK) {
            start_fork(run, step);
            run->next_step += step->peer;
        } else {
            transfer = join_fork(run);
        }
        if (!transfer) continue;
        transfer->owner = run;
        transfer->then = transfer_finished;
        run->unfinished++;
    }
}

static void tell_deputy(const struct run *run, int change)
{
    const struct op *op = run->schedule->op;

    if (run->request->class == &fork_class) return;
    if (op && op->function)
        deputy_count_restraint(change);
    else
        deputy_count_duty(change);
}

/* Counts one thing off, and when the round is over runs on until something must be waited for. */
static void advance(struct run *run)
{
    while (--run->unfinished == 0) {
        retire_round(run);
        if (run->next_step == run->end_step) {
            tell_deputy(run, -1);
            request_complete(run->request, outcome_of(run));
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

    run->error = run->missed = refusal_of(&run->routes);
    run->next_step = unlikely(run->error) ? run->end_step : 0;
    run->unfinished = 1;
    tell_deputy(run, 1);
    advance(run);
    return MPI_SUCCESS;
}

static ALWAYS_INLINE struct run *run_new(const struct request_class *class, const struct schedule *schedule,
                                         const struct routes *routes, int steps)
{
    struct run *run = memory_allocate(sizeof *run + steps * sizeof(struct request *));

    run->schedule = schedule;
    run->routes = *routes;
    run->transfers = (void *)(run + 1);
    run->transfer_count = 0;
    run->request = request_new(class, routes->remote.comm);
    run->request->owner = run->request->data.address = run;
    return run;
}

static int destroy_fork(struct request *request)
{
    free(run_of(request));
    return MPI_SUCCESS;
}

static const struct request_class fork_class = {
    .name = "tier of a collective", .destroy = destroy_fork, .keeps_to_lane = true};

static NOINLINE void start_fork(struct run *run, const struct step *fork)
{
    struct run *beside = run_new(&fork_class, run->schedule, &run->routes, fork->peer);

    beside->error = beside->missed = run->missed;
    beside->next_step = (int)(fork - run->schedule->steps) + 1;
    beside->end_step = beside->next_step + fork->peer;
    beside->unfinished = 1;
    run->fork = beside->request;
    advance(beside);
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

static const struct request_class nonblocking_class = {
    .name = "nonblocking collective", .destroy = destroy, .keeps_to_lane = true};
static const struct request_class persistent_class = {
    .name = "persistent collective", .start = start, .destroy = destroy, .keeps_to_lane = true};

struct request *run_in_background(struct schedule *schedule, const struct routes *routes, bool persistent)
{
    struct run *run = run_new(persistent ? &persistent_class : &nonblocking_class, schedule, routes, schedule->count);
    struct request *request = run->request;

    run->end_step = schedule->count;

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
    if (name != nonblocking_class.name && name != persistent_class.name && name != fork_class.name) return 0;

    const struct run *run = run_of(request);
    if (run->transfer_count && run->transfers[0]->class == &fork_class) run = run_of(run->transfers[0]);
    *transfers = run->transfers;
    return run->transfer_count;
}
