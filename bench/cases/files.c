/* The collective write of a 3-D array of doubles, of which each rank has a cube. The file is in the working directory,
 * and is not synced, so this times the library and the page cache. */
#include "cases.h"

static int cube_side(const struct trial *trial)
{
    long side = 1;

    while ((side + 1) * (side + 1) * (side + 1) * (long)sizeof(double) <= trial->bytes) side++;
    return (int)side;
}

static int cube_volume(const struct trial *trial)
{
    return cube_side(trial) * cube_side(trial) * cube_side(trial);
}

/* In Fortran's order the longest side of the grid cuts the fastest dimension, so even 2 ranks interleave. */
static void open_file(struct trial *trial)
{
    int grid[3] = {0}, sizes[3], subsizes[3], starts[3], side = cube_side(trial);

    MPI_Dims_create(trial->ranks, 3, grid);
    for (int i = 0, rest = trial->rank; i < 3; rest /= grid[i++]) {
        sizes[i] = grid[i] * side;
        subsizes[i] = side;
        starts[i] = rest % grid[i] * side;
    }
    MPI_Type_create_subarray(3, sizes, subsizes, starts, MPI_ORDER_FORTRAN, MPI_DOUBLE, &trial->type);
    MPI_Type_commit(&trial->type);
    if (MPI_File_open(trial->comm, "mpibench.data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                      MPI_INFO_NULL, &trial->file))
        give_up("cannot be created in the working directory", "mpibench.data");
    MPI_File_set_errhandler(trial->file, MPI_ERRORS_ARE_FATAL);
    MPI_File_set_view(trial->file, 0, MPI_DOUBLE, trial->type, "native", MPI_INFO_NULL);
}

static void write_cubes(struct trial *trial, long times)
{
    for (long i = 0; i < times; i++)
        MPI_File_write_at_all(trial->file, 0, trial->out, cube_volume(trial), MPI_DOUBLE, MPI_STATUS_IGNORE);
}

static bool reads_back(struct trial *trial)
{
    MPI_File_read_at_all(trial->file, 0, trial->in, cube_volume(trial), MPI_DOUBLE, MPI_STATUS_IGNORE);
    return came_from(trial->rank, trial->in, cube_volume(trial) * sizeof(double));
}

const struct benchmark file_cases[] = {
    {"write_3d", "a collective write of a block-decomposed array, SIZE from each rank", write_cubes, reads_back,
     open_file, .whole_job = true},
    {0},
};
