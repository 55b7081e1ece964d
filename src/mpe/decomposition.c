#include "mpe/decomposition.h"

#include "base/compiler.h"
#include "base/log.h"

#include <mpe.h>

int decompose(int n, int size, int rank, int *first, int *last)
{
    if (size < 1) {
        log_message("MPE_Decomp1d: size is %d\nGive the number of ranks, which is at least 1.", size);
        return MPI_ERR_ARG;
    }

    long long share = n / size, extra = n % size, before = rank * share + MIN(rank, extra);
    *first = (int)(before + 1);
    *last = (int)(before + share + (rank < extra));
    return MPI_SUCCESS;
}

int MPE_Decomp1d(int n, int size, int rank, int *s, int *e)
{
    return decompose(n, size, rank, s, e);
}
