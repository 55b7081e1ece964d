/* Makes the mistake that its argument names, on every rank. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    const char *mistake = argv[1];
    int number;

    if (!strcmp(mistake, "early") && MPI_Comm_size(MPI_COMM_WORLD, &number) != MPI_SUCCESS) puts("returned");
    MPI_Init(&argc, &argv);
    if (!strcmp(mistake, "twice")) MPI_Init(&argc, &argv);
    if (!strcmp(mistake, "argument")) MPI_Comm_split_type(MPI_COMM_WORLD, 5, 0, MPI_INFO_NULL, &(MPI_Comm){0});
    if (!strcmp(mistake, "abort")) MPI_Abort(MPI_COMM_WORLD, 42);
    if (!strcmp(mistake, "own")) {
        MPI_Add_error_class(&number);
        MPI_Add_error_string(number, "the mesh is torn");
        MPI_Comm_call_errhandler(MPI_COMM_WORLD, number);
    }
    MPI_Finalize();
    return 0;
}
