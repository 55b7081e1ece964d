#include "diagnose/program/scopes.h"

#include "base/memory.h"
#include "diagnose/program/declared_types.h"

#include <link.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_STATEMENT = 1024 };

/* What is read once of a compilation unit. */
struct unit {
    uintptr_t key;
    Dwarf_Addr bias;
    struct variables globals;
    Dwarf_Die *functions;
    int function_count;
};

static void *units, *scopes; /* trees */

static int by_first_word(const void *a, const void *b)
{
    uintptr_t first = *(const uintptr_t *)a, second = *(const uintptr_t *)b;

    return (first > second) - (first < second);
}

#define for_each_child(child, parent) \
    for (int end = libdw.dwarf_child(parent, &(child)); !end; end = libdw.dwarf_siblingof(&(child), &(child)))

/* ---- Locations ---- */

struct reading {
    Dwarf_Addr pc, bias; /* `pc` as the unit counts */
    int frame_base;      /* what DW_OP_fbreg counts from, or ELSEWHERE */
};

#if defined(__aarch64__)
enum { REGISTER_FP = 29, REGISTER_SP = 31 };
#else
enum { REGISTER_FP = 6, REGISTER_SP = 7 };
#endif

static int base_of_register(int number)
{
    return number == REGISTER_FP ? AT_FP : number == REGISTER_SP ? AT_SP : ELSEWHERE;
}

/* A location that takes more than one operation is of no use here. */
static Dwarf_Op *read_operation(Dwarf_Die *die, unsigned name, Dwarf_Addr pc, Dwarf_Attribute *attribute)
{
    Dwarf_Op *operations;
    size_t count;

    if (!libdw.dwarf_attr(die, name, attribute)) return NULL;
    return libdw.dwarf_getlocation_addr(attribute, pc, &operations, &count, 1) == 1 && count == 1 ? operations : NULL;
}

static int frame_base_of(Dwarf_Die *function, Dwarf_Addr pc)
{
    const Dwarf_Op *operation = read_operation(function, DW_AT_frame_base, pc, &(Dwarf_Attribute){0});

    if (!operation) return ELSEWHERE;
    return operation->atom == DW_OP_call_frame_cfa ? AT_CFA : base_of_register(operation->atom - DW_OP_reg0);
}

static bool locate(Dwarf_Die *die, const struct reading *reading, struct variable *variable)
{
    Dwarf_Attribute location, indexed;
    const Dwarf_Op *operation = read_operation(die, DW_AT_location, reading->pc, &location);

    variable->base = ELSEWHERE;
    if (!operation) return libdw.dwarf_attr(die, DW_AT_declaration, &location);

    Dwarf_Addr number = operation->number;
    if (operation->atom == DW_OP_addrx &&
        (libdw.dwarf_getlocation_attr(&location, operation, &indexed) || libdw.dwarf_formaddr(&indexed, &number)))
        return false;
    if (operation->atom == DW_OP_addr || operation->atom == DW_OP_addrx) {
        variable->base = AT_ADDRESS;
        variable->offset = number + reading->bias;
        return number; /* which is 0 if the linker has dropped it */
    }
    variable->base =
        operation->atom == DW_OP_fbreg ? reading->frame_base : base_of_register(operation->atom - DW_OP_breg0);
    variable->offset = number;
    return variable->base != ELSEWHERE;
}

static void add_variable(struct variables *list, Dwarf_Die *die, const struct reading *reading, bool is_visible)
{
    struct variable variable = {libdw.dwarf_diename(die), .is_visible = is_visible};

    if (!variable.name || !locate(die, reading, &variable) || !declared_type_of(*die, &variable.type)) return;
    variable.is_allocatable = libdw.dwarf_attr(&variable.type, DW_AT_allocated, &(Dwarf_Attribute){0});
    variable.size = variable.is_allocatable ? sizeof(void *) : declared_size(variable.type);
    if (!variable.size) return;
    list->items = memory_grow(list->items, list->count, sizeof variable);
    list->items[list->count++] = variable;
}

uintptr_t variable_address(const struct variable *variable, const struct frame *frame)
{
    const uintptr_t bases[ELSEWHERE + 1] = {[AT_CFA] = frame->cfa, [AT_SP] = frame->sp, [AT_FP] = frame->fp};

    return bases[variable->base] + variable->offset;
}

/* ---- Units ---- */

/* A function may be nested in another, as that of a parallel region is, or in a class there, as a lambda is. */
static void read_unit(struct unit *unit, Dwarf_Die *parent, bool is_global)
{
    Dwarf_Die child;

    for_each_child(child, parent)
    {
        int tag = libdw.dwarf_tag(&child);
        if (tag == DW_TAG_variable && is_global)
            add_variable(&unit->globals, &child, &(struct reading){.bias = unit->bias, .frame_base = ELSEWHERE}, true);
        if (tag == DW_TAG_subprogram && libdw.dwarf_attr(&child, DW_AT_frame_base, &(Dwarf_Attribute){0})) {
            unit->functions = memory_grow(unit->functions, unit->function_count, sizeof child);
            unit->functions[unit->function_count++] = child;
        }
        bool is_local_class = !is_global && (tag == DW_TAG_structure_type || tag == DW_TAG_class_type);
        if (is_local_class || tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
            tag == DW_TAG_lexical_block)
            read_unit(unit, &child, is_global && tag == DW_TAG_namespace);
    }
}

static struct unit *unit_of(Dwarf_Die *die, Dwarf_Addr bias)
{
    uintptr_t key = (uintptr_t)die->addr;
    struct unit **entry = tfind(&key, &units, by_first_word);

    if (entry) return *entry;

    struct unit *unit = memory_duplicate(&(struct unit){key, .bias = bias}, sizeof *unit);
    read_unit(unit, die, true);
    tsearch(unit, &units, by_first_word);
    return unit;
}

static Dwarf_Die *unit_at(uintptr_t pc, Dwarf_Addr *bias)
{
    Dwfl_Module *module = libdw.dwfl_addrmodule(libdw_process(), pc);

    return module ? libdw_unit_at(module, pc, bias) : NULL;
}

/* ---- Scopes ---- */

/* Compilers describe call sites only when they optimise. */
static void read_block(struct scope *scope, Dwarf_Die *block, const struct reading *reading, bool is_visible)
{
    Dwarf_Die child;

    for_each_child(child, block)
    {
        int tag = libdw.dwarf_tag(&child);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_variable(&scope->locals, &child, reading, is_visible);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
            read_block(scope, &child, reading, is_visible && libdw.dwarf_haspc(&child, reading->pc) > 0);
        else if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            scope->is_optimised = true;
    }
}

static bool is_fortran(int language)
{
    enum { FORTRAN_18 = 0x2d, FORTRAN_23 = 0x41 };

    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
           language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08 || language == FORTRAN_18 ||
           language == FORTRAN_23;
}

static void read_scope(struct scope *scope)
{
    Dwarf_Addr bias;
    Dwarf_Die *die = unit_at(scope->pc, &bias);

    if (!die) return;

    const struct unit *unit = unit_of(die, bias);
    Dwarf_Addr pc = scope->pc - bias;
    scope->globals = unit->globals;
    scope->is_fortran = is_fortran(libdw.dwarf_srclang(die));
    for (int i = 0; i < unit->function_count; i++) {
        Dwarf_Die *function = &unit->functions[i];
        if (libdw.dwarf_haspc(function, pc) <= 0) continue;
        read_block(scope, function, &(struct reading){pc, bias, frame_base_of(function, pc)}, true);
        return;
    }
}

struct scope *scope_at(uintptr_t pc)
{
    struct scope **entry = tfind(&pc, &scopes, by_first_word);

    if (entry) return *entry;

    struct scope *scope = NEW(struct scope);
    scope->pc = pc;
    read_scope(scope);
    tsearch(scope, &scopes, by_first_word);
    return scope;
}

static void free_unit(void *unit)
{
    free(((struct unit *)unit)->globals.items);
    free(((struct unit *)unit)->functions);
    free(unit);
}

static void free_scope(void *scope)
{
    free(((struct scope *)scope)->locals.items);
    free(((struct scope *)scope)->source);
    free(scope);
}

static int count_unloads(struct dl_phdr_info *object, size_t size, void *count)
{
    *(unsigned long long *)count = object->dlpi_subs;
    return true;
}

void scopes_refresh(void)
{
    static unsigned long long unloads_known;
    unsigned long long unloads = 0;

    dl_iterate_phdr(count_unloads, &unloads);
    if (unloads == unloads_known) return;
    unloads_known = unloads;
    tdestroy(units, free_unit);
    tdestroy(scopes, free_scope);
    units = scopes = NULL;
}

/* ---- Source text ---- */

static FILE *open_source(uintptr_t pc, int *number)
{
    Dwarf_Addr bias;
    Dwarf_Attribute attribute;
    Dwarf_Die *unit = unit_at(pc, &bias);
    Dwarf_Line *line = unit ? libdw.dwarf_getsrc_die(unit, pc - bias) : NULL;
    const char *name = line ? libdw.dwarf_linesrc(line, NULL, NULL) : NULL;

    if (!name || libdw.dwarf_lineno(line, number)) return NULL;

    const char *folder = libdw.dwarf_formstring(libdw.dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    char *path = memory_format("%s/%s", *name == '/' || !folder ? "" : folder, name);
    FILE *file = fopen(path, "re");
    free(path);
    return file;
}

const char *scope_source(struct scope *scope)
{
    int line;

    if (scope->source) return scope->source;
    scope->source = memory_zeroed(LONGEST_STATEMENT, 1);

    FILE *file = open_source(scope->pc, &line);
    if (!file) return scope->source;
    for (int c; line > 1 && (c = getc(file)) != EOF;) line -= c == '\n';
    scope->source[fread(scope->source, 1, LONGEST_STATEMENT - 1, file)] = 0;
    fclose(file);
    return scope->source;
}
