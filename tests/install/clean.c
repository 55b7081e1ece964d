/* A correct program that goes through the library's main parts. With an argument, it loses a block of its own. */
#include <mpi.h>
#include <stdlib.h>

enum { LONG_MESSAGE = 1 << 17 };

static void exchange(MPI_Comm comm, int next, int count)
{
    static int sent[LONG_MESSAGE], received[LONG_MESSAGE];

    MPI_Sendrecv(sent, count, MPI_INT, next, 0, received, count, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
    MPI_Allreduce(sent, received, count, MPI_INT, MPI_SUM, comm);
}

static void use_window(MPI_Comm comm, int next)
{
    int *slots, one = 1, old;
    MPI_Win window;

    MPI_Win_allocate(2 * sizeof *slots, sizeof *slots, MPI_INFO_NULL, comm, &slots, &window);
    slots[1] = 0;
    MPI_Win_fence(0, window);
    MPI_Put(&one, 1, MPI_INT, next, 0, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window);
    MPI_Fetch_and_op(&one, &old, MPI_INT, next, 1, MPI_SUM, window);
    MPI_Win_unlock(next, window);
    MPI_Win_free(&window);
}

static void use_file(MPI_Comm comm, int rank)
{
    MPI_File file;

    MPI_File_open(comm, "clean.out", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void *volatile block;

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Comm comm;

    MPI_Init(&argc, &argv);
    if (argc > 1) block = malloc(4321);
    block = NULL;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &comm);
    exchange(comm, (rank + 1) % size, 1);
    exchange(comm, (rank + 1) % size, LONG_MESSAGE);
    use_window(comm, (rank + 1) % size);
    use_file(comm, rank);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
