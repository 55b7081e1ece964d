/* What test_programs.py builds with each MPI, as a program or as a library for opener.c. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Not every installation has these. */
int OMPI_Affinity_str(void) __attribute__((weak)), MPIX_Threadcomm_start(MPI_Comm comm) __attribute__((weak));
#ifndef MPIX_ERR_REVOKED
int MPIX_Comm_revoke(MPI_Comm comm), MPIX_Comm_shrink(MPI_Comm comm, MPI_Comm *shrunk);
#endif
#pragma weak MPIX_Comm_revoke
#pragma weak MPIX_Comm_shrink

/* The last rank dies. */
static void recover(int rank, int size)
{
    MPI_Comm shrunk;

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (rank == size - 1) _Exit(9);

    int death = MPI_Barrier(MPI_COMM_WORLD);
    MPIX_Comm_shrink(MPI_COMM_WORLD, &shrunk);
    MPI_Comm_size(shrunk, &size);
    MPIX_Comm_revoke(shrunk);
    printf("%d left, errors %d and %d\n", size, death, MPI_Barrier(shrunk));
    MPI_Comm_free(&shrunk);
}

/* Each is right in the other ABI, or in Weft's. */
static void pass_wrong_constants(void)
{
    int error_class, error_code;

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Error_class(MPI_Iprobe(0, -2, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE), &error_class);
    if (error_class != MPI_ERR_TAG) MPI_Abort(MPI_COMM_WORLD, 10);
    MPI_Error_class(MPI_Send(NULL, 0, MPI_INT, -3, 0, MPI_COMM_WORLD), &error_class);
    if (error_class != MPI_ERR_RANK) MPI_Abort(MPI_COMM_WORLD, 11);
    MPI_Add_error_class(&error_class);
    MPI_Add_error_code(error_class, &error_code);
    if (error_class <= MPI_ERR_LASTCODE) MPI_Abort(MPI_COMM_WORLD, 12);
}

/* The addresses are never called. */
static void make_many_operations(void)
{
    for (size_t i = 0; i < 1000; i++) MPI_Op_create((MPI_User_function *)(4096 + i), 1, &(MPI_Op){MPI_OP_NULL});
}

/* A child that was left to its own MPI would never meet its parents. */
static void spawn_or_join(void)
{
    MPI_Comm other;

    MPI_Comm_get_parent(&other);
    if (other != MPI_COMM_NULL) {
        MPI_Comm_disconnect(&other);
        exit(MPI_Finalize());
    }
    MPI_Comm_spawn(realpath("/proc/self/exe", NULL), (char *[]){"spawn", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                   &other, MPI_ERRCODES_IGNORE);
    MPI_Comm_disconnect(&other);
}

int play(const char *scene)
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int rank, size, length;
    MPI_Comm copy;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&(int){1}, &size, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Get_library_version(library, &length);
    if (!strcmp(scene, "deadlock")) MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!strcmp(scene, "leak")) MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    if (!strcmp(scene, "OMPI_Affinity_str")) OMPI_Affinity_str();
    if (!strcmp(scene, "MPIX_Threadcomm_start")) MPIX_Threadcomm_start(MPI_COMM_WORLD);
    if (!strcmp(scene, "recovery")) recover(rank, size);
    if (!strcmp(scene, "spawn")) spawn_or_join();
    if (!strcmp(scene, "abort")) MPI_Abort(MPI_COMM_WORLD, 17);
    if (!strcmp(scene, "constants")) pass_wrong_constants();
    if (!strcmp(scene, "operations")) make_many_operations();
    printf("rank=%d size=%d library=%.4s hooked=%d\n", rank, size, library, getenv("LD_AUDIT") != NULL);
    return MPI_Finalize();
}

int main(int argc, char **argv)
{
    return play(argc > 1 ? argv[1] : "");
}
