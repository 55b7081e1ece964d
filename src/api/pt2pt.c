/* Sends and receives, blocking and nonblocking. A ready send is a standard one, which the standard allows. */
#include "api/pt2pt.h"

FAST_PATH int api_send(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    struct side send;
    int err = check_send(buf, count, datatype, dest, tag, comm, &send);

    return err ? err : device_send(&send.partner, &send.data, SEND_STANDARD);
}

int api_ssend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    struct side send;
    int err = check_send(buf, count, datatype, dest, tag, comm, &send);

    return err ? err : device_send(&send.partner, &send.data, SEND_SYNCHRONOUS);
}

int api_rsend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    return api_send(buf, count, datatype, dest, tag, comm);
}

FAST_PATH int api_recv(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                       MPI_Status *status)
{
    struct side receive;
    int err = check_receive(buf, count, datatype, source, tag, comm, &receive);

    return err ? err : device_receive(&receive.partner, &receive.data, status);
}

FAST_PATH int api_isend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                        MPI_Request *request)
{
    struct side send;
    int err = check_send(buf, count, datatype, dest, tag, comm, &send);

    if (!err) *request = (MPI_Request)device_isend(&send.partner, &send.data, SEND_STANDARD);
    return err;
}

int api_issend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    struct side send;
    int err = check_send(buf, count, datatype, dest, tag, comm, &send);

    if (!err) *request = (MPI_Request)device_isend(&send.partner, &send.data, SEND_SYNCHRONOUS);
    return err;
}

int api_irsend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    return api_isend(buf, count, datatype, dest, tag, comm, request);
}

FAST_PATH int api_irecv(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                        MPI_Request *request)
{
    struct side receive;
    int err = check_receive(buf, count, datatype, source, tag, comm, &receive);

    if (!err) *request = (MPI_Request)device_ireceive(&receive.partner, &receive.data);
    return err;
}
