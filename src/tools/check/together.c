/* The trials that need all ranks: collectives and windows. An error in one is fatal, since the others would wait. */
#include "base/clock.h"
#include "base/memory.h"
#include "tools/check/trial.h"

enum {
    LONG_WORDS = (128 << 10) / sizeof(uint64_t),
    REPEATS = 10,
    LARGEST_ALL_TO_ALL = 1024, /* in ranks, beyond which only the nodes' leaders take part */
};

static uint64_t out[LONG_WORDS], in[LONG_WORDS];

/* Also names the call for the watchdog. */
#define CALL(function, ...) (announce("in " #function), function(__VA_ARGS__))

static void announce(const char *activity)
{
    trial_activity = activity;
}

static void expect(struct trial *trial, bool is_right, const char *what)
{
    if (!is_right) findings_add_fault(&trial->findings, trial->rank, -1, "wrong data from %s", what);
}

/* ---- Collectives ---- */

static void try_reduction(struct trial *trial, int count)
{
    uint64_t size = trial->roster.size;
    bool is_right = true;

    for (int i = 0; i < count; i++) out[i] = (uint64_t)trial->rank + i;
    CALL(MPI_Allreduce, out, in, count, MPI_UINT64_T, MPI_SUM, trial->comm);
    for (int i = 0; i < count; i++) is_right &= in[i] == size * (size - 1) / 2 + size * i;
    expect(trial, is_right, "MPI_Allreduce");
}

static void try_broadcast(struct trial *trial, int count)
{
    int root = trial->roster.size - 1;

    trial_fill(in, count, trial->rank);
    CALL(MPI_Bcast, in, count, MPI_UINT64_T, root, trial->comm);
    trial_verify(trial, in, count, root, -1, "MPI_Bcast");
}

static void try_all_to_all(struct trial *trial, MPI_Comm comm)
{
    int rank, size;
    bool has_gathered = true, has_exchanged = true;

    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);

    int64_t *sent = NEW_ARRAY(int64_t, 2 * size), *got = sent + size;
    for (int i = 0; i < size; i++) sent[i] = (int64_t)rank * size + i;
    CALL(MPI_Allgather, sent, 1, MPI_INT64_T, got, 1, MPI_INT64_T, comm);
    for (int i = 0; i < size; i++) has_gathered &= got[i] == (int64_t)i * size;
    CALL(MPI_Alltoall, sent, 1, MPI_INT64_T, got, 1, MPI_INT64_T, comm);
    for (int i = 0; i < size; i++) has_exchanged &= got[i] == (int64_t)i * size + rank;
    expect(trial, has_gathered, "MPI_Allgather");
    expect(trial, has_exchanged, "MPI_Alltoall");
    free(sent);
}

static void barrier(struct trial *trial, int unused)
{
    CALL(MPI_Barrier, trial->comm);
}

static double time_of(void (*call)(struct trial *, int count), struct trial *trial)
{
    call(trial, 1);
    barrier(trial, 0);

    int64_t start = clock_now();
    for (int i = 0; i < REPEATS; i++) call(trial, 1);
    return (double)(clock_now() - start) / REPEATS / SECOND;
}

struct collective_times try_collectives(struct trial *trial)
{
    bool takes_part = trial->roster.size <= LARGEST_ALL_TO_ALL || trial->place == 0;
    struct collective_times times;
    MPI_Comm some;

    MPI_Comm_set_errhandler(trial->comm, MPI_ERRORS_ARE_FATAL);
    times.barrier = time_of(barrier, trial);
    times.allreduce = time_of(try_reduction, trial);
    try_reduction(trial, LONG_WORDS);
    try_broadcast(trial, 1);
    try_broadcast(trial, LONG_WORDS);
    CALL(MPI_Comm_split, trial->comm, takes_part ? 0 : MPI_UNDEFINED, trial->rank, &some);
    if (takes_part) {
        try_all_to_all(trial, some);
        CALL(MPI_Comm_free, &some);
    }
    MPI_Comm_set_errhandler(trial->comm, MPI_ERRORS_RETURN);
    return times;
}

/* ---- Windows ---- */

/* The ranks in node order make a ring. Among nodes of one size, this step leads to the next node. */
static int ring_neighbour(const struct trial *trial, int direction)
{
    const struct roster *roster = &trial->roster;
    int step = 1, position = roster->start[trial->node] + trial->place;

    for (int node = 0; roster->node_count > 1 && node < roster->node_count; node++)
        step = MAX(step, roster_size_of(roster, node));
    return roster->ranks[(position + roster->size + direction * step) % roster->size];
}

static void try_put_and_get(struct trial *trial, MPI_Win window, const uint64_t *exposed, int count)
{
    int target = ring_neighbour(trial, 1), origin = ring_neighbour(trial, -1);

    trial_fill(out, count, (uint64_t)trial->rank + count);
    CALL(MPI_Win_fence, 0, window);
    CALL(MPI_Put, out, count, MPI_UINT64_T, target, 0, count, MPI_UINT64_T, window);
    CALL(MPI_Win_fence, 0, window);
    trial_verify(trial, exposed, count, (uint64_t)origin + count, origin, "MPI_Put");
    CALL(MPI_Get, in, count, MPI_UINT64_T, target, 0, count, MPI_UINT64_T, window);
    CALL(MPI_Win_fence, MPI_MODE_NOSUCCEED, window);
    trial_verify(trial, in, count, (uint64_t)trial->rank + count, target, "MPI_Get");
}

/* `out` has what this rank put at its target last. */
static void try_atomics(struct trial *trial, MPI_Win window)
{
    int target = ring_neighbour(trial, 1);
    uint64_t step = 7, fetched[2];

    CALL(MPI_Win_lock, MPI_LOCK_EXCLUSIVE, target, 0, window);
    for (int i = 0; i < 2; i++) CALL(MPI_Fetch_and_op, &step, &fetched[i], MPI_UINT64_T, target, 0, MPI_SUM, window);
    CALL(MPI_Win_unlock, target, window);
    if (fetched[0] != out[0] || fetched[1] != out[0] + step)
        findings_add_fault(&trial->findings, trial->rank, target, "wrong data from MPI_Fetch_and_op");
}

void try_windows(struct trial *trial)
{
    uint64_t *exposed;
    MPI_Win window;

    MPI_Comm_set_errhandler(trial->comm, MPI_ERRORS_ARE_FATAL);
    CALL(MPI_Win_allocate, sizeof out, sizeof *out, MPI_INFO_NULL, trial->comm, &exposed, &window);
    try_put_and_get(trial, window, exposed, 1);
    try_put_and_get(trial, window, exposed, LONG_WORDS);
    barrier(trial, 0);
    try_atomics(trial, window);
    CALL(MPI_Win_free, &window);
    MPI_Comm_set_errhandler(trial->comm, MPI_ERRORS_RETURN);
}
