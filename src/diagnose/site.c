#include "diagnose/site.h"

#include "base/memory.h"
#include "diagnose/call.h"
#include "diagnose/frames.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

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

static struct module module_of(uintptr_t address)
{
    struct module module = {.address = address};

    dl_iterate_phdr(take_if_holding, &module);
    return module;
}

static bool is_wefts(uintptr_t address)
{
    struct module module = module_of(address);

    if (!module.path) return false;
    return module.base == module_of((uintptr_t)&calls_are_observed).base || strstr(module.path, "libmpi_fortran.so") ||
           strstr(module.path, "libmpe.so") || strstr(module.path, "/libweft_");
}

/* Gives the library's innermost run of frames, and returns the one after it. A sanitizer's frame may come first. */
static const void *walk_stack(struct frame frames[DEEPEST_FRAME], int *end)
{
    int depth = frames_walk(frames, DEEPEST_FRAME), at = 0;

    while (at < depth && !is_wefts(frames[at].pc)) at++;
    while (at < depth && is_wefts(frames[at].pc)) at++;
    *end = at;
    return at < depth ? (void *)frames[at].pc : NULL;
}

const void *site_of_caller(void)
{
    struct frame frames[DEEPEST_FRAME];

    return walk_stack(frames, &(int){0});
}

const char *site_call_name(void)
{
    struct frame frames[DEEPEST_FRAME];
    int end;
    Dl_info symbol;

    walk_stack(frames, &end);
    for (int i = 0; i < end; i++) {
        const char *name = dladdr((void *)frames[i].pc, &symbol) ? symbol.dli_sname : NULL;
        if (name && (name = strstr(name, "MPI_"))) return name;
    }
    return current_call ? current_call->name : NULL;
}

struct place place_of(const void *site)
{
    struct module module = module_of((uintptr_t)site);
    struct place place = {.offset = module.address - module.base};
    char *path = module.path ? realpath(*module.path ? module.path : "/proc/self/exe", NULL) : NULL;

    if (path) snprintf(place.module, sizeof place.module, "%s", path);
    free(path);
    return place;
}

char *site_describe(const char *call, const void *site)
{
    struct place place = place_of(site);
    char *where = place_describe(&place), *text = memory_format("%s%s", call, where);

    free(where);
    return text;
}
