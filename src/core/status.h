/* The private part of MPI_Status: the size in bytes, and whether the operation was cancelled. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <string.h>

enum { STATUS_BYTES = 0, STATUS_CANCELLED = 2 };

static inline MPI_Count status_bytes(const MPI_Status *status)
{
    MPI_Count bytes;

    memcpy(&bytes, &status->MPI_internal[STATUS_BYTES], sizeof bytes);
    return bytes;
}

static inline void status_set_bytes(MPI_Status *status, MPI_Count bytes)
{
    memcpy(&status->MPI_internal[STATUS_BYTES], &bytes, sizeof bytes);
}

/* Does nothing for MPI_STATUS_IGNORE, and leaves MPI_ERROR alone, as the standard wants. */
static inline void status_set(MPI_Status *status, int source, int tag, MPI_Count bytes)
{
    if (!status) return;
    status->MPI_SOURCE = source;
    status->MPI_TAG = tag;
    status->MPI_internal[STATUS_CANCELLED] = false;
    status_set_bytes(status, bytes);
}
