/* The messages on a file's private communicator. */
#pragma once

#include "core/device.h"

enum file_tag { TAG_POINTER, TAG_GREETING, TAG_OUTLINE, TAG_STRIPES, TAG_DATA };

static inline struct request *file_isend(struct comm *comm, int rank, enum file_tag tag, const void *address,
                                         MPI_Count bytes)
{
    struct buffer data = buffer_of_bytes(address, bytes);

    return device_isend(&(struct partner){comm, rank, tag, CHANNEL_INTERNAL}, &data, SEND_STANDARD);
}

static inline struct request *file_ireceive(struct comm *comm, int rank, enum file_tag tag, void *address,
                                            MPI_Count bytes)
{
    struct buffer data = buffer_of_bytes(address, bytes);

    return device_ireceive(&(struct partner){comm, rank, tag, CHANNEL_INTERNAL}, &data);
}
