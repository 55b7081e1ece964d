/* Fortran's default INTEGER and LOGICAL, which have 4 bytes, or 8 in a process that has loaded libmpi_fortran_i8. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Exported, since the bindings and MPE read it too. */
extern bool PMPI_Fortran_is_wide;

union fortran_integer {
    int narrow;
    int64_t wide;
};

static inline int64_t fortran_integer_read(const void *integer)
{
    return PMPI_Fortran_is_wide ? *(const int64_t *)integer : *(const int *)integer;
}

static inline void fortran_integer_store(void *integer, int64_t value)
{
    if (PMPI_Fortran_is_wide)
        *(int64_t *)integer = value;
    else
        *(int *)integer = (int)value;
}

static inline union fortran_integer fortran_integer_of(int value)
{
    return PMPI_Fortran_is_wide ? (union fortran_integer){.wide = value} : (union fortran_integer){.narrow = value};
}

static inline int fortran_integer_value(union fortran_integer integer)
{
    return PMPI_Fortran_is_wide ? (int)integer.wide : integer.narrow;
}
