#include "coll/coll.h"

#include "base/error.h"
#include "coll/build.h"
#include "coll/start.h"

static enum collective_form form_of(struct request **request)
{
    return request ? FORM_NONBLOCKING : FORM_BLOCKING;
}

static int reduce(enum collective_kind kind, struct comm *comm, const void *send, const struct buffer *result,
                  struct op *op, struct request **request)
{
    struct collective call = {kind, form_of(request), comm, {*result, NULL}, {*result, NULL}, op, 0};

    if (send != MPI_IN_PLACE) call.send.first.address = (void *)send;
    return collective_start(&call, request);
}

static int exchange_bytes(enum collective_kind kind, struct comm *comm, const void *send, void *receive,
                          MPI_Count bytes)
{
    struct collective call = {.kind = kind, .form = FORM_BLOCKING, .comm = comm};

    call.send.first = buffer_of_bytes(send, bytes);
    call.receive.first = buffer_of_bytes(receive, bytes);
    return collective_start(&call, NULL);
}

int coll_barrier(struct comm *comm)
{
    return collective_start(&(struct collective){.kind = COLL_BARRIER, .comm = comm}, NULL);
}

int coll_bcast(struct comm *comm, const struct buffer *data, int root)
{
    struct collective call = {.kind = COLL_BCAST, .comm = comm, .receive.first = *data, .root = root};

    return collective_start(&call, NULL);
}

int coll_allreduce(struct comm *comm, const void *send, const struct buffer *result, struct op *op)
{
    return reduce(COLL_ALLREDUCE, comm, send, result, op, NULL);
}

int coll_allreduce_record(struct comm *comm, void *record, int64_t bytes, MPI_User_function *merge)
{
    struct datatype *byte = datatype_predefined(MPI_BYTE);
    struct op op = {.commutative = true, .language = LANGUAGE_C, .function = (void (*)(void))merge};
    struct buffer data = {record, 1, NULL};
    int err = datatype_create(&(struct recipe){MPI_COMBINER_CONTIGUOUS, false, 1, 1, &bytes, &byte}, &data.type);

    if (err) return err;
    datatype_commit(data.type);
    err = coll_allreduce(comm, MPI_IN_PLACE, &data, &op);
    object_release(data.type);
    return err;
}

int coll_scan(struct comm *comm, const void *send, const struct buffer *result, struct op *op)
{
    return reduce(COLL_SCAN, comm, send, result, op, NULL);
}

int coll_allgather_bytes(struct comm *comm, const void *send, void *receive, MPI_Count bytes)
{
    return exchange_bytes(COLL_ALLGATHER, comm, send, receive, bytes);
}

int coll_alltoall_bytes(struct comm *comm, const void *send, void *receive, MPI_Count bytes)
{
    return exchange_bytes(COLL_ALLTOALL, comm, send, receive, bytes);
}

int coll_merge_among(struct comm *comm, const struct team *team, void *words, MPI_Count bytes)
{
    struct partner route = {.comm = comm, .tag = TAG_UNCOUNTED, .channel = CHANNEL_COLLECTIVE};
    struct buffer data = {words, bytes / 8, datatype_predefined(MPI_UINT64_T)};
    bool is_long = bytes >= 16 * KIB && data.count >= team->size;
    struct schedule schedule;

    if (team->size == 1) return MPI_SUCCESS;
    schedule_init(&schedule, object_of(MPI_BOR, OBJECT_OP), NULL);
    build_allreduce(&schedule, team, data, data, is_long ? ALGORITHM_HALVING : ALGORITHM_DOUBLING);

    int err = run_blocking(&schedule, &(struct routes){route, route});
    schedule_clear(&schedule);
    return err;
}

static int run_as_collective(struct comm *comm, struct schedule *schedule)
{
    int err = collective_announce(&(struct collective){.kind = COLL_ALLGATHER, .comm = comm});
    struct partner route = collective_route(comm, FORM_BLOCKING);

    if (!err) err = run_blocking(schedule, &(struct routes){route, route});
    schedule_clear(schedule);
    return err;
}

int coll_allgather_on_node(struct comm *comm, const void *send, void *receive, MPI_Count bytes)
{
    const struct team *node = &placement_of_group(comm->local)->node;
    struct blocks all = {.first = buffer_of_bytes(receive, bytes)};
    struct schedule schedule;

    schedule_init(&schedule, NULL, NULL);
    schedule_copy(&schedule, blocks_at(&all, node->rank), buffer_of_bytes(send, bytes));
    build_allgather(&schedule, node, &all, NOBODY, ALGORITHM_BRUCK);
    return run_as_collective(comm, &schedule);
}

int coll_shift_bytes(struct comm *comm, const void *send, void *receive, MPI_Count bytes)
{
    struct team all = {.rank = comm->rank, .size = comm->size};
    struct schedule schedule;

    schedule_init(&schedule, NULL, NULL);
    if (all.rank + 1 < all.size) schedule_send(&schedule, &all, all.rank + 1, buffer_of_bytes(send, bytes));
    if (all.rank) schedule_receive(&schedule, &all, all.rank - 1, buffer_of_bytes(receive, bytes));
    return run_as_collective(comm, &schedule);
}

int coll_iallreduce(struct comm *comm, const void *send, const struct buffer *result, struct op *op,
                    struct request **request)
{
    return reduce(COLL_ALLREDUCE, comm, send, result, op, request);
}

int error_passed_on(int rank)
{
    return error_new(MPI_ERR_PROC_ABORTED,
                     "rank %d could not do its part, because a process of the communicator has died or is cut off",
                     rank);
}

void coll_refuse(struct comm *comm, int error)
{
    comm->collective_failure = error;
    if (comm->coll) memset(comm->coll->is_direct, 0, sizeof comm->coll->is_direct);
}

void coll_note_failure(struct comm *comm, int error)
{
    if (comm->collective_failure || error_class_of(error) != MPI_ERR_PROC_ABORTED || !device_expects_deaths()) return;
    coll_refuse(comm, error);
    if (comm->within) coll_note_failure(comm->within, error);
}
