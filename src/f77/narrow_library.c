/* What libmpi_fortran has, and libmpi_fortran_i8 has not. */
#include "f77/wide.h"

/* It exists if any part of the program was compiled for 8 bytes. */
#pragma weak PMPI_Fortran_wide_sentinels

__attribute__((constructor)) static void declare_narrow_integers(void)
{
    PMPI_Fortran.declare_integers(false, &PMPI_Fortran_wide_sentinels != NULL);
}
