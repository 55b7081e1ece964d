#include "diagnose/program/homes.h"

#include "base/memory.h"
#include "diagnose/program/heap.h"
#include "diagnose/program/scopes.h"

#include <errno.h>
#include <search.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void homes_open(struct homes *homes, const void *site)
{
    homes->count = frames_walk(homes->frames, FRAMES_SEARCHED);
    homes->caller = NULL;
    for (int i = homes->count - 1; i >= 0; i--)
        if (homes->frames[i].pc == (uintptr_t)site) homes->caller = &homes->frames[i];
    homes->has_libdw = libdw_enter();
    if (homes->has_libdw) scopes_refresh();
}

void homes_close(struct homes *homes)
{
    if (homes->has_libdw) libdw_leave();
}

bool address_is_mapped(uintptr_t address)
{
    return !mincore((void *)(address & -(uintptr_t)getpagesize()), 1, &(unsigned char){0}) || errno != ENOMEM;
}

/* The one variable at an address. An optimiser may give code that is visible in one block to another that is like it.
 */
static const struct variable *variable_at(const struct variables *list, const struct frame *frame, uintptr_t address,
                                          bool is_optimised)
{
    const struct variable *found = NULL;

    for (const struct variable *each = list->items; each && each < list->items + list->count; each++) {
        if (each->base == ELSEWHERE || address - variable_address(each, frame) >= each->size) continue;
        if (!each->is_visible && !is_optimised) continue;
        if (found) return NULL;
        found = each;
    }
    return found && found->is_visible && !found->is_allocatable ? found : NULL;
}

/* Fortran programs hand parts of one work array to routines that take them as other types. */
static bool type_binds(const struct homes *homes, const struct frame *frame, const struct scope *scope)
{
    return !scope->is_fortran || frame == homes->caller;
}

/* An optimiser lends the memory of a variable that is not in use yet to temporaries, which have no debug information.
 * Fortran passes those of any size by address, and C mostly scalars. */
static struct home home_in_frame(const struct homes *homes, const struct frame *frame, uintptr_t address)
{
    struct home whole = {HOME_FRAME, .start = frame->sp, .end = frame->cfa};

    if (!homes->has_libdw) return whole;

    const struct scope *scope = scope_at(frame->pc);
    const struct variable *variable = variable_at(&scope->locals, frame, address, scope->is_optimised);
    if (!variable) return whole;

    Dwarf_Die type = variable->type;
    if (scope->is_optimised && (scope->is_fortran || libdw.dwarf_tag(&type) != DW_TAG_array_type)) return whole;

    uintptr_t start = variable_address(variable, frame);
    return (struct home){HOME_VARIABLE,
                         start,
                         start + variable->size,
                         variable->name,
                         scope->is_optimised,
                         type_binds(homes, frame, scope),
                         type};
}

/* ---- Static data ---- */

struct symbol {
    uintptr_t start, end;
    const Dwfl_Module *module;
    char name[];
};

static int by_address(const void *a, const void *b)
{
    const struct symbol *first = a, *second = b;

    return first->end <= second->start ? -1 : first->start >= second->end;
}

/* libdw goes through all of a module's symbols each time, so those that were found are kept. */
static const struct symbol *symbol_at(uintptr_t address)
{
    static void *symbols;
    Dwfl_Module *module = libdw.dwfl_addrmodule(libdw_process(), address);

    if (!module) return NULL;

    struct symbol **entry = tfind(&(struct symbol){address, address + 1, NULL}, &symbols, by_address);
    if (entry) return (*entry)->module == module ? *entry : NULL;

    GElf_Off offset;
    GElf_Sym found;
    const char *name = libdw.dwfl_module_addrinfo(module, address, &offset, &found, NULL, NULL, NULL);
    if (!name || GELF_ST_TYPE(found.st_info) != STT_OBJECT || offset >= found.st_size) return NULL;

    struct symbol *symbol = memory_allocate(sizeof *symbol + strlen(name) + 1);
    *symbol = (struct symbol){address - offset, address - offset + found.st_size, module};
    memcpy(symbol->name, name, strlen(name) + 1);
    entry = tsearch(symbol, &symbols, by_address);
    if (entry && *entry == symbol) return symbol;
    free(symbol);
    return NULL;
}

static const struct variable *declaration_of(const struct symbol *symbol, const struct scope *scope,
                                             const struct frame *frame)
{
    const struct variable *variable = variable_at(&scope->locals, frame, symbol->start, false);

    if (!variable) variable = variable_at(&scope->globals, frame, symbol->start, false);
    for (int i = 0; !variable && i < scope->globals.count; i++)
        if (scope->globals.items[i].base == ELSEWHERE && !strcmp(scope->globals.items[i].name, symbol->name))
            variable = &scope->globals.items[i];
    return variable && variable->size == symbol->end - symbol->start ? variable : NULL;
}

/* The bounds are those of the symbol, so a COMMON block is one object. */
static struct home home_in_symbol(const struct homes *homes, const struct symbol *symbol)
{
    struct home home = {HOME_VARIABLE, symbol->start, symbol->end, .name = symbol->name};
    const struct variable *variable =
        homes->caller ? declaration_of(symbol, scope_at(homes->caller->pc), homes->caller) : NULL;

    if (!variable) return home;
    home.name = variable->name;
    home.has_type = true;
    home.type = variable->type;
    return home;
}

struct home home_of(const struct homes *homes, uintptr_t address)
{
    struct heap_block block;

    for (const struct frame *frame = homes->caller; frame && frame < homes->frames + homes->count; frame++) {
        if (frame->is_interrupted) break; /* the handler may have a stack of its own */
        if (frame->sp <= address && address < frame->cfa) return home_in_frame(homes, frame, address);
    }

    const struct symbol *symbol = homes->has_libdw ? symbol_at(address) : NULL;
    if (symbol) return home_in_symbol(homes, symbol);
    if (!address_is_mapped(address)) return (struct home){.kind = HOME_UNMAPPED};
    if (!heap_find_block(address, &block)) return (struct home){.kind = HOME_UNKNOWN};
    return (struct home){block.is_free ? HOME_FREED : HOME_BLOCK, .start = block.start, .end = block.end};
}
