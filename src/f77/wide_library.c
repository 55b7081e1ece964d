/* Makes the process that loads libmpi_fortran_i8 one of 8-byte INTEGERs. */
#include "f77/wide.h"

#include <dlfcn.h>

_Alignas(CACHE_LINE) struct wide_sentinels PMPI_Fortran_wide_sentinels;

/* Whatever was compiled for 4 bytes has the common block, and its definition comes before the C library's. */
static bool has_narrow_code(void)
{
    Dl_info block, library;

    return dladdr(&PMPI_Fortran_sentinels, &block) && dladdr(&PMPI_Fortran, &library) &&
           block.dli_fbase != library.dli_fbase;
}

__attribute__((constructor)) static void declare_wide_integers(void)
{
    PMPI_Fortran.declare_integers(true, has_narrow_code());
    MPI_F_STATUS_IGNORE = (MPI_Fint *)PMPI_Fortran_wide_sentinels.status_ignore;
    MPI_F_STATUSES_IGNORE = (MPI_Fint *)PMPI_Fortran_wide_sentinels.statuses_ignore;
    MPI_F08_STATUS_IGNORE = (MPI_F08_status *)MPI_F_STATUS_IGNORE;
    MPI_F08_STATUSES_IGNORE = (MPI_F08_status *)MPI_F_STATUSES_IGNORE;
}
