/* The real libfabric, and those of its functions that need no change. */
#include "enforcer.h"

#include <dlfcn.h>

void breach(const char *condition, const char *function)
{
    fprintf(stderr, "enforcer: %s demands %s\n", function, condition);
    abort();
}

void *real_function(const char *name)
{
    static _Thread_local void *library;

    if (!library) library = dlopen(REAL_LIBFABRIC, RTLD_LAZY);
    DEMAND(library);
    return dlsym(library, name);
}

size_t number_from(const char *variable, size_t otherwise)
{
    const char *text = getenv(variable);

    return text ? strtoul(text, NULL, 10) : otherwise;
}

EXPORTED struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    return REAL(fi_dupinfo)(info);
}

EXPORTED void fi_freeinfo(struct fi_info *info)
{
    REAL(fi_freeinfo)(info);
}

EXPORTED const char *fi_strerror(int error)
{
    return REAL(fi_strerror)(error);
}

EXPORTED uint32_t fi_version(void)
{
    return personality()->version;
}
