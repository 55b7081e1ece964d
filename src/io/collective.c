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

/* All ranks' footprints in a few numbers, of which these become the highest, */
struct bounds {
    int64_t negated_start, end, scattered, unsound;
};

/* and these the sums, which as integers could overflow. */
struct totals {
    double bytes, runs, spans;
};

struct collective_transfer {
    struct task task;
    struct list link;
    struct transfer *transfer;
    void (*finished)(struct transfer *, int err);
    int err;
    bool is_cut_off; /* a reduction has failed, so its result means nothing */

    void (*next)(struct collective_transfer *); /* runs when the requests or the exchange are complete */
    struct request *requests[2];
    struct exchange *exchange;
    struct footprint own;
    struct bounds bounds;
    struct totals totals;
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
         coll_iallreduce(file->comm, MPI_IN_PLACE, &verdict, object_of(MPI_MAX, OBJECT_OP), collective->requests));
}

/* Decides alike on every rank. */
static bool should_aggregate(const struct file *file, const struct bounds *bounds, const struct totals *totals)
{
    MPI_Count long_run = file->aggregators.one_node ? LONG_RUN_ON_ONE_NODE : file->hints.buffer_size;
    double span = (double)(bounds->end + bounds->negated_start);

    if (bounds->unsound || totals->runs < 1 || span / SPARSEST > totals->bytes) return false;
    if (file->hints.buffering == BUFFERING_ALWAYS) return true;
    return bounds->scattered && totals->spans > span && totals->bytes / totals->runs < (double)long_run;
}

static void move_alone(struct collective_transfer *collective)
{
    if (!collective->err) collective->err = independent_transfer(collective->transfer);
    collective->next = share_outcome;
}

static void choose_method(struct collective_transfer *collective)
{
    const struct bounds *bounds = &collective->bounds;

    if (collective->is_cut_off || !should_aggregate(collective->transfer->file, bounds, &collective->totals)) {
        move_alone(collective);
        return;
    }
    collective->exchange = exchange_new(collective->transfer, &collective->own, -bounds->negated_start, bounds->end);
    collective->next = share_outcome;
}

static void summarise(const struct footprint *own, struct bounds *bounds, struct totals *totals)
{
    *bounds = (struct bounds){.negated_start = -INT64_MAX};
    if (!own->bytes) return;
    bounds->unsound = own->start < 0 || own->end <= own->start || own->end == INT64_MAX || own->runs < 1;
    if (bounds->unsound) return;
    *bounds = (struct bounds){-own->start, own->end, own->runs > 1, false};
    *totals = (struct totals){(double)own->bytes, (double)own->runs, (double)(own->end - own->start)};
}

static void compare_footprints(struct collective_transfer *collective)
{
    const struct transfer *transfer = collective->transfer;
    const struct file *file = transfer->file;

    if (!collective->err)
        view_footprint(&file->view, transfer->position, buffer_size(&transfer->data), &collective->own);
    summarise(&collective->own, &collective->bounds, &collective->totals);
    collective->next = choose_method;

    struct buffer bounds = {&collective->bounds, sizeof(struct bounds) / sizeof(int64_t),
                            datatype_predefined(MPI_INT64_T)};
    struct buffer totals = {&collective->totals, sizeof(struct totals) / sizeof(double),
                            datatype_predefined(MPI_DOUBLE)};
    note(collective,
         coll_iallreduce(file->comm, MPI_IN_PLACE, &bounds, object_of(MPI_MAX, OBJECT_OP), &collective->requests[0]));
    note(collective,
         coll_iallreduce(file->comm, MPI_IN_PLACE, &totals, object_of(MPI_SUM, OBJECT_OP), &collective->requests[1]));
}

/* Whether it is gone. */
static bool settle(struct collective_transfer *collective, struct request **request)
{
    if (*request && !request_is_pending(*request)) {
        note(collective, (*request)->error);
        collective->is_cut_off |= (*request)->error != MPI_SUCCESS;
        request_free(*request);
        *request = NULL;
    }
    return !*request;
}

static bool run(struct task *task)
{
    struct collective_transfer *collective = CONTAINER_OF(task, struct collective_transfer, task);
    bool advanced = collective->exchange && exchange_advance(collective->exchange);

    if (collective->exchange && exchange_is_over(collective->exchange)) {
        note(collective, exchange_end(collective->exchange));
        collective->exchange = NULL;
    }
    if (!collective->exchange && settle(collective, &collective->requests[0]) &&
        settle(collective, &collective->requests[1])) {
        collective->next(collective);
        advanced = true;
    }
    if (collective->next)
        device_defer(task);
    else
        free(collective);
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
