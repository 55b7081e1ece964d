#include "ofi/library.h"

#include "base/error.h"
#include "ofi/verbs.h"
#include "runtime/runtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SMALLEST_UNIVERSE = 16,
    RXM_COMPLETIONS_PER_PEER = 256,
    RXM_SHARED_RECEIVES = 4096,
    PEERS_WORTH_SHARING = 32, /* whose own receive queues take as much memory as the shared one */
};

struct libfabric libfabric;

/* rxm sizes a completion queue by the universe, and cannot open one that is larger than the device allows. */
static int universe_size(void)
{
    int count, size = MAX(job.size, SMALLEST_UNIVERSE);
    const struct rdma_port *ports = verbs_ports(&count);

    for (int i = 0; i < count; i++)
        size = MIN(size, MAX((ports[i].completion_limit - RXM_SHARED_RECEIVES) / RXM_COMPLETIONS_PER_PEER, 1));
    return size;
}

/* libfabric reads these once, as it loads. The user's own values stand. */
static void set_environment(void)
{
    char universe[16], uuid[40], bare_uuid[40];

    snprintf(universe, sizeof universe, "%d", universe_size());
    snprintf(uuid, sizeof uuid, "%08x-7765-6674-0000-000000000000", job.id);
    snprintf(bare_uuid, sizeof bare_uuid, "%08x776566740000000000000000", job.id);

    const char *const variables[][2] = {
        {"FI_UNIVERSE_SIZE", universe},
        {"FI_PSM2_UUID", uuid},
        {"FI_PSM3_UUID", uuid},
        {"FI_OPX_UUID", bare_uuid},
        {"FI_PSM2_NAME_SERVER", "0"},
        /* Libraries that come in with libfabric would otherwise take over signals and rebind the process. */
        {"IPATH_NO_BACKTRACE", "1"},
        {"HFI_NO_BACKTRACE", "1"},
        {"IPATH_NO_CPUAFFINITY", "1"},
        {"HFI_NO_CPUAFFINITY", "1"},
        {"PSM3_NO_CPUAFFINITY", "1"},
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++) setenv(variables[i][0], variables[i][1], 0);
    if (job.size > PEERS_WORTH_SHARING) setenv("FI_OFI_RXM_USE_SRX", "1", 0);
}

static int load(void)
{
    set_environment();

    void *library = dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NODELETE);
    if (!library)
        return error_new(MPI_ERR_OTHER, "cannot load libfabric: %s\nInstall it, or add its folder to LD_LIBRARY_PATH.",
                         dlerror());
    libfabric =
        (struct libfabric){dlsym(library, "fi_getinfo"), dlsym(library, "fi_freeinfo"), dlsym(library, "fi_dupinfo"),
                           dlsym(library, "fi_fabric"),  dlsym(library, "fi_strerror"), dlsym(library, "fi_version")};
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
