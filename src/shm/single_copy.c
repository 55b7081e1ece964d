#include "shm/single_copy.h"

#include "base/settings.h"

#include <errno.h>
#include <sys/uio.h>

/* One call moves at most 2 GiB. */
static bool copy(__typeof__(process_vm_readv) *call, struct shm_link *link, uintptr_t remote, char *local, size_t bytes)
{
    if (!settings.single_copy || !link->out.pid) return false;
    for (size_t done = 0; done < bytes;) {
        struct iovec here = {local + done, bytes - done}, there = {(void *)(remote + done), bytes - done};
        ssize_t moved = call(link->out.pid, &here, 1, &there, 1, 0);
        if (moved <= 0) {
            if (errno == EPERM || errno == ENOSYS) link->out.pid = 0;
            return false;
        }
        done += moved;
    }
    return true;
}

bool single_copy_read(struct shm_link *link, uintptr_t remote, void *local, size_t bytes)
{
    return copy(process_vm_readv, link, remote, local, bytes);
}

bool single_copy_write(struct shm_link *link, uintptr_t remote, const void *local, size_t bytes)
{
    return copy(process_vm_writev, link, remote, (void *)local, bytes);
}

bool single_copy_works(struct shm_link *link)
{
    if (!link->out.has_tried_copying) single_copy_read(link, 0, &(char){0}, 1);
    link->out.has_tried_copying = true;
    return settings.single_copy && link->out.pid;
}
