/* Many programs have an MPE_Decomp1d of their own, and link with -lmpe for something else. */
#include "support/expect.h"

#include <mpe.h>

void mpe_decomp1d_(const int *n, const int *size, const int *rank, int *s, int *e, int *ierror);

int MPE_Decomp1d(int n, int size, int rank, int *s, int *e)
{
    *s = n / size * rank;
    *e = *s + n / size;
    return MPI_SUCCESS;
}

static void it_wins_but_leaves_fortran_alone(void)
{
    int first, last, ierror;

    MPE_Decomp1d(10, 2, 0, &first, &last);
    EXPECT_EQUAL(first, 0);
    mpe_decomp1d_(&(int){10}, &(int){2}, &(int){0}, &first, &last, &ierror);
    EXPECT_EQUAL(first, 1);
}

TEST_MAIN(MPI_THREAD_SINGLE, CASE(it_wins_but_leaves_fortran_alone))
