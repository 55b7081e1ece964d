#include "shm/segment.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* The kernel would try to back any size, and kill something when it ran out. */
static bool could_fit(size_t bytes)
{
    struct sysinfo machine;

    errno = ENOMEM;
    return !sysinfo(&machine) && bytes / machine.mem_unit < machine.totalram + machine.totalswap;
}

static int back(int descriptor, size_t bytes)
{
    int result;

    if (!could_fit(bytes)) return -1;
    do result = fallocate(descriptor, 0, 0, (off_t)bytes);
    while (result && errno == EINTR);
    return result;
}

int segment_create(size_t bytes, bool backed, struct segment_name *name)
{
    int descriptor = memfd_create("weft", MFD_CLOEXEC);

    bytes = MAX(bytes, 1);
    if (descriptor >= 0 && !fchmod(descriptor, S_IRUSR | S_IWUSR) &&
        !(backed ? back(descriptor, bytes) : ftruncate(descriptor, (off_t)bytes))) {
        *name = (struct segment_name){getpid(), descriptor};
        return MPI_SUCCESS;
    }
    int err =
        error_new(MPI_ERR_NO_MEM,
                  "cannot make %zu bytes of shared memory: %s\nCheck the job's memory, `ulimit -n` and `ulimit -f`.",
                  bytes, strerror(errno));
    if (descriptor >= 0) close(descriptor);
    return err;
}

int segment_map(const struct segment_name *name, size_t offset, size_t bytes, void **base)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/fd/%d", name->pid, name->descriptor);
    bool own = name->pid == getpid();
    int descriptor = own ? name->descriptor : open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return error_new(MPI_ERR_OTHER,
                         "cannot open the shared memory of process %d: %s\nIf it is still running, and in another "
                         "container or under another user, set WEFT_SHM=0.",
                         name->pid, strerror(errno));

    int err = MPI_SUCCESS;
    *base = mmap(NULL, MAX(bytes, 1), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t)offset);
    if (*base == MAP_FAILED)
        err = error_new(MPI_ERR_NO_MEM,
                        "cannot map %zu bytes of shared memory: %s\nCheck `ulimit -v` and vm.max_map_count.", bytes,
                        strerror(errno));
    if (err) *base = NULL;
    if (!own) close(descriptor);
    return err;
}

void segment_withdraw(const struct segment_name *name)
{
    close(name->descriptor);
}

void segment_unmap(void *base, size_t bytes)
{
    if (base) munmap(base, MAX(bytes, 1));
}
