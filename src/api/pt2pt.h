/* What the point-to-point calls share. */
#pragma once

#include "api/check.h"
#include "core/device.h"

/* The checked arguments of one send or receive. */
struct side {
    struct partner partner;
    struct buffer data;
};

static ALWAYS_INLINE int check_destination(MPI_Comm handle, int dest, int tag, struct partner *to)
{
    *to = (struct partner){.rank = dest, .tag = tag, .channel = CHANNEL_USER};

    int err = check_comm(handle, &to->comm);
    if (!err && likely(dest != MPI_PROC_NULL)) err = check_rank(to->comm, dest, MPI_ERR_RANK, "dest");
    return err ? err : check_tag(tag);
}

static ALWAYS_INLINE int check_source(MPI_Comm handle, int source, int tag, struct partner *from)
{
    *from = (struct partner){.rank = source, .tag = tag, .channel = CHANNEL_USER};

    int err = check_comm(handle, &from->comm);
    if (!err && source != MPI_ANY_SOURCE && source != MPI_PROC_NULL)
        err = check_rank(from->comm, source, MPI_ERR_RANK, "source");
    return err || tag == MPI_ANY_TAG ? err : check_tag(tag);
}

static ALWAYS_INLINE int check_send(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                                    MPI_Comm comm, struct side *send)
{
    int err = check_destination(comm, dest, tag, &send->partner);

    return err ? err : check_buffer(buf, count, datatype, &send->data);
}

static ALWAYS_INLINE int check_receive(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                                       MPI_Comm comm, struct side *receive)
{
    int err = check_source(comm, source, tag, &receive->partner);

    return err ? err : check_buffer(buf, count, datatype, &receive->data);
}

static inline int check_request(MPI_Request handle, struct request **request)
{
    return check_handle(handle, OBJECT_REQUEST, "request", request);
}

/* Sends through the communicator's, the session's or the process's buffer. */
int start_buffered_send(const struct side *send, struct request **request);
