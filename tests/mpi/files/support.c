#include "support.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

const char *scratch_name(void)
{
    static char name[64];
    static int count;

    snprintf(name, sizeof name, "scratch.%d.%d", (int)getpid(), count++);
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
    return name;
}

MPI_File open_scratch(const char *name, MPI_Info info)
{
    int amode = MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE;
    MPI_File file;

    EXPECT_ERROR(MPI_File_open(MPI_COMM_WORLD, name, amode, info, &file), MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    return file;
}

MPI_Info info_of(const char *key, ...)
{
    MPI_Info info;
    va_list rest;

    MPI_Info_create(&info);
    va_start(rest, key);
    for (; key; key = va_arg(rest, const char *)) MPI_Info_set(info, key, va_arg(rest, const char *));
    va_end(rest);
    return info;
}

void set_cyclic_view(MPI_File file, int length, const char *representation)
{
    MPI_Datatype block;

    MPI_Type_create_subarray(1, &(int){length * world_size}, &length, &(int){length * world_rank}, MPI_ORDER_C, MPI_INT,
                             &block);
    MPI_Type_commit(&block);
    EXPECT_ERROR(MPI_File_set_view(file, 0, MPI_INT, block, representation, MPI_INFO_NULL), MPI_SUCCESS);
    MPI_Type_free(&block);
}

void publish(MPI_File file)
{
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_sync(file);
}

int count_of(const MPI_Status *status, MPI_Datatype type)
{
    int count;

    MPI_Get_count(status, type, &count);
    return count;
}

MPI_Offset size_of(MPI_File file)
{
    MPI_Offset size;

    MPI_File_get_size(file, &size);
    return size;
}
