#include "io/independent.h"

#include "base/error.h"
#include "base/memory.h"

#include <errno.h>

/* A system call costs about as much as copying this many bytes. */
enum { SIEVE_PITCH = 8 << 10 };

/* The most that is sieved or packed at once: little enough to stay in the cache, and to hold no lock for long. */
enum { CHUNK_SIZE = 1 << 20 };

bool view_is_worth_sieving(const struct view *view)
{
    /* The gaps are not counted, as a few long ones may lie between clusters of runs. */
    return view->tile_runs && !view->tile->dense && view->tile->size / view->tile_runs < SIEVE_PITCH;
}

static MPI_Count span_of(const struct plan *plan)
{
    return plan->outline.footprint.end - plan->outline.footprint.start;
}

static bool is_worth_sieving(const struct file *file, const struct plan *plan)
{
    MPI_Count runs = plan->outline.footprint.runs;

    return file->hints.sieving && file->storage.readable && runs > 1 && span_of(plan) / runs < SIEVE_PITCH;
}

struct run_by_run {
    const struct storage *storage;
    char *packed;
    int err;
};

static int read_run(void *context, MPI_Offset offset, MPI_Count length)
{
    struct run_by_run *state = context;
    MPI_Count got;

    state->err = storage_read(state->storage, offset, state->packed, length, &got);
    state->packed += got;
    return got < length;
}

static int write_run(void *context, MPI_Offset offset, MPI_Count length)
{
    struct run_by_run *state = context;

    state->packed += length;
    return storage_write(state->storage, offset, state->packed - length, length);
}

static int read_plan(struct file *file, const struct plan *plan, char *packed, MPI_Count *got)
{
    struct run_by_run state = {&file->storage, packed, MPI_SUCCESS};

    if (is_worth_sieving(file, plan)) {
        char *image = memory_allocate(span_of(plan));

        state.err = storage_read(&file->storage, plan->outline.footprint.start, image, span_of(plan), got);
        *got = plan_gather(plan, image, *got, packed);
        free(image);
    } else {
        plan_visit(plan, read_run, &state);
        *got = state.packed - packed;
    }
    return state.err;
}

static int sieve_write(const struct storage *storage, const struct plan *plan, const char *packed)
{
    MPI_Offset start = plan->outline.footprint.start;
    MPI_Count span = span_of(plan), got;
    char *image = memory_allocate(span);
    int err = storage_read(storage, start, image, span, &got);

    if (!err) {
        memset(image + got, 0, span - got);
        plan_scatter(plan, image, packed);
        err = storage_write(storage, start, image, span);
    }
    free(image);
    return err;
}

int independent_write_plan(struct file *file, const struct plan *plan, const char *packed)
{
    const struct footprint *footprint = &plan->outline.footprint;
    struct storage *storage = &file->storage;
    int err;

    /* Sieving rewrites other ranks' bytes in the gaps, so while any rank may sieve, every write takes a lock. */
    bool locks = file->hints.sieving && file->fine_views && !storage->locked &&
                 storage_lock(storage, footprint->start, footprint->end, LOCK_FOR_WRITING);

    if (storage->locked && is_worth_sieving(file, plan))
        err = sieve_write(storage, plan, packed);
    else
        err = plan_visit(plan, write_run, &(struct run_by_run){storage, (char *)packed, MPI_SUCCESS});
    if (locks) storage_unlock(storage);
    return err;
}

/* Moves the next bytes of the transfer, through `staging` unless that is NULL. */
static int move_plan(struct transfer *transfer, const struct plan *plan, char *staging, MPI_Count *moved)
{
    char *packed = staging ? staging : buffer_start(&transfer->data) + transfer->moved;
    int err;

    if (transfer->direction == DIRECTION_READ) {
        err = read_plan(transfer->file, plan, packed, moved);
        if (staging) buffer_unpack(&transfer->data, transfer->moved, staging, *moved);
        return err;
    }
    *moved = plan->outline.footprint.bytes;
    if (staging) buffer_pack(&transfer->data, transfer->moved, staging, *moved);
    return independent_write_plan(transfer->file, plan, packed);
}

static int move_in_chunks(struct transfer *transfer)
{
    const struct view *view = &transfer->file->view;
    bool contiguous = buffer_is_one_run(&transfer->data);
    MPI_Count chunk =
        contiguous && view->tile->dense ? PLAN_LONGEST : MIN(transfer->file->hints.buffer_size, CHUNK_SIZE);
    MPI_Count bytes = buffer_size(&transfer->data), moved;
    char *staging = contiguous ? NULL : memory_allocate(MIN(chunk, bytes));
    struct plan plan = {0};
    int err;

    do {
        MPI_Count position = transfer->position + transfer->moved;

        view_plan(view, position, bytes - transfer->moved, view_offset_of(view, position) + chunk, &plan);
        err = move_plan(transfer, &plan, staging, &moved);
        if (!err) transfer->moved += moved;
    } while (!err && transfer->moved < bytes && moved == plan.outline.footprint.bytes);
    plan_clear(&plan);
    free(staging);
    return err;
}

static int move_atomically(struct transfer *transfer)
{
    struct storage *storage = &transfer->file->storage;
    enum lock_kind kind = transfer->direction == DIRECTION_READ ? LOCK_FOR_READING : LOCK_FOR_WRITING;
    struct footprint footprint;
    int err;

    view_footprint(&transfer->file->view, transfer->position, buffer_size(&transfer->data), &footprint);
    if (!storage_lock(storage, footprint.start, footprint.end, kind))
        return error_new(MPI_ERR_IO, "cannot lock \"%.200s\" for atomic mode: %s", storage->name, strerror(errno));
    err = move_in_chunks(transfer);
    storage_unlock(storage);
    return err;
}

int independent_transfer(struct transfer *transfer)
{
    const struct file *file = transfer->file;

    if (!buffer_size(&transfer->data)) return MPI_SUCCESS;
    return file->atomic && file_is_writable(file) ? move_atomically(transfer) : move_in_chunks(transfer);
}
