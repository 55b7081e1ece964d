/* The types that the program has declared, as debug information gives them. All of it needs libdw_enter. */
#pragma once

#include "datatype/predefined.h"
#include "diagnose/program/libdw.h"

/* 0 when it is not a constant. */
size_t declared_size(Dwarf_Die type);

/* The type that a DIE refers to, without typedefs and qualifiers. */
bool declared_type_of(Dwarf_Die die, Dwarf_Die *type);

/* What lies at some offset of a type. */
struct scalar {
    enum scalar_kind {
        SCALAR_ANY, /* raw storage, a union, or something that MPI has no type for */
        SCALAR_PADDING,
        SCALAR_SIGNED,
        SCALAR_UNSIGNED,
        SCALAR_INTEGER, /* of either sign */
        SCALAR_REAL,    /* also each half of a complex number */
    } kind;
    const char *name;
    size_t size;
    size_t left;   /* the bytes from the offset to the end of this scalar, or of an array of them */
    bool is_whole; /* the type has no other scalars */
};

struct scalar declared_scalar_at(Dwarf_Die type, size_t offset);

/* Whether an MPI type is one for scalars of this kind and size. Bytes and characters are for all. */
bool scalar_suits(enum scalar_kind kind, size_t size, const struct basic *basic);
