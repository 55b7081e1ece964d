#include "io/file.h"

#include "base/error.h"
#include "base/memory.h"
#include "coll/coll.h"
#include "comm/create.h"
#include "io/independent.h"

#include <errno.h>
#include <inttypes.h>

static struct buffer buffer_of_integers(int64_t *integers, int count)
{
    return (struct buffer){integers, count, datatype_predefined(MPI_INT64_T)};
}

int64_t file_verdict(const struct file *file, int err)
{
    return err ? (int64_t)error_class_of(err) << 32 | file->comm->rank : 0;
}

int file_judge(const struct file *file, int err, int64_t highest_verdict)
{
    if (err || !highest_verdict) return err;
    return error_new((int)(highest_verdict >> 32), "rank %d could not do its part with \"%.200s\"\nIts error says why.",
                     (int)(highest_verdict & INT32_MAX), file->storage.name);
}

void file_finish_accesses(struct file *file)
{
    struct waiter waiter = {.purpose = "earlier accesses to the file", .comm = file->comm, .rank = MPI_ANY_SOURCE};

    while (file->accesses_waiting) device_block(&waiter);
}

/* A barrier that shares an error, and finds the range of a value. */
static int meet_over(struct file *file, int err, int64_t value, int64_t *lowest, int64_t *highest)
{
    int64_t maxima[] = {file_verdict(file, err), value, ~value};
    struct buffer result = buffer_of_integers(maxima, COUNT_OF(maxima));
    int lost;

    file_finish_accesses(file);
    lost = coll_allreduce(file->comm, MPI_IN_PLACE, &result, object_of(MPI_MAX, OBJECT_OP));
    *highest = maxima[1];
    *lowest = ~maxima[2];
    return lost ? lost : file_judge(file, err, maxima[0]);
}

/* The same, for an argument that every rank must give alike. */
static int agree(struct file *file, int err, const char *argument, int64_t value)
{
    int64_t lowest, highest;

    err = meet_over(file, err, value, &lowest, &highest);
    if (err || lowest == highest) return err;
    return error_new(MPI_ERR_NOT_SAME, "%s is %" PRId64 " on one rank and %" PRId64 " on another\nMake it the same.",
                     argument, lowest, highest);
}

static int meet(struct file *file, int err)
{
    return agree(file, err, "", 0);
}

static int broadcast(struct file *file, void *address, size_t bytes, int root)
{
    struct buffer data = buffer_of_bytes(address, (MPI_Count)bytes);

    return coll_bcast(file->comm, &data, root);
}

/* No rank returns before rank 0 has come here. */
static int share_hints(struct file *file, const struct info *info)
{
    int permissions = file->hints.permissions;

    hints_read(&file->hints, info);
    file->hints.permissions = permissions;
    if (!file->hints.aggregators) file->hints.aggregators = file->aggregators.usual_count;
    file->hints.aggregators = MIN(file->hints.aggregators, file->comm->size);
    return broadcast(file, &file->hints, sizeof file->hints, 0);
}

static void destroy(struct object *object)
{
    struct file *file = (struct file *)object;

    shared_pointer_clear(&file->shared);
    view_clear(&file->view);
    storage_clear(&file->storage);
    free(file->aggregators.ranks);
    free(file->workspace);
    file->comm->errors_to = NULL;
    object_release(file->comm);
    holder_clear(&file->holder);
    free(file);
}

static struct file *file_new(struct comm *own, const char *name, int amode, const struct info *info)
{
    struct file *file = NEW(struct file);
    struct datatype *byte = datatype_predefined(MPI_BYTE);

    holder_init(&file->holder, OBJECT_FILE, destroy, errhandler_for_files());
    file->comm = own;
    own->errors_to = &file->holder;
    storage_init(&file->storage, name);
    file->amode = amode;
    file->hints = hints_default();
    hints_read(&file->hints, info);
    file->aggregators = aggregators_choose(own);
    view_init(&file->view, 0, byte, byte, representation_named("native"), false);
    list_init(&file->collectives);
    return file;
}

static int open_first(struct file *file)
{
    int err = shared_pointer_create(&file->shared, file->comm);

    if (!err) err = storage_open(&file->storage, file->amode, file->hints.permissions);
    if (!err && file->amode & MPI_MODE_APPEND) err = storage_size(&file->storage, &file->pointer);
    if (!err) *file->shared.value = file->pointer;
    return err;
}

/* Rank 0 goes first, so that only one rank creates the file. */
static int open_everywhere(struct file *file)
{
    bool first = file->comm->rank == 0;
    int err = first ? open_first(file) : MPI_SUCCESS;
    struct {
        int64_t verdict;
        MPI_Offset pointer;
        struct pointer_address shared;
    } news = {file_verdict(file, err), file->pointer, file->shared.address};
    int lost = broadcast(file, &news, sizeof news, 0);

    if (!err) err = lost;
    if (!err && !first && !news.verdict) {
        file->pointer = news.pointer;
        err = storage_open(&file->storage, file->amode & ~MPI_MODE_CREATE, 0);
        if (!err) err = shared_pointer_attach(&file->shared, file->comm, &news.shared);
    }
    err = meet(file, err);
    if (first) shared_pointer_withdraw(&file->shared);
    return err;
}

int file_open(struct comm *comm, const char *name, int amode, const struct info *info, int err, struct file **opened)
{
    struct comm *own;
    int lost = comm_duplicate_private(comm, &own);

    if (lost) return lost;
    *opened = file_new(own, name, amode, info);
    err = agree(*opened, err, "amode", amode);
    if (!err) err = share_hints(*opened, NULL);
    if (!err) err = open_everywhere(*opened);
    if (err) object_release(*opened);
    return err;
}

int file_close(struct file *file)
{
    int err;

    file_finish_accesses(file);
    if (file->split) request_free(file->split);
    err = meet(file, storage_close(&file->storage));
    if (!(file->amode & MPI_MODE_DELETE_ON_CLOSE)) return err;

    int undeleted = file->comm->rank == 0 ? storage_delete(&file->storage) : MPI_SUCCESS;

    /* Another opening of the same file may have deleted it. */
    if (undeleted && !err && error_class_of(undeleted) != MPI_ERR_NO_SUCH_FILE) err = undeleted;
    return meet(file, err);
}

int file_sync(struct file *file)
{
    file_finish_accesses(file);
    return meet(file, storage_sync(&file->storage));
}

int file_resize(struct file *file, MPI_Offset size, int (*resize)(const struct storage *, MPI_Offset), int err)
{
    err = agree(file, err, "size", size);
    if (err) return err;
    return meet(file, file->comm->rank == 0 ? resize(&file->storage, size) : MPI_SUCCESS);
}

int file_set_atomicity(struct file *file, bool atomic)
{
    int err = MPI_SUCCESS;

    if (atomic && file_is_writable(file)) {
        if (storage_lock(&file->storage, INT64_MAX - 1, INT64_MAX, LOCK_FOR_WRITING))
            storage_unlock(&file->storage);
        else
            err = error_new(MPI_ERR_UNSUPPORTED_OPERATION,
                            "atomic mode needs locks, and \"%.200s\" cannot be locked: %s\n"
                            "Mount its file system with locks: Lustre with flock, NFS without nolock.",
                            file->storage.name, strerror(errno));
    }
    err = agree(file, err, "flag", atomic);
    if (!err) file->atomic = atomic;
    return err;
}

int file_set_hints(struct file *file, const struct info *info, int err)
{
    err = meet(file, err);
    return err ? err : share_hints(file, info);
}

static int displace_to_shared_pointer(struct file *file, struct view *view)
{
    MPI_Offset etypes = file->comm->rank == 0 ? *file->shared.value : 0;
    MPI_Count position;
    int err = broadcast(file, &etypes, sizeof etypes, 0);

    if (!err) err = view_locate(&file->view, etypes, 0, &position);
    if (!err) view->displacement = view_offset_of(&file->view, position);
    return err;
}

int file_set_view(struct file *file, struct view *view, const struct info *info, int err)
{
    int64_t all_fine, any_fine;

    err = meet_over(file, err, !err && view_is_worth_sieving(view), &all_fine, &any_fine);
    if (!err && file->amode & MPI_MODE_SEQUENTIAL) err = displace_to_shared_pointer(file, view);
    view_clear(err ? view : &file->view);
    if (err) return err;
    file->view = *view;
    file->fine_views = any_fine;
    file->pointer = 0;
    if (file->comm->rank == 0) *file->shared.value = 0;
    return share_hints(file, info);
}

static int seek(const struct file *file, MPI_Offset *pointer, MPI_Offset offset, int whence)
{
    MPI_Offset origin = whence == MPI_SEEK_CUR ? *pointer : 0, target;
    MPI_Count position;
    int err = whence == MPI_SEEK_END ? storage_size(&file->storage, &origin) : MPI_SUCCESS;

    if (err) return err;
    if (whence == MPI_SEEK_END) origin = view_etypes_before(&file->view, origin);
    if (__builtin_add_overflow(origin, offset, &target) || target < 0)
        return error_new(MPI_ERR_ARG, "offset %" PRId64 " from position %" PRId64 " is outside the view", offset,
                         origin);
    err = view_locate(&file->view, target, 0, &position);
    if (!err) *pointer = target;
    return err;
}

int file_seek(struct file *file, MPI_Offset offset, int whence)
{
    return seek(file, &file->pointer, offset, whence);
}

int file_seek_shared(struct file *file, MPI_Offset offset, int whence, int err)
{
    err = agree(file, err, "offset", offset);
    if (err) return err;
    if (file->comm->rank == 0) {
        MPI_Offset pointer = *file->shared.value;

        err = seek(file, &pointer, offset, whence);
        *file->shared.value = pointer;
    }
    return meet(file, err);
}

int file_claim_in_order(struct file *file, MPI_Offset etypes, MPI_Offset *offset)
{
    int last = file->comm->size - 1;
    MPI_Offset through_here = etypes, start = 0;
    struct buffer sum = buffer_of_integers(&through_here, 1);
    int err;

    file_finish_accesses(file);
    err = coll_scan(file->comm, MPI_IN_PLACE, &sum, object_of(MPI_SUM, OBJECT_OP));
    if (!err && file->comm->rank == last) err = shared_pointer_add(&file->shared, through_here, &start);
    if (!err) err = broadcast(file, &start, sizeof start, last);
    *offset = start + through_here - etypes;
    return err;
}

struct info *file_describe(const struct file *file)
{
    struct info *info = info_new();

    if (strlen(file->storage.name) < MPI_MAX_INFO_VAL) info_set(info, "filename", file->storage.name);
    hints_write(&file->hints, info);
    return info;
}

void *file_workspace(struct file *file, size_t bytes)
{
    if (bytes <= file->workspace_size) return file->workspace;
    free(file->workspace);
    file->workspace_size = bytes;
    return file->workspace = memory_allocate(bytes);
}
