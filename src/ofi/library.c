#include "ofi/library.h"

#include "base/error.h"
#include "base/sanitizer.h"
#include "base/settings.h"
#include "ofi/choice.h"
#include "ofi/provider.h"
#include "ofi/verbs.h"
#include "runtime/runtime.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_UNIVERSE = 16,
    LARGEST_UNIVERSE = 1024, /* libfabric's own default. More peers than this still connect. */
    RXM_COMPLETIONS_PER_PEER = 256,
    RXM_BUFFER = 12 << 10, /* its own default of 16 KiB costs a rank 8 MiB more */
    SMALLEST_RXM_BUFFER = 512,
    RXM_BUFFER_OVERHEAD = 512,
    RXM_BUFFERS_AT_ONCE = 1024, /* it allocates, fills and locks this many to send, and as many to receive */
    RXM_OWN_RECEIVES = 128,
    RXM_SHARED_RECEIVES = 512, /* the others of the first lot are for unexpected packets */
    PARTS_OF_LIMIT = 8,
    TCP_SAVED_INLINE = 512, /* each endpoint fills 1,024 buffers of this size, by default of 16 KiB */
};

struct libfabric libfabric;

static void set_number(const char *variable, long value)
{
    char text[24];

    snprintf(text, sizeof text, "%ld", value);
    setenv(variable, text, 0);
}

/* rxm sizes a completion queue by the universe. It is locked memory, and cannot be larger than the device allows. */
static int universe_size(void)
{
    int count, size = MIN(MAX(job.size, SMALLEST_UNIVERSE), LARGEST_UNIVERSE);
    const struct rdma_port *ports = verbs_ports(&count);

    for (int i = 0; i < count; i++)
        size = MIN(size, MAX((ports[i].completion_limit - RXM_SHARED_RECEIVES) / RXM_COMPLETIONS_PER_PEER, 1));
    return libfabric.short_of_locked_memory ? SMALLEST_UNIVERSE : size;
}

/* A receive queue for each connection costs too much in a large job, and is unsafe in any: when rxm closes a connection
 * on which a packet has just come, it posts that buffer again on the queue that it has freed (up to 2.6 at least). */
static bool devices_can_share_receives(void)
{
    int count;
    const struct rdma_port *ports = verbs_ports(&count);

    for (int i = 0; i < count; i++)
        if (ports[i].active && !ports[i].can_share_receives) return false;
    return true;
}

static bool may_use_verbs(void)
{
    const char *wanted = getenv("FI_PROVIDER");

    return !wanted || !*wanted || (*wanted == '^') != (strcasestr(wanted, "verbs") != NULL);
}

/* The other half is for windows, and for users' buffers. */
static size_t rxm_endpoints_within(size_t lockable, size_t buffer)
{
    return lockable / 2 / ((buffer + RXM_BUFFER_OVERHEAD) * 2 * RXM_BUFFERS_AT_ONCE);
}

/* Under a limit that even the smallest buffers exceed, the shared queue makes verbs fail to open, in time for another
 * provider to be tried. */
static void size_rxm(void)
{
    size_t lockable = may_use_verbs() ? verbs_lockable_bytes() : SIZE_MAX, buffer = RXM_BUFFER;

    while (buffer > SMALLEST_RXM_BUFFER && !rxm_endpoints_within(lockable, buffer))
        buffer = MAX(buffer / 2, SMALLEST_RXM_BUFFER);
    libfabric.short_of_locked_memory = buffer < RXM_BUFFER;
    if (libfabric.short_of_locked_memory) set_number("FI_MR_CACHE_MAX_SIZE", (long)lockable / 8);
    set_number("FI_OFI_RXM_BUFFER_SIZE", rxm_endpoints_within(lockable, buffer) ? (long)buffer : RXM_BUFFER);

    const char *chosen = getenv("FI_OFI_RXM_BUFFER_SIZE");
    libfabric.rxm_buffer = chosen ? strtoul(chosen, NULL, 0) : 0;
    libfabric.rxm_endpoints = rxm_endpoints_within(lockable, libfabric.rxm_buffer);

    bool shares = devices_can_share_receives() || libfabric.short_of_locked_memory;
    bool user_decides = getenv("FI_OFI_RXM_USE_SRX");
    if (shares) setenv("FI_OFI_RXM_USE_SRX", "1", 0);
    if (!user_decides) set_number("FI_OFI_RXM_MSG_RX_SIZE", shares ? RXM_SHARED_RECEIVES : RXM_OWN_RECEIVES);
    set_number("FI_UNIVERSE_SIZE", universe_size());
}

/* What comes before its buffer is posted stays in the socket. That is never for long, and saves tcp's copy of it. */
static void size_tcp(void)
{
    set_number("FI_TCP_MAX_SAVED", 0);
    set_number("FI_TCP_MAX_RX_SIZE", TCP_SAVED_INLINE);
}

/* libfabric reads these once, as it loads. The user's own values stand. */
static void set_environment(void)
{
    char uuid[40], bare_uuid[40];

    snprintf(uuid, sizeof uuid, "%08x-7765-6674-0000-000000000000", job.id);
    snprintf(bare_uuid, sizeof bare_uuid, "%08x776566740000000000000000", job.id);

    const char *const variables[][2] = {
        {"FI_PSM2_UUID", uuid},
        {"FI_PSM3_UUID", uuid},
        {"FI_OPX_UUID", bare_uuid},
        {"FI_PSM2_NAME_SERVER", "0"},
        /* These abort when a first packet finds its receiver computing for a few seconds. */
        {"FI_PSM2_CONN_TIMEOUT", "0"},
        {"FI_PSM3_CONN_TIMEOUT", "0"},
        /* Libraries that come in with libfabric would otherwise take over signals and rebind the process. */
        {"IPATH_NO_BACKTRACE", "1"},
        {"HFI_NO_BACKTRACE", "1"},
        {"IPATH_NO_CPUAFFINITY", "1"},
        {"HFI_NO_CPUAFFINITY", "1"},
        {"PSM3_NO_CPUAFFINITY", "1"},
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++) setenv(variables[i][0], variables[i][1], 0);
    libfabric.hoard_limit = settings.unexpected_limit / PARTS_OF_LIMIT;
    size_rxm();
    size_tcp();

    const char *unit = opx_unit_of(settings.device);
    if (unit) setenv("FI_OPX_HFI_SELECT", unit, 0);
}

/* These work only with the libibverbs of their own release. Left to libfabric, they would be looked for in the
 * program's RPATH, where a conda environment has others. From here they are found as libibverbs is. */
static void load_rdma_core(void)
{
    dlopen("librdmacm.so.1", RTLD_LAZY | RTLD_NODELETE);
    dlopen("libefa.so.1", RTLD_LAZY | RTLD_NODELETE);
}

static struct link_map *loaded;

/* A library's code lies between its start and its dynamic section. */
static void excuse_if_libfabrics(const volatile void *block, size_t size)
{
    void *frames[2];

    if (__asan_get_alloc_stack((void *)block, frames, 2, NULL) == 2 && (uintptr_t)frames[1] >= loaded->l_addr &&
        (uintptr_t)frames[1] < (uintptr_t)loaded->l_ld)
        __lsan_ignore_object((const void *)block);
}

/* tcp loses a block when two ranks connect to each other at once, for which AddressSanitizer would fail the program. */
static void excuse_leaks(void *library)
{
    if (__asan_get_alloc_stack && __lsan_ignore_object && !dlinfo(library, RTLD_DI_LINKMAP, &loaded))
        __sanitizer_install_malloc_and_free_hooks(excuse_if_libfabrics, sanitizer_ignore_release);
}

static int load(void)
{
    set_environment();
    load_rdma_core();

    void *library = dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NODELETE);
    if (!library)
        return error_new(MPI_ERR_OTHER, "cannot load libfabric: %s\nInstall it, or add its folder to LD_LIBRARY_PATH.",
                         dlerror());
    excuse_leaks(library);
    libfabric.getinfo = dlsym(library, "fi_getinfo");
    libfabric.freeinfo = dlsym(library, "fi_freeinfo");
    libfabric.dupinfo = dlsym(library, "fi_dupinfo");
    libfabric.fabric = dlsym(library, "fi_fabric");
    libfabric.strerror = dlsym(library, "fi_strerror");
    libfabric.version = dlsym(library, "fi_version");
    return MPI_SUCCESS;
}

int libfabric_load(void)
{
    static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&loading);
    int err = libfabric.getinfo ? MPI_SUCCESS : load();
    pthread_mutex_unlock(&loading);
    return err;
}
