/* Bytes on their way between memory and a view, already in the file's representation. */
#pragma once

#include "io/file.h"

enum direction { DIRECTION_READ, DIRECTION_WRITE };

struct transfer {
    struct file *file;
    enum direction direction;
    MPI_Count position;
    struct buffer data;
    MPI_Count moved; /* less than all of it when a read meets the end of the file */
};
