#include "ofi/library.h"

#include "base/error.h"

#include <dlfcn.h>
#include <stdlib.h>

struct libfabric libfabric;

int libfabric_load(void)
{
    /* Libraries that come in with libfabric would otherwise take over signals and rebind the process. */
    static const char *const restraints[] = {"IPATH_NO_BACKTRACE", "HFI_NO_BACKTRACE", "IPATH_NO_CPUAFFINITY",
                                             "HFI_NO_CPUAFFINITY", "PSM3_NO_CPUAFFINITY"};

    if (libfabric.getinfo) return MPI_SUCCESS;
    for (size_t i = 0; i < COUNT_OF(restraints); i++) setenv(restraints[i], "1", 0);

    void *library = dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NODELETE);
    if (!library)
        return error_new(MPI_ERR_OTHER, "cannot load libfabric: %s\nInstall it, or add its folder to LD_LIBRARY_PATH.",
                         dlerror());
    libfabric =
        (struct libfabric){dlsym(library, "fi_getinfo"), dlsym(library, "fi_freeinfo"), dlsym(library, "fi_dupinfo"),
                           dlsym(library, "fi_fabric"),  dlsym(library, "fi_strerror"), dlsym(library, "fi_version")};
    return MPI_SUCCESS;
}
