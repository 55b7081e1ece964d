/* The C half of languages.f90: a profiler, and C's view of what Fortran passes it. */
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

int c_calls;

int MPI_Comm_size(MPI_Comm comm, int *size)
{
    c_calls++;
    return PMPI_Comm_size(comm, size);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    c_calls++;
    return PMPI_Bcast(buffer, count, type, root, comm);
}

int MPI_Comm_set_attr(MPI_Comm comm, int keyval, void *value)
{
    c_calls++;
    return PMPI_Comm_set_attr(comm, keyval, value);
}

#ifndef INTEGER
#define INTEGER MPI_Fint
#endif

void MPI_COMM_SIZE(INTEGER *comm, INTEGER *size, INTEGER *ierror);

int size_in_capitals(void)
{
    INTEGER size = 0;

    MPI_COMM_SIZE(&(INTEGER){MPI_Comm_c2f(MPI_COMM_WORLD)}, &size, &(INTEGER){0});
    return (int)size;
}

bool are_ignored(MPI_Fint *status, MPI_Fint *statuses)
{
    return status == MPI_F_STATUS_IGNORE && statuses == MPI_F_STATUSES_IGNORE;
}

bool are_ignored_in_f08(MPI_F08_status *status, MPI_F08_status *statuses)
{
    return status == MPI_F08_STATUS_IGNORE && statuses == MPI_F08_STATUSES_IGNORE;
}

/* Doubles the tag and the count, by way of every form of a status. */
void double_status(MPI_Fint *status)
{
    MPI_F08_status f08;
    MPI_Status c;
    int count;

    MPI_Status_f2c(status, &c);
    MPI_Get_count(&c, MPI_INTEGER, &count);
    MPI_Status_set_elements(&c, MPI_INTEGER, 2 * count);
    MPI_Status_c2f08(&c, &f08);
    f08.MPI_TAG *= 2;
    MPI_Status_f082c(&f08, &c);
    MPI_Status_c2f(&c, status);
}

static void *attribute_of(MPI_Fint comm, int keyval)
{
    void *value = NULL;

    MPI_Comm_get_attr(MPI_Comm_f2c(comm), keyval, &value, &(int){0});
    return value;
}

MPI_Aint read_address_attribute(MPI_Fint comm, int keyval)
{
    return *(MPI_Aint *)attribute_of(comm, keyval);
}

int read_integer_attribute(MPI_Fint comm, int keyval)
{
    return *(int *)attribute_of(comm, keyval);
}

MPI_Aint write_pointer_attribute(MPI_Fint comm, int keyval)
{
    static int target;

    MPI_Comm_set_attr(MPI_Comm_f2c(comm), keyval, &target);
    return (MPI_Aint)&target;
}

/* A request from Fortran is completed in C. */
void wait_in_c(MPI_Fint *request)
{
    MPI_Request c = MPI_Request_f2c(*request);

    MPI_Wait(&c, MPI_STATUS_IGNORE);
    *request = MPI_Request_c2f(c);
}
