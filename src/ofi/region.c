/* Registered memory, under every mr_mode. */
#include "base/error.h"
#include "base/memory.h"
#include "ofi/fabric.h"

#include <stdio.h>

enum { KEY_ATTEMPTS = 64 };

struct region {
    struct fabric *fabric;
    struct fid_mr *registration;
    bool open_to_others;
    struct list link;
};

static uint64_t random_key(const struct fabric *fabric)
{
    size_t bytes = fabric->info->domain_attr->mr_key_size;

    return fabric_random() >> (bytes && bytes < sizeof(uint64_t) ? 64 - 8 * bytes : 1);
}

static int register_with_provider(struct fabric *fabric, const void *base, size_t bytes, uint64_t access,
                                  struct fid_mr **registration)
{
    int mode = fabric->info->domain_attr->mr_mode, error = -FI_ENOKEY;

    for (int attempt = 0; attempt < KEY_ATTEMPTS && error == -FI_ENOKEY; attempt++) {
        uint64_t key = mode & FI_MR_PROV_KEY ? 0 : random_key(fabric);
        error = fi_mr_reg(fabric->domain, base, bytes, access, 0, key, 0, registration, NULL);
    }
    if (error || !(mode & FI_MR_ENDPOINT)) return error;

    error = fi_mr_bind(*registration, &fabric->endpoint->fid, 0);
    if (!error) error = fi_mr_enable(*registration);
    if (error) fi_close(&(*registration)->fid);
    return error;
}

int ofi_register(struct fabric *fabric, const void *base, size_t bytes, enum region_use use, struct region **region,
                 struct remote_address *start)
{
    static const uint64_t access[] = {
        [REGION_SOURCE] = FI_SEND | FI_WRITE,
        [REGION_DESTINATION] = FI_RECV | FI_READ,
        [REGION_PACKETS] = FI_SEND | FI_WRITE | FI_RECV | FI_READ,
        [REGION_OFFERED] = FI_REMOTE_READ,
        [REGION_WINDOW] = FI_REMOTE_READ | FI_REMOTE_WRITE,
    };
    struct fid_mr *registration;
    int error = register_with_provider(fabric, base, bytes, access[use], &registration);

    if (error) {
        char doing[64];
        snprintf(doing, sizeof doing, "register %zu bytes", bytes);
        return fabric_error(fabric, error, doing);
    }
    *region = NEW(struct region);
    **region = (struct region){.fabric = fabric, .registration = registration, .open_to_others = start};
    list_append(&fabric->regions, &(*region)->link);
    if (start) {
        start->address = fabric->info->domain_attr->mr_mode & FI_MR_VIRT_ADDR ? (uintptr_t)base : 0;
        start->key = fi_mr_key(registration);
        fabric->open_regions++;
    }
    return MPI_SUCCESS;
}

void ofi_deregister(struct region *region)
{
    if (!region) return;
    region->fabric->open_regions -= region->open_to_others;
    fi_close(&region->registration->fid);
    list_remove(&region->link);
    free(region);
}

void regions_close(struct fabric *fabric)
{
    while (!list_is_empty(&fabric->regions)) ofi_deregister(CONTAINER_OF(fabric->regions.next, struct region, link));
}

int region_for_local_use(struct fabric *fabric, const void *base, size_t bytes, enum region_use use,
                         struct region **region)
{
    *region = NULL;
    if (!fabric->registers_locally || !bytes) return MPI_SUCCESS;
    return ofi_register(fabric, base, bytes, use, region, NULL);
}

void *region_descriptor(const struct region *region)
{
    return region ? fi_mr_desc(region->registration) : NULL;
}
