/* dying_collectives SEED: one rank dies while all go through collectives of every kind, form and length. Each call must
 * return, and where it returns MPI_SUCCESS the data must be right. */
#include "death.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LONGEST = 150000, ROUNDS = 4, COMMS = 3 };
enum kind {
    BARRIER,
    BCAST,
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER,
    ALLGATHER,
    ALLTOALL,
    SCAN,
    EXSCAN,
    GATHER,
    SCATTER,
    KINDS
};
enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };

struct call {
    MPI_Comm comm;
    enum kind kind;
    enum form form;
    int count, root, number;
};

static int in[LONGEST], out[LONGEST];

static int value_of(const struct call *call, int rank, int index)
{
    return (rank + 1) * (index % 97 + 1) + call->number;
}

static int sum_of(const struct call *call, int ranks, int index)
{
    return ranks * (ranks + 1) / 2 * (index % 97 + 1) + ranks * call->number;
}

#define START(Name, name, ...)                                       \
    (call->form == BLOCKING      ? MPI_##Name(__VA_ARGS__)           \
     : call->form == NONBLOCKING ? MPI_I##name(__VA_ARGS__, request) \
                                 : MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, request))

static int start(const struct call *call, MPI_Request *request)
{
    int count = call->count, root = call->root;
    MPI_Comm comm = call->comm;

    switch (call->kind) {
    case BARRIER: return START(Barrier, barrier, comm);
    case BCAST: return START(Bcast, bcast, out, count, MPI_INT, root, comm);
    case REDUCE: return START(Reduce, reduce, in, out, count, MPI_INT, MPI_SUM, root, comm);
    case ALLREDUCE: return START(Allreduce, allreduce, in, out, count, MPI_INT, MPI_SUM, comm);
    case REDUCE_SCATTER:
        return START(Reduce_scatter_block, reduce_scatter_block, in, out, count, MPI_INT, MPI_SUM, comm);
    case ALLGATHER: return START(Allgather, allgather, in, count, MPI_INT, out, count, MPI_INT, comm);
    case ALLTOALL: return START(Alltoall, alltoall, in, count, MPI_INT, out, count, MPI_INT, comm);
    case SCAN: return START(Scan, scan, in, out, count, MPI_INT, MPI_SUM, comm);
    case EXSCAN: return START(Exscan, exscan, in, out, count, MPI_INT, MPI_SUM, comm);
    case GATHER: return START(Gather, gather, in, count, MPI_INT, out, count, MPI_INT, root, comm);
    default: return START(Scatter, scatter, in, count, MPI_INT, out, count, MPI_INT, root, comm);
    }
}

static int expected_at(const struct call *call, int index)
{
    int block = index / call->count, within = index % call->count, own = world_rank * call->count + within;

    switch (call->kind) {
    case BCAST: return value_of(call, call->root, index);
    case REDUCE_SCATTER: return sum_of(call, world_size, own);
    case GATHER:
    case ALLGATHER: return value_of(call, block, within);
    case ALLTOALL: return value_of(call, block, own);
    case SCAN: return sum_of(call, world_rank + 1, index);
    case EXSCAN: return sum_of(call, world_rank, index);
    case SCATTER: return value_of(call, call->root, own);
    default: return sum_of(call, world_size, index);
    }
}

static bool has_blocks(enum kind kind)
{
    return kind == REDUCE_SCATTER || kind == ALLGATHER || kind == ALLTOALL || kind == GATHER || kind == SCATTER;
}

static int results_of(const struct call *call)
{
    if (call->kind == BARRIER || (call->kind == EXSCAN && !world_rank)) return 0;
    if ((call->kind == REDUCE || call->kind == GATHER) && world_rank != call->root) return 0;
    return call->count * (call->kind == ALLGATHER || call->kind == ALLTOALL || call->kind == GATHER ? world_size : 1);
}

static int attempt(const struct call *call)
{
    MPI_Request request = MPI_REQUEST_NULL;

    for (int i = 0; i < call->count * (has_blocks(call->kind) ? world_size : 1); i++) {
        in[i] = value_of(call, world_rank, i);
        out[i] = call->kind == BCAST && world_rank == call->root ? in[i] : -1;
    }
    int err = start(call, &request);
    if (!err && call->form == PERSISTENT) err = MPI_Start(&request);
    if (!err) err = MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    if (err) EXPECT_ERROR(err, MPI_ERR_PROC_ABORTED);
    for (int i = 0, count = err ? 0 : results_of(call); i < count; i++)
        if (out[i] != expected_at(call, i))
            FAIL("call %d, of kind %d and form %d with count %d, succeeded with %d at %d", call->number, call->kind,
                 call->form, call->count, out[i], i);
    return err;
}

static void run_round(uint64_t *seed, const MPI_Comm *comms, bool victim_is_absent)
{
    static const int counts[] = {1, 3, 300, 5000, LONGEST};
    static int number;

    for (int i = 0; i < 3 * KINDS; i++) {
        struct call call = {.kind = i % KINDS, .number = ++number};

        call.comm = comms[random_below(seed, COMMS)];
        call.form = random_below(seed, 2) ? BLOCKING : random_below(seed, FORMS);
        call.count = counts[random_below(seed, 5)];
        call.root = random_below(seed, world_size);
        if (has_blocks(call.kind)) call.count = (call.count - 1) / (world_size + 3) + 1;

        int err = attempt(&call);
        if (victim_is_absent && call.kind == BARRIER) EXPECT(err);
    }
}

int main(int argc, char **argv)
{
    uint64_t seed = strtoull(argv[1], NULL, 10), own_seed = ~seed;
    MPI_Comm comms[COMMS], survivors, orphan;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);

    /* They will be met with an arena, about to open one, and far from it. */
    int victim = random_below(&seed, world_size);
    for (int i = 0; i < COMMS; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        MPI_Comm_set_errhandler(comms[i], MPI_ERRORS_RETURN);
        for (int barriers = i == 0 ? 33 : i == 1 ? 28 : 0; barriers--;) MPI_Barrier(comms[i]);
    }
    MPI_Comm_split(MPI_COMM_WORLD, world_rank == victim, 0, &survivors);

    double start_time = MPI_Wtime();
    run_round(&seed, comms, false);
    MPI_Barrier(survivors);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == victim) die_within(&own_seed, 1 + (int)((MPI_Wtime() - start_time) * 1e6));
    run_round(&seed, comms, false);
    while (world_rank == victim) pause();
    for (int round = 2; round < ROUNDS; round++) run_round(&seed, comms, true);

    EXPECT_ERROR(MPI_Comm_dup(MPI_COMM_WORLD, &orphan), MPI_ERR_PROC_ABORTED);
    EXPECT_ERROR(MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, 0, &orphan), MPI_ERR_PROC_ABORTED);
    EXPECT_ERROR(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &orphan),
                 MPI_ERR_PROC_ABORTED);
    MPI_Barrier(survivors);
    for (int i = 0; i < COMMS; i++) MPI_Comm_free(&comms[i]);
    MPI_Comm_free(&survivors);
    MPI_Finalize();
    puts("survived");
    return 0;
}
