#include "diagnose/site.h"

#include "base/memory.h"
#include "diagnose/call.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEEPEST_FRAME = 48 };

struct module {
    uintptr_t address; /* what is looked for */
    uintptr_t base;
    const char *path; /* NULL when it is not found, and empty for the program itself */
};

static int take_if_holding(struct dl_phdr_info *object, size_t size, void *context)
{
    struct module *module = context;

    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || module->address - object->dlpi_addr - segment->p_vaddr >= segment->p_memsz)
            continue;
        module->base = object->dlpi_addr;
        module->path = object->dlpi_name;
        return true;
    }
    return false;
}

static struct module module_of(const void *address)
{
    struct module module = {.address = (uintptr_t)address};

    dl_iterate_phdr(take_if_holding, &module);
    return module;
}

static bool is_wefts(const void *address)
{
    struct module module = module_of(address);

    if (!module.path) return false;
    return module.base == module_of(&calls_are_observed).base || strstr(module.path, "libmpi_fortran.so") ||
           strstr(module.path, "libmpe.so") || strstr(module.path, "/libweft_");
}

/* Gives the library's innermost run of frames, and returns the one after it. A sanitizer's frame may come first. */
static const void *walk_stack(void *frames[DEEPEST_FRAME], int *end)
{
    int depth = backtrace(frames, DEEPEST_FRAME), at = 0;

    while (at < depth && !is_wefts(frames[at])) at++;
    while (at < depth && is_wefts(frames[at])) at++;
    *end = at;
    return at < depth ? (char *)frames[at] - 1 : NULL; /* inside the call, not after it */
}

const void *site_of_caller(void)
{
    void *frames[DEEPEST_FRAME];

    return walk_stack(frames, &(int){0});
}

const char *site_call_name(void)
{
    void *frames[DEEPEST_FRAME];
    int end;
    Dl_info symbol;

    walk_stack(frames, &end);
    for (int i = 0; i < end; i++) {
        const char *name = dladdr(frames[i], &symbol) ? symbol.dli_sname : NULL;
        if (name && (name = strstr(name, "MPI_"))) return name;
    }
    return current_call ? current_call->name : NULL;
}

struct place place_of(const void *site)
{
    struct module module = module_of(site);
    struct place place = {.offset = module.address - module.base};
    char *path = module.path ? realpath(*module.path ? module.path : "/proc/self/exe", NULL) : NULL;

    if (path) snprintf(place.module, sizeof place.module, "%s", path);
    free(path);
    return place;
}

/* What addr2line prints: a line with the function, and one with the file and line. */
static void look_up(const struct place *place, char *output, size_t capacity)
{
    char address[32], *arguments[] = {"addr2line", "-Cfs", "-e", (char *)place->module, address, NULL};
    posix_spawn_file_actions_t actions;
    int ends[2];
    pid_t child;

    if (pipe2(ends, O_CLOEXEC)) return;
    snprintf(address, sizeof address, "%#" PRIx64, place->offset);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

    bool started = !posix_spawnp(&child, *arguments, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(ends[0], output, capacity - 1))) > 0; capacity -= got)
        output += got;
    close(ends[0]);
    if (started) waitpid(child, NULL, 0);
}

char *place_describe(const struct place *place)
{
    char output[4096] = "", *rest = output;

    if (*place->module) look_up(place, output, sizeof output);

    const char *function = strsep(&rest, "\n");
    char *source = strsep(&rest, "\n"), *colon = source ? strrchr(source, ':') : NULL;
    long line = colon ? strtol(colon + 1, NULL, 10) : 0;
    if (line > 0) return memory_format(" at %.*s:%ld", (int)(colon - source), source, line);
    return *function && *function != '?' ? memory_format(" in %.80s", function) : memory_zeroed(1, 1);
}

char *site_describe(const char *call, const void *site)
{
    struct place place = place_of(site);
    char *where = place_describe(&place), *text = memory_format("%s%s", call, where);

    free(where);
    return text;
}
