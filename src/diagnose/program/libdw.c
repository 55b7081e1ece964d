#include "diagnose/program/libdw.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>

struct libdw libdw;

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static Dwfl_Callbacks callbacks;
static Dwfl *process;

/* The standard search for separate debug information would have every rank ask a debuginfod server. */
static void load(void)
{
    void *library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_NODELETE);

    if (!library) return;
#define FUNCTION(name) \
    if (!(libdw.name = (__typeof__(name) *)dlsym(library, #name))) return;
#include "diagnose/program/libdw.def"
#undef FUNCTION
    callbacks.find_elf = libdw.dwfl_linux_proc_find_elf;
    callbacks.find_debuginfo = libdw.dwfl_build_id_find_debuginfo;
    process = libdw.dwfl_begin(&callbacks);
}

bool libdw_enter(void)
{
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;

    pthread_once(&loaded, load);
    if (process) pthread_mutex_lock(&mutex);
    return process;
}

void libdw_leave(void)
{
    pthread_mutex_unlock(&mutex);
}

Dwfl *libdw_new_session(void)
{
    return libdw.dwfl_begin(&callbacks);
}

static int count_changes(struct dl_phdr_info *object, size_t size, void *changes)
{
    *(unsigned long long *)changes = object->dlpi_adds + object->dlpi_subs;
    return true;
}

static int report_module(struct dl_phdr_info *object, size_t size, void *unused)
{
    uintptr_t start = UINTPTR_MAX, end = 0;

    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        if (segment->p_type != PT_LOAD) continue;
        start = MIN(start, segment->p_vaddr & -segment->p_align);
        end = MAX(end, segment->p_vaddr + segment->p_memsz);
    }

    char *path = realpath(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe", NULL);
    if (path && end) libdw.dwfl_report_module(process, path, object->dlpi_addr + start, object->dlpi_addr + end);
    free(path);
    return false;
}

Dwfl *libdw_process(void)
{
    static unsigned long long changes_known;
    unsigned long long changes = 0;

    dl_iterate_phdr(count_changes, &changes);
    if (changes == changes_known) return process;
    changes_known = changes;
    libdw.dwfl_report_begin(process);
    dl_iterate_phdr(report_module, NULL);
    libdw.dwfl_report_end(process, NULL, NULL);
    return process;
}

Dwfl_Module *libdw_file(const char *path)
{
    static struct file {
        struct file *next;
        char *path;
        Dwfl *session;
        Dwfl_Module *module;
    } * files;
    struct file *file = files;

    while (file && strcmp(file->path, path) != 0) file = file->next;
    if (file) return file->module;

    file = NEW(struct file);
    *file = (struct file){files, memory_format("%s", path), .session = libdw_new_session()};
    files = file;
    if (!file->session) return NULL;
    file->module = libdw.dwfl_report_elf(file->session, path, path, -1, 0, true);
    libdw.dwfl_report_end(file->session, NULL, NULL);
    return file->module;
}

/* libdw goes by .debug_aranges, which clang does not write. */
Dwarf_Die *libdw_unit_at(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = libdw.dwfl_module_addrdie(module, address, bias);

    if (unit && libdw.dwarf_haspc(unit, address - *bias) > 0) return unit;
    for (unit = NULL; (unit = libdw.dwfl_module_nextcu(module, unit, bias));)
        if (libdw.dwarf_haspc(unit, address - *bias) > 0) break;
    return unit;
}
