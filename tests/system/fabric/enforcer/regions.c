/* Registered memory. */
#include "enforcer.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A key of the provider's choosing has the region's address in its low bits, since the carrier wants offsets. */
enum { ADDRESS_BITS = 48 };

struct region {
    struct fid_mr face, *carried;
    const char *base;
    size_t bytes;
    uint64_t access, key;
    struct adapter *bound_to;
    bool enabled;
};

static atomic_size_t registrations, locked_bytes;

/* For the tests, which find it with dlsym. */
EXPORTED size_t enforcer_registrations(void)
{
    return registrations;
}

/* The kernel adds 0 to the word, atomically. */
static bool is_writable(const char *byte)
{
    uintptr_t word = (uintptr_t)byte & ~(uintptr_t)3;

    return syscall(SYS_futex, word, FUTEX_WAKE_OP_PRIVATE, 0, 0, word, FUTEX_OP(FUTEX_OP_ADD, 0, 0, 0)) >= 0;
}

static int close_region(struct fid *fid)
{
    struct region *region = (struct region *)fid;
    int error = region->carried ? fi_close(&region->carried->fid) : 0;

    if (region->bound_to) region->bound_to->bound_regions--;
    locked_bytes -= region->bytes;
    free(region);
    return error;
}

static int bind_region(struct fid *fid, struct fid *endpoint, uint64_t flags)
{
    struct region *region = (struct region *)fid;

    DEMAND(endpoint->fclass == FI_CLASS_EP && personality()->region_mode & FI_MR_ENDPOINT && !region->bound_to);
    region->bound_to = endpoint->context;
    region->bound_to->bound_regions++;
    return 0;
}

static int enable_region(struct fid *fid, int command, void *argument)
{
    struct region *region = (struct region *)fid;

    DEMAND(command == FI_ENABLE && region->bound_to);
    region->enabled = true;
    region->face.key = region->key;
    return 0;
}

static int open_region(struct fid *domain, const void *buffer, size_t bytes, uint64_t access, uint64_t offset,
                       uint64_t key, uint64_t flags, struct fid_mr **face, void *context)
{
    static struct fi_ops operations = {sizeof operations, close_region, bind_region, .control = enable_region};
    struct adapter *adapter = domain->context;
    const char *base = buffer;
    struct fid_mr *carried = NULL;
    size_t number = ++registrations;
    bool pins_for_writing = adapter->region_mode & FI_MR_ALLOCATED &&
                            (personality()->registers_for_writing || access & (FI_RECV | FI_READ | FI_REMOTE_WRITE));

    DEMAND(base && bytes);
    if (pins_for_writing && !(is_writable(base) && is_writable(base + bytes - 1))) return -EFAULT;
    if (locked_bytes + bytes > number_from("ENFORCER_LOCKABLE", SIZE_MAX)) return -FI_ENOMEM;
    if (adapter->region_mode & FI_MR_PROV_KEY) key = number << ADDRESS_BITS | (uintptr_t)base;
    if (access & (FI_REMOTE_READ | FI_REMOTE_WRITE)) {
        int error = adapter->real.regions.reg(domain, base, bytes, access, offset, key, flags, &carried, NULL);
        if (error) return error;
    }
    locked_bytes += bytes;

    struct region *region = malloc(sizeof *region);
    bool enabled = !(adapter->region_mode & FI_MR_ENDPOINT);
    *region = (struct region){{{FI_CLASS_MR, context, &operations}, region, enabled ? key : FI_KEY_NOTAVAIL},
                              carried,
                              base,
                              bytes,
                              access,
                              key,
                              .enabled = enabled};
    *face = &region->face;
    return 0;
}

void regions_interpose(struct fid_domain *domain)
{
    INTERPOSE(ADAPTER_OF(domain), regions, domain->mr);
    ADAPTER_OF(domain)->ours.regions.reg = open_region;
}

void region_check(const struct adapter *adapter, const void *descriptor, const void *buffer, size_t bytes,
                  uint64_t access)
{
    const struct region *region = descriptor;
    const char *start = buffer;

    DEMAND(region || !(adapter->region_mode & FI_MR_LOCAL));
    if (!region) return;
    DEMAND(region->enabled && region->access & access);
    DEMAND(start >= region->base && start + bytes <= region->base + region->bytes);
}

uint64_t region_offset(const struct adapter *adapter, uint64_t address, uint64_t key)
{
    DEMAND(key != FI_KEY_NOTAVAIL);
    return adapter->region_mode & FI_MR_VIRT_ADDR ? address - (key & ((UINT64_C(1) << ADDRESS_BITS) - 1)) : address;
}
