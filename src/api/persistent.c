/* Persistent sends and receives. Each round is an ordinary request, which `owner` keeps until the next. */
#include "api/pt2pt.h"

static void finish_round(struct request *round)
{
    struct request *persistent = round->owner;

    request_copy_outcome(persistent, round);
    request_complete(persistent, round->error);
}

static int drop_round(struct request *persistent)
{
    if (persistent->owner) request_free(persistent->owner);
    persistent->owner = NULL;
    return MPI_SUCCESS;
}

static int round_of(const struct request *persistent, struct request *const **round)
{
    *round = (struct request *const *)&persistent->owner;
    return persistent->owner != NULL;
}

static int follow(struct request *persistent, struct request *round)
{
    if (persistent->owner != round) drop_round(persistent);
    persistent->owner = round;
    round->owner = persistent;
    if (request_is_pending(round))
        round->then = finish_round;
    else
        finish_round(round);
    return MPI_SUCCESS;
}

/* Cancelling a send that has left makes it pending again, until its receiver has answered. */
static int cancel_round(struct request *persistent)
{
    struct request *round = persistent->owner;
    int err = request_cancel(round);

    if (err || !request_is_pending(round)) return err;
    persistent->state = REQUEST_PENDING;
    return follow(persistent, round);
}

static int start_standard(struct request *request)
{
    return follow(request, device_isend(&request->partner, &request->data, SEND_STANDARD));
}

static int start_synchronous(struct request *request)
{
    return follow(request, device_isend(&request->partner, &request->data, SEND_SYNCHRONOUS));
}

static int start_buffered(struct request *request)
{
    struct request *round;
    int err = start_buffered_send(&(struct side){request->partner, request->data}, &round);

    return err ? err : follow(request, round);
}

static int start_receive(struct request *request)
{
    return follow(request, device_ireceive(&request->partner, &request->data));
}

static const struct request_class standard = {"persistent send", start_standard,        cancel_round,     NULL,
                                              drop_round,        .keeps_to_lane = true, .parts = round_of};
static const struct request_class synchronous = {"persistent send", start_synchronous,     cancel_round,     NULL,
                                                 drop_round,        .keeps_to_lane = true, .parts = round_of};
static const struct request_class buffered = {"persistent send", start_buffered, cancel_round, .destroy = drop_round,
                                              .parts = round_of};
static const struct request_class receiving = {"persistent receive", start_receive,         cancel_round,     NULL,
                                               drop_round,           .keeps_to_lane = true, .parts = round_of};

static MPI_Request persistent_new(const struct request_class *class, const struct side *side)
{
    struct request *request = request_new(class, side->partner.comm);

    request->partner = side->partner;
    request->data = side->data;
    object_retain(request->data.type);
    request->state = REQUEST_INACTIVE;
    return (MPI_Request)request;
}

static int init_send(const struct request_class *class, const void *buf, MPI_Count count, MPI_Datatype datatype,
                     int dest, int tag, MPI_Comm comm, MPI_Request *request)
{
    struct side send;
    int err = check_send(buf, count, datatype, dest, tag, comm, &send);

    if (!err) *request = persistent_new(class, &send);
    return err;
}

int api_send_init(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                  MPI_Request *request)
{
    return init_send(&standard, buf, count, datatype, dest, tag, comm, request);
}

int api_ssend_init(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                   MPI_Request *request)
{
    return init_send(&synchronous, buf, count, datatype, dest, tag, comm, request);
}

int api_bsend_init(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                   MPI_Request *request)
{
    return init_send(&buffered, buf, count, datatype, dest, tag, comm, request);
}

int api_rsend_init(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                   MPI_Request *request)
{
    return init_send(&standard, buf, count, datatype, dest, tag, comm, request);
}

int api_recv_init(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                  MPI_Request *request)
{
    struct side receive;
    int err = check_receive(buf, count, datatype, source, tag, comm, &receive);

    if (!err) *request = persistent_new(&receiving, &receive);
    return err;
}
