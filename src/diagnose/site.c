#include "diagnose/site.h"

#include "base/memory.h"
#include "diagnose/call.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

enum { DEEPEST_FRAME = 48, CALLS_SHOWN = 8 };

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

    return module.path &&
           (module.base == module_of((uintptr_t)&calls_are_observed).base || module_is_wefts(module.path));
}

/* Where the library's innermost run of frames ends. A sanitizer's frame may come first. */
static int find_caller(const struct frame *frames, int depth)
{
    int at = 0;

    while (at < depth && !is_wefts(frames[at].pc)) at++;
    while (at < depth && is_wefts(frames[at].pc)) at++;
    return at;
}

const void *site_of_caller(void)
{
    struct frame frames[DEEPEST_FRAME];
    int depth = frames_walk(frames, DEEPEST_FRAME), at = find_caller(frames, depth);

    return at < depth ? (void *)frames[at].pc : NULL;
}

const char *site_call_name(void)
{
    struct frame frames[DEEPEST_FRAME];
    Dl_info symbol;

    for (int i = 0, end = find_caller(frames, frames_walk(frames, DEEPEST_FRAME)); i < end; i++) {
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

void site_trace(struct backtrace *backtrace, const struct frame *frames, int count)
{
    char program[sizeof(struct place){0}.module] = "";

    (void)!readlink("/proc/self/exe", program, sizeof program - 1);
    for (int i = 0; i < count; i++) {
        struct module module = module_of(frames[i].pc);
        backtrace_add(backtrace,
                      !module.path   ? ""
                      : *module.path ? module.path
                                     : program,
                      module.address - module.base);
    }
    backtrace_trim(backtrace);
}

char *site_add_callers(const char *message)
{
    struct frame *frames = NEW_ARRAY(struct frame, DEEPEST_FRAME + BACKTRACE_DEPTH);
    struct backtrace callers = {0};
    int depth = frames_walk(frames, DEEPEST_FRAME + BACKTRACE_DEPTH), at = find_caller(frames, depth);
    char *whole;
    FILE *text = open_memstream(&whole, &(size_t){0});

    site_trace(&callers, frames + at, depth - at);
    free(frames);
    if (!text) return memory_format("%s", message);
    fputs(message, text);
    backtrace_print(text, &callers, CALLS_SHOWN);
    fclose(text);
    return whole;
}
