#include "io/storage.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int failure(const struct storage *storage, const char *verb, int number)
{
    static const struct {
        int number, error_class;
        const char *cure;
    } known[] = {
        {ENOENT, MPI_ERR_NO_SUCH_FILE, "\nCheck the name and its folder. A new file needs MPI_MODE_CREATE."},
        {EEXIST, MPI_ERR_FILE_EXISTS, "\nDelete it first, or leave out MPI_MODE_EXCL."},
        {EACCES, MPI_ERR_ACCESS, "\nCheck the permissions of the file and of its folders."},
        {EPERM, MPI_ERR_ACCESS, ""},
        {EROFS, MPI_ERR_READ_ONLY, "\nUse another file system, or MPI_MODE_RDONLY."},
        {ENOSPC, MPI_ERR_NO_SPACE, "\nFree some space, or use another file system."},
        {EDQUOT, MPI_ERR_QUOTA, "\nFree some space, or ask for a larger quota."},
        {EFBIG, MPI_ERR_IO, "\nThe limit is the file system's, or that of `ulimit -f`."},
        {ESPIPE, MPI_ERR_UNSUPPORTED_OPERATION, "\nUse a file, not a pipe or a terminal."},
        {EBUSY, MPI_ERR_FILE_IN_USE, ""},
        {ETXTBSY, MPI_ERR_FILE_IN_USE, ""},
        {EISDIR, MPI_ERR_BAD_FILE, ""},
        {ELOOP, MPI_ERR_BAD_FILE, ""},
        {ENAMETOOLONG, MPI_ERR_BAD_FILE, ""},
        {ENOTDIR, MPI_ERR_BAD_FILE, ""},
        {0, MPI_ERR_IO, ""},
    };
    size_t i = 0;

    while (known[i].number && known[i].number != number) i++;
    return error_new(known[i].error_class, "cannot %s \"%.200s\": %s%s", verb, storage->name, strerror(number),
                     known[i].cure);
}

/* Programs name the kind of file system for the sake of MPIs that have a driver for each. */
static const char *without_prefix(const char *name)
{
    static const char *const prefixes[] = {"ufs:", "nfs:", "lustre:", "gpfs:"};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (!strncmp(name, prefixes[i], strlen(prefixes[i]))) return name + strlen(prefixes[i]);
    return name;
}

void storage_init(struct storage *storage, const char *name)
{
    const char *path = without_prefix(name);
    char *folder = path[0] && path[0] != '/' ? getcwd(NULL, 0) : NULL;

    *storage = (struct storage){.descriptor = -1, .name = memory_format("%s", name)};
    storage->path = folder ? memory_format("%s/%s", folder, path) : memory_format("%s", path);
    free(folder);
}

void storage_clear(struct storage *storage)
{
    if (storage->descriptor >= 0) close(storage->descriptor);
    free(storage->name);
    free(storage->path);
}

int storage_open(struct storage *storage, int amode, int permissions)
{
    const char *name = without_prefix(storage->name);
    int flags = O_CLOEXEC;
    struct stat status;

    if (amode & MPI_MODE_CREATE) flags |= O_CREAT | (amode & MPI_MODE_EXCL ? O_EXCL : 0);

    /* Sieving reads a file that the user only writes. */
    storage->descriptor = open(name, flags | (amode & MPI_MODE_RDONLY ? O_RDONLY : O_RDWR), permissions);
    storage->readable = storage->descriptor >= 0;
    if (!storage->readable && errno == EACCES && amode & MPI_MODE_WRONLY)
        storage->descriptor = open(name, flags | O_WRONLY, permissions);
    if (storage->descriptor < 0 || fstat(storage->descriptor, &status)) return failure(storage, "open", errno);
    return S_ISDIR(status.st_mode) ? failure(storage, "open", EISDIR) : MPI_SUCCESS;
}

int storage_close(struct storage *storage)
{
    int failed = close(storage->descriptor);

    storage->descriptor = -1;
    return failed ? failure(storage, "close", errno) : MPI_SUCCESS;
}

int storage_delete(const struct storage *storage)
{
    return unlink(storage->path) ? failure(storage, "delete", errno) : MPI_SUCCESS;
}

int storage_sync(struct storage *storage)
{
    int number;

    UNLOCKED(number = fdatasync(storage->descriptor) ? errno : 0);

    /* Devices and read-only file systems have nothing to flush, and say so. */
    if (number && number != EINVAL && number != EROFS) return failure(storage, "flush", number);

    /* Taking a lock makes NFS drop the cached pages that other nodes have changed. */
    if (storage_lock(storage, 0, INT64_MAX, storage->readable ? LOCK_FOR_READING : LOCK_FOR_WRITING))
        storage_unlock(storage);
    return MPI_SUCCESS;
}

int storage_size(const struct storage *storage, MPI_Offset *size)
{
    struct stat status;

    if (fstat(storage->descriptor, &status)) return failure(storage, "measure", errno);
    *size = status.st_size;
    return MPI_SUCCESS;
}

int storage_resize(const struct storage *storage, MPI_Offset size)
{
    return ftruncate(storage->descriptor, size) ? failure(storage, "resize", errno) : MPI_SUCCESS;
}

int storage_reserve(const struct storage *storage, MPI_Offset size)
{
    int number = size ? EINTR : 0;

    while (number == EINTR) UNLOCKED(number = posix_fallocate(storage->descriptor, 0, size));
    return number ? failure(storage, "make room for", number) : MPI_SUCCESS;
}

/* Repeats a read or a write until it is done or moves nothing. Returns an errno value. */
static int transfer(const struct storage *storage, bool writes, MPI_Offset offset, char *data, MPI_Count bytes,
                    MPI_Count *done)
{
    int held = storage->locked ? lock_held() : lock_lend();
    int number = 0;

    for (*done = 0; *done < bytes && !number;) {
        ssize_t moved = writes ? pwrite(storage->descriptor, data + *done, bytes - *done, offset + *done)
                               : pread(storage->descriptor, data + *done, bytes - *done, offset + *done);

        if (!moved) break;
        if (moved > 0)
            *done += moved;
        else if (errno != EINTR)
            number = errno;
    }
    lock_reclaim(held);
    return number;
}

int storage_read(const struct storage *storage, MPI_Offset offset, void *data, MPI_Count bytes, MPI_Count *got)
{
    int number = transfer(storage, false, offset, data, bytes, got);

    return number ? failure(storage, "read", number) : MPI_SUCCESS;
}

int storage_write(const struct storage *storage, MPI_Offset offset, const void *data, MPI_Count bytes)
{
    MPI_Count done;
    int number = transfer(storage, true, offset, (char *)data, bytes, &done);

    return done < bytes ? failure(storage, "write to", number ? number : EIO) : MPI_SUCCESS;
}

static bool set_lock(const struct storage *storage, short type, MPI_Offset start, MPI_Offset length)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length};

    while (fcntl(storage->descriptor, F_OFD_SETLKW, &range))
        if (errno != EINTR) return false;
    return true;
}

bool storage_lock(struct storage *storage, MPI_Offset start, MPI_Offset end, enum lock_kind kind)
{
    storage->locked = set_lock(storage, kind == LOCK_FOR_READING ? F_RDLCK : F_WRLCK, start, end - start);
    return storage->locked;
}

void storage_unlock(struct storage *storage)
{
    set_lock(storage, F_UNLCK, 0, 0);
    storage->locked = false;
}
