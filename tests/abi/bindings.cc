// The C++ bindings that MPI 3 removed. They are a library of the other MPI's, which calls its C.
#include <cstdio>
#include <mpi.h>

int main()
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int one = 1, size, length;

    MPI::Init();
    MPI::Intracomm copy = MPI::COMM_WORLD.Dup();
    copy.Allreduce(&one, &size, 1, MPI::INT, MPI::SUM);
    MPI_Get_library_version(library, &length);
    std::printf("rank=%d size=%d library=%.4s\n", copy.Get_rank(), size, library);
    copy.Free();
    MPI::Finalize();
}
