#include "io/collective.h"

#include "base/memory.h"
#include "coll/coll.h"
#include "io/independent.h"
#include "io/two_phase.h"

enum {
    /* Within one node's page cache, runs of this length are moved faster than they could be exchanged. */
    LONG_RUN_ON_ONE_NODE = 16 << 10,
    /* Where the data fills less of the file than one part in this many, most windows would be visited in vain. */
    SPARSEST = 64,
};

struct collective_transfer {
    struct task task;
    struct list link;
    struct transfer *transfer;
    void (*finished)(struct transfer *, int err);
    int err;

    void (*next)(struct collective_transfer *); /* runs when the request or the exchange is complete */
    struct request *request;
    struct exchange *exchange;
    struct footprint own, *footprints;
    int64_t verdict;
};

static void note(struct collective_transfer *collective, int err)
{
    if (!collective->err) collective->err = err;
}

static void finish(struct collective_transfer *collective)
{
    struct file *file = collective->transfer->file;

    list_remove(&collective->link);
    if (!list_is_empty(&file->collectives))
        device_defer(&CONTAINER_OF(file->collectives.next, struct collective_transfer, link)->task);
    collective->finished(collective->transfer, file_judge(file, collective->err, collective->verdict));
    collective->next = NULL;
}

/* This also keeps a writer from returning before the aggregators have put its data in the file. */
static void share_outcome(struct collective_transfer *collective)
{
    const struct file *file = collective->transfer->file;
    struct buffer verdict = {&collective->verdict, 1, datatype_predefined(MPI_INT64_T)};

    collective->verdict = file_verdict(file, collective->err);
    collective->next = finish;
    note(collective,
         coll_iallreduce(file->comm, MPI_IN_PLACE, &verdict, object_of(MPI_MAX, OBJECT_OP), &collective->request));
}

/* Sums the footprints into `whole`, and decides alike on every rank. */
static bool should_aggregate(const struct file *file, const struct footprint *footprints, struct footprint *whole)
{
    MPI_Count long_run = file->aggregators.one_node ? LONG_RUN_ON_ONE_NODE : file->hints.buffer_size;
    double spans = 0;
    bool scattered = false;

    *whole = (struct footprint){.start = INT64_MAX};
    for (const struct footprint *one = footprints; one < footprints + file->comm->size; one++) {
        if (!one->bytes) continue;
        if (one->start < 0 || one->end <= one->start || one->end == INT64_MAX || one->runs < 1) return false;
        whole->start = MIN(whole->start, one->start);
        whole->end = MAX(whole->end, one->end);
        whole->bytes += one->bytes;
        whole->runs += one->runs;
        spans += (double)(one->end - one->start);
        scattered |= one->runs > 1;
    }

    MPI_Count span = whole->end - whole->start;

    if (!whole->runs || span / SPARSEST > whole->bytes) return false;
    if (file->hints.buffering == BUFFERING_ALWAYS) return true;
    return scattered && spans > (double)span && whole->bytes / whole->runs < long_run;
}

static void move_alone(struct collective_transfer *collective)
{
    if (!collective->err) collective->err = independent_transfer(collective->transfer);
    collective->next = share_outcome;
}

static void choose_method(struct collective_transfer *collective)
{
    struct footprint whole;

    if (!should_aggregate(collective->transfer->file, collective->footprints, &whole)) {
        move_alone(collective);
        return;
    }
    collective->exchange = exchange_new(collective->transfer, collective->footprints, &whole);
    collective->next = share_outcome;
}

static void compare_footprints(struct collective_transfer *collective)
{
    const struct transfer *transfer = collective->transfer;
    const struct file *file = transfer->file;

    if (!collective->err)
        view_footprint(&file->view, transfer->position, buffer_size(&transfer->data), &collective->own);
    collective->footprints = NEW_ARRAY(struct footprint, file->comm->size);
    collective->next = choose_method;
    note(collective, coll_iallgather_bytes(file->comm, &collective->own, collective->footprints, sizeof collective->own,
                                           &collective->request));
}

static bool run(struct task *task)
{
    struct collective_transfer *collective = CONTAINER_OF(task, struct collective_transfer, task);
    bool advanced = collective->exchange && exchange_advance(collective->exchange);

    if (collective->exchange && exchange_is_over(collective->exchange)) {
        note(collective, exchange_end(collective->exchange));
        collective->exchange = NULL;
    }
    if (collective->request && !request_is_pending(collective->request)) {
        note(collective, collective->request->error);
        request_free(collective->request);
        collective->request = NULL;
    }
    if (!collective->exchange && !collective->request) {
        collective->next(collective);
        advanced = true;
    }
    if (collective->next) {
        device_defer(task);
    } else {
        free(collective->footprints);
        free(collective);
    }
    return advanced;
}

void collective_transfer_start(struct transfer *transfer, int err, void (*finished)(struct transfer *, int err))
{
    struct file *file = transfer->file;
    struct collective_transfer *collective = NEW(struct collective_transfer);
    bool first = list_is_empty(&file->collectives);

    /* In atomic mode each rank locks what it accesses. */
    bool alone = file->atomic || file->hints.buffering == BUFFERING_NEVER || file->comm->size == 1;

    *collective = (struct collective_transfer){.task.run = run,
                                               .transfer = transfer,
                                               .finished = finished,
                                               .err = err,
                                               .next = alone ? move_alone : compare_footprints};
    list_append(&file->collectives, &collective->link);
    if (first) run(&collective->task);
}
