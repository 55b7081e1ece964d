#include "diagnose/program/source.h"

#include "base/memory.h"
#include "base/thread.h"
#include "diagnose/program/libdw.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* It belongs to whoever has entered libdw. */
static struct search {
    const struct place *place;
    struct source *sources;
    bool line_will_do; /* finding the function takes a walk through its whole unit */
    int count;
    Dwarf_Die unit;
    Dwarf_Addr address; /* as the unit has it */
} search;

static void name_function(struct source *source, const char *name)
{
    static void *library;
    char *(*demangle)(const char *, char *, size_t *, int *) = NULL;

    if (!name) return;
    if (!strncmp(name, "_Z", 2)) {
        if (!library) library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NODELETE);
        if (library) demangle = dlsym(library, "__cxa_demangle");
    }

    char *plain = demangle ? demangle(name, NULL, NULL, &(int){0}) : NULL;
    snprintf(source->function, sizeof source->function, "%s", plain ? plain : name);
    free(plain);
}

static void name_line(struct source *source, const char *path, int line)
{
    if (!path || line <= 0) return;
    snprintf(source->file, sizeof source->file, "%s", basename(path));
    source->line = line;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    return libdw.dwarf_formstring(libdw.dwarf_attr_integrate(die, name, &(Dwarf_Attribute){0}));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Word number = 0;

    libdw.dwarf_formudata(libdw.dwarf_attr(die, name, &(Dwarf_Attribute){0}), &number);
    return number;
}

/* Names the newest source, and if the function was inlined, begins that of its call. */
static void leave_function(Dwarf_Die *function)
{
    const char *linked = text_of(function, DW_AT_linkage_name);
    Dwarf_Files *files;

    name_function(&search.sources[search.count - 1],
                  linked && !strncmp(linked, "_Z", 2) ? linked : text_of(function, DW_AT_name));
    if (libdw.dwarf_tag(function) != DW_TAG_inlined_subroutine) return;

    search.count = MIN(search.count + 1, DEEPEST_INLINING);
    if (!libdw.dwarf_getsrcfiles(&search.unit, &files, NULL))
        name_line(&search.sources[search.count - 1],
                  libdw.dwarf_filesrc(files, number_of(function, DW_AT_call_file), NULL, NULL),
                  (int)number_of(function, DW_AT_call_line));
}

enum outcome { NOT_HERE, INSIDE_A_FUNCTION, FINISHED };

/* dwarf_getscopes would not look into modules, nor into a function for those that it contains. */
static enum outcome search_below(Dwarf_Die *parent)
{
    Dwarf_Die die;

    for (int end = libdw.dwarf_child(parent, &die); !end; end = libdw.dwarf_siblingof(&die, &die)) {
        int tag = libdw.dwarf_tag(&die);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        enum outcome outcome = search_below(&die);

        if (outcome != FINISHED && is_function && libdw.dwarf_haspc(&die, search.address) > 0) {
            leave_function(&die);
            return tag == DW_TAG_subprogram ? FINISHED : INSIDE_A_FUNCTION;
        }
        if (outcome != NOT_HERE) return outcome;
    }
    return NOT_HERE;
}

static void *look_up(void *unused)
{
    Dwfl_Module *module = libdw_file(search.place->module);
    Dwarf_Addr offset = search.place->offset, bias;
    Dwarf_Die *unit = module ? libdw_unit_at(module, offset, &bias) : NULL;

    if (unit) {
        search.unit = *unit;
        search.address = offset - bias;

        Dwarf_Line *line = libdw.dwarf_getsrc_die(unit, search.address);
        int number;
        if (line && !libdw.dwarf_lineno(line, &number))
            name_line(search.sources, libdw.dwarf_linesrc(line, NULL, NULL), number);
        if (search.line_will_do && search.sources->line) return NULL;
        search_below(unit);
    }

    struct source *outermost = &search.sources[search.count - 1];
    if (module && !*outermost->function) name_function(outermost, libdw.dwfl_module_addrname(module, offset));
    return NULL;
}

/* libdw reads lines into some 200 KiB of stack, which the caller's thread may not have. */
static int find(const struct place *place, struct source sources[DEEPEST_INLINING], bool line_will_do)
{
    pthread_t thread;

    memset(sources, 0, DEEPEST_INLINING * sizeof *sources);
    if (!*place->module || !libdw_enter()) return 1;
    search = (struct search){place, sources, line_will_do, .count = 1};
    if (thread_start(&thread, "source", look_up))
        look_up(NULL);
    else
        pthread_join(thread, NULL);

    int count = search.count;
    libdw_leave();
    return count;
}

int place_find_sources(const struct place *place, struct source sources[DEEPEST_INLINING])
{
    return find(place, sources, false);
}

char *place_describe(const struct place *place)
{
    struct source sources[DEEPEST_INLINING];

    find(place, sources, true);
    if (sources->line) return memory_format(" at %s:%d", sources->file, sources->line);
    return *sources->function ? memory_format(" in %s", sources->function) : memory_zeroed(1, 1);
}
