#include "base/installation.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>

static char prefix[PATH_MAX];

static void cut_last_name(void)
{
    char *slash = strrchr(prefix, '/');

    if (slash) *slash = '\0';
}

static bool cut_ending(const char *ending)
{
    size_t length = strlen(prefix), cut = strlen(ending);
    bool has_it = length >= cut && !strcmp(prefix + length - cut, ending);

    if (has_it) prefix[length - cut] = '\0';
    return has_it;
}

/* The loader's name for a file may be relative, so this comes before the program can change its directory. */
__attribute__((constructor(101))) static void find_prefix(void)
{
    struct link_map *self;
    Dl_info symbol;
    bool is_library = dladdr1(prefix, &symbol, (void **)&self, RTLD_DL_LINKMAP) && *self->l_name;

    if (!realpath(is_library ? self->l_name : (const char *)getauxval(AT_EXECFN), prefix)) return;
    cut_last_name();

    /* A build tree has plain bin and lib, whatever they will be called. */
    if (!cut_ending("/" FOLDER_LIB) && !cut_ending("/" FOLDER_BIN)) cut_last_name();
}

const char *installation_prefix(void)
{
    return prefix;
}

char *installation_path(const char *relative)
{
    char *path = memory_format("%s/%s", prefix, relative), *resolved = realpath(path, NULL);

    if (!resolved) return path;
    free(path);
    return resolved;
}
