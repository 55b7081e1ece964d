#include "diagnose/program/declared_types.h"

size_t declared_size(Dwarf_Die type)
{
    Dwarf_Word size;

    return libdw.dwarf_aggregate_size(&type, &size) ? 0 : size;
}

bool declared_type_of(Dwarf_Die die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;

    return libdw.dwarf_formref_die(libdw.dwarf_attr_integrate(&die, DW_AT_type, &attribute), type) &&
           !libdw.dwarf_peel_type(type, type);
}

static bool read_number(Dwarf_Die *die, unsigned name, Dwarf_Word *value)
{
    Dwarf_Attribute attribute;

    return !libdw.dwarf_formudata(libdw.dwarf_attr(die, name, &attribute), value);
}

static bool has(Dwarf_Die *die, unsigned name)
{
    return libdw.dwarf_attr(die, name, &(Dwarf_Attribute){0});
}

static struct scalar anything(size_t bytes)
{
    return (struct scalar){SCALAR_ANY, .size = 1, .left = bytes};
}

/* Programs have no choice but to send 128-bit integers and 16-bit reals as something else. */
static struct scalar in_base_type(Dwarf_Die *type, size_t size, size_t offset)
{
    struct scalar scalar = {SCALAR_ANY, libdw.dwarf_diename(type), size, size - offset, true};
    Dwarf_Word encoding = 0;

    read_number(type, DW_AT_encoding, &encoding);
    switch (encoding) {
    case DW_ATE_signed:
    case DW_ATE_signed_char: scalar.kind = SCALAR_SIGNED; break;
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char: scalar.kind = SCALAR_UNSIGNED; break;
    case DW_ATE_boolean: scalar.kind = SCALAR_INTEGER; break;
    case DW_ATE_complex_float: scalar.size /= 2; /* fall through */
    case DW_ATE_float: scalar.kind = SCALAR_REAL; break;
    default: break;
    }
    bool has_mpi_type = scalar.kind == SCALAR_REAL ? scalar.size > 2 : scalar.kind != SCALAR_ANY && size <= 8;
    return has_mpi_type && scalar.name ? scalar : anything(size - offset);
}

static struct scalar in_array(Dwarf_Die *type, size_t size, size_t offset)
{
    Dwarf_Die element;
    size_t each = declared_type_of(*type, &element) ? declared_size(element) : 0;

    if (each <= 1 || has(type, DW_AT_GNU_vector)) return anything(size - offset);

    struct scalar scalar = declared_scalar_at(element, offset % each);
    if (scalar.is_whole) scalar.left = size - offset;
    return scalar;
}

static bool holds_data(Dwarf_Die *child)
{
    int tag = libdw.dwarf_tag(child);

    return tag == DW_TAG_inheritance || (tag == DW_TAG_member && !has(child, DW_AT_declaration));
}

/* The gap after the last member may be where an array of no fixed length goes on. */
static struct scalar in_record(Dwarf_Die *type, size_t size, size_t offset)
{
    struct scalar found = anything(size - offset);
    size_t next_member = size;
    bool is_plain = true;
    Dwarf_Die member, member_type;

    for (int end = libdw.dwarf_child(type, &member); !end; end = libdw.dwarf_siblingof(&member, &member)) {
        Dwarf_Word start;
        if (!holds_data(&member)) continue;
        if (has(&member, DW_AT_bit_size) || !read_number(&member, DW_AT_data_member_location, &start) ||
            !declared_type_of(member, &member_type) || !declared_size(member_type)) {
            is_plain = false;
        } else if (offset < start) {
            next_member = MIN(next_member, start);
        } else if (offset - start < declared_size(member_type)) {
            found = declared_scalar_at(member_type, offset - start);
            found.is_whole = false;
            if (found.kind != SCALAR_ANY) return found;
            is_plain = false; /* a later member may share the room of a base class */
        }
    }
    found.left = MIN(found.left, next_member - offset);
    if (is_plain && next_member < size) found.kind = SCALAR_PADDING;
    return found;
}

struct scalar declared_scalar_at(Dwarf_Die type, size_t offset)
{
    size_t size = declared_size(type);

    if (offset >= size) return anything(SIZE_MAX);
    switch (libdw.dwarf_tag(&type)) {
    case DW_TAG_base_type: return in_base_type(&type, size, offset);
    case DW_TAG_enumeration_type: return (struct scalar){SCALAR_INTEGER, "an enumeration", size, size - offset, true};
    case DW_TAG_pointer_type: return (struct scalar){SCALAR_INTEGER, "a pointer", size, size - offset, true};
    case DW_TAG_array_type: return in_array(&type, size, offset);
    case DW_TAG_class_type:
    case DW_TAG_structure_type: return in_record(&type, size, offset);
    default: return anything(size - offset);
    }
}

bool scalar_suits(enum scalar_kind kind, size_t size, const struct basic *basic)
{
    bool is_real = basic->family == FAMILY_REAL || basic->family == FAMILY_COMPLEX;

    if (kind == SCALAR_ANY || basic->size <= 1) return true;
    if (kind == SCALAR_PADDING || is_real != (kind == SCALAR_REAL)) return false;
    if (size != (size_t)basic->size / (basic->family == FAMILY_COMPLEX ? 2 : 1)) return false;
    if (basic->family != FAMILY_INTEGER || kind == SCALAR_INTEGER) return true;
    return (kind == SCALAR_UNSIGNED) == (basic->number >= NUMBER_UINT8);
}
