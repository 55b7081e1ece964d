/* A send and a receive in one call. */
#include "api/pt2pt.h"
#include "base/memory.h"
#include "core/status.h"

struct exchange {
    union {
        struct {
            struct request *receive, *send;
        };
        struct request *halves[2];
    };
    int unfinished;
    void *copy; /* what is sent, when the receive overwrites it */
};

static void finish_half(struct request *half)
{
    struct request *whole = half->owner;
    struct exchange *exchange = whole->owner;

    if (--exchange->unfinished) return;
    request_copy_outcome(whole, exchange->receive);
    request_complete(whole, exchange->receive->error ? exchange->receive->error : exchange->send->error);
}

static int destroy_exchange(struct request *whole)
{
    struct exchange *exchange = whole->owner;

    request_free(exchange->send);
    request_free(exchange->receive);
    free(exchange->copy);
    free(exchange);
    return MPI_SUCCESS;
}

static int halves_of(const struct request *whole, struct request *const **halves)
{
    const struct exchange *exchange = whole->owner;

    *halves = exchange->halves;
    return COUNT_OF(exchange->halves);
}

static void follow(struct request *whole, struct request *half)
{
    half->owner = whole;
    if (request_is_pending(half))
        half->then = finish_half;
    else
        finish_half(half);
}

static struct request *start_exchange(const struct side *send, const struct side *receive, void *copy)
{
    static const struct request_class exchange_class = {"send and receive", .destroy = destroy_exchange,
                                                        .keeps_to_lane = true, .parts = halves_of};
    struct request *whole = request_new(&exchange_class, send->partner.comm);
    struct exchange *exchange = whole->owner = NEW(struct exchange);

    exchange->unfinished = 2;
    exchange->copy = copy;
    exchange->send = device_isend(&send->partner, &send->data, SEND_STANDARD);
    exchange->receive = device_ireceive(&receive->partner, &receive->data);
    follow(whole, exchange->send);
    follow(whole, exchange->receive);
    return whole;
}

static int start_replacing(struct side send, const struct side *receive, struct request **request)
{
    MPI_Count bytes = buffer_size(&send.data);
    void *copy = malloc(MAX(bytes, 1));

    if (!copy) return error_new(MPI_ERR_NO_MEM, "cannot allocate %" PRId64 " bytes for a copy of the buffer", bytes);
    buffer_pack(&send.data, 0, copy, bytes);
    send.data = buffer_of_bytes(copy, bytes);
    *request = start_exchange(&send, receive, copy);
    return MPI_SUCCESS;
}

static int finish_exchange(struct request *request, MPI_Status *status)
{
    int err = device_wait(request);

    status_set(status, request->source, request->tag, request->bytes);
    request_free(request);
    return err;
}

int api_sendrecv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest, int sendtag, void *recvbuf,
                 MPI_Count recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm, MPI_Status *status)
{
    struct side send, receive;
    int err = check_send(sendbuf, sendcount, sendtype, dest, sendtag, comm, &send);

    if (!err) err = check_receive(recvbuf, recvcount, recvtype, source, recvtag, comm, &receive);
    if (err) return err;
    if (device_try_send(&send.partner, &send.data)) return device_receive(&receive.partner, &receive.data, status);
    return finish_exchange(start_exchange(&send, &receive, NULL), status);
}

int api_isendrecv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest, int sendtag, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm,
                  MPI_Request *request)
{
    struct side send, receive;
    int err = check_send(sendbuf, sendcount, sendtype, dest, sendtag, comm, &send);

    if (!err) err = check_receive(recvbuf, recvcount, recvtype, source, recvtag, comm, &receive);
    if (!err) *request = (MPI_Request)start_exchange(&send, &receive, NULL);
    return err;
}

int api_isendrecv_replace(void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int sendtag, int source,
                          int recvtag, MPI_Comm comm, MPI_Request *handle)
{
    struct side send, receive;
    struct request *request;
    int err = check_send(buf, count, datatype, dest, sendtag, comm, &send);

    if (!err) err = check_receive(buf, count, datatype, source, recvtag, comm, &receive);
    if (!err) err = start_replacing(send, &receive, &request);
    if (!err) *handle = (MPI_Request)request;
    return err;
}

int api_sendrecv_replace(void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int sendtag, int source,
                         int recvtag, MPI_Comm comm, MPI_Status *status)
{
    MPI_Request request;
    int err = api_isendrecv_replace(buf, count, datatype, dest, sendtag, source, recvtag, comm, &request);

    return err ? err : finish_exchange((struct request *)request, status);
}
