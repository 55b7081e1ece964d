/* The functions that Weft's libraries have no twin of. The tables' [aliases] give them their names. */
#include "abi/call.h"

/* Loaders such as mpi4py's ask this in order to choose a module. */
int PMPI_Abi_get_version(int *major, int *minor)
{
    int err = weft.Abi_get_version(major, minor);

    if (!err) *major = *minor = -1;
    return number_out(C, FAMILY_ERROR, err);
}

int copy_attribute(void *owner, int keyval, void *extra_state, void *in, void **out, int *flag)
{
    *out = in;
    *flag = true;
    return MPI_SUCCESS;
}

int copy_nothing(void *owner, int keyval, void *extra_state, void *in, void **out, int *flag)
{
    *flag = false;
    return MPI_SUCCESS;
}

int do_nothing(void)
{
    return MPI_SUCCESS;
}

/* To the questions whether buffers may be on a GPU. */
int answer_no(void)
{
    return false;
}

int answer_no_for_kind(int kind, int *answer)
{
    *answer = false;
    return MPI_SUCCESS;
}

/* The operators of Fortran's modules. */
int same_handles(const int *left, const int *right)
{
    return *left == *right;
}

int different_handles(const int *left, const int *right)
{
    return *left != *right;
}

/* MPI_Sizeof has a specific procedure for each type. */
#define SIZE_OF(bytes)                                          \
    void size_of_##bytes(const void *x, int *size, int *ierror) \
    {                                                           \
        *size = bytes;                                          \
        report(MPI_SUCCESS, ierror);                            \
    }

SIZE_OF(1)
SIZE_OF(2)
SIZE_OF(4)
SIZE_OF(8)
SIZE_OF(16)
SIZE_OF(32)
