/* Buffered sends, and the buffers of the process, of a session and of a communicator. */
#include "api/pt2pt.h"
#include "comm/session.h"
#include "core/send_buffer.h"

static struct send_buffer *process_buffer;

int start_buffered_send(const struct side *send, struct request **request)
{
    struct comm *comm = send->partner.comm;
    struct send_buffer *buffer = comm->send_buffer;

    if (send->partner.rank == MPI_PROC_NULL) {
        *request = device_isend(&send->partner, &send->data, SEND_STANDARD);
        return MPI_SUCCESS;
    }
    if (!buffer && comm->session) buffer = comm->session->send_buffer;
    if (!buffer) buffer = process_buffer;
    if (!buffer) return error_new(MPI_ERR_BUFFER, "no buffer is attached\nCall MPI_Buffer_attach first.");
    return send_buffer_send(buffer, &send->partner, &send->data, request);
}

int api_ibsend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *handle)
{
    struct side send;
    struct request *request;
    int err = check_send(buf, count, datatype, dest, tag, comm, &send);

    if (!err) err = start_buffered_send(&send, &request);
    if (!err) *handle = (MPI_Request)request;
    return err;
}

int api_bsend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    MPI_Request request;
    int err = api_ibsend(buf, count, datatype, dest, tag, comm, &request);

    return err ? err : api_wait(&request, MPI_STATUS_IGNORE);
}

static int attach(struct send_buffer **place, void *address, MPI_Count size)
{
    if (*place) return error_new(MPI_ERR_BUFFER, "a buffer is attached already\nDetach it first.");
    if (address != MPI_BUFFER_AUTOMATIC && size < 0) return check_not_negative(size, MPI_ERR_ARG, "size");
    if (!address && size) return error_new(MPI_ERR_BUFFER, "buffer is a null pointer, and size is %" PRId64, size);
    *place = send_buffer_new(address, size);
    return MPI_SUCCESS;
}

static int detach(struct send_buffer **place, void *buffer_addr, MPI_Count *size)
{
    struct send_buffer *buffer = *place;
    int err = check_not_null(buffer_addr, "buffer_addr");

    if (err) return err;
    *place = NULL;
    *(void **)buffer_addr = buffer ? buffer->address : NULL;
    *size = buffer ? buffer->size : 0;
    err = send_buffer_flush(buffer);
    object_release(buffer);
    return err;
}

int api_buffer_attach(void *buffer, MPI_Count size)
{
    return attach(&process_buffer, buffer, size);
}

int api_buffer_detach(void *buffer_addr, MPI_Count *size)
{
    return detach(&process_buffer, buffer_addr, size);
}

int api_buffer_flush(void)
{
    return send_buffer_flush(process_buffer);
}

int api_buffer_iflush(MPI_Request *request)
{
    *request = (MPI_Request)send_buffer_iflush(process_buffer, NULL);
    return MPI_SUCCESS;
}

int api_comm_attach_buffer(MPI_Comm handle, void *buffer, MPI_Count size)
{
    struct comm *comm;
    int err = check_comm(handle, &comm);

    return err ? err : attach(&comm->send_buffer, buffer, size);
}

int api_comm_detach_buffer(MPI_Comm handle, void *buffer_addr, MPI_Count *size)
{
    struct comm *comm;
    int err = check_comm(handle, &comm);

    return err ? err : detach(&comm->send_buffer, buffer_addr, size);
}

int api_comm_flush_buffer(MPI_Comm handle)
{
    struct comm *comm;
    int err = check_comm(handle, &comm);

    return err ? err : send_buffer_flush(comm->send_buffer);
}

int api_comm_iflush_buffer(MPI_Comm handle, MPI_Request *request)
{
    struct comm *comm;
    int err = check_comm(handle, &comm);

    if (!err) *request = (MPI_Request)send_buffer_iflush(comm->send_buffer, comm);
    return err;
}

int api_session_attach_buffer(MPI_Session handle, void *buffer, MPI_Count size)
{
    struct session *session;
    int err = check_handle(handle, OBJECT_SESSION, "session", &session);

    return err ? err : attach(&session->send_buffer, buffer, size);
}

int api_session_detach_buffer(MPI_Session handle, void *buffer_addr, MPI_Count *size)
{
    struct session *session;
    int err = check_handle(handle, OBJECT_SESSION, "session", &session);

    return err ? err : detach(&session->send_buffer, buffer_addr, size);
}

int api_session_flush_buffer(MPI_Session handle)
{
    struct session *session;
    int err = check_handle(handle, OBJECT_SESSION, "session", &session);

    return err ? err : send_buffer_flush(session->send_buffer);
}

int api_session_iflush_buffer(MPI_Session handle, MPI_Request *request)
{
    struct session *session;
    int err = check_handle(handle, OBJECT_SESSION, "session", &session);

    if (!err) *request = (MPI_Request)send_buffer_iflush(session->send_buffer, NULL);
    return err;
}
