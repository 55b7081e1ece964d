/* The argument checks that the calls on files share. */
#pragma once

#include "api/check.h"
#include "io/file.h"

static inline int check_file(MPI_File handle, struct file **file)
{
    if (handle != MPI_FILE_NULL) return check_handle(handle, OBJECT_FILE, "fh", file);
    *file = NULL;
    return error_nonzero(refuse_handle(handle, OBJECT_FILE, "fh"));
}

static inline int check_seekable(const struct file *file)
{
    if (!(file->amode & MPI_MODE_SEQUENTIAL)) return MPI_SUCCESS;
    return error_new(MPI_ERR_UNSUPPORTED_OPERATION, "the file was opened with MPI_MODE_SEQUENTIAL\n"
                                                    "Use only the shared and ordered reads and writes on it.");
}

static inline int check_writable(const struct file *file)
{
    if (file_is_writable(file)) return MPI_SUCCESS;
    return error_new(MPI_ERR_READ_ONLY, "the file was opened with MPI_MODE_RDONLY\nOpen it with MPI_MODE_RDWR.");
}
