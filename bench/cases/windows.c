/* One-sided cases, on an allocated window. Rank 0 is the origin. */
#include "cases.h"

#include <stdint.h>
#include <string.h>

enum { CACHE_LINE = 64 };

static void make_window(struct trial *trial)
{
    /* Whole cache lines, since MPICH 4.0 misplaces the data of a window whose size is no multiple of 16. */
    MPI_Aint size = ((MPI_Aint)trial->bytes / CACHE_LINE + 1) * CACHE_LINE;
    MPI_Group both;

    MPI_Win_allocate(size, 1, MPI_INFO_NULL, trial->comm, &trial->exposed, &trial->window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, trial->rank, 0, trial->window);
    memset(trial->exposed, pattern_of(trial->rank), size);
    MPI_Win_unlock(trial->rank, trial->window);
    MPI_Comm_group(trial->comm, &both);
    MPI_Group_excl(both, 1, &trial->rank, &trial->partner);
    MPI_Group_free(&both);
}

static void put(struct trial *trial)
{
    MPI_Put(trial->out, trial->bytes, MPI_BYTE, 1, 0, trial->bytes, MPI_BYTE, trial->window);
}

static void get(struct trial *trial)
{
    MPI_Get(trial->in, trial->bytes, MPI_BYTE, 1, 0, trial->bytes, MPI_BYTE, trial->window);
}

static void fetch_and_add(struct trial *trial)
{
    static const int64_t one = 1;

    MPI_Fetch_and_op(&one, trial->in, MPI_INT64_T, 1, 0, MPI_SUM, trial->window);
}

/* The target waits in the harness's next collective call. */
static inline void flush_each(struct trial *trial, long times, void (*operation)(struct trial *))
{
    if (trial->rank != 0) return;
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, trial->window);
    for (long i = 0; i < times; i++) {
        operation(trial);
        MPI_Win_flush(1, trial->window);
    }
    MPI_Win_unlock(1, trial->window);
}

static void put_and_flush(struct trial *trial, long times)
{
    flush_each(trial, times, put);
}

static void get_and_flush(struct trial *trial, long times)
{
    flush_each(trial, times, get);
}

static void fetch_and_flush(struct trial *trial, long times)
{
    flush_each(trial, times, fetch_and_add);
}

static void put_in_epochs(struct trial *trial, long times)
{
    for (long i = 0; i < times; i++) {
        if (trial->rank == 0) {
            MPI_Win_start(trial->partner, 0, trial->window);
            put(trial);
            MPI_Win_complete(trial->window);
        } else {
            MPI_Win_post(trial->partner, 0, trial->window);
            MPI_Win_wait(trial->window);
        }
    }
}

static void put_and_fence(struct trial *trial, long times)
{
    MPI_Win_fence(MPI_MODE_NOPRECEDE, trial->window);
    for (long i = 0; i < times; i++) {
        if (trial->rank == 0) put(trial);
        MPI_Win_fence(i + 1 < times ? 0 : MPI_MODE_NOSUCCEED, trial->window);
    }
}

static bool put_arrived(struct trial *trial)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, trial->rank, 0, trial->window);

    bool arrived = came_from(0, trial->exposed, trial->bytes);
    MPI_Win_unlock(trial->rank, trial->window);
    return arrived;
}

static bool get_arrived(struct trial *trial)
{
    return trial->rank != 0 || came_from(1, trial->in, trial->bytes);
}

const struct benchmark window_cases[] = {
    {"put", "MPI_Put and a flush", put_and_flush, put_arrived, .prepare = make_window},
    {"get", "MPI_Get and a flush", get_and_flush, get_arrived, .prepare = make_window},
    {"fetch_and_op", "MPI_Fetch_and_op and a flush", fetch_and_flush, .prepare = make_window},
    {"pscw", "post, start, put, complete, wait", put_in_epochs, put_arrived, .prepare = make_window},
    {"fence", "MPI_Put and a fence", put_and_fence, put_arrived, .prepare = make_window},
    {0},
};
