/* Applying an operation to memory that this process can address and nobody else is updating. */
#pragma once

#include "datatype/op.h"
#include "datatype/predefined.h"

/* What happens to each element of a target. A Put is MPI_REPLACE on bytes, and a Get is MPI_NO_OP. */
struct update {
    MPI_Op op; /* a predefined one, or MPI_OP_NULL for compare-and-swap */
    struct datatype *element;
    const void *compare;
};

/* The widest type that compare-and-swap takes. */
enum { SWAP_BYTES_LIMIT = 16 };

static inline enum family element_family(const struct datatype *element)
{
    return element->basic ? element->basic->family : FAMILY_NONE;
}

static inline bool can_be_swapped(const struct datatype *element)
{
    enum family family = element_family(element);

    return family == FAMILY_INTEGER || family == FAMILY_LOGICAL || family == FAMILY_BYTE;
}

/* Whether the handle is a predefined MPI_Op that is defined on the element. */
static inline bool can_accumulate(MPI_Op op, const struct datatype *element)
{
    if (op == MPI_REPLACE || op == MPI_NO_OP) return true;
    return (uintptr_t)op < PREDEFINED_HANDLES && object_of(op, OBJECT_OP) && op_is_defined_on(op, element);
}

/* Updates `bytes` bytes of the packed form of `place`, from `offset`, with the first of `source`. */
void combine(const struct update *update, const struct buffer *source, const struct buffer *place, MPI_Count offset,
             MPI_Count bytes);
