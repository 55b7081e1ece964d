/* The predefined datatypes: the named ones, and those that are made when they are first asked for. */
#pragma once

#include "datatype/datatype.h"

/* The groups by which the standard says what each reduction applies to. */
enum family { FAMILY_NONE, FAMILY_BYTE, FAMILY_LOGICAL, FAMILY_INTEGER, FAMILY_REAL, FAMILY_COMPLEX };

/* How a value is stored. A complex one is two of these. */
enum number {
    NUMBER_INT8,
    NUMBER_INT16,
    NUMBER_INT32,
    NUMBER_INT64,
    NUMBER_INT128,
    NUMBER_UINT8,
    NUMBER_UINT16,
    NUMBER_UINT32,
    NUMBER_UINT64,
    NUMBER_HALF,
    NUMBER_FLOAT,
    NUMBER_DOUBLE,
    NUMBER_EXTENDED,
    NUMBER_QUAD,
    NUMBERS
};

#ifdef __SIZEOF_FLOAT128__
typedef __float128 quad;
#else
typedef long double quad;
#endif

struct basic {
    MPI_Datatype handle;
    const char *name;
    enum family family;
    enum number number;
    int size, external_size;
};

/* A value and an index, as MPI_MINLOC takes them. */
static inline bool datatype_is_pair(const struct datatype *type)
{
    return type->recipe.combiner == MPI_COMBINER_VALUE_INDEX;
}

/* The predefined pair of two types, or NULL when there is none. */
struct datatype *datatype_pair(struct datatype *value, struct datatype *index);

/* The type of a Fortran kind, for one of the three F90 combiners. Either of `precision` and `range` may be
 * MPI_UNDEFINED, and an integer has no precision. */
int datatype_of_kind(int combiner, int precision, int range, struct datatype **type);

/* Gives MPI_INTEGER, MPI_LOGICAL and the halves of MPI_2INTEGER 8 bytes, before anything has used them. */
void datatype_widen_fortran_defaults(void);

/* The Fortran type of this MPI_TYPECLASS_ and size, or NULL. */
struct datatype *datatype_of_size(int typeclass, int size);
