#include "diagnose/program/buffer_types.h"

#include "base/memory.h"
#include "datatype/recipe.h"
#include "diagnose/program/scopes.h"

#include <ctype.h>

/* Only so much of a buffer is compared. An array of one scalar takes one step. */
enum { MOST_STEPS = 256 };

/* Memory of a known type: a variable, or the one object that a pointer leads to. */
struct object_view {
    uintptr_t start, size;
    Dwarf_Die type;
    const char *name;
    enum { VIEW_VARIABLE, VIEW_POINTEE, VIEW_ALLOCATABLE } kind;
};

struct comparison {
    struct object_view object;
    int steps;
    char *conflict;
};

static char *describe_conflict(const struct object_view *object, const struct scalar *scalar, size_t offset,
                               const struct basic *basic)
{
    static const char *const leads[] = {"", "what ", "an element of "};
    const char *lead = leads[object->kind], *trail = object->kind == VIEW_POINTEE ? " points to" : "";
    bool is_padding = scalar->kind == SCALAR_PADDING;

    return memory_format("The datatype has %s at byte %zu of %s`%.80s`%s, where the program has %s%s.", basic->name,
                         offset, lead, object->name, trail,
                         !is_padding && scalar->left % scalar->size ? "the middle of " : "",
                         is_padding ? "padding" : scalar->name);
}

static void compare_elements(struct comparison *comparison, const struct basic *basic, uintptr_t address,
                             MPI_Count count)
{
    const struct object_view *object = &comparison->object;
    size_t offset = address - object->start, size = basic->size;

    while (size > 1 && count > 0 && offset < object->size && comparison->steps-- > 0) {
        struct scalar scalar = declared_scalar_at(object->type, offset);
        if (!scalar_suits(scalar.kind, scalar.size, basic) || scalar.left % scalar.size) {
            comparison->conflict = describe_conflict(object, &scalar, offset, basic);
            comparison->steps = 0;
            return;
        }

        size_t passed = (MIN(scalar.left, object->size - offset) + size - 1) / size;
        offset += passed * size;
        count -= (MPI_Count)passed;
    }
}

static void compare_items(struct comparison *comparison, const struct datatype *type, uintptr_t address,
                          MPI_Count count)
{
    if (type->basic) {
        compare_elements(comparison, type->basic, address, count);
        return;
    }
    for (MPI_Count item = 0; item < count && comparison->steps-- > 0; item++, address += type->extent) {
        for (int64_t i = 0; i < datatype_block_count(type) && comparison->steps-- > 0; i++) {
            struct block block = datatype_block(type, i);
            uintptr_t start = address + block.displacement;
            for (int64_t turn = 0; turn < block.repeats && comparison->steps-- > 0; turn++, start += block.stride)
                compare_items(comparison, block.type, start, block.length);
        }
    }
}

static char *compare(const struct object_view *object, const struct buffer *data)
{
    struct comparison comparison = {*object, MOST_STEPS, NULL};

    compare_items(&comparison, data->type, (uintptr_t)data->address, data->count);
    return comparison.conflict;
}

/* ---- Memory from malloc has the type of the pointer that the call is given ---- */

static const char *skip_spaces(const char *text)
{
    while (isspace((unsigned char)*text)) text++;
    return text;
}

/* `p`, `p + ...` or `&p[...]`, and so no cast. */
static bool is_made_of(const char *argument, const char *pointer)
{
    bool takes_address = *argument == '&';

    argument += takes_address;
    if (strncmp(argument, pointer, strlen(pointer)) != 0) return false;

    char next = *skip_spaces(argument + strlen(pointer));
    return takes_address ? next == '[' : next == ',' || next == '+';
}

/* A pointer may hold the address by chance: it is not set yet, or its block was freed and given out again. So the
 * source must show that it is the argument. */
static bool is_argument(const char *source, const char *call, const char *pointer)
{
    const char *text = strstr(source, call);

    if (!text || memchr(source, '\n', text - source) || !(text = strchr(text, '('))) return false;
    for (int depth = 0; *text; text++) {
        depth += (*text == '(') - (*text == ')');
        if (!depth) break;
        if (depth == 1 && (*text == '(' || *text == ',') && is_made_of(skip_spaces(text + 1), pointer)) return true;
    }
    return false;
}

/* Another thread may be setting it, and a sanitizer may hold that it is out of scope. */
__attribute__((no_sanitize("address", "thread"))) static uintptr_t value_of(uintptr_t pointer)
{
    return *(const volatile uintptr_t *)pointer;
}

static bool view_through(const struct variable *variable, const struct frame *frame, const struct home *home,
                         uintptr_t address, struct object_view *object)
{
    Dwarf_Die type = variable->type;
    uintptr_t place = variable_address(variable, frame);

    if (!variable->is_visible || variable->base == ELSEWHERE ||
        (libdw.dwarf_tag(&type) != DW_TAG_pointer_type && !variable->is_allocatable) || place % sizeof place ||
        (variable->base != AT_ADDRESS && (place < frame->sp || place >= frame->cfa)))
        return false;

    uintptr_t value = value_of(place), lowest = home->kind == HOME_BLOCK ? home->start : address;
    if (value < lowest || value > address || !declared_type_of(type, &type)) return false;

    size_t size = declared_size(type);
    if (size <= 1) return false;
    *object = (struct object_view){address - (address - value) % size, size, type, variable->name,
                                   variable->is_allocatable ? VIEW_ALLOCATABLE : VIEW_POINTEE};
    return true;
}

/* The views of an address through the pointers of the function that has called MPI, from `*index` on. */
static bool next_view(const struct homes *homes, const struct home *home, uintptr_t address, int *index,
                      struct object_view *object)
{
    if (!homes->has_libdw || !homes->caller || home->kind == HOME_VARIABLE) return false;

    const struct scope *scope = scope_at(homes->caller->pc);
    if (scope->is_fortran && scope->is_optimised) return false;
    while (*index < scope->locals.count + scope->globals.count) {
        int i = (*index)++, locals = scope->locals.count;
        const struct variable *variable = i < locals ? &scope->locals.items[i] : &scope->globals.items[i - locals];
        if (view_through(variable, homes->caller, home, address, object)) return true;
    }
    return false;
}

/* An allocatable array owns its memory. Of two pointers of one name, the source does not tell which is meant. */
static bool is_given(const struct homes *homes, const char *call, const struct object_view *object)
{
    struct scope *scope = scope_at(homes->caller->pc);
    const char *pointer = object->name;
    int count = 0;

    if (scope->is_fortran) return object->kind == VIEW_ALLOCATABLE;
    for (int i = 0; i < scope->locals.count; i++)
        count += scope->locals.items[i].is_visible && !strcmp(scope->locals.items[i].name, pointer);
    for (int i = 0; i < scope->globals.count; i++) count += !strcmp(scope->globals.items[i].name, pointer);
    return count == 1 && is_argument(scope_source(scope), call, pointer);
}

static struct object_view view_of_variable(const struct home *home)
{
    return (struct object_view){home->start, home->end - home->start, home->type, home->name, VIEW_VARIABLE};
}

char *buffer_type_conflict(const struct homes *homes, const struct home *home, const struct buffer *data,
                           const char *call)
{
    struct object_view object = view_of_variable(home);

    if (home->has_type) return compare(&object, data);
    for (int index = 0; next_view(homes, home, (uintptr_t)data->address, &index, &object);) {
        char *conflict = compare(&object, data);
        if (conflict && is_given(homes, call, &object)) return conflict;
        free(conflict);
    }
    return NULL;
}

struct scalar memory_scalar(const struct homes *homes, const void *address, size_t bytes, const char *call)
{
    struct home home = home_of(homes, (uintptr_t)address);
    struct object_view object = view_of_variable(&home);
    bool is_known = home.has_type;

    for (int index = 0; !is_known && next_view(homes, &home, (uintptr_t)address, &index, &object);)
        is_known = is_given(homes, call, &object);
    if (is_known) {
        struct scalar scalar = declared_scalar_at(object.type, (uintptr_t)address - object.start);
        if (scalar.is_whole || scalar.left >= bytes) return scalar;
    }
    return (struct scalar){.kind = SCALAR_ANY};
}
