/* MPI-1's procedures that keep addresses in default INTEGERs, which are too narrow for them.
 *
 * MPI_ADDRESS gives the low half of an address, so differences are right. So that displacements from MPI_BOTTOM are
 * right too, the newest addresses are remembered, and a displacement that equals one's low half stands for it. */
#include "f77/special.h"

#include <limits.h>

static _Thread_local struct {
    MPI_Aint whole[256];
    unsigned count;
} recent;

int fortran_address(C_FUNCTION(Address), void *location, int *address)
{
    MPI_Aint whole;
    int err = call(buffer_of(location), &whole);

    if (err) return err;
    recent.whole[recent.count++ % COUNT_OF(recent.whole)] = whole;
    *address = (int)whole;
    return MPI_SUCCESS;
}

static MPI_Aint widen(int displacement)
{
    for (unsigned age = 1; age <= MIN(recent.count, COUNT_OF(recent.whole)); age++) {
        MPI_Aint whole = recent.whole[(recent.count - age) % COUNT_OF(recent.whole)];

        /* A difference of 0 is far more common than an address whose low half is 0. */
        if (displacement && (int)whole == displacement) return whole;
    }
    return displacement;
}

static MPI_Aint *widen_all(const int *displacements, int count)
{
    MPI_Aint *wide = PMPI_Fortran.allocate(MAX(count, 1), sizeof *wide);

    for (int i = 0; i < count; i++) wide[i] = widen(displacements[i]);
    return wide;
}

int fortran_type_hindexed(C_FUNCTION(Type_hindexed), const int *count, const int *lengths, const int *displacements,
                          const int *oldtype, int *newtype)
{
    MPI_Aint *wide = widen_all(displacements, *count);
    MPI_Datatype result = NULL;
    int err = call(*count, lengths, wide, handle_of(*oldtype), &result);

    handle_store(result, newtype);
    free(wide);
    return err;
}

int fortran_type_struct(C_FUNCTION(Type_struct), const int *count, const int *lengths, const int *displacements,
                        const int *types, int *newtype)
{
    MPI_Aint *wide = widen_all(displacements, *count);
    MPI_Datatype result = NULL;
    struct handles c_types;

    handles_begin(&c_types, types, *count);
    int err = call(*count, lengths, wide, (MPI_Datatype *)c_types.items, &result);

    handle_store(result, newtype);
    handles_end(&c_types);
    free(wide);
    return err;
}

/* A bound may be an address, and is cut like one. */
int fortran_type_lb(C_FUNCTION(Type_lb), const int *datatype, int *displacement)
{
    MPI_Aint bound;
    int err = call(handle_of(*datatype), &bound);

    if (!err) *displacement = (int)bound;
    return err;
}

int fortran_type_ub(C_FUNCTION(Type_ub), const int *datatype, int *displacement)
{
    return fortran_type_lb(call, datatype, displacement);
}

int fortran_type_extent(C_FUNCTION(Type_extent), const int *datatype, int *extent)
{
    MPI_Aint wide;
    int err = call(handle_of(*datatype), &wide);

    if (!err) *extent = wide < INT_MIN || wide > INT_MAX ? MPI_UNDEFINED : (int)wide;
    return err;
}
