/* Weft's extensions of MPI, for programs that look for them here. mpi.h declares them all. */
#ifndef WEFT_MPI_EXT_H
#define WEFT_MPI_EXT_H

#include <mpi.h>

/* Programs test these to learn whether there is ULFM. */
#ifndef WEFT_STRICT_ABI
#define OMPI_HAVE_MPI_EXT_FTMPI 1
#define OMPI_HAVE_MPIX_COMM_ACK_FAILED 1
#define OMPI_HAVE_MPIX_COMM_GET_FAILED 1
#define OMPI_HAVE_MPIX_COMM_ISHRINK 1
#endif

#endif
