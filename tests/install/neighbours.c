/* Started without a launcher, it needs the programs that were installed with the library: mpiexec to spawn a copy of
 * itself, or with the argument `crash`, weft-backtrace. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>

#if WEFT_VERSION_MAJOR == 0 && WEFT_VERSION_MINOR < 2
#error "mpi.h does not tell Weft's version"
#endif

int main(int argc, char **argv)
{
    MPI_Comm other;

    MPI_Init(&argc, &argv);
    if (argc > 1) raise(SIGSEGV);
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL)
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other, MPI_ERRCODES_IGNORE);
    else
        puts("spawned by Weft " WEFT_VERSION);
    MPI_Comm_disconnect(&other);
    return MPI_Finalize();
}
