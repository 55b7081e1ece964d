#include "shm/single_copy.h"

#include "base/settings.h"

#include <errno.h>
#include <sys/uio.h>

static bool refused;

/* One call moves at most 2 GiB. */
static bool copy(__typeof__(process_vm_readv) *call, int pid, uintptr_t remote, char *local, size_t bytes)
{
    if (!settings.single_copy || refused) return false;
    for (size_t done = 0; done < bytes;) {
        struct iovec here = {local + done, bytes - done}, there = {(void *)(remote + done), bytes - done};
        ssize_t moved = call(pid, &here, 1, &there, 1, 0);
        if (moved <= 0) {
            refused = errno == EPERM || errno == ENOSYS;
            return false;
        }
        done += moved;
    }
    return true;
}

bool single_copy_read(int pid, uintptr_t remote, void *local, size_t bytes)
{
    return copy(process_vm_readv, pid, remote, local, bytes);
}

bool single_copy_write(int pid, uintptr_t remote, const void *local, size_t bytes)
{
    return copy(process_vm_writev, pid, remote, (void *)local, bytes);
}
