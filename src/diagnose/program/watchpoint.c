#include "diagnose/program/watchpoint.h"

#include "base/hash.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    FIRST_VISITS = 16,
    VISITS_BETWEEN = 1021,
    MOST_HITS = 8, /* each is a trap, and Weft's own accesses are among them */
};

/* The kernel writes the hits into the ring, so the program gets no signal. */
struct watchpoint {
    int descriptor;
    struct perf_event_mmap_page *ring;
    const void *site;
};

struct hit {
    struct perf_event_header header;
    uint64_t address;
};

bool watchpoints_are_due(const void *site)
{
    static unsigned visits[1024];
    unsigned earlier = visits[hash_add(0, (uintptr_t)site) % COUNT_OF(visits)]++;

    return earlier < FIRST_VISITS || earlier % VISITS_BETWEEN == 0;
}

static size_t ring_bytes(void)
{
    return 2 * sysconf(_SC_PAGESIZE);
}

struct watchpoint *watchpoint_set(const void *byte, bool only_stores, const void *site)
{
    struct perf_event_attr event = {.type = PERF_TYPE_BREAKPOINT,
                                    .size = sizeof event,
                                    .sample_period = 1,
                                    .sample_type = PERF_SAMPLE_IP,
                                    .disabled = true,
                                    .exclude_kernel = true,
                                    .exclude_hv = true,
                                    .bp_type = only_stores ? HW_BREAKPOINT_W : HW_BREAKPOINT_RW,
                                    .bp_addr = (uintptr_t)byte,
                                    .bp_len = HW_BREAKPOINT_LEN_1};
    int descriptor = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

    if (descriptor < 0) return NULL;

    struct watchpoint made = {descriptor, mmap(NULL, ring_bytes(), PROT_READ, MAP_SHARED, descriptor, 0), site};
    if (made.ring == MAP_FAILED) {
        close(descriptor);
        return NULL;
    }
    ioctl(descriptor, PERF_EVENT_IOC_REFRESH, MOST_HITS);
    return memory_duplicate(&made, sizeof made);
}

/* The C library reads beyond the ends of strings, and copies for Weft too. */
static bool are_in_one_module(const void *code, const void *site)
{
    Dl_info first, second;

    return dladdr(code, &first) && dladdr(site, &second) && first.dli_fbase == second.dli_fbase;
}

static const void *code_of(const struct hit *hit)
{
#ifdef __x86_64__
    return (const char *)hit->address - 1; /* the trap follows the instruction */
#else
    return (const void *)hit->address;
#endif
}

const void *watchpoint_remove(struct watchpoint *watchpoint)
{
    if (!watchpoint) return NULL;

    const struct perf_event_mmap_page *ring = watchpoint->ring;
    uint64_t end = MIN(__atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE), ring->data_size);
    const void *code = NULL;

    for (uint64_t at = 0; !code && at + sizeof(struct hit) <= end;) {
        const struct hit *hit = (const struct hit *)((const char *)ring + ring->data_offset + at);

        if (hit->header.type == PERF_RECORD_SAMPLE && are_in_one_module(code_of(hit), watchpoint->site))
            code = code_of(hit);
        at += hit->header.size;
    }
    munmap(watchpoint->ring, ring_bytes());
    close(watchpoint->descriptor);
    free(watchpoint);
    return code;
}
